//! The arithmetic coder of VP8, from section 7 of RFC 6386.

use super::Digits;

pub(crate) struct BoolWriter {
    digits: Digits,
    range: u32,
}

impl BoolWriter {
    pub fn new() -> Self {
        Self { digits: Digits::default(), range: 255 }
    }

    /// `probability` is the chance in 256 that `value` is false.
    #[inline(always)]
    pub fn put(&mut self, value: bool, probability: u8) {
        let split = 1 + (((self.range - 1) * u32::from(probability)) >> 8);
        let skipped = std::hint::select_unpredictable(value, split, 0);
        let range = std::hint::select_unpredictable(value, self.range - split, split);
        let shift = range.leading_zeros() - 24;
        self.range = range << shift;
        self.digits.add(skipped, 8, shift);
    }

    /// Writes the low bits of `number`, from the highest down.
    pub fn put_number(&mut self, number: u32, bits: u32) {
        (0..bits).rev().for_each(|bit| self.put(number >> bit & 1 == 1, 128));
    }

    /// Its digits and its range, for another coder to go on from.
    pub fn into_state(self) -> (Digits, u32) {
        (self.digits, self.range)
    }

    pub fn finish(self) -> Vec<u8> {
        partition_bytes(self.digits)
    }
}

pub(crate) fn partition_bytes(digits: Digits) -> Vec<u8> {
    // A decoder reads two bytes ahead.
    let length = (digits.bits() / 8) as usize + 2;
    let mut bytes = digits.into_bytes();
    bytes.truncate(length);
    bytes
}
