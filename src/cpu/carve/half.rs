//! Half of a picture being carved: its rows from one edge to the middle, and one more.

use std::ops::Range;

use crate::carve::Energy;
use crate::cpu::pixel::{difference, premultiply, sobel};
use crate::params::{BARRED, UNREACHABLE, WEIGHT_MOST, WEIGHT_UNIT};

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
}

impl Masks {
    pub fn of(energy: Energy) -> Self {
        match energy {
            Energy::Forward => Self { above: 0x3ff, corner: 0x3ff },
            Energy::Backward => Self { above: 0xffff, corner: 0 },
        }
    }

    #[inline(always)]
    pub fn above(self, cell: u32) -> u32 {
        cell & self.above
    }

    #[inline(always)]
    pub fn left(self, cell: u32) -> u32 {
        cell >> 10 & self.corner
    }

    #[inline(always)]
    pub fn right(self, cell: u32) -> u32 {
        cell >> 20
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
    /// Where each row begins. A gap closes from its shorter side.
    starts: Vec<usize>,
    /// The last seam's column in each row.
    pub seam: Vec<usize>,
    uncut: bool,
    pub map: Vec<u16>,
    /// Rows of `width + 2` values, for the searches.
    pub scratch: Vec<Vec<u32>>,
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

fn close_gap<T: Copy>(row: &mut [T], x: usize) {
    if x < row.len() / 2 {
        row.copy_within(..x, 1);
    } else {
        row.copy_within(x + 1.., x);
    }
}

impl Half {
    pub fn new(width: usize, rows: usize, energy: Energy) -> Self {
        Self {
            rows,
            width,
            pitch: width,
            masks: Masks::of(energy),
            energy,
            pixels: Vec::with_capacity(width * (rows + 1)),
            origins: Vec::with_capacity(width * (rows + 1)),
            cells: Vec::with_capacity(width * rows),
            weights: Vec::new(),
            starts: Vec::new(),
            seam: vec![0; rows + 1],
            uncut: false,
            map: vec![0; width * rows],
            scratch: Vec::new(),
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
        for y in 0..self.rows {
            self.map[y * self.pitch + usize::from(self.origins[self.starts[y] + self.seam[y]])] =
                number;
        }
        self.uncut = true;
    }

    pub fn cut(&mut self) {
        if !std::mem::take(&mut self.uncut) {
            return;
        }
        for y in 0..=self.rows {
            let (span, x) = (self.span(y), self.seam[y]);
            close_gap(&mut self.origins[span.clone()], x);
            self.cells.get_mut(span.clone()).into_iter().for_each(|row| close_gap(row, x));
            self.weights.get_mut(span).into_iter().for_each(|row| close_gap(row, x));
            self.starts[y] += usize::from(x < self.width / 2);
        }
        self.width -= 1;
        let reach = if self.energy == Energy::Forward { 1 } else { 2 };
        for y in 0..self.rows {
            for x in self.seam[y].saturating_sub(reach)..self.width.min(self.seam[y] + reach) {
                self.cells[self.starts[y] + x] = cell(self.energy, |v, u| {
                    let (y, x) =
                        ((y + v).saturating_sub(1), (x + u).saturating_sub(1).min(self.width - 1));
                    self.pixels[y * self.pitch + usize::from(self.origins[self.starts[y] + x])]
                });
            }
        }
    }

    /// Lends out `count` scratch rows, each `pitch + 2` long.
    pub fn take_scratch(&mut self, count: usize) -> Vec<Vec<u32>> {
        let mut rows = std::mem::take(&mut self.scratch);
        rows.resize_with(count.max(rows.len()), || vec![0; self.pitch + 2]);
        rows
    }
}
