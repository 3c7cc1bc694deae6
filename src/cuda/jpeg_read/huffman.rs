//! A file's Huffman codes, as the tables that the kernels look them up in.

use bytemuck::Zeroable;

use crate::backend::HuffmanCodes;
use crate::backend::params::{ADVANCE_SHIFT, HuffmanTable, QUICK_BITS, SIZE_SHIFT};

const SIXTEEN_ZEROS: u8 = 0xf0;

/// A DC symbol is the length of its value.
pub(super) fn dc_table(codes: &HuffmanCodes) -> HuffmanTable {
    table(codes, |symbol| (symbol % 16, 1))
}

/// An AC symbol has the zeros before its value, and the length of that value.
pub(super) fn ac_table(codes: &HuffmanCodes) -> HuffmanTable {
    table(codes, |symbol| match symbol % 16 {
        0 if symbol != SIXTEEN_ZEROS => (0, 64),
        size => (size, symbol / 16 + 1),
    })
}

/// `interpret` gives the length of a symbol's value, and the coefficients that it covers.
fn table(codes: &HuffmanCodes, interpret: impl Fn(u8) -> (u8, u8)) -> HuffmanTable {
    let mut table = HuffmanTable::zeroed();
    for (rank, code) in (0u32..).zip(codes.iter()) {
        let (size, advance) = interpret(code.symbol);
        let length = code.length as u16 + u16::from(size);
        let meaning = length | u16::from(size) << SIZE_SHIFT | u16::from(advance) << ADVANCE_SHIFT;
        table.ranked[rank as usize] = meaning;
        let longer = code.length.saturating_sub(QUICK_BITS + 1) as usize;
        table.ends[longer..].fill((code.bits + 1) << (16 - code.length));
        match QUICK_BITS.checked_sub(code.length) {
            Some(spare) => table.quick[(code.bits << spare) as usize..][..1 << spare].fill(meaning),
            None => table.to_rank[longer] = rank.wrapping_sub(code.bits),
        }
    }
    table
}
