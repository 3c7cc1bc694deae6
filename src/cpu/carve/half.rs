//! Half of a picture being carved: its rows from one edge to the middle, and one more.

use std::ops::Range;

use super::cell::{Masks, cell, weight_cost};
use super::jump::Hops;
use super::sweep::Costs;
use crate::cpu::pixel::premultiply;
use crate::cpu::prefetch;
use crate::options::Energy;

/// A cut waits mostly for memory, so it asks for what it needs this many rows early.
const AHEAD: usize = 4;

/// A seam's course through one half.
pub(super) struct Seam {
    /// How many seams come before it.
    pub order: u32,
    /// Its column in each row. Once it is cut, that of the pixel which was on its right.
    pub columns: Vec<u16>,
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
    /// The last pass's seams, from left to right, and whether they have yet to be cut.
    pub seams: Vec<Seam>,
    is_uncut: bool,
    /// For each row, the original column of each seam's pixel.
    taken: Vec<u16>,
    /// What the two searches keep from one pass to the next.
    pub costs: Costs,
    pub hops: Hops,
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
    /// It has room to record `seams` seams.
    pub fn new(width: usize, rows: usize, seams: usize, energy: Energy, turn: u32) -> Self {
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
            seams: Vec::new(),
            is_uncut: false,
            taken: vec![0; seams * rows],
            costs: Costs::default(),
            hops: Hops::default(),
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

    /// Accepts the seams that have been traced in both halves. The next search cuts them, on the
    /// thread that has their rows.
    pub fn take_seams([top, bottom]: &mut [Self; 2]) {
        // A half's extra row is the one before the other's middle.
        let before_middle = |seam: &Seam| seam.columns[seam.columns.len().saturating_sub(2)];
        for (upper, lower) in top.seams.iter_mut().zip(&mut bottom.seams) {
            let beyond = before_middle(lower);
            lower.columns.push(before_middle(upper));
            upper.columns.push(beyond);
        }
        top.is_uncut = true;
        bottom.is_uncut = true;
    }

    pub fn cut(&mut self) {
        if !std::mem::take(&mut self.is_uncut) {
            return;
        }
        let mut seams = std::mem::take(&mut self.seams);
        self.width -= seams.len();
        for y in 0..=self.rows + AHEAD {
            if y + AHEAD <= self.rows {
                self.prefetch_row(&seams, y + AHEAD);
            }
            if let Some(y) = y.checked_sub(AHEAD).filter(|&y| y < self.rows) {
                seams.iter().for_each(|seam| self.refresh_cells(seam, y));
            }
            if y <= self.rows {
                self.close_gaps(&mut seams, y);
            }
        }
        self.seams = seams;
    }

    /// For each row but the extra one, the number of the seam that took each pixel, or 0.
    pub fn into_map(mut self) -> Vec<u16> {
        self.cut();
        let mut map = self.origins;
        map.clear();
        map.resize(self.pitch * self.rows, 0);
        let taken = self.taken.chunks(self.taken.len() / self.rows);
        for (row, taken) in map.chunks_mut(self.pitch).zip(taken) {
            taken.iter().zip(1..=u16::MAX).for_each(|(&x, number)| row[usize::from(x)] = number);
        }
        map
    }

    /// Where in `pixels` a column is.
    #[inline(always)]
    fn source(&self, x: usize, y: usize) -> usize {
        y * self.pitch + usize::from(self.origins[self.starts[y] + x])
    }

    /// Where the `piece`th run of pixels between uncut seams lies.
    #[inline(always)]
    fn piece(&self, seams: &[Seam], piece: usize, y: usize) -> Range<usize> {
        let column = |seam: &Seam| usize::from(seam.columns[y]);
        let start = piece.checked_sub(1).map_or(0, |left| column(&seams[left]) + 1);
        let end = seams.get(piece).map_or(self.width + seams.len(), column);
        self.starts[y] + start..self.starts[y] + end
    }

    /// The piece that stays where it is while the others close up to it.
    #[inline(always)]
    fn longest_piece(&self, seams: &[Seam], y: usize) -> usize {
        let mut longest = (0, 0);
        for piece in 0..=seams.len() {
            longest = longest.max((self.piece(seams, piece, y).len(), piece));
        }
        longest.1
    }

    /// Asks for what one seam will move. Several move so much that the processor's own reading ahead
    /// does better, so then only the pieces' starts are asked for.
    #[inline(always)]
    fn prefetch_row(&self, seams: &[Seam], y: usize) {
        let longest = self.longest_piece(seams, y);
        for piece in (0..=seams.len()).filter(|&piece| piece != longest || seams.len() > 1) {
            let mut from = self.piece(seams, piece, y);
            if seams.len() > 1 {
                from.end = from.end.min(from.start + 32);
            }
            prefetch(self.origins.get(from.clone()));
            prefetch(self.cells.get(from.clone()));
            prefetch(self.weights.get(from));
        }
    }

    #[inline(always)]
    fn shift(&mut self, from: Range<usize>, to: usize, y: usize) {
        self.origins.copy_within(from.clone(), to);
        if y < self.rows {
            self.cells.copy_within(from.clone(), to);
        }
        if !self.weights.is_empty() {
            self.weights.copy_within(from, to);
        }
    }

    #[inline(always)]
    fn close_gaps(&mut self, seams: &mut [Seam], y: usize) {
        let first_taken = y * (self.taken.len() / self.rows);
        for seam in seams.iter().filter(|_| y < self.rows) {
            let origin = self.origins[self.starts[y] + usize::from(seam.columns[y])];
            self.taken[first_taken + seam.order as usize] = origin;
        }
        let longest = self.longest_piece(seams, y);
        for piece in (0..longest).rev().chain(longest + 1..=seams.len()) {
            let from = self.piece(seams, piece, y);
            self.shift(from.clone(), from.start + longest - piece, y);
        }
        self.starts[y] += longest;
        for (seam, to_left) in seams.iter_mut().zip(0..) {
            seam.columns[y] -= to_left;
            for x in self.around(seam, y, 2) {
                prefetch(self.pixels.get(self.source(x, y)..=self.source(x, y)));
            }
        }
    }

    /// The columns within `reach` of where a seam was.
    #[inline(always)]
    pub fn around(&self, seam: &Seam, y: usize, reach: usize) -> Range<usize> {
        let gap = usize::from(seam.columns[y]);
        gap.saturating_sub(reach)..self.width.min(gap + reach)
    }

    #[inline(always)]
    fn refresh_cells(&mut self, seam: &Seam, y: usize) {
        for x in self.around(seam, y, if self.energy == Energy::Forward { 1 } else { 2 }) {
            self.cells[self.starts[y] + x] = cell(self.energy, |v, u| {
                let x = (x + u).saturating_sub(1).min(self.width - 1);
                self.pixels[self.source(x, (y + v).saturating_sub(1))]
            });
        }
    }
}
