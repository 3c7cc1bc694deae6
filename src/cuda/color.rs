//! Launches `kernels/color.cu`.

use super::driver::kernels::color::{CONVERT_COLOR, CONVERT_COLOR_16};
use super::driver::{Launch, Queue};
use super::{GpuFrames, at_depth, ensure};
use crate::backend::params::{Address, CURVE_STEPS, ConvertParams};
use crate::pixels::Conversion;
use crate::runtime::Result;

pub(super) fn convert_color(
    queue: &Queue<'_>,
    source: &GpuFrames,
    how: &Conversion,
) -> Result<GpuFrames> {
    ensure(how.depth == source.depth, "a conversion has its frames' depth")?;
    ensure(Conversion::STEPS == CURVE_STEPS, "a curve has a value for each step")?;
    let table = queue.upload(&how.table)?;
    let levels = queue.upload(&how.levels)?;
    let gains = how.gain.as_ref().map(|gain| queue.upload(&gain.factors)).transpose()?;
    let frames = GpuFrames::new(queue, source.shape, source.depth)?;
    let pixels = source.shape.pixels() * source.shape.count;
    let params = ConvertParams {
        source: source.address(),
        frames: frames.address(),
        table: table.address(),
        gains: gains.as_ref().map_or(Address::NULL, |gains| gains.address()),
        levels: levels.address(),
        pixels: pixels as u64,
        grid_inputs: how.grid_inputs,
        grid_points: how.grid_points,
        matrix: bytemuck::cast(how.matrix.to_f32().v),
        knee: how.knee,
        gain_weights: how.gain.as_ref().map_or([0.0; 3], |gain| gain.weights),
        levels_stride: how.levels_stride(),
    };
    let kernel = at_depth(source.depth, [&CONVERT_COLOR, &CONVERT_COLOR_16]);
    // SAFETY: both sides have that many pixels, and a conversion's table has an entry for every
    // level of its depth, or every point of its grid.
    unsafe { queue.launch(kernel, Launch::flat(pixels), params)? };
    Ok(frames)
}
