//! Chooses each block's mode and transform, and decodes the result for its neighbours. The twin of
//! `kernels/av1_modes.cu`, which describes the method.

use super::block::{Decoded, Made, Subject, Trial, decode, make};
use super::border::{Border, Reach};
use super::predict::listed_mode;
use super::{CELL, UNIT, UNIT_CELLS, cell_index, cell_position, chroma};
use crate::backend::Av1Settings;
use crate::backend::params::{AV1_TRIALS, Av1Cell};
use crate::cpu::intra::samples::Square;
use crate::pixels::Rect;

/// One plane of a unit as it is decoded, with the row above it and the column to its left.
pub(super) type Canvas = Square<i16, { 1 + UNIT }>;
/// The last row of each plane of a unit.
pub(super) type Edge = [[i16; UNIT]; 3];
pub(super) const NO_EDGE: Edge = [[0; UNIT]; 3];

/// As the kernel's `trial_count`.
fn trial_count(side: usize, is_chroma: bool) -> usize {
    let has_all = side < if is_chroma { UNIT } else { UNIT / 2 };
    AV1_TRIALS as usize / if has_all { 1 } else { 2 }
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
    borders: [Border; 3],
    pub canvases: [Canvas; 3],
}

impl<'a> Chooser<'a> {
    pub fn new(settings: &'a Av1Settings<'a>, row: usize, cells: &'a mut [Av1Cell]) -> Self {
        Self {
            settings,
            row,
            cells,
            borders: [Border::BLANK; 3],
            canvases: [[[0; 1 + UNIT]; 1 + UNIT]; 3],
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

    fn subject<'b, const N: usize>(
        &'b self,
        cell: &'b Av1Cell,
        plane: usize,
        samples: &'b Square<i16, N>,
    ) -> Subject<'b, N> {
        Subject {
            settings: self.settings,
            cell,
            plane,
            samples,
            border: &self.borders[plane],
            from_luma: None,
        }
    }

    fn store<const N: usize>(
        &mut self,
        place: &mut Place<'_>,
        plane: usize,
        made: &Made<N>,
        decoded: &Decoded<N>,
    ) {
        let layout = &self.settings.layout;
        let shift = layout.shift(plane);
        let [x, y] = [place.x >> shift, place.y >> shift];
        let values = &mut place.values[layout.plane_values(plane)];
        for at in 0..N {
            values[(y + at) * layout.side(plane) + x..][..N].copy_from_slice(&made.levels[at]);
            self.canvases[plane][1 + y + at][1 + x..][..N].copy_from_slice(&decoded.samples[at]);
        }
        self.change_cells(place, N << shift, |cell| {
            cell.ends[plane] = decoded.end;
            cell.signs[plane] = made.levels[0][0].signum() as i8;
            cell.modes[plane.min(1)] = made.trial.mode as u8;
        });
    }

    fn choose_luma<const N: usize>(&mut self, place: &mut Place<'_>) {
        let cell = self.cell(place);
        let (samples, _) = self.load::<N>(place, 0);
        let subject = self.subject(&cell, 0, &samples);
        let make_listed = |name: u8| {
            let mode = listed_mode(u32::from(name) % AV1_TRIALS, &cell);
            make(&subject, Trial { mode, transform: u32::from(name) / AV1_TRIALS })
        };
        let cost = |made: &Made<N>| made.cost + subject.mode_cost(made.trial.mode);
        let mut best = make_listed(cell.shortlist[0]);
        for &name in &cell.shortlist[1..trial_count(N, false)] {
            let made = make_listed(name);
            if cost(&made) < cost(&best) {
                best = made;
            }
        }
        self.store(place, 0, &best, &decode(&subject, &best));
        self.change_cells(place, N, |cell| cell.transform = best.trial.transform as u8);
    }

    /// `cell` is the last that it covers.
    fn choose_chroma<const N: usize>(&mut self, place: &mut Place<'_>, cell: &Av1Cell) {
        let shift = self.settings.layout.shift(1);
        let (u, reach) = self.load::<N>(place, 1);
        let (v, _) = self.load::<N>(place, 2);
        let (detail, shares) = chroma::fit_luma(
            &self.canvases[0],
            place.x >> shift,
            place.y >> shift,
            shift,
            [&u, &v],
        );
        let [u, v] = [(1, &u), (2, &v)].map(|(plane, samples)| Subject {
            from_luma: Some((&detail, shares[plane - 1])),
            ..self.subject(cell, plane, samples)
        });
        let make_both = |mode: u32| {
            let mode_cost = chroma::mode_cost(mode, shares, &reach)?;
            let transform = self.settings.tables.modes[mode as usize].chroma_transform.into();
            let both = [make(&u, Trial { mode, transform }), make(&v, Trial { mode, transform })];
            Some((mode_cost + both[0].cost + both[1].cost, both))
        };
        let modes = chroma::modes(cell.modes[0].into());
        let new_modes =
            (0..trial_count(N, true) / 2).filter(|&at| !modes[..at].contains(&modes[at]));
        let tried = new_modes.filter_map(|at| make_both(modes[at]));
        let (_, best) = tried.min_by_key(|(cost, _)| *cost).expect("every block can have the mean");
        let decoded = [decode(&u, &best[0]), decode(&v, &best[1])];
        self.store(place, 1, &best[0], &decoded[0]);
        self.store(place, 2, &best[1], &decoded[1]);
        self.change_cells(place, N << shift, |cell| cell.luma_shares = shares);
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

    /// Replaces the unit's `values` with levels.
    pub fn choose_unit(&mut self, column: usize, values: &mut [i16], above: &Edge) -> Edge {
        let layout = self.settings.layout;
        for (plane, canvas) in self.canvases.iter_mut().enumerate() {
            let side = layout.side(plane);
            canvas.iter_mut().for_each(|row| row[0] = row[side]);
            canvas[0][1..].copy_from_slice(&above[plane]);
        }
        let tile = layout.tile_of(column as u32, self.row as u32);
        let mut cell = 0;
        while cell < UNIT_CELLS {
            let [x, y] = cell_position(cell);
            let mut place = Place { x, y, column, tile, values };
            let is_inside = UNIT * column + x < layout.width as usize
                && UNIT * self.row + y < layout.height as usize;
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
