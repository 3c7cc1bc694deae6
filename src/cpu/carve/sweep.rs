//! The exact search. Costs are kept only after each band; the trace works out the rest again, in
//! the narrow cone that the seam can be in. A row of costs has a wall of `UNREACHABLE` at each end.

use std::ops::Range;

use super::half::{Half, weight_cost};
use crate::params::UNREACHABLE;

const BAND: usize = crate::params::BAND as usize;
/// Scratch rows 0 and 1 take turns; row `KEPT + b` holds the costs before band `b`.
const KEPT: usize = 2;

/// The cheapest ways to `columns` of row `y`, from those to the row before. Both lists of costs
/// begin one column early.
#[inline(always)]
fn step(half: &Half, y: usize, columns: Range<usize>, before: &[u32], out: &mut [u32], hard: bool) {
    let (n, masks) = (columns.len(), half.masks);
    (out[0], out[n + 1]) = (UNREACHABLE, UNREACHABLE);
    let (cells, out) = (&half.cells(y)[columns.clone()][..n], &mut out[1..][..n]);
    let (left, up, right) = (&before[..n], &before[1..][..n], &before[2..][..n]);
    // Only bars can overflow a cost: 32,768 rows of the dearest steps still fit.
    for x in 0..n {
        let cell = cells[x];
        let corners =
            left[x].wrapping_add(masks.left(cell)).min(right[x].wrapping_add(masks.right(cell)));
        out[x] = up[x].min(corners).wrapping_add(masks.above(cell));
    }
    if let Some(weights) = half.weights(y) {
        for (cost, &weight) in out.iter_mut().zip(&weights[columns]) {
            *cost = cost.wrapping_add(weight_cost(weight, hard)).min(UNREACHABLE);
        }
    }
}

simd! {
    /// Leaves the middle row's costs in scratch row 0.
    pub(super) fn sweep(half: &mut Half, hard: bool) {
        let (width, mut scratch) = (half.width, half.take_scratch(KEPT + half.rows.div_ceil(BAND)));
        if let [before, now, kept @ ..] = &mut scratch[..] {
            before.fill(0);
            for y in 0..half.rows {
                if y % BAND == 0 {
                    kept[y / BAND][..width + 2].copy_from_slice(&before[..width + 2]);
                }
                step(half, y, 0..width, before, now, hard);
                std::mem::swap(before, now);
            }
        }
        half.scratch = scratch;
    }
}

/// The cost and the middle column of the leftmost cheapest seam.
pub(super) fn meet([top, bottom]: &[Half; 2], hard: bool) -> (u32, usize) {
    let total = |x: usize| match (top.scratch[0][x + 1], bottom.scratch[0][x + 1]) {
        (a, b) if a.max(b) >= UNREACHABLE => UNREACHABLE,
        (a, b) => a + b - top.entry(x, top.rows - 1, hard),
    };
    (0..top.width).map(|x| (total(x), x)).min().unwrap_or((UNREACHABLE, 0))
}

simd! {
    /// Fills in the half's seam, from its column `x` in the middle row.
    pub(super) fn trace(half: &mut Half, mut x: usize, hard: bool) {
        let mut costs = [[0; 2 * BAND + 2]; BAND];
        for band in (0..half.rows.div_ceil(BAND)).rev() {
            let rows = band * BAND..half.rows.min((band + 1) * BAND);
            let columns = x.saturating_sub(BAND)..half.width.min(x + BAND);
            let kept = &half.scratch[KEPT + band][columns.start..columns.end + 2];
            costs[0][..kept.len()].copy_from_slice(kept);
            for i in 1..rows.len() {
                let (before, now) = costs.split_at_mut(i);
                step(half, rows.start + i - 1, columns.clone(), &before[i - 1], &mut now[0], hard);
            }
            for y in rows.clone().rev() {
                half.seam[y] = x;
                if y > 0 {
                    let (cell, before) = (half.cells(y)[x], &costs[y - rows.start][x - columns.start..]);
                    let (left, right) = (before[0] + half.masks.left(cell), before[2] + half.masks.right(cell));
                    x = if left <= before[1].min(right) { x - 1 } else { x + usize::from(right < before[1]) };
                }
            }
        }
    }
}
