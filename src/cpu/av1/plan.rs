//! Cuts each unit into blocks, and shortlists their modes and transforms. The twin of
//! `kernels/av1_plan.cu`, which describes the method.

use std::ops::RangeInclusive;

use bytemuck::Zeroable;

use super::block::Subject;
use super::border::{Border, Reach};
use super::predict::listed_mode;
use super::trial::{rough_cost, transform};
use super::{CELL, UNIT, UNIT_CELLS, cell_index, cell_position, size_of_side};
use crate::backend::Av1Settings;
use crate::backend::params::{
    AV1_ANGLE_GROUP, AV1_ANGLES, AV1_CELL_SPLIT_COST, AV1_DCT, AV1_IDENTITY, AV1_IMPOSSIBLE,
    AV1_SPLIT_COST, AV1_TRIALS, Av1Cell, Av1Layout,
};
use crate::cpu::intra::samples::{Square, activity_of};
use crate::pixels::Rect;

const TRIALS: usize = AV1_TRIALS as usize;
const SIZE_TRIALS: usize = 3;

/// A unit's luma, with the row above it and the column to its left.
type Window = Square<i16, { UNIT + 1 }>;

#[inline(always)]
fn load_window(layout: &Av1Layout, values: &[i16], column: usize, row: usize) -> Window {
    let mut window = [[0; UNIT + 1]; UNIT + 1];
    for (out, y) in window.iter_mut().zip(UNIT * row..) {
        let y = y.saturating_sub(1);
        let line = |column: usize| {
            let unit = y / UNIT * layout.columns as usize + column;
            &values[unit * layout.unit_values() + y % UNIT * UNIT..][..UNIT]
        };
        out[1..].copy_from_slice(line(column));
        out[0] = if column > 0 { line(column - 1)[UNIT - 1] } else { out[1] };
    }
    window
}

/// For one cell.
#[derive(Clone, Copy, Default)]
struct Sums {
    samples: u32,
    squares: u32,
    /// Of its gradients: how far they are across and not down, and on one diagonal and not the other.
    upright: i32,
    slanted: i32,
}

#[inline(always)]
fn sums_of(window: &Window, cell: usize) -> Sums {
    let [left, top] = cell_position(cell);
    let mut sums = Sums::default();
    for y in top..top + CELL {
        let [upper, lower] = [y, y + 1].map(|y| &window[y][left..][..=CELL]);
        for x in 0..CELL {
            let falling = i32::from(lower[x + 1] - upper[x]);
            let rising = i32::from(upper[x + 1] - lower[x]);
            sums.samples += lower[x + 1] as u32;
            sums.squares += (lower[x + 1] as u32).pow(2);
            sums.upright += 2 * falling * rising;
            sums.slanted += falling * falling - rising * rising;
        }
    }
    sums
}

/// A block that may be chosen.
#[derive(Clone, Copy, Zeroable)]
struct Candidate {
    cell: Av1Cell,
    /// Of the first modes on its list.
    costs: [i32; SIZE_TRIALS],
}

struct Planner<'a> {
    settings: &'a Av1Settings<'a>,
    /// The unit's first pixel.
    left: usize,
    top: usize,
    window: Window,
    sums: [Sums; UNIT_CELLS],
    /// Of each four cells.
    activities: [u8; UNIT_CELLS / 4],
    segment: u8,
    border: Border,
    /// Each is at its first cell.
    chosen: [Candidate; UNIT_CELLS],
}

simd! {
    /// Gives `each` the cost of a mode with each of `transforms`.
    fn price<const N: usize>(
        subject: &Subject<'_, N>,
        mode: u32,
        transforms: RangeInclusive<u32>,
        each: &mut dyn FnMut(i32),
    ) {
        let prediction = subject.predict(mode);
        for kind in transforms {
            let coefficients =
                transform(subject.samples, &prediction, kind, subject.settings.tables);
            each(
                subject.mode_cost(mode)
                    + rough_cost(&coefficients, subject.steps(kind), subject.weight()),
            );
        }
    }
}

