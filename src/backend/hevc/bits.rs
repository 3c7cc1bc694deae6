//! Reads the fields of a header.

use std::ops::RangeInclusive;

use super::{CUT_OFF, Fault, Parsed};

pub(super) const OUT_OF_RANGE: Fault = Fault::Damaged("a value in a header is out of range");

pub(super) struct Bits<'a> {
    rest: &'a [u8],
    byte: u8,
    /// The bits of `byte` that have not been read.
    left: u32,
    /// How many zero bytes came last. A 3 after two of them is an escape, and not data.
    zeros: u32,
}

impl<'a> Bits<'a> {
    pub fn new(escaped: &'a [u8]) -> Self {
        Self { rest: escaped, byte: 0, left: 0, zeros: 0 }
    }

    pub fn flag(&mut self) -> Parsed<bool> {
        if self.left == 0 {
            if let ([3, rest @ ..], 2..) = (self.rest, self.zeros) {
                self.rest = rest;
                self.zeros = 0;
            }
            self.byte = *self.rest.split_off_first().ok_or(CUT_OFF)?;
            self.zeros = if self.byte == 0 { self.zeros + 1 } else { 0 };
            self.left = 8;
        }
        self.left -= 1;
        Ok(self.byte >> self.left & 1 == 1)
    }

    /// Of up to 32 bits.
    pub fn number(&mut self, bits: u32) -> Parsed<u32> {
        (0..bits).try_fold(0, |number, _| Ok(number << 1 | u32::from(self.flag()?)))
    }

    /// A place in a list of `count`, in as few bits as that allows.
    pub fn index(&mut self, count: u32) -> Parsed<u32> {
        let index = self.number(count.next_power_of_two().ilog2())?;
        if index < count { Ok(index) } else { Err(OUT_OF_RANGE) }
    }

    pub fn skip(&mut self, bits: u32) -> Parsed<()> {
        (0..bits).try_for_each(|_| self.flag().map(drop))
    }

    /// Skips `bits` if the flag before them is set.
    pub fn skip_optional(&mut self, bits: u32) -> Parsed<()> {
        if self.flag()? { self.skip(bits) } else { Ok(()) }
    }

    /// An Exp-Golomb code.
    pub fn unsigned(&mut self, max: u32) -> Parsed<u32> {
        for zeros in 0..32 {
            if self.flag()? {
                let value = (1 << zeros) - 1 + self.number(zeros)?;
                return if value <= max { Ok(value) } else { Err(OUT_OF_RANGE) };
            }
        }
        Err(OUT_OF_RANGE)
    }

    pub fn signed(&mut self, range: RangeInclusive<i32>) -> Parsed<i32> {
        let code = self.unsigned(u32::MAX)?;
        let size = code.div_ceil(2) as i32;
        let value = if code % 2 == 1 { size } else { -size };
        if range.contains(&value) { Ok(value) } else { Err(OUT_OF_RANGE) }
    }

    pub fn skip_codes(&mut self, count: u32) -> Parsed<()> {
        (0..count).try_for_each(|_| self.unsigned(u32::MAX).map(drop))
    }

    /// What follows the header, which must end with a 1 and then zeros.
    pub fn finish(mut self) -> Parsed<&'a [u8]> {
        let is_aligned = self.flag()? && self.number(self.left)? == 0;
        if is_aligned { Ok(self.rest) } else { Err(Fault::Damaged("a header has a wrong length")) }
    }
}
