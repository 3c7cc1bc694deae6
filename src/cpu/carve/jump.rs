//! NCSC. Each band has a hop for each column: what the path from there costs, and where it leaves.
//! A cut changes only the hops beside it. Paths merge as they go down, so following all of them
//! through the hops costs little more than the first band does.

use std::ops::Range;

use super::cell::{Masks, weight_cost};
use super::half::Half;
use super::pass::Candidate;
use super::sweep::{BAND, VECTOR, widened};
use crate::backend::params::{LABELS, NCSC_BARRED, UNREACHABLE};
use crate::cpu::prefetch;

/// The label of a path that has not moved.
const UNMOVED: u32 = BAND as u32;

#[derive(Default)]
pub(super) struct Hops {
    /// From the picture's top down. A hop is a value whose label says how far its path moves.
    bands: Vec<Vec<u32>>,
    /// The width at which they were found.
    width: usize,
    /// Rows to work in.
    scratch: [Vec<u32>; 3],
    /// Of the upper half, the paths that reach the middle.
    paths: Vec<Path>,
}

/// The cheapest of the paths that have merged in column `x`.
#[derive(Clone, Copy)]
struct Path {
    cost: u32,
    start: u16,
    middle: u16,
    x: u16,
}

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
#[inline(always)]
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

/// A band's rows, counted from the half's highest. Its last is the next one's first.
fn band_rows(half: &Half, band: usize) -> Range<usize> {
    band * BAND..half.rows.min((band + 1) * BAND + 1)
}

/// Fills `entry` with the costs of entering `columns` of row `y`, and one more on either side.
#[inline(always)]
fn cost_entries(half: &Half, y: usize, columns: &Range<usize>, entry: &mut [u32]) {
    let columns = widened(columns, 1, half.width);
    let entry = &mut entry[columns.clone()];
    for (cost, &cell) in entry.iter_mut().zip(&half.cells(y)[columns.clone()]) {
        *cost = half.masks.above(cell);
    }
    let weights = half.weights(y).map_or(&[][..], |weights| &weights[columns]);
    for (cost, &weight) in entry.iter_mut().zip(weights) {
        *cost = cost.wrapping_add(weight_cost(weight, true).min(NCSC_BARRED));
    }
}

/// From the hops of row `to`, those of the row `from` above it, in `columns` that are at no edge.
#[inline(always)]
fn merge_row<const FLIPPED: bool>(
    half: &Half,
    [from, to]: [usize; 2],
    columns: &Range<usize>,
    [entry, below]: [&[u32]; 2],
    out: &mut [u32],
) {
    let (first, n) = (columns.start, columns.len());
    let three = |row| -> [&[u32]; 3] {
        [first, first - 1, first + 1].map(|start| &<[u32]>::split_at(row, start).1[..n])
    };
    let (cells, entry, below) = (three(half.cells(to)), three(entry), three(below));
    let (here, out) = (&half.cells(from)[first..][..n], &mut out[first..][..n]);
    for x in 0..n {
        let [left, right] = turns(half.masks, FLIPPED, here[x], cells[1][x], cells[2][x]);
        let steps = [entry[0][x], entry[1][x].wrapping_add(left), entry[2][x].wrapping_add(right)];
        let rests = [below[0][x], below[1][x].wrapping_sub(1), below[2][x].wrapping_add(1)];
        let (step, rest) = choose(steps, rests);
        out[x] = rest.wrapping_add(step.wrapping_mul(LABELS));
    }
}

/// A band's hops in `columns`.
#[inline(always)]
fn merge_band<'a>(
    half: &Half,
    rows: Range<usize>,
    flipped: bool,
    columns: &Range<usize>,
    [entry, below, now]: &'a mut [Vec<u32>; 3],
) -> &'a [u32] {
    // Each row spoils one more column at the window's sides.
    let needed = widened(columns, BAND, half.width);
    let max = half.width.saturating_sub(2);
    let count = needed.len().next_multiple_of(VECTOR / 2).min(max);
    let first = needed.start.clamp(1, max + 1 - count);
    let inner = first..first + count;
    below[widened(&needed, 1, half.width)].fill(UNMOVED);
    for i in (rows.start + 1..rows.end).rev() {
        let [from, to] = [i - 1, i].map(|i| row_at(half, i, flipped));
        cost_entries(half, to, &inner, entry);
        match flipped {
            _ if count == 0 => {}
            true => merge_row::<true>(half, [from, to], &inner, [entry, below], now),
            false => merge_row::<false>(half, [from, to], &inner, [entry, below], now),
        }
        for x in [0, half.width - 1].into_iter().filter(|x| needed.contains(x)) {
            let (step, next) = pointer(half, x, from, to);
            let rest = below[next].wrapping_add(next as u32).wrapping_sub(x as u32);
            now[x] = rest.wrapping_add(step.min(NCSC_BARRED) * LABELS);
        }
        std::mem::swap(below, now);
    }
    &below[columns.clone()]
}

