//! Chooses each block's mode and transform, and decodes the result for its neighbours. The twin of
//! `kernels/av1_modes.cu`, which describes the method.

use super::border::{Border, Reach};
use super::predict::{add_luma, predict};
use super::trial::{self, Steps};
use super::{CELL, UNIT, UNIT_CELLS, cell_index, cell_position, inverse};
use crate::backend::params::{
    ACTIVITIES, AV1_ANGLE_GROUP, AV1_ANGLES, AV1_CHROMA_MEAN_BITS, AV1_CHROMA_OTHER_BITS,
    AV1_CHROMA_SMOOTH_BITS, AV1_DCT, AV1_FROM_LUMA, AV1_HORIZONTAL, AV1_IDENTITY, AV1_MEAN,
    AV1_SEGMENTS, AV1_SHARE_BASE_BITS, AV1_SHARE_EIGHTH_BITS, AV1_SMOOTH, AV1_TRIALS, AV1_VERTICAL,
    Av1Cell,
};
use crate::backend::{Av1Settings, av1_positions};
use crate::cpu::intra::samples::Square;
use crate::pixels::Rect;

/// One plane of a unit as it is decoded, with the column to its left, and the row above it and above
/// the next unit.
pub(super) type Canvas = [[i16; 1 + 2 * UNIT]; 1 + UNIT];
/// The last row of each plane of a unit.
pub(super) type Edge = [[i16; UNIT]; 3];
pub(super) const NO_EDGE: Edge = [[0; UNIT]; 3];

/// One plane of the block that is being coded.
struct Subject<'a, const N: usize> {
    settings: &'a Av1Settings<'a>,
    samples: Square<i16, N>,
    border: &'a Border,
    /// With the plane's matrix, and for the identity.
    steps: [&'a Steps; 2],
    weight: f32,
    /// For chroma: luma's detail, and its share of that.
    from_luma: Option<(&'a Square<i16, N>, i8)>,
}

impl<const N: usize> Subject<'_, N> {
    #[inline(always)]
    fn predict(&self, mode: u32) -> Square<i16, N> {
        let mut prediction = predict(self.border, mode, self.settings.tables);
        if let (AV1_FROM_LUMA, Some((detail, share))) = (mode, self.from_luma) {
            add_luma(&mut prediction, detail, share, (1 << self.settings.layout.bits) - 1);
        }
        prediction
    }

    #[inline(always)]
    fn steps(&self, kind: u32) -> &Steps {
        self.steps[usize::from(kind == AV1_IDENTITY)]
    }
}

simd! {
    /// Gives `each` every transform of `kinds` with its cost, but for the bits of the mode.
    fn try_mode<const N: usize>(subject: &Subject<'_, N>, mode: u32, kinds: std::ops::RangeInclusive<u32>, each: &mut dyn FnMut(u32, f32)) {
        let tables = subject.settings.tables;
        let prediction = subject.predict(mode);
        for kind in kinds {
            let coefficients = trial::transform(&subject.samples, &prediction, kind, tables);
            each(kind, trial::cost(&coefficients, subject.steps(kind), subject.weight, tables));
        }
    }
}

/// What a decoder makes of a plane of a block.
struct Coded<const N: usize> {
    levels: Square<i16, N>,
    end: u16,
    decoded: Square<i16, N>,
}

simd! {
    fn code<const N: usize>(subject: &Subject<'_, N>, mode: u32, kind: u32) -> Coded<N> {
        let Av1Settings { layout, tables, .. } = subject.settings;
        let steps = subject.steps(kind);
        let mut decoded = subject.predict(mode);
        let coefficients = trial::transform(&subject.samples, &decoded, kind, tables);
        let levels = trial::levels(&coefficients, steps, subject.weight, tables);
        let ranked = levels.as_flattened().iter().zip(&tables.ranks[av1_positions(N)]);
        let end = ranked.map(|(&level, &rank)| if level == 0 { 0 } else { rank.wrapping_add(1) }).fold(0, u16::max);
        if end > 0 {
            let residual = inverse::residual(&levels, &steps.steps[av1_positions(N)], kind, layout.bits);
            let highest = (1 << layout.bits) - 1;
            for (sample, added) in decoded.as_flattened_mut().iter_mut().zip(residual.as_flattened()) {
                *sample = (i32::from(*sample) + added).max(0).min(highest) as i16;
            }
        }
        Coded { levels, end, decoded }
    }
}

