//! The twin of `kernels/overlay.cu`.

use std::sync::Arc;

use super::frames::{HostFrames, Sequence};
use super::pixel::Pixel;
use crate::backend::params::{FULL_OPACITY, Placing};
use crate::pixels::Rect;
use crate::runtime::Result;

/// Source-over. The overlay has 8 bits a channel, whatever the frames have.
#[inline(always)]
fn lay<P: Pixel>(above: u32, below: P, opacity: u32) -> P {
    let whole = u64::from(255 * FULL_OPACITY);
    let opaque = u64::from(P::HIGHEST);
    let alpha = u64::from(above.level(3) * opacity);
    if alpha == 0 {
        return below;
    }
    let shows = u64::from(below.level(3)) * (whole - alpha);
    let total = alpha * opaque + shows;
    let colour = |c: u32| {
        let covers = u64::from(above.level(c)) * (opaque / 255) * alpha * opaque;
        ((covers + u64::from(below.level(c)) * shows + total / 2) / total) as u32
    };
    P::of(colour, ((total + whole / 2) / whole) as u32)
}

pub(super) fn overlay<P: Pixel>(
    input: Sequence<'_>,
    above: &HostFrames,
    placing: Placing,
) -> Result<HostFrames> {
    let frames = input.frames;
    let shown = placing.shown(above.shape, frames.shape);
    if shown.is_empty() {
        return Ok(frames.clone());
    }
    let Placing { left, top, opacity } = placing.of_part(shown);
    let covered = Rect::at(left as u32, top as u32, shown.width(), shown.height());
    input.build(frames.shape, P::DEPTH, |frame, y, before| match before {
        _ if !covered.rows().contains(&y) => frames.shared(frame, y).clone(),
        Some(row) if input.repeats(frame, y) => row.clone(),
        _ => {
            let mut row = frames.shared(frame, y).clone();
            let pixels: &mut [P] = bytemuck::cast_slice_mut(Arc::make_mut(&mut row));
            let over = above.pixels::<u32>(0, y - covered.rows().start + shown.rows().start);
            for (below, &above) in pixels[covered.columns()].iter_mut().zip(&over[shown.columns()])
            {
                *below = lay(above, *below, opacity);
            }
            row
        }
    })
}
