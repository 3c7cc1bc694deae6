//! The twin of `kernels/lzw_write.cu`: LZW compression with a choice of symbols.
//!
//! A pixel that already shows the right colour may be written as transparent or as that colour. So
//! the cells have two readings, and each code is the longer of the two strings that they match. The
//! next string begins as the reading that won would have it. In a lossy file there is one reading,
//! but a string may go on through any colour that is near enough. A general LZW crate can do neither.

use rayon::prelude::*;

use super::pixel::squared_distance;
use crate::backend::params::{CELL_DRAW, CELL_KEEP, CellRow, FULL_LEEWAY, LEEWAY_SHIFT, LZW_CODES};
use crate::backend::{Cells, Coding};
use crate::runtime::{Result, Runtime};

type HostCells = Cells<Vec<u16>>;

const CODES: usize = LZW_CODES as usize;
const SLOTS: usize = 4 * CODES;

impl HostCells {
    fn rows(&self) -> impl Iterator<Item = &[u16]> {
        let rows = self.store[self.first..].chunks(self.pitch as usize);
        rows.take(self.height as usize).map(|row| &row[..self.width as usize])
    }
}

simd! {
    fn survey_row(cells: &[u16]) -> CellRow {
        let stays = |cell: u16| cell & CELL_KEEP as u16 != 0;
        let coded = |cell: u16| if stays(cell) { CELL_KEEP as u16 } else { cell & 255 };
        let mut row = CellRow { left: 0, right: 0, highest: 0, edges: cells.len().min(2) as u16 };
        if cells.iter().fold(true, |all, &cell| all & stays(cell)) {
            return row;
        }
        row.left = cells.iter().position(|&cell| !stays(cell)).unwrap_or(0) as u16;
        row.right = cells.iter().rposition(|&cell| !stays(cell)).map_or(0, |x| x + 1) as u16;
        row.highest = cells.iter().fold(0, |max, &cell| max.max(coded(cell) & 255));
        let later = |by: usize| cells.get(by..).unwrap_or_default();
        for ((&first, &second), &own) in cells.iter().zip(later(1)).zip(later(2)) {
            row.edges += u16::from((coded(own) != coded(first)) & (coded(own) != coded(second)));
        }
        row
    }
}

pub(super) fn survey_rows(areas: &[HostCells]) -> Vec<CellRow> {
    areas.par_iter().flat_map_iter(|area| area.rows().map(survey_row)).collect()
}

struct Table {
    /// Open addressing: (prefix << 8 | symbol) << 12 | code, or 0.
    slots: Box<[u32; SLOTS]>,
    /// For lossy searches, each code's newest child, next sibling and last symbol.
    family: Vec<(u16, u16, u8)>,
}

impl Table {
    fn clear(&mut self) {
        self.slots.fill(0);
        self.family.fill((0, 0, 0));
    }

    /// A string's code, or else the slot where it would go.
    #[inline]
    fn find(&self, prefix: u16, symbol: u8) -> Result<u16, usize> {
        let key = u32::from(prefix) << 8 | u32::from(symbol);
        let mut slot = (key.wrapping_mul(0x9e37_79b9) >> 18) as usize;
        loop {
            match self.slots[slot % SLOTS] {
                0 => return Err(slot % SLOTS),
                entry if entry >> 12 == key => return Ok((entry & 0xfff) as u16),
                _ => slot += 1,
            }
        }
    }

    #[inline]
    fn add(&mut self, Longest { code: prefix, next_symbol, slot, .. }: Longest, code: u16) {
        self.slots[slot] =
            (u32::from(prefix) << 8 | u32::from(next_symbol)) << 12 | u32::from(code);
        if let Some(parent) = self.family.get_mut(usize::from(prefix)) {
            let sibling = std::mem::replace(&mut parent.0, code);
            self.family[usize::from(code)] = (0, sibling, next_symbol);
        }
    }

    fn children(&self, code: u16) -> impl Iterator<Item = (u16, u8)> {
        let first = self.family[usize::from(code)].0;
        std::iter::successors(Some(first), |&child| Some(self.family[usize::from(child)].1))
            .take_while(|&child| child != 0)
            .map(|child| (child, self.family[usize::from(child)].2))
    }
}

/// A string that matches the cells before `end`. The table lacks it with the next symbol too, and
/// would put that in `slot`.
#[derive(Clone, Copy)]
struct Longest {
    code: u16,
    end: usize,
    next_symbol: u8,
    slot: usize,
}

struct Coder<'a> {
    frame: &'a Coding<Vec<u16>>,
    tolerance: u32,
    table: Table,
    cells: Vec<u16>,
    /// Each cell's symbol when all that may be are left alone, and when all that may be are drawn.
    readings: [Vec<u8>; 2],
}

