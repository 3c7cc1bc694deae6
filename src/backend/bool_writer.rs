//! The arithmetic coder of VP8, from section 7 of RFC 6386.
//!
//! A partition is one long number, to which each bool that is 1 adds a byte at the current bit. The
//! number is held as digits of 32 bits that may overflow. So parts that were coded apart join by
//! addition, and all carries wait until the end. `kernels/vp8_code.cu` sums its digits in the same way.

/// The bits of `BoolWriter::window` below its digit.
const FRACTION_BITS: u32 = 24;

pub(crate) struct BoolWriter {
    digits: Vec<u64>,
    /// The next digit, and the start of the one after it.
    window: u64,
    /// The bits of that digit that have been used.
    offset: u32,
    range: u32,
}

impl BoolWriter {
    pub fn new() -> Self {
        Self { digits: Vec::new(), window: 0, offset: 0, range: 255 }
    }

    /// The digits that hold a partition of this many bits.
    pub fn digits_for(bits: u64) -> usize {
        (bits / 32) as usize + 2
    }

    pub fn range(&self) -> u32 {
        self.range
    }

    pub fn bits(&self) -> u64 {
        32 * self.digits.len() as u64 + u64::from(self.offset)
    }

    /// `probability` is the chance in 256 that `value` is false.
    #[inline(always)]
    pub fn put(&mut self, value: bool, probability: u8) {
        let split = 1 + (((self.range - 1) * u32::from(probability)) >> 8);
        let added = std::hint::select_unpredictable(value, split, 0);
        let range = std::hint::select_unpredictable(value, self.range - split, split);
        self.window += u64::from(added) << (FRACTION_BITS + 24 - self.offset);
        let shift = range.leading_zeros() - 24;
        self.range = range << shift;
        self.offset += shift;
        if self.offset >= 32 {
            self.end_digit();
            self.offset -= 32;
        }
    }

    /// Writes the low bits of `number`, from the highest down.
    pub fn put_number(&mut self, number: u32, bits: u32) {
        (0..bits).rev().for_each(|bit| self.put(number >> bit & 1 == 1, 128));
    }

    #[inline(always)]
    fn end_digit(&mut self) {
        self.digits.push(self.window >> FRACTION_BITS);
        self.window = (self.window % (1 << FRACTION_BITS)) << 32;
    }

    pub fn finish(self) -> Vec<u8> {
        let bits = self.bits();
        self.finish_with(&[], bits)
    }

    /// The partition's bytes, where another coder has gone on from this one's state as far as `bits`.
    /// `later` are that coder's digits, from the start of the partition.
    pub fn finish_with(mut self, later: &[u64], bits: u64) -> Vec<u8> {
        self.end_digit();
        self.end_digit();
        let digit = |digits: &[u64], at: usize| digits.get(at).copied().unwrap_or(0);
        let mut bytes = vec![0; 4 * Self::digits_for(bits)];
        let mut carry = 0;
        for (at, out) in bytes.as_chunks_mut().0.iter_mut().enumerate().rev() {
            let sum = digit(&self.digits, at) + digit(later, at) + carry;
            *out = (sum as u32).to_be_bytes();
            carry = sum >> 32;
        }
        // A decoder reads two bytes ahead.
        bytes.truncate((bits / 8) as usize + 2);
        bytes
    }
}
