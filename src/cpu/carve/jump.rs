//! NCSC. Each half sums its paths from its lowest row up, a row at a time, and the two sums are
//! joined at the middle. A CPU has too few threads to gain from more rounds of merging.

use super::half::{Half, Masks, weight_cost};
use crate::backend::params::UNREACHABLE;

/// Of the steps straight on, left and right, takes the cheapest and what goes with it.
#[inline(always)]
fn choose<T: Copy>(steps: [u32; 3], with: [T; 3]) -> (u32, T) {
    let turned = if steps[1] < steps[0] { with[1] } else { with[0] };
    let best = steps[0].min(steps[1]);
    (best.min(steps[2]), if steps[2] < best { with[2] } else { turned })
}

/// The extra costs of stepping left and right. They lie in the cell of whichever pixel is nearer
/// to the middle row.
#[inline(always)]
fn turns(masks: Masks, flipped: bool, here: u32, left: u32, right: u32) -> [u32; 2] {
    if flipped {
        [masks.left(here), masks.right(here)]
    } else {
        [masks.right(left), masks.left(right)]
    }
}

/// The half's rows from the picture's top down.
fn row_at(half: &Half, i: usize, flipped: bool) -> usize {
    if flipped { half.rows - 1 - i } else { i }
}

/// The cost and the column of the step from `x` in row `from` into row `to`.
fn pointer(half: &Half, x: usize, from: usize, to: usize) -> (u32, usize) {
    let columns = [x, x.saturating_sub(1), (x + 1).min(half.width - 1)];
    let [left, right] = turns(
        half.masks,
        to < from,
        half.cells(from)[x],
        half.cells(to)[columns[1]],
        half.cells(to)[columns[2]],
    );
    // At an edge the missing step repeats the straight one at no less cost, so it never wins.
    let [a, b, c] = columns.map(|x| half.entry(x, to, true));
    choose([a, b + left, c + right], columns)
}

#[inline(always)]
fn merge_row<const FLIPPED: bool>(
    half: &Half,
    masks: Masks,
    from: usize,
    to: usize,
    entry: &[u32],
    below: [&[u32]; 2],
    out: [&mut [u32]; 2],
) {
    let ([sums, exits], [new_sums, new_exits]) = (below, out);
    if let Some(n) = half.width.checked_sub(2) {
        fn three(row: &[u32], n: usize) -> [&[u32]; 3] {
            [&row[1..][..n], &row[..n], &row[2..][..n]]
        }
        let (here, cells, entry) =
            (&half.cells(from)[1..][..n], three(half.cells(to), n), three(entry, n));
        let (sums, exits) = (three(sums, n), three(exits, n));
        let (new_sums, new_exits) = (&mut new_sums[1..][..n], &mut new_exits[1..][..n]);
        let steps = |x: usize| {
            let [left, right] = turns(masks, FLIPPED, here[x], cells[1][x], cells[2][x]);
            [entry[0][x], entry[1][x].wrapping_add(left), entry[2][x].wrapping_add(right)]
        };
        for x in 0..n {
            let (step, rest) = choose(steps(x), [sums[0][x], sums[1][x], sums[2][x]]);
            new_sums[x] = step.wrapping_add(rest).min(UNREACHABLE);
            if !FLIPPED {
                new_exits[x] = choose(steps(x), [exits[0][x], exits[1][x], exits[2][x]]).1;
            }
        }
    }
    for x in [0, half.width - 1] {
        let (step, next) = pointer(half, x, from, to);
        (new_sums[x], new_exits[x]) = ((step + sums[next]).min(UNREACHABLE), exits[next]);
    }
}

simd! {
    /// Leaves in scratch row 0 the cost of the path below each pixel of the half's highest row,
    /// and for the upper half, in row 1, the column in which it reaches the middle.
    pub(super) fn follow_pointers(half: &mut Half, flipped: bool) {
        let mut scratch = std::mem::take(&mut half.scratch);
        scratch.iter_mut().for_each(|row| row.resize(half.width, 0));
        let [sums, exits, new_sums, new_exits, entry] = &mut scratch;
        sums.fill(0);
        exits.iter_mut().zip(0..).for_each(|(exit, x)| *exit = x);
        for i in (1..half.rows).rev() {
            let (from, to, masks) = (row_at(half, i - 1, flipped), row_at(half, i, flipped), half.masks);
            entry.iter_mut().zip(half.cells(to)).for_each(|(cost, &cell)| *cost = masks.above(cell));
            for (cost, &weight) in entry.iter_mut().zip(half.weights(to).unwrap_or_default()) {
                *cost = cost.wrapping_add(weight_cost(weight, true));
            }
            let below = [&sums[..], &exits[..]];
            let out = [&mut new_sums[..], &mut new_exits[..]];
            match (flipped, masks.with_free_turns()) {
                (true, Some(masks)) => merge_row::<true>(half, masks, from, to, entry, below, out),
                (true, None) => merge_row::<true>(half, masks, from, to, entry, below, out),
                (false, Some(masks)) => merge_row::<false>(half, masks, from, to, entry, below, out),
                (false, None) => merge_row::<false>(half, masks, from, to, entry, below, out),
            }
            std::mem::swap(sums, new_sums);
            std::mem::swap(exits, new_exits);
        }
        half.scratch = scratch;
    }
}

/// The cost, first column and middle column of the leftmost cheapest path.
pub(super) fn meet([top, bottom]: &[Half; 2]) -> (u32, usize, usize) {
    let path = |x: usize| {
        let middle = top.scratch[1][x] as usize;
        (top.entry(x, 0, true) + top.scratch[0][x] + bottom.scratch[0][middle], x, middle)
    };
    (0..top.width).map(path).min().unwrap_or((UNREACHABLE, 0, 0))
}

/// Fills in the half's seam, from its column `x` in the half's highest row.
pub(super) fn trace(half: &mut Half, mut x: usize, flipped: bool) {
    for i in 0..half.rows {
        let y = row_at(half, i, flipped);
        half.seam[y] = x;
        if i + 1 < half.rows {
            x = pointer(half, x, y, row_at(half, i + 1, flipped)).1;
        }
    }
}