impl<'a> Coder<'a> {
    fn new(frame: &'a Coding<Vec<u16>>, run: &HostCells, tolerance: u32) -> Self {
        let cells = run.rows().collect::<Vec<_>>().concat();
        let (first_colour, clear) = (frame.first_colour, frame.clear_code());
        // A lossy file's pixel may not show what the cell says, so redrawing it could flicker.
        let reading = |draws: bool| {
            let symbol = |&cell: &u16| {
                let colour = u32::from(cell as u8) + first_colour;
                let may_draw = draws & (u32::from(cell) & CELL_DRAW != 0) & (colour < clear);
                if (u32::from(cell) & CELL_KEEP == 0) | may_draw { colour as u8 } else { 0 }
            };
            cells.iter().map(symbol).collect()
        };
        let readings = [reading(false), reading(tolerance == 0)];
        let family = vec![(0, 0, 0); if tolerance > 0 { CODES } else { 0 }];
        let table = Table { slots: bytemuck::zeroed_box(), family };
        Self { frame, tolerance, table, cells, readings }
    }

    /// The child of `code` whose colour is nearest to that of the cell at `at`, within its leeway.
    fn near_child(&self, code: u16, at: usize) -> Option<u16> {
        let cell = self.cells[at];
        let leeway = Some(u32::from(cell) >> LEEWAY_SHIFT).filter(|&leeway| leeway > 0)?;
        let tolerated = self.tolerance * leeway.pow(2) / FULL_LEEWAY.pow(2);
        let palette = &self.frame.palette;
        let scored = self.table.children(code).filter_map(|(child, symbol)| {
            let index = u32::from(symbol).checked_sub(self.frame.first_colour)?;
            let error = squared_distance(palette[usize::from(cell as u8)], palette[index as usize]);
            (error <= tolerated).then_some((error, child))
        });
        scored.min().map(|(_, child)| child)
    }

    /// Goes on from the string `code`, which matches the cells before `end`. Each on the way is `seen`.
    #[inline(always)]
    fn extend(
        &self,
        mut code: u16,
        mut end: usize,
        reading: &[u8],
        mut seen: impl FnMut(u16, usize),
    ) -> Longest {
        while let Some(&next_symbol) = reading.get(end) {
            seen(code, end);
            code = match self.table.find(code, next_symbol) {
                Ok(child) => child,
                Err(slot) => {
                    match (self.tolerance > 0).then(|| self.near_child(code, end)).flatten() {
                        Some(child) => child,
                        None => return Longest { code, end, next_symbol, slot },
                    }
                }
            };
            end += 1;
        }
        Longest { code, end, next_symbol: 0, slot: 0 }
    }

    /// The longer of the readings' strings that have `symbol` at `at`; the first's if they are equal.
    #[inline(always)]
    fn longest_from(&self, symbol: u8, at: usize) -> Longest {
        let [leaving, drawing] = &self.readings;
        // The second reading has the same string up to where it first differs.
        let mut fork = None;
        let left = self.extend(symbol.into(), at + 1, leaving, |code, end| {
            if leaving[end] != drawing[end] && fork.is_none() {
                fork = Some((code, end));
            }
        });
        let drawn = fork.map(|(code, end)| self.extend(code, end, drawing, |_, _| {}));
        drawn.filter(|drawn| drawn.end > left.end).unwrap_or(left)
    }

    fn codes(mut self, last_code: u32) -> Vec<u16> {
        let clear = self.frame.clear_code() as u16;
        let mut codes = Vec::new();
        let mut next_code = clear + 2;
        let mut longest = self.longest_from(self.readings[0][0], 0);
        while longest.end < self.cells.len() {
            codes.push(longest.code);
            self.table.add(longest, next_code);
            next_code += 1;
            if u32::from(next_code) == LZW_CODES {
                codes.push(clear);
                self.table.clear();
                next_code = clear + 2;
            }
            longest = self.longest_from(longest.next_symbol, longest.end);
        }
        codes.extend([longest.code, last_code as u16]);
        codes
    }
}

fn pack(frame: &Coding<Vec<u16>>, runs: &[Vec<u16>]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(runs.iter().map(Vec::len).sum::<usize>() * 3 / 2 + 8);
    bytes.push(frame.min_code_size as u8);
    let mut pending = u64::from(frame.clear_code());
    let mut bits = frame.code_width(0);
    for codes in runs.iter().flat_map(|run| run.chunks(frame.period() as usize)) {
        for (&code, index) in codes.iter().zip(0..) {
            pending |= u64::from(code) << bits;
            bits += frame.code_width(index);
            if bits >= 32 {
                bytes.extend((pending as u32).to_le_bytes());
                pending >>= 32;
                bits -= 32;
            }
        }
    }
    bytes.extend(&pending.to_le_bytes()[..bits.div_ceil(8) as usize]);
    bytes
}

/// Compresses frames and their runs side by side. It runs on the pool.
pub(super) fn compress(
    frames: &[Coding<Vec<u16>>],
    tolerance: u32,
    runtime: &Runtime<'_>,
) -> Result<Vec<Vec<u8>>> {
    let of_frame = |frame: &Coding<Vec<u16>>| {
        let of_run = |(number, run): (usize, &HostCells)| {
            runtime.stop.check()?;
            Ok(Coder::new(frame, run, tolerance).codes(frame.last_code(number)))
        };
        let runs: Vec<_> = frame.runs.par_iter().enumerate().map(of_run).collect::<Result<_>>()?;
        Ok(pack(frame, &runs))
    };
    frames.par_iter().with_max_len(1).map(of_frame).collect()
}
