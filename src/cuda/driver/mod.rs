//! The only FFI: owning types over the CUDA driver. Every result is checked, and the context is
//! bound only for as long as a call needs it.

#![allow(unsafe_code)]

mod context;
mod copy;
#[cfg(test)]
mod faults;
mod lane;
mod loader;
mod memory;
mod pool;
mod status;
mod symbols;
mod texture;

pub(crate) use context::{Context, Kernel, list};
pub(crate) use copy::{Marker, Rows2d};
pub(crate) use lane::{Device, Lane, Launch};
pub(crate) use memory::{Buffer, Pinned};
pub(crate) use texture::{Array, Sampling, Texels, Texture};
