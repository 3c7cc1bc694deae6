//! Prefix codes, and how a lossless WebP describes them (RFC 9649, section 3.7.2).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

const MAX_LENGTH: u8 = 15;
/// A code's lengths are themselves coded, by a code whose own lengths are listed in this order.
const LENGTH_ORDER: [usize; 19] =
    [17, 18, 0, 1, 2, 3, 4, 5, 16, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
const MAX_LENGTH_OF_LENGTHS: u8 = 7;
/// The symbols for 3 to 10 unused symbols in a row, and for 11 to 138.
const FEW_UNUSED: usize = 17;
const MANY_UNUSED: usize = 18;

pub(super) struct PrefixCode {
    /// 0 for a symbol that is not used.
    lengths: Vec<u8>,
    /// With the first bit lowest.
    codes: Vec<u16>,
}

/// Huffman's lengths. At least two of the counts are above 0.
fn huffman_lengths(counts: &[u32]) -> Vec<u8> {
    let used = counts.iter().enumerate().filter(|&(_, &count)| count > 0);
    let mut trees: BinaryHeap<_> =
        used.map(|(symbol, &count)| Reverse((count, vec![symbol]))).collect();
    let mut lengths = vec![0; counts.len()];
    while let (Some(Reverse((count, mut symbols))), Some(Reverse(other))) =
        (trees.pop(), trees.pop())
    {
        symbols.extend(other.1);
        symbols.iter().for_each(|&symbol| lengths[symbol] += 1);
        trees.push(Reverse((count + other.0, symbols)));
    }
    lengths
}

impl PrefixCode {
    pub fn fitted(counts: &[u32]) -> Self {
        Self::no_longer_than(MAX_LENGTH, counts)
    }

    fn no_longer_than(max_length: u8, counts: &[u32]) -> Self {
        let mut counts = counts.to_vec();
        // A code for one symbol has rules of its own, so that symbol gets company.
        if counts.iter().filter(|&&count| count > 0).count() < 2 {
            counts[..2].iter_mut().for_each(|count| *count += 1);
        }
        let mut lengths = huffman_lengths(&counts);
        // Counts that are more alike give a shallower tree.
        while lengths.iter().any(|&length| length > max_length) {
            counts.iter_mut().for_each(|count| *count = count.div_ceil(2));
            lengths = huffman_lengths(&counts);
        }

        let mut symbols: Vec<usize> =
            (0..lengths.len()).filter(|&symbol| lengths[symbol] > 0).collect();
        symbols.sort_by_key(|&symbol| lengths[symbol]);
        let mut codes = vec![0; lengths.len()];
        // The next free code, padded to 16 bits.
        let mut next: u16 = 0;
        for symbol in symbols {
            codes[symbol] = next.reverse_bits();
            next = next.wrapping_add(1 << (16 - lengths[symbol]));
        }
        Self { lengths, codes }
    }

    /// Its lengths as symbols, each with the value and the number of its extra bits.
    fn described(&self) -> Vec<(usize, u32, u32)> {
        let mut symbols = Vec::new();
        let runs = self.lengths.chunk_by(|&a, &b| a == 0 && b == 0);
        for run in runs.flat_map(|run| run.chunks(138)) {
            match run.len() as u32 {
                count @ 11.. => symbols.push((MANY_UNUSED, count - 11, 7)),
                count @ 3.. => symbols.push((FEW_UNUSED, count - 3, 3)),
                _ => symbols.extend(run.iter().map(|&length| (length.into(), 0, 0))),
            }
        }
        symbols
    }
}

/// Fills each byte from its lowest bit.
#[derive(Default)]
pub(super) struct BitWriter {
    bytes: Vec<u8>,
    pending: u32,
    count: u32,
}

impl BitWriter {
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

    /// Describes a code whose only symbol is 0, which then takes no bits.
    pub fn put_code_of_zero(&mut self) {
        self.put(0b0001, 4);
    }

    /// Describes a code in which a bit chooses between 0 and `other`.
    pub fn put_code_of_zero_and(&mut self, other: u8) {
        self.put(0b0011, 4);
        self.put(other.into(), 8);
    }

    pub fn put_code(&mut self, code: &PrefixCode) {
        let symbols = code.described();
        let mut counts = [0; LENGTH_ORDER.len()];
        symbols.iter().for_each(|&(symbol, ..)| counts[symbol] += 1);
        let of_lengths = PrefixCode::no_longer_than(MAX_LENGTH_OF_LENGTHS, &counts);
        let lengths = LENGTH_ORDER.map(|symbol| of_lengths.lengths[symbol]);
        let listed =
            lengths.iter().rposition(|&length| length > 0).map_or(0, |last| last + 1).max(4);

        // It is not one of the simple codes above.
        self.put(0, 1);
        self.put(listed as u32 - 4, 4);
        lengths[..listed].iter().for_each(|&length| self.put(length.into(), 3));
        // Every symbol's length follows.
        self.put(0, 1);
        for (symbol, extra, extra_bits) in symbols {
            self.put_symbol(&of_lengths, symbol);
            self.put(extra, extra_bits);
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.put(0, 7);
        self.bytes
    }
}
