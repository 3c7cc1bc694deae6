//! Every kernel, as `file::NAME`. `build.rs` declares them from their own signatures, so a launch
//! compiles only with its kernel's parameter struct.

use std::marker::PhantomData;

use crate::backend::params;

/// A kernel that takes one parameter, a `P`.
pub(crate) struct Kernel<P> {
    pub(super) module: &'static str,
    pub(super) ptx: &'static str,
    pub(super) name: &'static str,
    parameter: PhantomData<P>,
}

impl<P> Kernel<P> {
    const fn new(module: &'static str, ptx: &'static str, name: &'static str) -> Self {
        Self { module, ptx, name, parameter: PhantomData }
    }
}

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
