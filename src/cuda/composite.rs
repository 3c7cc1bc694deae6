//! Launches `kernels/composite.cu`.

use super::driver::{Buffer, Lane, Launch};
use super::lzw::Indices;
use super::{Frames, state};
use crate::backend::{Draw, distinct};
use crate::decode::gif::expand_palette;
use crate::model::Result;
use crate::params::{CompositeParams, NONE, PatchParams};

pub(super) fn composite(
    lane: &Lane<'_>,
    canvas: &mut Option<Buffer>,
    draws: &[Draw<'_>],
    indices: &Indices,
    frames: &Frames,
) -> Result<()> {
    let (palettes, numbers) = distinct(draws.iter().map(|draw| draw.palette));
    let palettes = lane.upload(&palettes.into_iter().map(expand_palette).collect::<Vec<_>>())?;
    let mut slots = 0..frames.shape.count as u32;
    let describe = |(draw, palette): (&Draw<'_>, usize)| PatchParams {
        indices: indices.address(draw.stream),
        palette: palettes.address() + (palette * size_of::<[u32; 256]>()) as u64,
        rect: draw.patch.rect,
        decoded: draw.decoded,
        transparent: draw.patch.transparent.map_or(NONE, u32::from),
        disposal: draw.patch.disposal,
        interlaced: draw.patch.interlaced.into(),
        slot: draw.shown.then(|| slots.next()).flatten().unwrap_or(NONE),
        unused: 0,
    };
    let patches = lane.upload(&draws.iter().zip(numbers).map(describe).collect::<Vec<_>>())?;

    let shape = frames.shape;
    let (canvas, fresh) = state(lane, canvas, shape.times(1).bytes())?;
    let params = CompositeParams {
        patches: patches.address(),
        canvas,
        frames: frames.address(),
        count: draws.len() as u32,
        width: shape.width,
        height: shape.height,
        fresh,
    };
    let (kernel, each) = match shape.width % 4 {
        0 => (kernel!("composite", "composite_by_4"), 4),
        _ => (kernel!("composite", "composite_by_1"), 1),
    };
    // SAFETY: slots are below the frame count, and each patch has `decoded` indices.
    unsafe { lane.launch(kernel, Launch::flat(shape.pixels() / each), params) }
}
