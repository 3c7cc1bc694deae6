//! Huffman tables that are fitted to a scan.

use bytemuck::Zeroable;

use crate::backend::params::{COMPONENT_SYMBOLS, DC_SYMBOLS};
use crate::backend::{BySymbol, HuffmanCodes};
use crate::encode::huffman::code_lengths;

const MAX_LENGTH: u8 = 16;
/// In a table's number, this marks one for AC values.
const AC_CLASS: u8 = 0x10;

pub(super) struct ScanCodes {
    /// The tables that the scan uses, each with its number in the file.
    pub tables: Vec<(u8, HuffmanCodes)>,
    /// See `JpegWriteParams`.
    pub by_symbol: BySymbol<u32>,
}

impl ScanCodes {
    pub fn fitted(counts: &BySymbol<u64>) -> Self {
        let mut codes = Self { tables: Vec::new(), by_symbol: [0; _] };
        let size = COMPONENT_SYMBOLS as usize;
        let components = counts.chunks(size).zip(codes.by_symbol.chunks_mut(size));
        for (number, (counts, by_symbol)) in (0..).zip(components) {
            let dc = DC_SYMBOLS as usize;
            for (class, symbols) in [(0, 0..dc), (AC_CLASS, dc..size)] {
                let Some(table) = fitted_table(&counts[symbols.clone()]) else { continue };
                for code in table.iter() {
                    by_symbol[symbols.start + usize::from(code.symbol)] =
                        code.bits << 8 | code.length;
                }
                codes.tables.push((class | number, table));
            }
        }
        codes
    }
}

/// `None` if no symbol is used.
fn fitted_table(counts: &[u64]) -> Option<HuffmanCodes> {
    let mut used: Vec<usize> = (0..counts.len()).filter(|&symbol| counts[symbol] > 0).collect();
    if used.is_empty() {
        return None;
    }
    // No code may be all ones. A symbol that is fitted and then left out keeps that code free.
    let lengths = &code_lengths(&[&[1], counts].concat(), MAX_LENGTH)[1..];
    used.sort_by_key(|&symbol| lengths[symbol]);
    let mut table = HuffmanCodes::zeroed();
    for (place, symbol) in table.symbols.iter_mut().zip(used) {
        *place = symbol as u8;
        table.counts[usize::from(lengths[symbol]) - 1] += 1;
    }
    Some(table)
}
