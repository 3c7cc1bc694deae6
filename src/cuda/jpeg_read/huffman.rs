//! A file's Huffman codes, as the tables that the kernels look them up in.

use crate::backend::HuffmanCodes;
use crate::backend::params::{
    ADVANCE_SHIFT, HuffmanTable, LONG_OFFSET, MIDDLE_OFFSET, NO_CODE, SIXTEEN_ZEROS, SIZE_SHIFT,
};
use crate::cpu::libjpeg::Component;

/// Fills in a component's tables for DC and for AC. False if its codes do not fit, which can only
/// be if they leave many bit patterns unused.
pub(super) fn fill(component: &Component, [dc, ac]: &mut [HuffmanTable; 2]) -> bool {
    // A DC symbol is the length of its value. An AC symbol also has the zeros before that value.
    let interpret_ac = |symbol: u8| match symbol % 16 {
        0 if symbol != SIXTEEN_ZEROS => (0, 64),
        size => (size, symbol / 16 + 1),
    };
    fill_one(&component.dc, |symbol| (symbol % 16, 1), dc)
        && fill_one(&component.ac, interpret_ac, ac)
}

/// `interpret` gives the length of a symbol's value, and the coefficients that it covers.
fn fill_one(
    codes: &HuffmanCodes,
    interpret: impl Fn(u8) -> (u8, u8),
    table: &mut HuffmanTable,
) -> bool {
    let mut filled = 0;
    for code in codes.iter() {
        let (size, advance) = interpret(code.symbol);
        let length = code.length as u16 + u16::from(size);
        let meaning = length | u16::from(size) << SIZE_SHIFT | u16::from(advance) << ADVANCE_SHIFT;
        let next_code = ((code.bits + 1) << (16 - code.length)) as i32;
        let end = place(next_code);
        if end == place(next_code - 1) {
            return false;
        }
        table.meanings[filled..end].fill(meaning);
        filled = end;
    }
    table.meanings[filled..].fill(NO_CODE);
    true
}

fn place(next_16_bits: i32) -> usize {
    let middle = next_16_bits / 8 + MIDDLE_OFFSET;
    (next_16_bits / 64).max(middle).max(next_16_bits + LONG_OFFSET) as usize
}