/// Of the mode with this number on the block's list, with the DCT.
fn listed_cost<const N: usize>(subject: &Subject<'_, N>, reach: &Reach, number: usize) -> i32 {
    let mode_of = |number: usize| listed_mode(number as u32, subject.cell);
    let mut cost = AV1_IMPOSSIBLE;
    if reach.allows(mode_of(number)) && !(0..number).any(|other| mode_of(other) == mode_of(number))
    {
        price(subject, mode_of(number), AV1_DCT..=AV1_DCT, &mut |own| cost = own);
    }
    cost
}

/// The second round and the third.
fn shortlist<const N: usize>(
    subject: &Subject<'_, N>,
    reach: &Reach,
    known: [i32; SIZE_TRIALS],
) -> [u8; TRIALS] {
    // Each has its cost, its number, and its name for `Av1Cell::shortlist`.
    let mut trials = [(AV1_IMPOSSIBLE, u8::MAX, 0); 2 * TRIALS];
    for (number, trial) in (0..).zip(&mut trials[..TRIALS]) {
        let cost = known.get(usize::from(number)).copied();
        *trial =
            (cost.unwrap_or_else(|| listed_cost(subject, reach, number.into())), number, number);
    }
    trials[..TRIALS].sort_unstable();
    if N < UNIT {
        let mut number = TRIALS;
        for (_, _, listed) in [trials[0], trials[1]] {
            let mode = listed_mode(listed.into(), subject.cell);
            price(subject, mode, AV1_DCT + 1..=AV1_IDENTITY, &mut |cost| {
                trials[number] = (cost, number as u8, listed + (TRIALS * (1 + number % 4)) as u8);
                number += 1;
            });
        }
        trials.sort_unstable();
    }
    std::array::from_fn(|rank| trials[rank].2)
}

