//! The exact search for a pass of several seams. Several cuts change nearly every cost, so it sweeps
//! the whole half. It also finds where each path to the middle begins, which shows those that meet.
//!
//! A value is a cost * LABELS + the column in which its path entered the band. That may carry into
//! the cost, but the values that one pixel compares are too close together for it to matter.

use super::cell::{Masks, weight_cost};
use super::half::Half;
use super::sweep::{BAND, band_rows};
use crate::backend::params::{FAR, LABELS, UNREACHABLE};
use crate::cpu::prefetch;

/// The value of a pixel that no path reaches, in whichever column.
const WALL: u32 = FAR + (1 << 16);

#[inline(always)]
fn enter(masks: Masks, cells: &[u32], before: &[u32], out: &mut [u32]) {
    let n = cells.len();
    let (left, up, right, out) =
        (&before[..n], &before[1..][..n], &before[2..][..n], &mut out[..n]);
    let plus = |value: u32, cost: u32| value.wrapping_add(cost.wrapping_mul(LABELS));
    for x in 0..n {
        let corners =
            plus(left[x], masks.left(cells[x])).min(plus(right[x], masks.right(cells[x])));
        out[x] = plus(up[x].min(corners), masks.above(cells[x]));
    }
}

/// The values of row `y`, from those of the row before. Both have a wall at each end.
#[inline(always)]
fn step(half: &Half, y: usize, before: &[u32], out: &mut [u32], hard: bool) {
    (out[0], out[half.width + 1]) = (WALL, WALL);
    let out = &mut out[1..];
    match half.masks.with_free_turns() {
        Some(masks) => enter(masks, half.cells(y), before, out),
        None => enter(half.masks, half.cells(y), before, out),
    }
    for (out, &weight) in out.iter_mut().zip(half.weights(y).unwrap_or_default()) {
        let cost = weight_cost(weight, hard);
        *out = if cost == UNREACHABLE { WALL } else { out.wrapping_add(cost.wrapping_mul(LABELS)) };
    }
}

/// Parts a row's values into costs and moves, which are BAND too high. Its paths then begin anew.
#[inline(always)]
fn part(values: &mut [u32], costs: &mut [u32], moves: &mut [u8]) {
    let n = moves.len();
    let (values, costs) = (&mut values[1..][..n], &mut costs[1..][..n]);
    for x in 0..n {
        let value = values[x].wrapping_add(BAND as u32).wrapping_sub(x as u32);
        costs[x] = UNREACHABLE.min(value / LABELS);
        moves[x] = if costs[x] < UNREACHABLE { (value % LABELS) as u8 } else { BAND as u8 };
        values[x] = costs[x].wrapping_mul(LABELS).wrapping_add(x as u32);
    }
}

/// Where the path to each column of the middle row begins. Paths merge, so it follows runs of them.
fn trace_back(moves: &[u8], width: usize) -> Vec<u16> {
    // A run's first column in the middle row, and the column that it has come to.
    let mut runs: Vec<(u16, u16)> = (0..width as u16).map(|x| (x, x)).collect();
    for moves in moves.chunks(width).rev() {
        for (_, x) in &mut runs {
            *x = *x + u16::from(moves[usize::from(*x)]) - BAND as u16;
        }
        runs.dedup_by_key(|(_, x)| *x);
    }
    let mut ends = vec![0; width];
    let mut rest = &mut ends[..];
    for &(first, end) in runs.iter().rev() {
        rest.split_off_mut(usize::from(first)..).unwrap_or_default().fill(end);
    }
    ends
}

simd! {
    /// Finds all of the half's costs, and their paths' ends.
    pub(super) fn sweep(half: &mut Half, hard: bool) {
        let (width, mut costs) = (half.width, std::mem::take(&mut half.costs));
        let bands = half.rows.div_ceil(BAND);
        costs.fit(bands, width);
        let mut moves = vec![0; bands * width];
        let [before, now] = &mut costs.turns;
        before.fill(WALL);
        before[1..=width].iter_mut().zip(0..).for_each(|(value, x)| *value = x);
        for (band, (kept, moves)) in costs.kept[1..].iter_mut().zip(moves.chunks_mut(width)).enumerate() {
            for y in band_rows(half, band) {
                prefetch((y + 1 < half.rows).then(|| half.cells(y + 1)));
                step(half, y, before, now, hard);
                std::mem::swap(before, now);
                // Paths begin in row 0, not before it.
                if y == 0 {
                    part(before, kept, moves);
                }
            }
            part(before, kept, moves);
        }
        costs.ends = trace_back(&moves, width);
        costs.found = (width, hard);
        half.costs = costs;
    }
}