simd! {
    /// Luma less its mean, in eighths of a level, for a block of chroma at `x` and `y` of its unit. It
    /// also gives the share of that which fits each of `chroma` best.
    fn fit_luma<const N: usize>(luma: &Canvas, x: usize, y: usize, shift: usize, chroma: [&Square<i16, N>; 2]) -> (Square<i16, N>, [i8; 2]) {
        let mut detail = [[0; N]; N];
        for (row, y) in detail.iter_mut().zip(y..) {
            let [upper, lower] = [0, shift].map(|down| &luma[1 + (y << shift) + down][1 + (x << shift)..]);
            if shift == 0 {
                row.iter_mut().zip(upper).for_each(|(out, sample)| *out = 8 * sample);
            } else {
                let pairs = upper.as_chunks::<2>().0.iter().zip(lower.as_chunks::<2>().0);
                row.iter_mut().zip(pairs).for_each(|(out, ([a, b], [c, d]))| *out = 2 * (a + b + c + d));
            }
        }
        let count = (N * N) as i64;
        let sum = |values: &Square<i16, N>| i64::from(values.as_flattened().iter().map(|&it| i32::from(it)).sum::<i32>());
        let covariance = |values: &Square<i16, N>| {
            let pairs = detail.as_flattened().iter().zip(values.as_flattened());
            let products: i64 = pairs.map(|(&a, &b)| i64::from(i32::from(a) * i32::from(b))).sum();
            (count * products - sum(&detail) * sum(values)) as f32
        };
        let variance = covariance(&detail) + 1.0;
        let shares = chroma.map(|plane| (64.0 * covariance(plane) / variance + 0.5).floor().clamp(-16.0, 16.0) as i8);
        let mean = ((sum(&detail) + count / 2) / count) as i16;
        detail.as_flattened_mut().iter_mut().for_each(|it| *it -= mean);
        (detail, shares)
    }
}

fn luma_modes(angle: u32, size: u8) -> [u32; AV1_TRIALS as usize] {
    let stride = if size == 0 { AV1_ANGLE_GROUP } else { 1 };
    let near = |turn: u32| (AV1_ANGLES + angle + turn * stride - stride) % AV1_ANGLES;
    [AV1_MEAN, AV1_SMOOTH, AV1_VERTICAL, AV1_HORIZONTAL, near(0), near(1), near(2), near(3)]
}

fn is_possible(mode: u32, reach: &Reach) -> bool {
    !(reach.is_left_cut && mode > AV1_HORIZONTAL && mode < AV1_ANGLES)
}

fn chroma_bits(mode: u32, shares: [i8; 2]) -> f32 {
    let share_bits = |share: i8| match share {
        0 => 0.0,
        _ => AV1_SHARE_BASE_BITS + AV1_SHARE_EIGHTH_BITS * f32::from(share.abs()),
    };
    match mode {
        AV1_MEAN => AV1_CHROMA_MEAN_BITS,
        AV1_SMOOTH => AV1_CHROMA_SMOOTH_BITS,
        AV1_FROM_LUMA => AV1_CHROMA_OTHER_BITS + share_bits(shares[0]) + share_bits(shares[1]),
        _ => AV1_CHROMA_OTHER_BITS,
    }
}

/// The first of the least.
fn cheapest(costs: &[f32]) -> usize {
    (1..costs.len()).fold(0, |best, at| if costs[at] < costs[best] { at } else { best })
}

/// A block, and the unit that it lies in.
struct Place<'a> {
    /// In the unit's luma.
    x: usize,
    y: usize,
    column: usize,
    tile: Rect,
    values: &'a mut [i16],
}

/// It goes along one row of units.
pub(super) struct Chooser<'a> {
    settings: &'a Av1Settings<'a>,
    row: usize,
    cells: &'a mut [Av1Cell],
    /// For each segment: those of each plane, and then luma's for the identity.
    steps: Vec<[Steps; 4]>,
    borders: [Border; 3],
    pub canvases: [Canvas; 3],
}

