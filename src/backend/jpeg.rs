//! JPEG files to frames, and frames to JPEG scans.

use std::ops::RangeInclusive;

use bytemuck::Zeroable;

use super::Transfer;
use super::params::{JPEG_SYMBOLS, JpegWriteFormat, JpegWriteScan};
use crate::pixels::{Orientation, Rect, Shape};
use crate::runtime::Result;

/// A file whose header libjpeg has read once, and how it is to be decoded.
pub(crate) struct Jpeg<'a> {
    pub file: &'a [u8],
    pub orientation: Orientation,
    /// The picture comes out this many times smaller, rounded up: 1, 2, 4 or 8.
    pub shrink: u32,
    /// CMYK stays four inverted inks, for a profile to convert. Otherwise it is mixed to RGB.
    pub keeps_inks: bool,
    /// If only a part of the upright picture is wanted, which is then not shrunk. The rest may be anything.
    pub wanted: Option<Rect>,
}

impl Jpeg<'_> {
    /// Where the part that is wanted lies in the picture, which is stored with this size.
    pub fn stored_part(&self, stored: Shape) -> Rect {
        self.wanted.map_or(stored.rect(), |part| self.orientation.stored_part(part, stored.rect()))
    }
}

/// What was read from a JPEG.
pub(crate) struct FromJpeg<T> {
    pub value: T,
    /// The picture was seen to end where the file does, so nobody need look for another after it.
    pub fills_file: bool,
}

impl<T> FromJpeg<T> {
    pub fn with_unseen_end(value: T) -> Self {
        Self { value, fills_file: false }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> FromJpeg<U> {
        FromJpeg { value: change(self.value), fills_file: self.fills_file }
    }
}

pub(crate) trait JpegReading: Transfer {
    /// Gives libjpeg's pixels, upright, and reports any damage.
    fn decode_jpeg(&self, jpeg: &Jpeg<'_>) -> Result<FromJpeg<Self::Frames>>;
}

/// Some of a scan's bits, before stuffing. The first is the highest of the first word.
pub(crate) struct Bits<'a> {
    pub words: &'a [u32],
    pub count: usize,
}

/// A number for each symbol of a scan. See `JPEG_SYMBOLS` for their order.
pub(crate) type BySymbol<T> = [T; JPEG_SYMBOLS as usize];

pub(crate) trait JpegWriting: Transfer {
    /// The quantised blocks of a picture.
    type Quantised;

    /// Takes one frame of 8 bits a channel. `None` if the format is grey, and some pixel is not.
    fn quantise_jpeg(
        &self,
        frame: &Self::Frames,
        format: &JpegWriteFormat,
    ) -> Result<Option<Self::Quantised>>;
    fn count_jpeg_symbols(
        &self,
        blocks: &Self::Quantised,
        scan: &JpegWriteScan,
    ) -> Result<BySymbol<u64>>;
    /// Hands the scan's bits to `take` in order. See `JpegWriteParams` for `codes`.
    fn code_jpeg_scan(
        &self,
        blocks: &Self::Quantised,
        scan: &JpegWriteScan,
        codes: &BySymbol<u32>,
        take: &mut dyn FnMut(Bits<'_>),
    ) -> Result<()>;
}

impl JpegWriteFormat {
    /// The MCUs across and down a picture.
    pub fn mcus(&self, size: Shape) -> (u32, u32) {
        let side = if self.mcu_blocks == 6 { 16 } else { 8 };
        (size.width.div_ceil(side), size.height.div_ceil(side))
    }

    /// In all of a picture's MCUs.
    pub fn blocks(&self, size: Shape) -> u32 {
        let (across, down) = self.mcus(size);
        across * down * self.mcu_blocks
    }

    /// The scan of some values of a component. If they start with DC, it has every component.
    pub fn scan(&self, size: Shape, component: u32, values: RangeInclusive<u32>) -> JpegWriteScan {
        let (first, last) = values.into_inner();
        let (across, down) = match component {
            0 => (size.width.div_ceil(8), size.height.div_ceil(8)),
            _ => self.mcus(size),
        };
        let blocks = if first == 0 { self.blocks(size) } else { across * down };
        JpegWriteScan { first, last, blocks, component, blocks_across: across, unused: 0 }
    }
}

/// For each coefficient in the order of a file, its place when they lie row by row.
pub(crate) const ZIGZAG: [u8; 64] = [
    0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34, 27, 20,
    13, 6, 7, 14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51, 58, 59,
    52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63,
];

/// A Huffman table, as a file holds it.
#[repr(C)]
#[derive(Clone, PartialEq, Zeroable)]
pub(crate) struct HuffmanCodes {
    /// How many codes have each length, from 1 to 16.
    pub counts: [u8; 16],
    /// In the order of their codes.
    pub symbols: [u8; 256],
}

pub(crate) struct HuffmanCode {
    pub symbol: u8,
    pub bits: u32,
    pub length: u32,
}

impl HuffmanCodes {
    /// Every code, from the shortest on.
    pub fn iter(&self) -> impl Iterator<Item = HuffmanCode> {
        let lengths = (1..).zip(self.counts);
        let lengths = lengths.flat_map(|(length, count)| std::iter::repeat_n(length, count.into()));
        // The next free code, padded to 16 bits.
        let mut next: u32 = 0;
        lengths.zip(self.symbols).map(move |(length, symbol)| {
            let bits = next >> (16 - length);
            next += 1 << (16 - length);
            HuffmanCode { symbol, bits, length }
        })
    }
}
