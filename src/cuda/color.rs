//! Launches `kernels/color.cu`.

use super::driver::kernels::color::{CONVERT_COLOR, CONVERT_COLOR_16};
use super::driver::{Launch, Queue};
use super::{GpuFrames, at_depth, ensure};
use crate::backend::params::{ConvertParams, SRGB_STEPS};
use crate::model::{Conversion, Result, SRGB_LEVELS};

pub(super) fn convert_color(
    queue: &Queue<'_>,
    source: &GpuFrames,
    how: &Conversion,
) -> Result<GpuFrames> {
    ensure(how.depth == source.depth, "a conversion has its frames' depth")?;
    ensure(SRGB_LEVELS.len() == SRGB_STEPS as usize + 1, "sRGB has a level for each step")?;
    let table = queue.upload(&how.table)?;
    let srgb_levels = queue.upload(&SRGB_LEVELS)?;
    let frames = GpuFrames::new(queue, source.shape, source.depth)?;
    let pixels = source.shape.pixels() * source.shape.count;
    let params = ConvertParams {
        source: source.address(),
        frames: frames.address(),
        table: table.address(),
        srgb_levels: srgb_levels.address(),
        pixels: pixels as u64,
        grid_inputs: how.grid_inputs,
        grid_points: how.grid_points,
        matrix: bytemuck::cast(how.matrix.to_f32().v),
        knee: how.knee,
    };
    let kernel = at_depth(source.depth, [&CONVERT_COLOR, &CONVERT_COLOR_16]);
    // SAFETY: both sides have that many pixels, and a conversion's table has an entry for every
    // level of its depth, or every point of its grid.
    unsafe { queue.launch(kernel, Launch::flat(pixels), params)? };
    Ok(frames)
}
