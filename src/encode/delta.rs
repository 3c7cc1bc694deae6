//! The part of each frame that a lossless WebP has to store.

use std::sync::Arc;

use super::in_parallel;
use crate::backend::Backend;
use crate::cpu::pixel::OPAQUE;
use crate::pixels::{Clock, Picture, Rect, Rows, Shape};
use crate::runtime::Result;
use crate::stream::{HostBatch, Output};

/// A WebP gives a frame's corner in multiples of this.
const GRID: u32 = 2;

/// Unless most pixels are unchanged, scattering holes through a frame makes it larger.
pub(super) fn are_holes_worth_it(unchanged: usize, rect: Rect) -> bool {
    2 * unchanged > rect.area()
}

pub(super) struct Placement {
    pub milliseconds: u64,
    pub rect: Rect,
    /// The picture has holes, so it is laid over the last frame and not put in its place.
    pub blend: bool,
}

/// The rectangle that changed, whether its picture has holes, and that picture.
fn delta(
    rows: &dyn Rows,
    frame: usize,
    before: Option<(&dyn Rows, usize)>,
) -> (Rect, bool, Picture) {
    let Some((earlier, at)) = before else {
        return (rows.shape().rect(), false, rows.picture(frame));
    };
    let mut rect = Rect::EMPTY;
    for y in 0..rows.shape().height as usize {
        let now = rows.row(frame, y);
        let before = earlier.row(at, y);
        if !std::ptr::eq(now, before) && now != before {
            rect.include(y, now.iter().zip(before).map(|(a, b)| a != b));
        }
    }
    let rect = rect.or_one_pixel();
    let rect = Rect { left: rect.left / GRID * GRID, top: rect.top / GRID * GRID, ..rect };
    let pairs = || {
        rect.rows().flat_map(|y| {
            rows.row(frame, y)[rect.columns()].iter().zip(&earlier.row(at, y)[rect.columns()])
        })
    };
    // Players round differently when they blend, so holes go only among opaque changes.
    let blend = pairs().all(|(now, before)| *now >= OPAQUE || now == before)
        && are_holes_worth_it(pairs().filter(|(now, before)| now == before).count(), rect);
    let pixels =
        pairs().map(|(&now, &before)| if blend && now == before { 0 } else { now }).collect();
    (rect, blend, Picture::new(Shape::still(rect.width(), rect.height()), pixels))
}

/// Compresses what changes in each frame, in parallel, and hands the results to `write` in order.
pub(super) fn for_each<B: Backend>(
    output: &mut Output<'_, B>,
    compress: impl Fn(&Picture) -> Result<Vec<u8>> + Copy + Send + Sync + 'static,
    mut write: impl FnMut(Placement, Vec<u8>) -> Result<()>,
) -> Result<()> {
    let backend = output.backend.clone();
    let mut clock = Clock::new(1000.0);
    let mut last: Option<Arc<dyn Rows>> = None;
    output.download(|HostBatch { rows, delays, .. }| {
        let earlier = last.replace(rows.clone());
        let encode = move |rows: &dyn Rows, frame: usize| {
            let before = match frame {
                0 => earlier.as_deref().map(|earlier| (earlier, earlier.shape().count - 1)),
                _ => Some((rows, frame - 1)),
            };
            let (rect, blend, picture) = delta(rows, frame, before);
            Ok((rect, blend, compress(&picture)?))
        };
        in_parallel(backend.runtime(), &rows, encode, |frame, (rect, blend, data)| {
            let milliseconds = clock.ticks(delays[frame]);
            write(Placement { milliseconds, rect, blend }, data)
        })
    })
}
