//! Huffman codes, and the bits that they are read from.

use crate::backend::HuffmanCodes;

/// Nearly every code is found by this many bits.
const QUICK_BITS: u32 = 10;

pub struct Table {
    /// For each start of the next bits, a code's length and its symbol. The length is 0 if it is longer.
    quick: Box<[[u8; 2]; 1 << QUICK_BITS]>,
    /// The longer codes in order, each as the first 16 bits that come after it, its length and its symbol.
    long: Vec<(u32, [u8; 2])>,
}

impl Table {
    /// `None` if there are more codes than their lengths allow. None may be all ones.
    pub fn new(codes: &HuffmanCodes) -> Option<Self> {
        let shares =
            (1..).zip(codes.counts).map(|(length, count)| u32::from(count) << (16 - length));
        if shares.sum::<u32>() >= 1 << 16 {
            return None;
        }
        let mut table = Self { quick: Box::new([[0; 2]; _]), long: Vec::new() };
        for code in codes.iter() {
            let meaning = [code.length as u8, code.symbol];
            match QUICK_BITS.checked_sub(code.length) {
                Some(spare) => {
                    table.quick[(code.bits << spare) as usize..][..1 << spare].fill(meaning)
                }
                None => table.long.push(((code.bits + 1) << (16 - code.length), meaning)),
            }
        }
        Some(table)
    }

    #[cold]
    fn long_code(&self, next_16_bits: u32) -> Option<[u8; 2]> {
        let at = self.long.partition_point(|&(end, _)| end <= next_16_bits);
        self.long.get(at).map(|&(_, meaning)| meaning)
    }
}

/// Past the end of its data it reads zeros.
pub struct Bits<'a> {
    /// With no stuffing.
    pub data: &'a [u8],
    pub at: usize,
}

impl Bits<'_> {
    /// How many of the bits that `peek` gives are sure to be true ones.
    pub const MAX_BITS: u32 = 56;

    /// The next bit is the highest.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let bytes = self.data.get(self.at / 8..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |&bytes| u64::from_be_bytes(bytes)) << (self.at % 8)
    }

    #[inline(always)]
    pub fn take(&mut self, count: u32) -> u64 {
        let bits = self.peek() >> 1 >> (63 - count);
        self.at += count as usize;
        bits
    }

    /// A symbol, and then as many bits as its low half says.
    #[inline(always)]
    pub fn symbol(&mut self, table: &Table) -> Option<(u8, i32)> {
        let next = self.peek();
        let [length, symbol] = match table.quick[(next >> (64 - QUICK_BITS)) as usize] {
            [0, _] => table.long_code((next >> 48) as u32)?,
            meaning => meaning,
        };
        let size = symbol % 16;
        self.at += usize::from(length + size);
        Some((symbol, (next << (length % 64) >> 1 >> (63 - size)) as i32))
    }
}
