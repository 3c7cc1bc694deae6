//! Reads one band's part of one scan. Sections G.1.2 and G.2.

use std::ops::Range;

use super::codes::{Bits, Table};
use super::markers::{Frame, Scan};
use crate::cpu::libjpeg::Block;

/// Some rows of MCUs.
#[derive(Default)]
pub struct Band {
    rows: Range<usize>,
    pub blocks: Vec<Block>,
    /// For each block, a bit for each AC coefficient that is not 0.
    masks: Vec<u64>,
}

impl Band {
    pub fn start(&mut self, frame: &Frame, rows: Range<usize>) {
        let count = rows.len() * frame.mcus_across * frame.mcu_blocks;
        self.rows = rows;
        self.blocks.clear();
        self.blocks.resize(count, [0; 64]);
        self.masks.clear();
        self.masks.resize(count, 0);
    }
}

/// All that passes from one MCU of a scan to the next.
#[derive(Clone, Copy, Default)]
pub struct Position {
    bit: usize,
    interval: usize,
    /// Of that interval.
    mcus_read: usize,
    /// The blocks to come that have no new coefficients.
    empty_blocks: u32,
    last_dc: [i32; 3],
}

impl Position {
    fn is_at_end_of_interval(&self, scan: &Scan) -> bool {
        scan.ends.get(self.interval).is_some_and(|&end| self.bit.div_ceil(8) == end as usize)
    }

    pub fn is_at_end_of(&self, scan: &Scan) -> bool {
        self.interval + 1 == scan.ends.len() && self.is_at_end_of_interval(scan)
    }
}

struct Reader<'a> {
    scan: &'a Scan,
    bits: Bits<'a>,
    position: Position,
}

simd! {
    /// `None` if the data has a flaw.
    pub fn read(frame: &Frame, scan: &Scan, position: &mut Position, band: &mut Band) -> Option<()> {
        let bits = Bits { data: &scan.data, at: position.bit };
        let mut reader = Reader { scan, bits, position: *position };
        match &scan.components[..] {
            [(number, table)] => reader.read_component(frame, *number, table.as_ref(), band)?,
            _ => reader.read_interleaved(frame, band)?,
        }
        *position = Position { bit: reader.bits.at, ..reader.position };
        Some(())
    }
}

/// A value from its `size` and its `bits`, whose highest is 0 if it is negative.
#[inline(always)]
fn signed(bits: i32, size: u8) -> i32 {
    let highest = (1 << size) - 1;
    bits - std::hint::select_unpredictable(2 * bits <= highest, highest, 0)
}

/// The bits from `first` up to and with `last`.
#[inline(always)]
fn span(first: u32, last: u32) -> u64 {
    u64::MAX << first & u64::MAX >> (63 - last)
}

/// Clears the lowest `count` of the bits that are set. The usual counts need no branch.
#[inline(always)]
fn without_lowest(mut bits: u64, mut count: u32) -> u64 {
    loop {
        let steps: [u64; 8] = std::array::from_fn(|_| {
            let before = bits;
            bits &= bits.wrapping_sub(1);
            before
        });
        match steps.get(count as usize) {
            Some(&left) => return left,
            None => count -= 8,
        }
    }
}