impl<'a> Chooser<'a> {
    pub fn new(settings: &'a Av1Settings<'a>, row: usize, cells: &'a mut [Av1Cell]) -> Self {
        let steps_of = |segment| std::array::from_fn(|at| Steps::new(settings.quality, segment, at % 3, at < 3));
        Self {
            settings,
            row,
            cells,
            steps: (0..AV1_SEGMENTS as usize).map(steps_of).collect(),
            borders: [Border::BLANK; 3],
            canvases: [[[0; 1 + 2 * UNIT]; 1 + UNIT]; 3],
        }
    }

    fn cell(&self, place: &Place<'_>) -> Av1Cell {
        self.cells[cell_index(&self.settings.layout, UNIT * place.column + place.x, place.y)]
    }

    /// Those under a square of luma.
    fn change_cells(&mut self, place: &Place<'_>, side: usize, change: impl Fn(&mut Av1Cell)) {
        for y in (place.y..place.y + side).step_by(CELL) {
            let first = cell_index(&self.settings.layout, UNIT * place.column + place.x, y);
            self.cells[first..][..side / CELL].iter_mut().for_each(&change);
        }
    }

    /// Loads a plane's border, and gives its samples.
    fn load<const N: usize>(&mut self, place: &Place<'_>, plane: usize) -> (Square<i16, N>, Reach) {
        let layout = &self.settings.layout;
        let shift = layout.shift(plane);
        let side = layout.side(plane);
        let [x, y] = [place.x >> shift, place.y >> shift];
        let reach = Reach::new(side * place.column + x, side * self.row + y, N, place.tile, shift);
        let decoded = |across: usize, down: usize| self.canvases[plane][y + down][x + across];
        reach.load::<N>(&mut self.borders[plane], 1 << (layout.bits - 1), decoded);
        let values = &place.values[layout.plane_values(plane)];
        let mut samples = [[0; N]; N];
        for (out, y) in samples.iter_mut().zip(y..) {
            out.copy_from_slice(&values[y * side + x..][..N]);
        }
        (samples, reach)
    }