impl Planner<'_> {
    #[inline(always)]
    fn activity(&self, first: usize, size: usize) -> u8 {
        let covered = &self.activities[first / 4..][..(1_usize << (2 * size)).div_ceil(4)];
        let sum: usize = covered.iter().map(|&it| usize::from(it)).sum();
        ((sum + covered.len() / 2) / covered.len()) as u8
    }

    #[inline(always)]
    fn angle(&self, first: usize, size: usize) -> u32 {
        let cells = &self.sums[first..][..1 << (2 * size)];
        let upright = cells.iter().map(|it| it.upright).sum::<i32>() as f32;
        let slanted = cells.iter().map(|it| it.slanted).sum::<i32>() as f32;
        let stride = if size == 0 { AV1_ANGLE_GROUP } else { 1 };
        let mut best = (f32::MIN, 0);
        for angle in (stride / 2..AV1_ANGLES).step_by(stride as usize) {
            let [cos, sin] = self.settings.tables.modes[angle as usize].direction;
            let fit = slanted * sin - upright * cos;
            best = if fit > best.0 { (fit, angle) } else { best };
        }
        best.1
    }

    fn is_inside(&self, x: usize, y: usize) -> bool {
        let layout = &self.settings.layout;
        self.left + x < layout.width as usize && self.top + y < layout.height as usize
    }

    /// Calls `work` for the block of side `N` that starts at the cell `first`.
    fn with_subject<const N: usize, T>(
        &mut self,
        first: usize,
        cell: &Av1Cell,
        work: impl FnOnce(&Subject<'_, N>, &Reach) -> T,
    ) -> T {
        let Self { settings, window, border, .. } = self;
        let [x, y] = cell_position(first);
        // Where a tile ends, the picture's samples stand in.
        let everywhere = Rect::at(0, 0, u32::MAX, u32::MAX);
        let reach = Reach::new(self.left + x, self.top + y, N, everywhere, 0);
        border.fill::<N>(0, window[y][x], reach.counts[0].max(N), |i| window[y][x + 1 + i]);
        border.fill::<N>(1, window[y][x], reach.counts[1].max(N), |i| window[y + 1 + i][x]);
        let mut samples = [[0; N]; N];
        for (out, row) in samples.iter_mut().zip(&window[y + 1..]) {
            out.copy_from_slice(&row[x + 1..][..N]);
        }
        work(
            &Subject { settings, cell, plane: 0, samples: &samples, border, from_luma: None },
            &reach,
        )
    }

    fn candidate<const N: usize>(&mut self, first: usize) -> Candidate {
        let size = size_of_side(N);
        let cell = Av1Cell {
            size: size as u8,
            segment: self.segment,
            activity: self.activity(first, size),
            angle: self.angle(first, size) as u8,
            ..Av1Cell::zeroed()
        };
        let costs = self.with_subject::<N, _>(first, &cell, |subject, reach| {
            std::array::from_fn(|number| listed_cost(subject, reach, number))
        });
        Candidate { cell, costs }
    }

    /// The first round, for the square of `size` that starts at the cell `first`. It gives its cost.
    fn choose_sizes(&mut self, first: usize, size: usize) -> i32 {
        let [x, y] = cell_position(first);
        if !self.is_inside(x, y) {
            return 0;
        }
        let last = (CELL << size) - 1;
        let whole = self.is_inside(x + last, y + last).then(|| match size {
            0 => self.candidate::<4>(first),
            1 => self.candidate::<8>(first),
            2 => self.candidate::<16>(first),
            _ => self.candidate::<32>(first),
        });
        let whole_cost = whole.iter().flat_map(|it| it.costs).fold(i32::MAX, i32::min);
        if size > 0 {
            let mut split = if size == 1 { AV1_CELL_SPLIT_COST } else { AV1_SPLIT_COST };
            for part in 0..4 {
                // Costs only add up, so the last parts need not always be tried.
                if split < whole_cost {
                    split += self.choose_sizes(first + (part << (2 * size - 2)), size - 1);
                }
            }
            if split < whole_cost {
                return split;
            }
        }
        self.chosen[first] = whole.expect("a cell is wholly inside the picture");
        whole_cost
    }

    fn finish<const N: usize>(&mut self, first: usize) -> Av1Cell {
        let Candidate { cell, costs } = self.chosen[first];
        let shortlist = self
            .with_subject::<N, _>(first, &cell, |subject, reach| shortlist(subject, reach, costs));
        Av1Cell { shortlist, ..cell }
    }

    /// `cells` are those of its row of units.
    fn plan(&mut self, cells: &mut [Av1Cell]) {
        let largest = size_of_side(UNIT);
        self.segment = self.settings.quality.segments[usize::from(self.activity(0, largest))];
        self.choose_sizes(0, largest);
        let mut first = 0;
        while first < UNIT_CELLS {
            let [x, y] = cell_position(first);
            let cell = match self.chosen[first].cell.size {
                _ if !self.is_inside(x, y) => Av1Cell::zeroed(),
                0 => self.finish::<4>(first),
                1 => self.finish::<8>(first),
                2 => self.finish::<16>(first),
                _ => self.finish::<32>(first),
            };
            let end = first + (1 << (2 * cell.size));
            for [x, y] in (first..end).map(cell_position) {
                cells[cell_index(&self.settings.layout, self.left + x, y)] = cell;
            }
            first = end;
        }
    }
}

simd! {
    /// `values` has the samples of the whole picture, and `cells` those of this row of units.
    pub(super) fn plan_row(
        settings: &Av1Settings<'_>,
        values: &[i16],
        row: usize,
        cells: &mut [Av1Cell],
    ) {
        let layout = &settings.layout;
        for column in 0..layout.columns as usize {
            let window = load_window(layout, values, column, row);
            let mut sums = [Sums::default(); UNIT_CELLS];
            sums.iter_mut().enumerate().for_each(|(cell, out)| *out = sums_of(&window, cell));
            let activities = std::array::from_fn(|at| {
                let four = &sums[4 * at..][..4];
                let sum: u32 = four.iter().map(|it| it.samples).sum();
                let squares: u32 = four.iter().map(|it| it.squares).sum();
                activity_of((64 * squares - sum * sum) >> (2 * layout.bits - 4))
            });
            let mut planner = Planner {
                settings,
                left: UNIT * column,
                top: UNIT * row,
                window,
                sums,
                activities,
                segment: 0,
                border: Border::BLANK,
                chosen: [Candidate::zeroed(); UNIT_CELLS],
            };
            planner.plan(cells);
        }
    }
}
