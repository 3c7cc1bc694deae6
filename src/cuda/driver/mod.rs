//! Owning types over the CUDA driver and its video decoders. Every result is checked, and the context is
//! current only during a driver call.

#![allow(unsafe_code)]

mod capture;
mod context;
mod copy;
mod device;
mod event;
pub mod kernels;
mod launch;
mod loader;
mod memory;
mod module;
mod pool;
mod queue;
mod resources;
mod status;
mod symbols;
mod texture;
pub mod video;

pub(crate) use context::Context;
pub(crate) use copy::{Inbox, PendingCopy, Rows2d};
pub(crate) use device::{device_of, list, start};
pub(crate) use kernels::Kernel;
pub(crate) use launch::Launch;
pub(crate) use memory::{Buffer, Pinned};
pub(crate) use queue::Queue;
pub(crate) use resources::Resources;
pub(crate) use texture::{Array, Sampling, Texels, Texture};
