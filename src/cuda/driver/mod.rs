//! The only FFI: owning types over the CUDA driver. Every result is checked, and the context is
//! bound only for as long as a call needs it.

#![allow(unsafe_code)]

mod context;
mod copy;
#[cfg(test)]
pub mod faults;
pub mod kernels;
mod launch;
mod loader;
mod memory;
mod pool;
mod queue;
mod resources;
mod status;
mod symbols;
mod texture;

pub(crate) use context::{Bound, Context, list};
pub(crate) use copy::{PendingCopy, Rows2d};
pub(crate) use kernels::Kernel;
pub(crate) use launch::Launch;
pub(crate) use memory::{Buffer, Pinned};
pub(crate) use queue::Queue;
pub(crate) use resources::Resources;
pub(crate) use texture::{Array, Sampling, Texels, Texture};
