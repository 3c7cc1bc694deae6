//! Stands in for `faces.rs` in a build without the face detector.

use crate::model::{Picture, Rect, Result, Shape, WarningKind, Watch};

pub(super) fn heads(_: Picture, _: Shape, watch: &Watch<'_>) -> Result<Vec<Rect>> {
    let message = "faces are not protected, since that needs a build with the `faces` feature";
    watch.warn(WarningKind::Ignored, message.into());
    Ok(Vec::new())
}
