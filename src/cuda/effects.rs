//! Launches `kernels/recolor.cu`, `blur.cu` and `sharpen.cu`.

use bytemuck::Zeroable;

use super::driver::kernels::blur::{BLUR_ACROSS, BLUR_ACROSS_16, BLUR_DOWN, BLUR_DOWN_16};
use super::driver::kernels::recolor::{RECOLOR, RECOLOR_16};
use super::driver::kernels::sharpen::{
    SHARPEN_ACROSS, SHARPEN_ACROSS_16, SHARPEN_DOWN, SHARPEN_DOWN_16,
};
use super::driver::{Launch, Queue};
use super::{GpuFrames, at_depth, ensure};
use crate::backend::params::{
    BLUR_THREADS, BLURRED_LINES, BlurParams, Boxes, MAX_COLOR_MATRICES, MAX_SHARPEN_REACH,
    RecolorParams, Recoloring, SharpenParams, Sharpening,
};
use crate::pixels::{Curves, Shape};
use crate::runtime::Result;

pub(super) fn recolor(
    queue: &Queue<'_>,
    source: &GpuFrames,
    matrices: &[Recoloring],
) -> Result<GpuFrames> {
    ensure(matrices.len() <= MAX_COLOR_MATRICES as usize, "a pass has room for its matrices")?;
    let frames = GpuFrames::new(queue, source.shape, source.depth)?;
    let pixels = source.shape.pixels() * source.shape.count;
    let mut params = RecolorParams {
        source: source.address(),
        frames: frames.address(),
        pixels: pixels as u64,
        count: matrices.len() as u32,
        ..Zeroable::zeroed()
    };
    params.matrices[..matrices.len()].copy_from_slice(matrices);
    let kernel = at_depth(source.depth, [&RECOLOR, &RECOLOR_16]);
    // SAFETY: both sides have that many pixels.
    unsafe { queue.launch(kernel, Launch::flat(pixels), params)? };
    Ok(frames)
}

pub(super) fn blur(queue: &Queue<'_>, source: &GpuFrames, boxes: Boxes) -> Result<GpuFrames> {
    let Shape { width, height, count } = source.shape;
    let between = queue.buffer(4 * source.shape.pixels() * count)?;
    let frames = GpuFrames::new(queue, source.shape, source.depth)?;
    let params = BlurParams {
        source: source.address(),
        between: between.address(),
        frames: frames.address(),
        boxes,
        width,
        height,
        count: count as u32,
        unused: 0,
    };
    let of_lines = |lines: u32, layers: u32| Launch {
        threads: BLUR_THREADS,
        ..Launch::of([lines.div_ceil(BLURRED_LINES), layers, 1])
    };
    let across = at_depth(source.depth, [&BLUR_ACROSS, &BLUR_ACROSS_16]);
    let down = at_depth(source.depth, [&BLUR_DOWN, &BLUR_DOWN_16]);
    // SAFETY: all three have the shape given, and reads are clamped to their line.
    unsafe {
        queue.launch(across, of_lines(height * params.count, 1), params)?;
        queue.launch(down, of_lines(width, params.count), params)?;
    }
    Ok(frames)
}

pub(super) fn sharpen(
    queue: &Queue<'_>,
    source: &GpuFrames,
    how: &Sharpening,
    curves: &Curves,
) -> Result<GpuFrames> {
    ensure(curves.depth == source.depth, "curves have their frames' depth")?;
    ensure(how.reach <= MAX_SHARPEN_REACH, "a tile has room for a filter's reach")?;
    let curves = queue.upload(curves.lights())?;
    let sums = queue.buffer(2 * source.shape.pixels() * source.shape.count)?;
    let frames = GpuFrames::new(queue, source.shape, source.depth)?;
    let params = SharpenParams {
        source: source.address(),
        sums: sums.address(),
        frames: frames.address(),
        curves: curves.address(),
        how: *how,
        width: source.shape.width,
        height: source.shape.height,
    };
    for kernels in [[&SHARPEN_ACROSS, &SHARPEN_ACROSS_16], [&SHARPEN_DOWN, &SHARPEN_DOWN_16]] {
        let kernel = at_depth(source.depth, kernels);
        // SAFETY: all three have the shape given, and the curves have an entry for every level.
        unsafe { queue.launch(kernel, Launch::tiles(source.shape), params)? };
    }
    Ok(frames)
}
