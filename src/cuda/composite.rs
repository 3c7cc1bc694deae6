//! Launches `kernels/composite.cu`.

use super::driver::kernels::composite::{COMPOSITE_BY_1, COMPOSITE_BY_4};
use super::driver::{Launch, Queue};
use super::{Canvas, GpuFrames, Indices};
use crate::backend::params::{CompositeParams, NONE, PatchParams};
use crate::backend::{Draw, distinct, expand_palette};
use crate::runtime::Result;

pub(super) fn composite(
    queue: &Queue<'_>,
    canvas: &mut Canvas,
    draws: &[Draw<'_>],
    indices: &Indices,
    frames: &GpuFrames,
) -> Result<()> {
    let (palettes, numbers) = distinct(draws.iter().map(|draw| draw.palette));
    let palettes = queue.upload(&palettes.into_iter().map(expand_palette).collect::<Vec<_>>())?;
    let mut slots = 0..frames.shape.count as u32;
    let describe = |(draw, palette): (&Draw<'_>, usize)| PatchParams {
        indices: indices.address(draw.stream),
        palette: palettes.address().add(palette).cast(),
        rect: draw.rect,
        decoded: draw.decoded,
        transparent: draw.transparent.map_or(NONE, u32::from),
        disposal: draw.disposal,
        interlaced: draw.interlaced.into(),
        slot: draw.shown.then(|| slots.next()).flatten().unwrap_or(NONE),
        unused: 0,
    };
    let patches = queue.upload(&draws.iter().zip(numbers).map(describe).collect::<Vec<_>>())?;

    let shape = frames.shape;
    let params = CompositeParams {
        patches: patches.address(),
        canvas: canvas.address(shape)?,
        frames: frames.address(),
        count: draws.len() as u32,
        width: shape.width,
        height: shape.height,
        fresh: canvas.take_fresh().into(),
    };
    // Four pixels at a time are one 16-byte store, and a caller's memory may not be aligned for it.
    let by_4 = shape.width.is_multiple_of(4) && frames.address().raw().is_multiple_of(16);
    let (kernel, each) = if by_4 { (&COMPOSITE_BY_4, 4) } else { (&COMPOSITE_BY_1, 1) };
    // SAFETY: slots are below the frame count, and `decoded` is what the decoder reported for each
    // patch, which is no more than the indices that it had room for.
    unsafe { queue.launch(kernel, Launch::flat(shape.pixels() / each), params) }
}
