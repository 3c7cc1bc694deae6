//! The number that an arithmetic coder writes, for VP8 and AV1.
//!
//! A message is one long number, to which each symbol adds a few bits at the current place. The
//! number is held as digits of 32 bits that may overflow. So parts that were coded apart join by
//! addition, and all carries wait until the end. The kernels sum their digits in the same way.

/// The bits of `Digits::window` below its digit.
const FRACTION_BITS: u32 = 24;

#[derive(Default)]
pub(crate) struct Digits {
    ended: Vec<u64>,
    /// The next digit, and the start of the one after it.
    window: u64,
    /// The bits of that digit that have been used.
    offset: u32,
}

impl Digits {
    /// The digits that hold a message of this many bits.
    pub fn needed_for(bits: u64) -> usize {
        (bits / 32) as usize + 2
    }

    pub fn bits(&self) -> u64 {
        32 * self.ended.len() as u64 + u64::from(self.offset)
    }

    /// Adds a number whose last bit is `precision` bits on, and then moves on by `shift` bits.
    #[inline(always)]
    pub fn add(&mut self, number: u32, precision: u32, shift: u32) {
        self.window += u64::from(number) << (FRACTION_BITS + 32 - precision - self.offset);
        self.offset += shift;
        if self.offset >= 32 {
            self.end_digit();
            self.offset -= 32;
        }
    }

    #[inline(always)]
    fn end_digit(&mut self) {
        self.ended.push(self.window >> FRACTION_BITS);
        self.window = (self.window % (1 << FRACTION_BITS)) << 32;
    }

    /// Goes on as another coder has, from this state as far as `bits`. `later` are that coder's
    /// digits, from the start of the message.
    pub fn join(mut self, later: &[u64], bits: u64) -> Self {
        self.end_digit();
        self.end_digit();
        self.ended.resize(Self::needed_for(bits), 0);
        self.ended.iter_mut().zip(later).for_each(|(own, later)| *own += later);
        let open = self.ended.split_off((bits / 32) as usize);
        let window = (open[0] << FRACTION_BITS) + (open[1] >> (32 - FRACTION_BITS));
        Self { window, offset: (bits % 32) as u32, ..self }
    }

    /// All that are settled, and at least four more.
    pub fn into_bytes(mut self) -> Vec<u8> {
        self.end_digit();
        self.end_digit();
        let mut bytes = vec![0; 4 * self.ended.len()];
        let mut carry = 0;
        for (out, digit) in bytes.as_chunks_mut().0.iter_mut().zip(self.ended).rev() {
            let sum = digit + carry;
            *out = (sum as u32).to_be_bytes();
            carry = sum >> 32;
        }
        bytes
    }
}
