//! Prefix codes as deflate and lossless WebP have them, and the bits that they are written in.

use super::huffman::code_lengths;

const MAX_LENGTH: u8 = 15;
const MAX_LENGTH_OF_LENGTHS: u8 = 7;
/// The symbols for the last length 3 to 6 more times, for 3 to 10 unused symbols in a row, and for
/// 11 to 138 of them.
const REPEAT: usize = 16;
const FEW_UNUSED: usize = 17;
const MANY_UNUSED: usize = 18;

/// The order in which a format lists the lengths of the code for lengths.
pub(super) type LengthOrder = [usize; 19];

pub(super) struct PrefixCode {
    /// 0 for a symbol that is not used.
    pub lengths: Vec<u8>,
    /// With the first bit lowest.
    pub codes: Vec<u16>,
}

impl PrefixCode {
    pub fn fitted(counts: &[u32]) -> Self {
        Self::no_longer_than(MAX_LENGTH, counts)
    }

    fn no_longer_than(max_length: u8, counts: &[u32]) -> Self {
        let mut counts: Vec<u64> = counts.iter().map(|&count| count.into()).collect();
        // A code for one symbol has rules of its own, so that symbol gets company.
        if counts.iter().filter(|&&count| count > 0).count() < 2 {
            counts[..2].iter_mut().for_each(|count| *count += 1);
        }
        Self::with_lengths(code_lengths(&counts, max_length))
    }

    pub fn with_lengths(lengths: Vec<u8>) -> Self {
        // For each length, the next free code, padded to 16 bits.
        let mut next = [0u32; MAX_LENGTH as usize + 2];
        for &length in lengths.iter().filter(|&&length| length > 0) {
            next[usize::from(length) + 1] += 1 << (16 - length);
        }
        (1..next.len()).for_each(|length| next[length] += next[length - 1]);
        let take = |&length: &u8| {
            let code = next[usize::from(length)] as u16;
            next[usize::from(length)] += 1 << (16 - length) & 0xffff;
            code.reverse_bits()
        };
        Self { codes: lengths.iter().map(take).collect(), lengths }
    }
}

/// Some lengths of codes, coded in their turn.
pub(super) struct CodedLengths {
    /// Each with the value and the number of its extra bits.
    symbols: Vec<(usize, u32, u32)>,
    code: PrefixCode,
    /// That code's own lengths, as a file lists them.
    listed: Vec<u8>,
}

impl CodedLengths {
    pub fn new(lengths: &[u8], order: &LengthOrder) -> Self {
        let mut symbols = Vec::new();
        for run in lengths.chunk_by(|a, b| a == b) {
            let plain = (usize::from(run[0]), 0, 0);
            let is_used = run[0] > 0;
            symbols.extend(is_used.then_some(plain));
            for part in run[usize::from(is_used)..].chunks(if is_used { 6 } else { 138 }) {
                match part.len() as u32 {
                    count @ 3.. if is_used => symbols.push((REPEAT, count - 3, 2)),
                    count @ 11.. => symbols.push((MANY_UNUSED, count - 11, 7)),
                    count @ 3.. => symbols.push((FEW_UNUSED, count - 3, 3)),
                    _ => symbols.extend(part.iter().map(|_| plain)),
                }
            }
        }
        let mut counts = [0; 19];
        symbols.iter().for_each(|&(symbol, ..)| counts[symbol] += 1);
        let code = PrefixCode::no_longer_than(MAX_LENGTH_OF_LENGTHS, &counts);
        let listed = without_unused_end(&order.map(|symbol| code.lengths[symbol]), 4).to_vec();
        Self { symbols, code, listed }
    }

    /// Of both of its parts.
    pub fn bits(&self) -> u64 {
        let of_symbol = |&(symbol, _, extra_bits): &(usize, u32, u32)| {
            u64::from(self.code.lengths[symbol]) + u64::from(extra_bits)
        };
        4 + 3 * self.listed.len() as u64 + self.symbols.iter().map(of_symbol).sum::<u64>()
    }

    pub fn put_code(&self, out: &mut BitWriter) {
        out.put(self.listed.len() as u32 - 4, 4);
        self.listed.iter().for_each(|&length| out.put(length.into(), 3));
    }

    pub fn put_lengths(&self, out: &mut BitWriter) {
        for &(symbol, extra, extra_bits) in &self.symbols {
            out.put_symbol(&self.code, symbol);
            out.put(extra, extra_bits);
        }
    }
}

/// It keeps at least `min` lengths.
pub(super) fn without_unused_end(lengths: &[u8], min: usize) -> &[u8] {
    let used = lengths.iter().rposition(|&length| length > 0).map_or(0, |last| last + 1);
    &lengths[..used.max(min)]
}

/// Fills each byte from its lowest bit.
#[derive(Default)]
pub(super) struct BitWriter {
    bytes: Vec<u8>,
    pending: u32,
    count: u32,
}

impl BitWriter {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ..Self::default() }
    }

    /// The bits so far.
    pub fn position(&self) -> u64 {
        8 * self.bytes.len() as u64 + u64::from(self.count)
    }

    /// Writes the low `bits` of `value`, which are at most 16.
    pub fn put(&mut self, value: u32, bits: u32) {
        self.pending |= (value % (1 << bits)) << self.count;
        self.count += bits;
        while self.count >= 8 {
            self.bytes.push(self.pending as u8);
            self.pending >>= 8;
            self.count -= 8;
        }
    }

    pub fn put_symbol(&mut self, code: &PrefixCode, symbol: usize) {
        self.put(code.codes[symbol].into(), code.lengths[symbol].into());
    }

    pub fn put_zeros(&mut self, bits: u64) {
        let to_end_of_byte = bits.min((8 - self.count).into());
        self.put(0, to_end_of_byte as u32);
        let rest = bits - to_end_of_byte;
        self.bytes.resize(self.bytes.len() + (rest / 8) as usize, 0);
        self.put(0, (rest % 8) as u32);
    }

    /// Fills the last byte with zeros, and then adds these.
    pub fn put_bytes(&mut self, bytes: &[u8]) {
        self.put(0, (8 - self.count) % 8);
        self.bytes.extend_from_slice(bytes);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.put_bytes(&[]);
        self.bytes
    }
}
