//! Half of a picture being carved: its rows from one edge to the middle, and one more.

use std::ops::Range;

use super::sweep::Costs;
use crate::backend::params::{BARRED, UNREACHABLE, WEIGHT_MOST, WEIGHT_UNIT};
use crate::cpu::pixel::{difference, premultiply, sobel};
use crate::cpu::prefetch;
use crate::model::Energy;

/// A cut waits mostly for memory, so it asks for what it needs this many rows early.
const AHEAD: usize = 4;

/// A pixel's costs in one word, from its 3x3 neighbourhood `at(row, column)`. Forward energy takes
/// ten bits each for the step from above and the extras from the upper left and right.
#[inline(always)]
pub(super) fn cell(energy: Energy, at: impl Fn(usize, usize) -> u32) -> u32 {
    match energy {
        Energy::Forward => {
            let (left, right, up) = (at(1, 0), at(1, 2), at(0, 1));
            difference(left, right) | difference(up, left) << 10 | difference(up, right) << 20
        }
        Energy::Backward => sobel([
            [at(0, 0), at(0, 1), at(0, 2)],
            [at(1, 0), at(1, 1), at(1, 2)],
            [at(2, 0), at(2, 1), at(2, 2)],
        ]),
    }
}

/// Unpacks cells of either energy without a branch.
#[derive(Clone, Copy)]
pub(super) struct Masks {
    above: u32,
    corner: u32,
    /// What any step from a corner costs besides.
    turn: u32,
}

impl Masks {
    pub fn of(energy: Energy, turn: u32) -> Self {
        match energy {
            Energy::Forward => Self { above: 0x3ff, corner: 0x3ff, turn },
            Energy::Backward => Self { above: 0xffff, corner: 0, turn },
        }
    }

    /// The same masks, if turns are free, in a form that lets the compiler leave their cost out.
    #[inline(always)]
    pub fn with_free_turns(self) -> Option<Self> {
        (self.turn == 0).then_some(Self { turn: 0, ..self })
    }

    #[inline(always)]
    pub fn above(self, cell: u32) -> u32 {
        cell & self.above
    }

    #[inline(always)]
    pub fn left(self, cell: u32) -> u32 {
        (cell >> 10 & self.corner).wrapping_add(self.turn)
    }

    #[inline(always)]
    pub fn right(self, cell: u32) -> u32 {
        (cell >> 20).wrapping_add(self.turn)
    }
}

#[inline(always)]
pub(super) fn weight_cost(weight: u8, hard: bool) -> u32 {
    let barred = hard && u32::from(weight) & BARRED != 0;
    if barred { UNREACHABLE } else { (u32::from(weight) & WEIGHT_MOST) * WEIGHT_UNIT }
}

pub(super) struct Half {
    /// Rows up to and including the middle one.
    pub rows: usize,
    pub width: usize,
    pub pitch: usize,
    pub masks: Masks,
    energy: Energy,
    /// Premultiplied, and never moved: `origins` says which of them remain.
    pixels: Vec<u32>,
    origins: Vec<u16>,
    cells: Vec<u32>,
    /// Empty without a guide.
    weights: Vec<u8>,
    /// Where each row begins.
    starts: Vec<usize>,
    /// The last seam's column in each row.
    pub seam: Vec<usize>,
    /// The number of that seam, until it has been cut.
    uncut: Option<u16>,
    pub map: Vec<u16>,
    /// What the exact search keeps from one seam to the next.
    pub costs: Costs,
    /// Rows for NCSC.
    pub scratch: [Vec<u32>; 5],
}

simd! {
    /// Appends the cells of the middle one of three rows.
    fn extend_cells(cells: &mut Vec<u32>, rows: [&[u32]; 3], energy: Energy) {
        let width = rows[1].len();
        let [a, b, c] = rows.map(|row| [&row[..1], row, &row[width - 1..]].concat());
        let windows = a.windows(3).zip(b.windows(3)).zip(c.windows(3));
        match energy {
            Energy::Forward => cells.extend(windows.map(|((a, b), c)| cell(Energy::Forward, |v, u| [a, b, c][v][u]))),
            Energy::Backward => cells.extend(windows.map(|((a, b), c)| cell(Energy::Backward, |v, u| [a, b, c][v][u]))),
        }
    }
}

impl Half {
    pub fn new(width: usize, rows: usize, energy: Energy, turn: u32) -> Self {
        Self {
            rows,
            width,
            pitch: width,
            masks: Masks::of(energy, turn),
            energy,
            pixels: Vec::with_capacity(width * (rows + 1)),
            origins: Vec::with_capacity(width * (rows + 1)),
            cells: Vec::with_capacity(width * rows),
            weights: Vec::new(),
            starts: Vec::new(),
            seam: vec![0; rows + 1],
            uncut: None,
            map: vec![0; width * rows],
            costs: Costs::default(),
            scratch: Default::default(),
        }
    }

