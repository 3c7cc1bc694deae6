//! Every kernel, as `file::NAME`. `build.rs` declares them from their own signatures, so a launch
//! compiles only with its kernel's parameter struct.

use std::marker::PhantomData;

use crate::backend::params;

/// Where the driver finds a kernel.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub module: &'static str,
    pub ptx: &'static str,
    pub name: &'static str,
}

/// A kernel that takes one parameter, a `P`.
pub(crate) struct Kernel<P> {
    pub(super) entry: Entry,
    parameter: PhantomData<P>,
}

impl<P> Kernel<P> {
    const fn new(module: &'static str, ptx: &'static str, name: &'static str) -> Self {
        Self { entry: Entry { module, ptx, name }, parameter: PhantomData }
    }
}

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
