//! Cuts each unit into blocks. The twin of `kernels/av1_plan.cu`, which describes the method.

use bytemuck::Zeroable;

use super::border::Border;
use super::predict::predict;
use super::trial::{Steps, rough_cost, transform};
use super::{CELL, UNIT, UNIT_CELLS, cell_index, cell_position, size_of_side};
use crate::backend::Av1Settings;
use crate::backend::params::{
    ACTIVITIES, AV1_ANGLE_GROUP, AV1_ANGLES, AV1_MEAN, AV1_NO_MODE, AV1_PLAN_ANGLE_BITS,
    AV1_PLAN_BIT, AV1_PLAN_CELL_ANGLE_BITS, AV1_PLAN_CELL_SPLIT_BITS, AV1_PLAN_MEAN_BITS,
    AV1_PLAN_SMOOTH_BITS, AV1_PLAN_SPLIT_BITS, AV1_SEGMENTS, AV1_SMOOTH, Av1Cell, Av1Layout,
};
use crate::cpu::intra::samples::{Square, activity_of};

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

struct Planner<'a> {
    settings: &'a Av1Settings<'a>,
    window: Window,
    sums: [Sums; UNIT_CELLS],
    /// Of each four cells.
    activities: [u8; UNIT_CELLS / 4],
    /// How much of the unit is in the picture.
    width: usize,
    height: usize,
    border: Border,
    planned: [Av1Cell; UNIT_CELLS],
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

    /// Plans the block of `size` that starts at the cell `first`, and gives its cost.
    fn plan(&mut self, first: usize, size: usize, segment: u8, steps: &Steps) -> i32 {
        let [x, y] = cell_position(first);
        if x >= self.width || y >= self.height {
            return 0;
        }
        let side = CELL << size;
        let mut cell = Av1Cell { size: size as u8, segment, ..Av1Cell::zeroed() };
        cell.modes[0] = AV1_NO_MODE as u8;
        let whole = match size {
            _ if x + side > self.width || y + side > self.height => i32::MAX,
            0 => whole_cost::<4>(self, first, &mut cell, steps),
            1 => whole_cost::<8>(self, first, &mut cell, steps),
            2 => whole_cost::<16>(self, first, &mut cell, steps),
            _ => whole_cost::<32>(self, first, &mut cell, steps),
        };
        let cells = 1 << (2 * size);
        if size > 0 {
            // No part costs less than this, so the last parts need not always be tried.
            let least = if whole == i32::MAX { 0 } else { AV1_PLAN_MEAN_BITS * AV1_PLAN_BIT };
            let bits = if size == 1 { AV1_PLAN_CELL_SPLIT_BITS } else { AV1_PLAN_SPLIT_BITS };
            let mut split = bits * AV1_PLAN_BIT + 4 * least;
            for part in 0..4 {
                if split < whole {
                    split += self.plan(first + part * cells / 4, size - 1, segment, steps) - least;
                }
            }
            if split < whole {
                return split;
            }
        }
        self.planned[first..][..cells].fill(cell);
        whole
    }
}

simd! {
    /// It also fills in the block's activity and angle.
    fn whole_cost<const N: usize>(planner: &mut Planner<'_>, first: usize, cell: &mut Av1Cell, steps: &Steps) -> i32 {
        let Av1Settings { quality, tables, .. } = *planner.settings;
        cell.activity = planner.activity(first, size_of_side(N));
        cell.angle = planner.angle(first, size_of_side(N)) as u8;
        let weight = quality.weights[ACTIVITIES as usize * usize::from(cell.segment) + usize::from(cell.activity)];

        let [x, y] = cell_position(first);
        let Planner { window, border, .. } = planner;
        border.fill::<N>(0, window[y][x], (2 * N).min(UNIT - x), |i| window[y][x + 1 + i]);
        border.fill::<N>(1, window[y][x], (2 * N).min(UNIT - y), |i| window[y + 1 + i][x]);
        let mut samples = [[0; N]; N];
        for (out, row) in samples.iter_mut().zip(&window[y + 1..]) {
            out.copy_from_slice(&row[x + 1..][..N]);
        }

        let angle_bits = if N == CELL { AV1_PLAN_CELL_ANGLE_BITS } else { AV1_PLAN_ANGLE_BITS };
        let trials = [(AV1_MEAN, AV1_PLAN_MEAN_BITS), (AV1_SMOOTH, AV1_PLAN_SMOOTH_BITS), (cell.angle.into(), angle_bits)];
        let mut best = i32::MAX;
        for (mode, bits) in trials {
            if bits * AV1_PLAN_BIT < best {
                let coefficients = transform(&samples, &predict(border, mode, tables), 0, tables);
                best = best.min(bits * AV1_PLAN_BIT + rough_cost(&coefficients, steps, weight));
            }
        }
        best
    }
}

simd! {
    /// `values` has the samples of the whole picture, and `cells` those of this row of units.
    pub(super) fn plan_row(settings: &Av1Settings<'_>, values: &[i16], row: usize, cells: &mut [Av1Cell]) {
        let layout = &settings.layout;
        let steps_of = |segment| Steps::new(settings.quality, segment, 0, true);
        let steps = Vec::from_iter((0..AV1_SEGMENTS as usize).map(steps_of));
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
                window,
                sums,
                activities,
                width: layout.width as usize - UNIT * column,
                height: layout.height as usize - UNIT * row,
                border: Border::BLANK,
                planned: [Av1Cell::zeroed(); UNIT_CELLS],
            };
            let largest = size_of_side(UNIT);
            let segment = settings.quality.segments[usize::from(planner.activity(0, largest))];
            planner.plan(0, largest, segment, &steps[usize::from(segment)]);
            for (cell, planned) in planner.planned.into_iter().enumerate() {
                let [x, y] = cell_position(cell);
                cells[cell_index(layout, UNIT * column + x, y)] = planned;
            }
        }
    }
}