    /// Adds the next of `rows + 1` rows.
    pub fn push(&mut self, pixels: &[u32], weights: impl Iterator<Item = u8>) {
        let y = self.starts.len();
        self.starts.push(y * self.pitch);
        self.pixels.extend(pixels.iter().map(|&pixel| premultiply(pixel)));
        self.origins.extend(0..self.pitch as u16);
        self.weights.extend(weights);
        if y > 0 {
            let rows = [y.saturating_sub(2), y - 1, y]
                .map(|v| &self.pixels[v * self.pitch..][..self.pitch]);
            extend_cells(&mut self.cells, rows, self.energy);
        }
    }

    #[inline(always)]
    fn span(&self, y: usize) -> Range<usize> {
        self.starts[y]..self.starts[y] + self.width
    }

    #[inline(always)]
    pub fn cells(&self, y: usize) -> &[u32] {
        &self.cells[self.span(y)]
    }

    #[inline(always)]
    pub fn weights(&self, y: usize) -> Option<&[u8]> {
        self.weights.get(self.span(y))
    }

    /// The cost of entering a pixel from above.
    #[inline(always)]
    pub fn entry(&self, x: usize, y: usize, hard: bool) -> u32 {
        self.masks.above(self.cells(y)[x])
            + self.weights(y).map_or(0, |weights| weight_cost(weights[x], hard))
    }

    /// The seam's column in what is the other half's extra row.
    pub fn column_before_middle(&self) -> usize {
        self.seam[self.rows.saturating_sub(2)]
    }

    /// Accepts `seam` as seam `number`. The next search cuts it, on the thread that has its rows.
    pub fn take(&mut self, beyond: usize, number: u16) {
        self.seam[self.rows] = beyond;
        self.uncut = Some(number);
    }

    pub fn cut(&mut self) {
        let Some(number) = self.uncut.take() else { return };
        self.width -= 1;
        let mut removed = [0; AHEAD];
        for y in 0..=self.rows + AHEAD {
            if y + AHEAD <= self.rows {
                let (from, _) = self.movement(y + AHEAD);
                prefetch(self.origins.get(from.clone()));
                prefetch(self.cells.get(from.clone()));
                prefetch(self.weights.get(from));
            }
            if let Some(y) = y.checked_sub(AHEAD).filter(|&y| y < self.rows) {
                self.map[removed[y % AHEAD]] = number;
                self.refresh_cells(y);
            }
            if y <= self.rows {
                removed[y % AHEAD] = self.source(self.seam[y], y);
                prefetch(self.map.get(removed[y % AHEAD]..=removed[y % AHEAD]));
                self.close_gap(y);
            }
        }
    }

    /// Where in `pixels` and `map` a column is.
    #[inline(always)]
    fn source(&self, x: usize, y: usize) -> usize {
        y * self.pitch + usize::from(self.origins[self.starts[y] + x])
    }

    /// What moves to close a row's gap from its shorter side, and where to.
    fn movement(&self, y: usize) -> (Range<usize>, usize) {
        let (start, x) = (self.starts[y], self.seam[y]);
        if x < self.width / 2 {
            (start..start + x, start + 1)
        } else {
            (start + x + 1..start + self.width + 1, start + x)
        }
    }

    fn close_gap(&mut self, y: usize) {
        let (from, to) = self.movement(y);
        self.starts[y] += usize::from(to > from.start);
        self.origins.copy_within(from.clone(), to);
        if y < self.rows {
            self.cells.copy_within(from.clone(), to);
        }
        if !self.weights.is_empty() {
            self.weights.copy_within(from, to);
        }
        for x in self.around_seam(y, 2) {
            prefetch(self.pixels.get(self.source(x, y)..=self.source(x, y)));
        }
    }

    /// The columns within `reach` of where the last seam was.
    #[inline(always)]
    pub fn around_seam(&self, y: usize, reach: usize) -> Range<usize> {
        self.seam[y].saturating_sub(reach)..self.width.min(self.seam[y] + reach)
    }

    fn refresh_cells(&mut self, y: usize) {
        for x in self.around_seam(y, if self.energy == Energy::Forward { 1 } else { 2 }) {
            self.cells[self.starts[y] + x] = cell(self.energy, |v, u| {
                let x = (x + u).saturating_sub(1).min(self.width - 1);
                self.pixels[self.source(x, (y + v).saturating_sub(1))]
            });
        }
    }
}
