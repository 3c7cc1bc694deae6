//! Launches `kernels/fixed_resample.cu`.

use super::driver::kernels::fixed_resample::{FIXED_PASS, FIXED_PASS_16};
use super::driver::{Launch, Queue};
use super::{GpuFrames, at_depth, ensure};
use crate::backend::params::{FIXED_BITS, FixedPassParams};
use crate::pixels::{FixedPass, WEIGHT_BITS};
use crate::runtime::Result;

const _: () = assert!(FIXED_BITS == WEIGHT_BITS);

pub(super) fn filter(queue: &Queue<'_>, source: &GpuFrames, pass: &FixedPass) -> Result<GpuFrames> {
    let along = if pass.is_across { source.shape } else { source.shape.transposed() };
    let is_inside = |&first: &u32| first as usize + pass.taps <= along.width as usize;
    let fits = pass.first.iter().all(is_inside) && pass.lines.end <= along.height;
    ensure(fits, "a filter's taps lie inside the frame")?;
    let frames = GpuFrames::new(queue, pass.output(source.shape), source.depth)?;
    let tables = queue.upload(&[&pass.first, bytemuck::cast_slice(&pass.weights)].concat())?;
    let params = FixedPassParams {
        source: source.address(),
        frames: frames.address(),
        first: tables.address(),
        weights: tables.address().add(pass.first.len()).cast(),
        taps: pass.taps as u32,
        is_across: pass.is_across.into(),
        first_line: pass.lines.start,
        source_width: source.shape.width,
        source_height: source.shape.height,
        width: frames.shape.width,
        height: frames.shape.height,
        unused: 0,
    };
    let kernel = at_depth(source.depth, [&FIXED_PASS, &FIXED_PASS_16]);
    // SAFETY: the taps and the lines lie inside the source, and the output was sized from them.
    unsafe { queue.launch(kernel, Launch::tiles(frames.shape), params)? };
    Ok(frames)
}
