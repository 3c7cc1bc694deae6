//! The exact search. Costs are kept only after each band, and a cut changes few of them, so a sweep
//! visits only the columns that can differ. The trace works out the rest again, in the narrow cone
//! that the seam can be in. A row of costs has a wall of `UNREACHABLE` at each end.

use std::ops::Range;

use super::cell::{Masks, weight_cost};
use super::half::Half;
use super::pass::Candidate;
use crate::backend::params::UNREACHABLE;
use crate::cpu::prefetch;

pub(super) const BAND: usize = crate::backend::params::BAND as usize;
/// A sweep takes columns in multiples of this, so that its vector loop leaves no remainder.
pub(super) const VECTOR: usize = 16;

#[derive(Default)]
pub(super) struct Costs {
    /// Those before each band, and last those of the middle row.
    pub kept: Vec<Vec<u32>>,
    pub turns: [Vec<u32>; 2],
    /// The width at which they were found, and whether bars were hard.
    pub found: (usize, bool),
    /// For a pass of several seams, the column in which the cheapest way to each middle pixel begins.
    pub ends: Vec<u16>,
}

impl Costs {
    /// Makes room to find them all afresh.
    pub fn fit(&mut self, bands: usize, width: usize) {
        self.kept.resize_with(bands + 1, Vec::new);
        self.kept.iter_mut().chain(&mut self.turns).for_each(|row| row.resize(width + 2, 0));
        for row in self.kept[1..].iter_mut() {
            (row[0], row[width + 1]) = (UNREACHABLE, UNREACHABLE);
        }
    }
}

pub(super) fn band_rows(half: &Half, band: usize) -> Range<usize> {
    band * BAND..half.rows.min((band + 1) * BAND)
}

pub(super) fn widened(columns: &Range<usize>, by: usize, width: usize) -> Range<usize> {
    columns.start.saturating_sub(by)..width.min(columns.end + by)
}

/// The cheapest ways into some cells, from those to the row before, which begin one column early.
#[inline(always)]
fn enter(masks: Masks, cells: &[u32], before: &[u32], out: &mut [u32]) {
    let n = out.len();
    let cells = &cells[..n];
    let (left, up, right) = (&before[..n], &before[1..][..n], &before[2..][..n]);
    // Only bars can overflow a cost: 32,768 rows of the dearest steps still fit.
    for x in 0..n {
        let cell = cells[x];
        let corners =
            left[x].wrapping_add(masks.left(cell)).min(right[x].wrapping_add(masks.right(cell)));
        out[x] = up[x].min(corners).wrapping_add(masks.above(cell));
    }
}

/// The cheapest ways to `columns` of row `y`, from those to the row before. Both lists of costs
/// begin one column early.
#[inline(always)]
fn step(half: &Half, y: usize, columns: Range<usize>, before: &[u32], out: &mut [u32], hard: bool) {
    let n = columns.len();
    (out[0], out[n + 1]) = (UNREACHABLE, UNREACHABLE);
    let (cells, out) = (&half.cells(y)[columns.clone()], &mut out[1..][..n]);
    match half.masks.with_free_turns() {
        Some(masks) => enter(masks, cells, before, out),
        None => enter(half.masks, cells, before, out),
    }
    if let Some(weights) = half.weights(y) {
        for (cost, &weight) in out.iter_mut().zip(&weights[columns]) {
            *cost = cost.wrapping_add(weight_cost(weight, hard)).min(UNREACHABLE);
        }
    }
}

/// The cheapest ways to `columns` of a band's last row.
#[inline(always)]
fn sweep_band<'a>(
    half: &Half,
    rows: Range<usize>,
    columns: &Range<usize>,
    kept: &[u32],
    [before, now]: &'a mut [Vec<u32>; 2],
    hard: bool,
) -> &'a [u32] {
    // Each row spoils one more column at the window's sides.
    let needed = widened(columns, BAND, half.width);
    let count = needed.len().next_multiple_of(VECTOR).min(half.width);
    let start = needed.start.min(half.width - count);
    before[..count + 2].copy_from_slice(&kept[start..][..count + 2]);
    for y in rows {
        if y + 4 < half.rows {
            prefetch(half.cells(y + 4).get(start..start + count));
        }
        step(half, y, start..start + count, before, now, hard);
        std::mem::swap(before, now);
    }
    &before[1 + columns.start - start..][..columns.len()]
}

