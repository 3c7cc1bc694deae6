//! LZW compression with a choice of symbols.
//!
//! A pixel that already shows the right colour may be written as that colour or as transparent,
//! and in a lossy file as any colour close enough. At each step the encoder searches its table for
//! the longest string that the coming pixels allow. A general LZW crate cannot do that.

use crate::backend::params::{CELL_DRAW, CELL_KEEP, FULL_LEEWAY, LEEWAY_SHIFT};
use crate::cpu::pixel::squared_distance;
use crate::model::{Result, Watch};

const CODES: usize = 4096;
const SLOTS: usize = 4 * CODES;
/// A search gives up after this many dead ends.
const DEAD_ENDS: usize = 16;
/// A full table is judged every so many codes, and cleared once it does worse than it did while
/// it was filling.
const TRIAL_CODES: usize = 128;

struct Table {
    /// Open addressing: (prefix << 8 | symbol) << 12 | code, or 0.
    slots: Box<[u32; SLOTS]>,
    /// For lossy searches, each code's newest child, next sibling and last symbol.
    family: Vec<(u16, u16, u8)>,
    next: usize,
}

impl Table {
    #[inline]
    fn find(&self, prefix: u16, symbol: u8) -> std::result::Result<u16, usize> {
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

    /// The decoder spends a code whether or not the string is new.
    #[inline]
    fn add(&mut self, prefix: u16, symbol: u8) {
        if let Err(slot) = self.find(prefix, symbol) {
            self.slots[slot] =
                (u32::from(prefix) << 8 | u32::from(symbol)) << 12 | self.next as u32;
            if let Some(parent) = self.family.get_mut(usize::from(prefix)) {
                let sibling = std::mem::replace(&mut parent.0, self.next as u16);
                self.family[self.next] = (0, sibling, symbol);
            }
        }
        self.next += 1;
    }
}

struct Encoder<'a> {
    cells: &'a [u16],
    colours: &'a [u32],
    /// 1 if symbol 0 is transparent.
    first_colour: u8,
    tolerance: u32,
    table: Table,
    /// Branches not yet tried: a code and the position after it.
    branches: Vec<(u16, usize)>,
}

impl Encoder<'_> {
    /// A cell's preferred symbol, and its other one if it has two.
    #[inline]
    fn symbols(&self, at: usize) -> (u8, Option<u8>) {
        let cell = u32::from(self.cells[at]);
        let colour = (cell as u8).wrapping_add(self.first_colour);
        match (cell & CELL_KEEP != 0, cell & CELL_DRAW != 0) {
            (false, _) => (colour, None),
            // A lossy file's pixel may not show what the cell says, so redrawing it could flicker.
            (true, drawable) => (0, (drawable && self.tolerance == 0).then_some(colour)),
        }
    }

    /// The child of `code` whose colour is nearest to that of `symbol`, within the leeway of the
    /// cell at `at`.
    fn near_child(&self, code: u16, symbol: u8, at: usize) -> Option<u16> {
        let family = &self.table.family;
        let leeway = u32::from(self.cells[at]) >> LEEWAY_SHIFT;
        let first = family.get(usize::from(code)).filter(|_| leeway > 0)?.0;
        let tolerance = self.tolerance * leeway.pow(2) / FULL_LEEWAY.pow(2);
        let children =
            std::iter::successors(Some(first), |&child| Some(family[usize::from(child)].1))
                .take_while(|&child| child != 0);
        let scored = children.filter_map(|child| {
            let other = family[usize::from(child)].2;
            let error = squared_distance(
                self.colours[usize::from(symbol)],
                self.colours[usize::from(other)],
            );
            (other >= self.first_colour && error <= tolerance).then_some((error, child))
        });
        scored.min().map(|(_, child)| child)
    }

    /// The symbol with which the longer string from `start` begins.
    #[inline]
    fn first_symbol(&mut self, start: usize) -> u8 {
        match self.symbols(start) {
            (symbol, Some(other))
                if self.longest(other, start).1 > self.longest(symbol, start).1 =>
            {
                other
            }
            (symbol, _) => symbol,
        }
    }

    /// The code and the end of the longest string that has `first` at `start`.
    #[inline]
    fn longest(&mut self, first: u8, start: usize) -> (u16, usize) {
        self.branches.clear();
        let (mut path, mut best) = ((first.into(), start + 1), (0, start));
        for _ in 0..DEAD_ENDS {
            while path.1 < self.cells.len() {
                let (symbol, other) = self.symbols(path.1);
                let other = other.and_then(|other| self.table.find(path.0, other).ok());
                let Some(code) = self
                    .table
                    .find(path.0, symbol)
                    .ok()
                    .or(other)
                    .or_else(|| self.near_child(path.0, symbol, path.1))
                else {
                    break;
                };
                self.branches
                    .extend(other.filter(|&other| other != code).map(|other| (other, path.1 + 1)));
                path = (code, path.1 + 1);
            }
            if path.1 > best.1 {
                best = path;
            }
            let Some(branch) = self.branches.pop() else { break };
            path = branch;
        }
        best
    }
}

