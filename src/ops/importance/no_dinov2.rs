//! Stands in for `dinov2/` in a build without that model.

use std::path::PathBuf;

use super::detail::Measured;
use super::grid::Grid;
use crate::backend::Backend;
use crate::runtime::{Error, Result};

pub(crate) struct Dinov2;

impl Dinov2 {
    pub fn new(_: Option<PathBuf>) -> Self {
        Self
    }

    pub fn download(_: &mut dyn FnMut(u64, u64)) -> Result<PathBuf> {
        Err(lacking())
    }

    pub(super) fn scores<B: Backend>(&self, _: &B, _: &Measured<B::Frames>) -> Result<Grid> {
        Err(lacking())
    }
}

fn lacking() -> Error {
    Error::options(
        "this build has no DINOv2; build with the `dinov2` feature, or use the built-in subjects",
    )
}
