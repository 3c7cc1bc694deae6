//! Launches `kernels/margins.cu`.

use super::driver::kernels::margins::{FIND_CONTENT, FIND_CONTENT_16, PAD, PAD_16};
use super::driver::{Launch, Queue};
use super::{GpuFrames, at_depth, ensure};
use crate::backend::params::{ContentParams, PadParams, Padding, PlainBorder};
use crate::pixels::{Rect, Shape};
use crate::runtime::Result;

pub(super) fn pad(queue: &Queue<'_>, source: &GpuFrames, padding: Padding) -> Result<GpuFrames> {
    let picture = (padding.picture.width(), padding.picture.height());
    ensure(picture == source.shape.size(), "padding has a place of its frames' size")?;
    let frames = GpuFrames::new(queue, padding.output(source.shape), source.depth)?;
    let params = PadParams { source: source.address(), frames: frames.address(), padding };
    let kernel = at_depth(source.depth, [&PAD, &PAD_16]);
    // SAFETY: both sides have the shapes given.
    unsafe { queue.launch(kernel, Launch::tiles(frames.shape), params)? };
    Ok(frames)
}

pub(super) fn find_content(
    queue: &Queue<'_>,
    source: &GpuFrames,
    border: PlainBorder,
) -> Result<Rect> {
    let Shape { width, height, .. } = source.shape;
    let within = border.within;
    ensure(within.intersection(source.shape.rect()) == within, "a border lies inside its frames")?;
    let bounds = queue.zeroed(1)?;
    let params =
        ContentParams { source: source.address(), bounds: bounds.address(), border, width, height };
    let kernel = at_depth(source.depth, [&FIND_CONTENT, &FIND_CONTENT_16]);
    let launch = Launch::tiles(source.shape.sized(within.width(), within.height()));
    // SAFETY: the kernel reads only that part of each frame.
    unsafe { queue.launch(kernel, launch, params)? };
    let found: Rect = queue.download(&bounds)?[0];
    Ok(match found.right {
        0 => Rect::EMPTY,
        _ => Rect { left: !found.left, top: !found.top, ..found },
    })
}