impl Reader<'_> {
    #[inline(always)]
    fn begin_mcu(&mut self) -> Option<()> {
        if self.position.mcus_read == self.scan.restart_interval && self.position.mcus_read > 0 {
            let ended = Position { bit: self.bits.at, ..self.position };
            if !ended.is_at_end_of_interval(self.scan) {
                return None;
            }
            self.bits.at = self.bits.at.next_multiple_of(8);
            self.position = Position { interval: ended.interval + 1, ..Position::default() };
        }
        self.position.mcus_read += 1;
        Some(())
    }

    /// Only DC coefficients may be interleaved.
    #[inline(always)]
    fn read_interleaved(&mut self, frame: &Frame, band: &mut Band) -> Option<()> {
        for mcu in band.blocks.chunks_mut(frame.mcu_blocks) {
            self.begin_mcu()?;
            for (number, table) in &self.scan.components {
                let component = &frame.components[*number];
                for block in &mut mcu[component.first_slot..][..component.across * component.down] {
                    self.read_dc(*number, table.as_ref(), block)?;
                }
            }
        }
        Some(())
    }

    /// Here each block counts as an MCU, and they come row by row.
    #[inline(always)]
    fn read_component(
        &mut self,
        frame: &Frame,
        number: usize,
        table: Option<&Table>,
        band: &mut Band,
    ) -> Option<()> {
        let component = &frame.components[number];
        let top = band.rows.start * component.down;
        for y in 0..component.rows.min(band.rows.end * component.down) - top {
            let mut at = y / component.down * frame.mcus_across * frame.mcu_blocks
                + component.first_slot
                + y % component.down * component.across;
            let mut left_in_mcu = component.across;
            for _ in 0..component.columns {
                self.begin_mcu()?;
                let block = &mut band.blocks[at];
                match (self.scan.first, self.scan.is_refinement) {
                    (0, _) => self.read_dc(number, table, block)?,
                    (_, false) => self.read_ac(table?, block, &mut band.masks[at])?,
                    (_, true) => self.refine_ac(table?, block, &mut band.masks[at])?,
                }
                at += 1;
                left_in_mcu -= 1;
                if left_in_mcu == 0 {
                    at += frame.mcu_blocks - component.across;
                    left_in_mcu = component.across;
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    fn read_dc(
        &mut self,
        component: usize,
        table: Option<&Table>,
        block: &mut Block,
    ) -> Option<()> {
        let Some(table) = table else {
            block[0] |= (self.bits.take(1) as i16) << self.scan.shift;
            return Some(());
        };
        let (size, bits) = self.bits.symbol(table)?;
        let dc = &mut self.position.last_dc[component];
        *dc += signed(bits, size);
        block[0] = (*dc << self.scan.shift).try_into().ok()?;
        Some(())
    }

    /// After a symbol that ends this block and perhaps more.
    #[inline(always)]
    fn begin_empty_run(&mut self, bits: u32) {
        self.position.empty_blocks = (1 << bits) + self.bits.take(bits) as u32;
    }

    #[inline(always)]
    fn read_ac(&mut self, table: &Table, block: &mut Block, mask: &mut u64) -> Option<()> {
        let Scan { first, last, shift, .. } = *self.scan;
        let mut at = first;
        while self.position.empty_blocks == 0 {
            let (symbol, bits) = self.bits.symbol(table)?;
            let zeros = u32::from(symbol / 16);
            let size = symbol % 16;
            if size == 0 && zeros < 15 {
                self.begin_empty_run(zeros);
                break;
            }
            at += zeros;
            if at > last || u32::from(size) + shift > 14 {
                return None;
            }
            block[at as usize % 64] = (signed(bits, size) << shift) as i16;
            *mask |= u64::from(size > 0) << at;
            if at == last {
                return Some(());
            }
            at += 1;
        }
        self.position.empty_blocks -= 1;
        Some(())
    }

    /// A symbol's run counts only the coefficients that are still 0. Each other one that it passes has
    /// a bit of its own. Those bits are collected, and then added all together.
    #[inline(always)]
    fn refine_ac(&mut self, table: &Table, block: &mut Block, mask: &mut u64) -> Option<()> {
        let Scan { first, last, shift, .. } = *self.scan;
        let known = *mask & span(first, last);
        // What lies ahead.
        let mut zeros = !*mask & span(first, last);
        let mut others = known;
        let mut corrections = 0;
        while self.position.empty_blocks == 0 && zeros | others != 0 {
            let (symbol, bits) = self.bits.symbol(table)?;
            let run = u32::from(symbol / 16);
            let size = symbol % 16;
            if size == 0 && run < 15 {
                self.begin_empty_run(run);
                break;
            }
            zeros = without_lowest(zeros, run);
            if zeros == 0 || size > 1 {
                return None;
            }
            let at = zeros.trailing_zeros();
            zeros &= zeros - 1;
            let passed = others & ((1 << at) - 1);
            others ^= passed;
            self.take_corrections(passed, &mut corrections);
            block[at as usize] = (signed(bits, size) << shift) as i16;
            *mask |= u64::from(size) << at;
        }
        self.position.empty_blocks = self.position.empty_blocks.saturating_sub(1);
        if known == 0 {
            return Some(());
        }
        self.take_corrections(others, &mut corrections);
        corrections <<= 64 - known.count_ones();
        let mut left = known;
        while left != 0 {
            let coefficient = &mut block[left.trailing_zeros() as usize];
            let step = ((corrections >> 63) as i16) << shift;
            *coefficient += step * (*coefficient >> 15 | 1);
            corrections <<= 1;
            left &= left - 1;
        }
        Some(())
    }

    /// Appends a bit for each of the `coefficients`.
    #[inline(always)]
    fn take_corrections(&mut self, coefficients: u64, corrections: &mut u64) {
        let mut count = coefficients.count_ones();
        if count > Bits::MAX_BITS {
            *corrections = *corrections << Bits::MAX_BITS | self.bits.take(Bits::MAX_BITS);
            count -= Bits::MAX_BITS;
        }
        *corrections = *corrections << count | self.bits.take(count);
    }
}