simd! {
    /// Brings the half's costs up to date.
    pub(super) fn sweep(half: &mut Half, hard: bool) {
        let (width, mut costs) = (half.width, std::mem::take(&mut half.costs));
        let (bands, afresh) = (half.rows.div_ceil(BAND), costs.found != (width + 1, hard));
        if afresh {
            costs.fit(bands, width);
        }
        // The columns whose costs before the band are not what they were.
        let mut changed: Option<Range<usize>> = None;
        for band in 0..bands {
            let rows = band_rows(half, band);
            let (earlier, later) = costs.kept.split_at_mut(band + 1);
            let after = &mut later[0];
            let columns = if afresh {
                0..width
            } else {
                let seam = &half.seams[0];
                after.remove(1 + usize::from(seam.columns[rows.end - 1]));
                let cut = half.around(seam, rows.start, 2);
                let changed = changed.unwrap_or(cut.clone());
                widened(&(cut.start.min(changed.start)..cut.end.max(changed.end)), BAND, width)
            };
            let new = sweep_band(half, rows, &columns, &earlier[band], &mut costs.turns, hard);
            let old = &mut after[1 + columns.start..][..new.len()];
            let differs = |i: &usize| old[*i] != new[*i];
            changed = (0..new.len()).find(differs).zip((0..new.len()).rfind(differs))
                .map(|(first, last)| columns.start + first..columns.start + last + 1);
            old.copy_from_slice(new);
        }
        costs.found = (width, hard);
        half.costs = costs;
    }
}

/// The cheapest seam through each pixel of the middle row. Only `ends::sweep` gives their ends.
pub(super) fn meet(
    [top, bottom]: &[Half; 2],
    hard: bool,
) -> impl Iterator<Item = Candidate> + Clone {
    let [above, below] = [top, bottom].map(|half| &half.costs.kept[half.rows.div_ceil(BAND)]);
    let through = move |x: usize| Candidate {
        cost: match (above[x + 1], below[x + 1]) {
            (a, b) if a.max(b) >= UNREACHABLE => UNREACHABLE,
            (a, b) => a + b - top.entry(x, top.rows - 1, hard),
        },
        starts: [x as u16; 2],
        ends: [top, bottom].map(|half| half.costs.ends.get(x).copied().unwrap_or(0)),
    };
    (0..top.width).map(through)
}

simd! {
    /// A seam's column in each of the half's rows, from its column `x` in the middle one.
    pub(super) fn trace(half: &Half, mut x: usize, hard: bool) -> Vec<u16> {
        let mut seam = vec![0; half.rows];
        let mut costs = [[0; 2 * BAND + 2]; BAND];
        for band in (0..half.rows.div_ceil(BAND)).rev() {
            let (rows, columns) = (band_rows(half, band), widened(&(x..x), BAND, half.width));
            rows.clone().for_each(|y| prefetch(half.cells(y).get(columns.clone())));
            let kept = &half.costs.kept[band][columns.start..columns.end + 2];
            costs[0][..kept.len()].copy_from_slice(kept);
            for i in 1..rows.len() {
                let (before, now) = costs.split_at_mut(i);
                step(half, rows.start + i - 1, columns.clone(), &before[i - 1], &mut now[0], hard);
            }
            for y in rows.clone().rev() {
                seam[y] = x as u16;
                if y > 0 {
                    let (cell, before) = (half.cells(y)[x], &costs[y - rows.start][x - columns.start..]);
                    let (left, right) = (before[0] + half.masks.left(cell), before[2] + half.masks.right(cell));
                    x = if left <= before[1].min(right) { x - 1 } else { x + usize::from(right < before[1]) };
                }
            }
        }
        seam
    }
}