struct Bits {
    bytes: Vec<u8>,
    pending: u64,
    count: u32,
}

impl Bits {
    #[inline]
    fn push(&mut self, code: usize, width: u32) {
        self.pending |= (code as u64) << self.count;
        self.count += width;
        if self.count >= 32 {
            self.bytes.extend((self.pending as u32).to_le_bytes());
            (self.pending, self.count) = (self.pending >> 32, self.count - 32);
        }
    }

    fn len(&self) -> usize {
        8 * self.bytes.len() + self.count as usize
    }
}

/// The minimum code size, and then the codes. `colours` is by GIF index.
pub(super) fn compress(
    cells: &[u16],
    colours: &[u32],
    tolerance: u32,
    watch: &Watch<'_>,
) -> Result<Vec<u8>> {
    let first_colour = u8::from(colours[0] == 0);
    let highest =
        cells.iter().map(|&cell| cell as u8).max().unwrap_or(0).saturating_add(first_colour);
    let min_size = (u8::BITS - highest.leading_zeros()).max(2);
    let clear = 1 << min_size;
    let family = vec![(0, 0, 0); if tolerance > 0 { CODES } else { 0 }];
    let table = Table { slots: bytemuck::zeroed_box(), family, next: clear + 2 };
    let mut encoder =
        Encoder { cells, colours, first_colour, tolerance, table, branches: Vec::new() };
    let mut bits = Bits { bytes: vec![min_size as u8], pending: 0, count: 0 };
    // The decoder is one entry behind when it reads a code, and so is `next` when one is written.
    let width = |table: &Table| (table.next.ilog2() + 1).min(12);

    let (mut at, mut width_now) = (0, min_size + 1);
    while at < cells.len() {
        bits.push(clear, width_now);
        if at > 0 {
            encoder.table.slots.fill(0);
            encoder.table.family.fill((0, 0, 0));
            encoder.table.next = clear + 2;
        }
        let (start, mut previous, mut trial, mut trial_codes) = ((at, bits.len()), None, at, 0);
        let mut filling = None;
        while at < cells.len() {
            let (first, code_width) = (encoder.first_symbol(at), width(&encoder.table));
            if let Some(previous) = previous.filter(|_| encoder.table.next < CODES) {
                encoder.table.add(previous, first);
            }
            let code;
            (code, at) = encoder.longest(first, at);
            bits.push(code.into(), code_width);
            previous = Some(code);
            trial_codes += 1;
            if trial_codes == TRIAL_CODES {
                watch.check()?;
                if encoder.table.next == CODES {
                    let (pixels, spent) =
                        *filling.get_or_insert((at - start.0, bits.len() - start.1));
                    if 12 * TRIAL_CODES * pixels > spent * (at - trial)
                        && cells.len() - at > pixels / 8
                    {
                        break;
                    }
                }
                (trial, trial_codes) = (at, 0);
            }
        }
        width_now = width(&encoder.table);
    }
    bits.push(clear + 1, width_now);
    bits.bytes.extend(&bits.pending.to_le_bytes()[..bits.count.div_ceil(8) as usize]);
    Ok(bits.bytes)
}
