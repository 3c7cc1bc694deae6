//! Launches `kernels/light.cu`.

use super::driver::kernels::light::{FROM_LIGHT, FROM_LIGHT_16, TO_LIGHT, TO_LIGHT_16};
use super::driver::{Kernel, Launch, Queue};
use super::{GpuFrames, at_depth, ensure};
use crate::backend::params::LightParams;
use crate::pixels::{Curves, Depth};
use crate::runtime::Result;

pub(super) fn linearize(
    queue: &Queue<'_>,
    source: &GpuFrames,
    curves: &Curves,
) -> Result<GpuFrames> {
    let kernel = at_depth(curves.depth, [&TO_LIGHT, &TO_LIGHT_16]);
    convert(queue, source, curves, kernel, [curves.depth, Depth::Sixteen])
}

pub(super) fn delinearize(
    queue: &Queue<'_>,
    source: &GpuFrames,
    curves: &Curves,
) -> Result<GpuFrames> {
    let kernel = at_depth(curves.depth, [&FROM_LIGHT, &FROM_LIGHT_16]);
    convert(queue, source, curves, kernel, [Depth::Sixteen, curves.depth])
}

/// `kernel` reads frames of the depth `from`, and writes those of the depth `to`.
fn convert(
    queue: &Queue<'_>,
    source: &GpuFrames,
    curves: &Curves,
    kernel: &Kernel<LightParams>,
    [from, to]: [Depth; 2],
) -> Result<GpuFrames> {
    ensure(source.depth == from, "curves have their frames' depth")?;
    let curves = queue.upload(curves.lights())?;
    let frames = GpuFrames::new(queue, source.shape, to)?;
    let pixels = source.shape.pixels() * source.shape.count;
    let params = LightParams {
        source: source.address(),
        frames: frames.address(),
        curves: curves.address(),
        pixels: pixels as u64,
    };
    // SAFETY: both sides have that many pixels, and the curves have an entry for every level.
    unsafe { queue.launch(kernel, Launch::flat(pixels), params)? };
    Ok(frames)
}
