//! Stands in for `faces/` in a build without the face detector.

use super::detail::Measured;
use crate::backend::Backend;
use crate::pixels::Face;
use crate::runtime::{Result, WarningKind};

pub(super) fn find<B: Backend>(backend: &B, _: &Measured<B::Frames>) -> Result<Vec<Face>> {
    let message = "faces are not protected, since that needs a build with the `faces` feature";
    backend.runtime().report.ignored(message);
    Ok(Vec::new())
}