    fn subject<const N: usize>(&self, cell: &Av1Cell, plane: usize, samples: Square<i16, N>) -> Subject<'_, N> {
        let segment = usize::from(cell.segment);
        Subject {
            settings: self.settings,
            samples,
            border: &self.borders[plane],
            steps: [&self.steps[segment][plane], &self.steps[segment][3]],
            weight: self.settings.quality.weights[ACTIVITIES as usize * segment + usize::from(cell.activity)],
            from_luma: None,
        }
    }

    fn store<const N: usize>(&mut self, place: &mut Place<'_>, plane: usize, coded: &Coded<N>) {
        let layout = &self.settings.layout;
        let shift = layout.shift(plane);
        let [x, y] = [place.x >> shift, place.y >> shift];
        let values = &mut place.values[layout.plane_values(plane)];
        for at in 0..N {
            values[(y + at) * layout.side(plane) + x..][..N].copy_from_slice(&coded.levels[at]);
            self.canvases[plane][1 + y + at][1 + x..][..N].copy_from_slice(&coded.decoded[at]);
        }
        self.change_cells(place, N << shift, |cell| {
            cell.ends[plane] = coded.end;
            cell.signs[plane] = coded.levels[0][0].signum() as i8;
        });
    }

    fn choose_luma<const N: usize>(&mut self, place: &mut Place<'_>) {
        let cell = self.cell(place);
        let (samples, reach) = self.load::<N>(place, 0);
        let subject = self.subject(&cell, 0, samples);
        let bits = |mode: u32| self.settings.tables.modes[mode as usize].bits[usize::from(N > CELL)];

        let modes = luma_modes(cell.angle.into(), cell.size);
        let mut costs = [f32::MAX; AV1_TRIALS as usize];
        for (at, &mode) in modes.iter().enumerate() {
            if is_possible(mode, &reach) && !modes[..at].contains(&mode) {
                try_mode(&subject, mode, AV1_DCT..=AV1_DCT, &mut |_, cost| costs[at] = cost + bits(mode));
            }
        }
        let first = cheapest(&costs);
        let mut best = (std::mem::replace(&mut costs[first], f32::MAX), modes[first], AV1_DCT);
        if N < UNIT {
            for mode in [modes[first], modes[cheapest(&costs)]] {
                try_mode(&subject, mode, AV1_DCT + 1..=AV1_IDENTITY, &mut |kind, cost| {
                    if cost + bits(mode) < best.0 {
                        best = (cost + bits(mode), mode, kind);
                    }
                });
            }
        }

        let (_, mode, kind) = best;
        let coded = code(&subject, mode, kind);
        self.store(place, 0, &coded);
        self.change_cells(place, N, |cell| {
            cell.modes[0] = mode as u8;
            cell.transform = kind as u8;
        });
    }

    /// `cell` is the last that it covers.
    fn choose_chroma<const N: usize>(&mut self, place: &mut Place<'_>, cell: &Av1Cell) {
        let shift = self.settings.layout.shift(1);
        let (u, reach) = self.load::<N>(place, 1);
        let (v, _) = self.load::<N>(place, 2);
        let (detail, shares) = fit_luma(&self.canvases[0], place.x >> shift, place.y >> shift, shift, [&u, &v]);
        let subjects = [(1, u), (2, v)].map(|(plane, samples)| Subject {
            from_luma: Some((&detail, shares[plane - 1])),
            ..self.subject(cell, plane, samples)
        });
        let kind_of = |mode: u32| u32::from(self.settings.tables.modes[mode as usize].chroma_transform);

        let modes = [AV1_MEAN, AV1_FROM_LUMA, AV1_SMOOTH, cell.modes[0].into()];
        let mut costs = [f32::MAX; 4];
        for (at, &mode) in modes.iter().enumerate() {
            let is_possible = is_possible(mode, &reach) && (mode != AV1_FROM_LUMA || shares != [0, 0]);
            if is_possible && !modes[..at].contains(&mode) {
                costs[at] = chroma_bits(mode, shares);
                for subject in &subjects {
                    try_mode(subject, mode, kind_of(mode)..=kind_of(mode), &mut |_, cost| costs[at] += cost);
                }
            }
        }

        let mode = modes[cheapest(&costs)];
        let [u, v] = subjects.map(|subject| code(&subject, mode, kind_of(mode)));
        self.store(place, 1, &u);
        self.store(place, 2, &v);
        self.change_cells(place, N << shift, |cell| {
            cell.modes[1] = mode as u8;
            cell.luma_shares = shares;
        });
    }

    fn choose_block(&mut self, place: &mut Place<'_>, size: usize) {
        match size {
            0 => self.choose_luma::<4>(place),
            1 => self.choose_luma::<8>(place),
            2 => self.choose_luma::<16>(place),
            _ => self.choose_luma::<32>(place),
        }
        let cell = self.cell(place);
        let shift = self.settings.layout.shift(1);
        let is_shared = size < shift;
        if self.settings.layout.planes == 1 || is_shared && place.x & place.y & CELL == 0 {
            return;
        }
        if is_shared {
            place.x -= CELL;
            place.y -= CELL;
        }
        match size.saturating_sub(shift) {
            0 => self.choose_chroma::<4>(place, &cell),
            1 => self.choose_chroma::<8>(place, &cell),
            2 => self.choose_chroma::<16>(place, &cell),
            _ => self.choose_chroma::<32>(place, &cell),
        }
    }

    /// Replaces the unit's `values` with levels. `above` has the edges over it and over the next unit.
    pub fn choose_unit(&mut self, column: usize, values: &mut [i16], above: [&Edge; 2]) -> Edge {
        let layout = self.settings.layout;
        for (plane, canvas) in self.canvases.iter_mut().enumerate() {
            let side = layout.side(plane);
            canvas.iter_mut().for_each(|row| row[0] = row[side]);
            for (out, edge) in canvas[0][1..].chunks_mut(side).zip(above) {
                out.copy_from_slice(&edge[plane][..side]);
            }
        }
        let tile = layout.tile_of(column as u32, self.row as u32);
        let mut cell = 0;
        while cell < UNIT_CELLS {
            let [x, y] = cell_position(cell);
            let mut place = Place { x, y, column, tile, values };
            let is_inside = UNIT * column + x < layout.width as usize && UNIT * self.row + y < layout.height as usize;
            let size = if is_inside { self.cell(&place).size.into() } else { 0 };
            if is_inside {
                self.choose_block(&mut place, size);
            }
            cell += 1 << (2 * size);
        }
        std::array::from_fn(|plane| {
            let last = &self.canvases[plane][layout.side(plane)];
            std::array::from_fn(|x| last[1 + x])
        })
    }
}