/// Takes the last seams' columns out of a band's hops, and gives those that may have changed: from
/// which a path could come within two columns of a gap.
fn spoiled(
    half: &Half,
    rows: Range<usize>,
    flipped: bool,
    hops: &mut Vec<u32>,
) -> Vec<Range<usize>> {
    let [highest, lowest] = [rows.start, rows.end - 1].map(|i| row_at(half, i, flipped));
    let mut spoiled: Vec<Range<usize>> = Vec::new();
    for seam in &half.seams {
        hops.remove(seam.columns[highest].into());
        let columns = half.around(seam, lowest, BAND + 2);
        match spoiled.last_mut().filter(|last| columns.start <= last.end + 2 * BAND) {
            Some(last) => last.end = columns.end,
            None => spoiled.push(columns),
        }
    }
    spoiled
}

/// Takes paths through a half's bands, dropping each that meets a cheaper one or a bar.
fn extend_paths(paths: &mut Vec<Path>, bands: &[Vec<u32>]) {
    for hops in bands {
        paths.retain_mut(|path| {
            let hop = hops[usize::from(path.x)];
            path.cost += hop / LABELS;
            path.x = path.x + (hop % LABELS) as u16 - UNMOVED as u16;
            hop / LABELS < NCSC_BARRED && path.cost < UNREACHABLE
        });
        paths.dedup_by(|right, left| {
            if right.x == left.x && right.cost < left.cost {
                *left = *right;
            }
            right.x == left.x
        });
    }
}

simd! {
    /// Brings the half's hops up to date, and follows the upper half's paths to the middle.
    pub(super) fn jump_pointers(half: &mut Half, flipped: bool) {
        let (width, mut hops) = (half.width, std::mem::take(&mut half.hops));
        let afresh = hops.width != width + half.seams.len() || half.seams.is_empty();
        hops.bands.resize_with((half.rows - 1).div_ceil(BAND), Vec::new);
        hops.scratch.iter_mut().for_each(|row| row.resize(width, 0));
        for (band, own) in hops.bands.iter_mut().enumerate() {
            let rows = band_rows(half, band);
            let changed = if afresh {
                own.resize(width, 0);
                Vec::from_iter(std::iter::once(0..width))
            } else {
                spoiled(half, rows.clone(), flipped, own)
            };
            for columns in changed {
                let window = widened(&columns, BAND, width);
                rows.clone().for_each(|i| prefetch(half.cells(row_at(half, i, flipped)).get(window.clone())));
                let new = merge_band(half, rows.clone(), flipped, &columns, &mut hops.scratch);
                own[columns].copy_from_slice(new);
            }
        }
        if !flipped {
            let start = |x: u16| Path { cost: half.entry(x.into(), 0, true), start: x, middle: x, x };
            hops.paths.clear();
            hops.paths.extend((0..width as u16).map(start));
            extend_paths(&mut hops.paths, &hops.bands);
        }
        half.hops = Hops { width, ..hops };
    }
}

/// The cheapest path to each bottom pixel that any reaches.
pub(super) fn meet([top, bottom]: &[Half; 2]) -> Vec<Candidate> {
    let mut paths =
        Vec::from_iter(top.hops.paths.iter().map(|&path| Path { middle: path.x, ..path }));
    extend_paths(&mut paths, &bottom.hops.bands);
    let candidate = |path: &Path| Candidate {
        cost: path.cost,
        starts: [path.start, path.middle],
        ends: [path.start, path.x],
    };
    paths.iter().map(candidate).collect()
}

/// A seam's column in each of the half's rows, from its column `x` in the highest.
pub(super) fn trace(half: &Half, mut x: usize, flipped: bool) -> Vec<u16> {
    let mut seam = vec![0; half.rows];
    for i in 0..half.rows {
        let y = row_at(half, i, flipped);
        seam[y] = x as u16;
        if i + BAND < half.rows {
            prefetch(half.cells(row_at(half, i + BAND, flipped)).get(widened(
                &(x..x),
                8,
                half.width,
            )));
        }
        if i + 1 < half.rows {
            x = pointer(half, x, y, row_at(half, i + 1, flipped)).1;
        }
    }
    seam
}
