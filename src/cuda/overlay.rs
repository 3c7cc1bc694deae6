//! Launches `kernels/overlay.cu`.

use super::driver::kernels::overlay::{OVERLAY, OVERLAY_16};
use super::driver::{Launch, Queue, Sampling, Texels};
use super::resample::with_textures;
use super::{GpuFrames, at_depth, ensure};
use crate::backend::params::{OverlayParams, Placing};
use crate::pixels::Depth;
use crate::runtime::Result;

pub(super) fn overlay(
    queue: &Queue<'_>,
    source: &GpuFrames,
    above: &GpuFrames,
    placing: Placing,
) -> Result<GpuFrames> {
    let is_picture = above.shape.count == 1 && above.depth == Depth::Eight;
    ensure(is_picture, "an overlay is one picture with 8 bits a channel")?;
    let shown = placing.shown(above.shape, source.shape);
    if shown.is_empty() {
        return Ok(source.clone());
    }
    let frames = GpuFrames::new(queue, source.shape, source.depth)?;
    let sampling = Sampling { border: true, linear: false };
    with_textures(queue, above, shown, Texels::Float, sampling, |texture| {
        let params = OverlayParams {
            texture,
            source: source.address(),
            frames: frames.address(),
            width: source.shape.width,
            height: source.shape.height,
            placing: placing.of_part(shown),
            unused: 0,
        };
        let kernel = at_depth(source.depth, [&OVERLAY, &OVERLAY_16]);
        // SAFETY: both sides have the shape given, and a texture may be read anywhere.
        unsafe { queue.launch(kernel, Launch::tiles(source.shape), params) }
    })?;
    Ok(frames)
}
