//! The quantisers and Huffman codes that the JPEG standard suggests (T.81, annex K).

use std::sync::LazyLock;

use bytemuck::Zeroable;

use crate::backend::HuffmanCodes;
use crate::backend::params::JpegWriteTables;

struct Standard {
    /// For quality 50, row by row.
    quantisers: [u8; 64],
    dc_counts: [u8; 16],
    ac_counts: [u8; 16],
    /// The symbols whose codes have under 16 bits. The rest follow by their values.
    ac_first: &'static [u8],
}

#[rustfmt::skip]
const LUMA: Standard = Standard {
    quantisers: [
         16,  11,  10,  16,  24,  40,  51,  61,
         12,  12,  14,  19,  26,  58,  60,  55,
         14,  13,  16,  24,  40,  57,  69,  56,
         14,  17,  22,  29,  51,  87,  80,  62,
         18,  22,  37,  56,  68, 109, 103,  77,
         24,  35,  55,  64,  81, 104, 113,  92,
         49,  64,  78,  87, 103, 121, 120, 101,
         72,  92,  95,  98, 112, 100, 103,  99,
    ],
    dc_counts: [0, 1, 5, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0],
    ac_counts: [0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125],
    ac_first: &[
        0x01, 0x02, 0x03, 0x00, 0x04, 0x11, 0x05, 0x12, 0x21, 0x31, 0x41, 0x06, 0x13, 0x51, 0x61,
        0x07, 0x22, 0x71, 0x14, 0x32, 0x81, 0x91, 0xa1, 0x08, 0x23, 0x42, 0xb1, 0xc1, 0x15, 0x52,
        0xd1, 0xf0, 0x24, 0x33, 0x62, 0x72, 0x82,
    ],
};

#[rustfmt::skip]
const CHROMA: Standard = Standard {
    quantisers: [
         17,  18,  24,  47,  99,  99,  99,  99,
         18,  21,  26,  66,  99,  99,  99,  99,
         24,  26,  56,  99,  99,  99,  99,  99,
         47,  66,  99,  99,  99,  99,  99,  99,
         99,  99,  99,  99,  99,  99,  99,  99,
         99,  99,  99,  99,  99,  99,  99,  99,
         99,  99,  99,  99,  99,  99,  99,  99,
         99,  99,  99,  99,  99,  99,  99,  99,
    ],
    dc_counts: [0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0],
    ac_counts: [0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119],
    ac_first: &[
        0x00, 0x01, 0x02, 0x03, 0x11, 0x04, 0x05, 0x21, 0x31, 0x06, 0x12, 0x41, 0x51, 0x07, 0x61,
        0x71, 0x13, 0x22, 0x32, 0x81, 0x08, 0x14, 0x42, 0x91, 0xa1, 0xb1, 0xc1, 0x09, 0x23, 0x33,
        0x52, 0xf0, 0x15, 0x62, 0x72, 0xd1, 0x0a, 0x16, 0x24, 0x34, 0xe1, 0x25, 0xf1,
    ],
};

/// What luma or chroma is coded with.
pub(super) struct Tables {
    /// Row by row.
    pub quantisers: [u8; 64],
    pub dc: &'static HuffmanCodes,
    pub ac: &'static HuffmanCodes,
}

impl Tables {
    /// Luma's and chroma's, on libjpeg's scale of quality.
    pub fn both(quality: u8) -> [Self; 2] {
        static CODES: LazyLock<[[HuffmanCodes; 2]; 2]> =
            LazyLock::new(|| [LUMA.codes(), CHROMA.codes()]);
        let quality = u32::from(quality);
        let percent = if quality < 50 { 5000 / quality } else { 200 - 2 * quality };
        let scaled = |step: u8| ((u32::from(step) * percent + 50) / 100).clamp(1, 255) as u8;
        [(LUMA, &CODES[0]), (CHROMA, &CODES[1])].map(|(standard, [dc, ac])| Self {
            quantisers: standard.quantisers.map(scaled),
            dc,
            ac,
        })
    }

    pub fn for_backend(&self) -> JpegWriteTables {
        let divisor = |step: u8| (1u32 << 20).div_ceil(step.into()) << 8 | u32::from(step);
        let divisors = self.quantisers.map(divisor);
        JpegWriteTables { divisors, dc: by_symbol(self.dc), ac: by_symbol(self.ac) }
    }
}

fn by_symbol<const SYMBOLS: usize>(codes: &HuffmanCodes) -> [u32; SYMBOLS] {
    let mut table = [0; SYMBOLS];
    codes.iter().for_each(|code| table[usize::from(code.symbol)] = code.bits << 8 | code.length);
    table
}

impl Standard {
    /// For DC, and for AC.
    fn codes(&self) -> [HuffmanCodes; 2] {
        let is_value = |symbol: &u8| (1..=10).contains(&(symbol % 16));
        let rest = (0..=255).filter(is_value).filter(|symbol| !self.ac_first.contains(symbol));
        let ac_symbols = self.ac_first.iter().copied().chain(rest);
        [codes(self.dc_counts, 0..12), codes(self.ac_counts, ac_symbols)]
    }
}

fn codes(counts: [u8; 16], symbols: impl Iterator<Item = u8>) -> HuffmanCodes {
    let mut codes = HuffmanCodes { counts, ..HuffmanCodes::zeroed() };
    codes.symbols.iter_mut().zip(symbols).for_each(|(place, symbol)| *place = symbol);
    codes
}
