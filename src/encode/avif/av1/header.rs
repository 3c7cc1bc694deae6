//! The headers of an AV1 still, and the units of the stream that hold them (sections 5.3 to 5.11).

use super::quality::Quality;
use super::{Colour, SUPERBLOCK, tile_splits};
use crate::backend::params::Av1Layout;
use crate::pixels::Shape;

const SEQUENCE_HEADER: u8 = 1;
const FRAME: u8 = 6;

/// A level of annex A: what a decoder must be able to hold.
struct Level {
    number: u32,
    pixels: usize,
    width: u32,
    height: u32,
    tiles: usize,
    tile_columns: u32,
}

/// Levels 4.0, 5.1 and 6.0. The last two are the highest of AVIF's two profiles.
const LEVELS: [Level; 3] = [
    Level { number: 8, pixels: 2_359_296, width: 6144, height: 3456, tiles: 32, tile_columns: 8 },
    Level { number: 13, pixels: 8_912_896, width: 8192, height: 4352, tiles: 64, tile_columns: 8 },
    Level {
        number: 16,
        pixels: 35_651_584,
        width: 16_384,
        height: 8704,
        tiles: 128,
        tile_columns: 16,
    },
];
const UNLIMITED_LEVEL: u32 = 31;

/// Fields, with the highest bit first.
#[derive(Default)]
struct Fields {
    bytes: Vec<u8>,
    bits: usize,
}

impl Fields {
    fn flag(&mut self, is_set: bool) {
        self.bytes.resize(self.bits / 8 + 1, 0);
        self.bytes[self.bits / 8] |= u8::from(is_set) << (7 - self.bits % 8);
        self.bits += 1;
    }

    /// The low bits of `number`, which may be negative.
    fn number(&mut self, number: impl Into<i64>, bits: u32) {
        let number = number.into();
        (0..bits).rev().for_each(|bit| self.flag(number >> bit & 1 == 1));
    }

    fn offset(&mut self, offset: i32) {
        self.flag(offset != 0);
        self.number(offset, if offset == 0 { 0 } else { 7 });
    }
}

/// Its length has seven bits to a byte, lowest first.
fn stream_unit(kind: u8, parts: &[&[u8]], out: &mut Vec<u8>) {
    const HAS_LENGTH: u8 = 2;
    out.push(kind << 3 | HAS_LENGTH);
    let mut length: usize = parts.iter().map(|part| part.len()).sum();
    out.reserve(length + 10);
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
    parts.iter().for_each(|part| out.extend_from_slice(part));
}

/// All that a picture's headers tell.
pub(super) struct Headers<'a> {
    pub size: Shape,
    pub layout: Av1Layout,
    pub colour: Colour,
    pub quality: &'a Quality,
}

impl Headers<'_> {
    fn has_chroma(&self) -> bool {
        self.layout.planes > 1
    }

    fn has_ringing_filter(&self) -> bool {
        self.quality.ringing != [0; 4]
    }

    fn profile(&self) -> u32 {
        u32::from(self.layout.chroma_shift == 0)
    }

    fn level(&self) -> u32 {
        let tiles = self.layout.tiles().len();
        let holds = |level: &&Level| {
            self.size.pixels() <= level.pixels
                && self.size.width <= level.width
                && self.size.height <= level.height
                && tiles <= level.tiles
                && self.layout.columns.div_ceil(self.layout.tile_columns) <= level.tile_columns
        };
        LEVELS.iter().find(holds).map_or(UNLIMITED_LEVEL, |level| level.number)
    }

    /// The contents of the container's `av1C` box, which repeat some of the sequence header.
    pub fn configuration(&self) -> Vec<u8> {
        const VERSION_1: u32 = 0x81;
        let mut out = Fields::default();
        out.number(VERSION_1, 8);
        out.number(self.profile(), 3);
        out.number(self.level(), 5);
        out.flag(false); // seq_tier_0
        out.flag(self.layout.bits > 8);
        out.flag(false); // twelve_bit
        out.flag(!self.has_chroma());
        out.number(3 * self.layout.chroma_shift, 2);
        out.number(0, 10);
        out.bytes
    }

    fn sequence(&self) -> Vec<u8> {
        let mut out = Fields::default();
        out.number(self.profile(), 3);
        out.number(3, 2); // still_picture, reduced_still_picture_header
        out.number(self.level(), 5);
        let sides = [self.size.width - 1, self.size.height - 1];
        let bits = sides.map(|side| side.max(1).ilog2() + 1);
        bits.iter().for_each(|bits| out.number(bits - 1, 4));
        sides.into_iter().zip(bits).for_each(|(side, bits)| out.number(side, bits));
        // use_128x128_superblock, enable_filter_intra, enable_intra_edge_filter, enable_superres
        out.number(0, 4);
        out.flag(self.has_ringing_filter());
        out.flag(false); // enable_restoration

        out.flag(self.layout.bits > 8);
        if self.profile() == 0 {
            out.flag(!self.has_chroma());
        }
        out.flag(self.has_chroma()); // color_description_present_flag
        if self.has_chroma() {
            self.colour.code_points().into_iter().for_each(|code| out.number(code, 8));
        }
        out.flag(true); // color_range
        if self.has_chroma() {
            // The format has no name for chroma that is centred on its pixels.
            out.number(0, 2 * self.layout.chroma_shift); // chroma_sample_position
            out.flag(true); // separate_uv_delta_q
        }
        out.flag(false); // film_grain_params_present
        out.flag(true); // trailing_one_bit
        out.bytes
    }

    /// By section 5.9.15. A tile's length is to have `length_bytes`.
    fn tiles(&self, length_bytes: u32, out: &mut Fields) {
        /// In superblocks, as powers of two: the most columns of a tile and of tiles, and a tile's area.
        const MAX_SIDE_BITS: u32 = 6;
        const MAX_AREA: u32 = 2304;
        let bits_for = |count: u32| count.next_power_of_two().ilog2();
        let [across, down] =
            [self.size.width, self.size.height].map(|side| side.div_ceil(SUPERBLOCK));
        let mut splits = |least: u32, superblocks: u32| {
            let wanted = tile_splits(superblocks);
            (least..wanted).for_each(|_| out.flag(true));
            if wanted < bits_for(superblocks).min(MAX_SIDE_BITS) {
                out.flag(false);
            }
            wanted
        };
        let least_across = bits_for(across).saturating_sub(MAX_SIDE_BITS);
        let least = least_across.max(bits_for((across * down).div_ceil(MAX_AREA)));
        let column_splits = splits(least_across, across);
        let row_splits = splits(least.saturating_sub(column_splits), down);
        if column_splits + row_splits > 0 {
            out.number(0, column_splits + row_splits); // context_update_tile_id
            out.number(length_bytes - 1, 2);
        }
    }

    /// By sections 5.9.12 to 5.9.17.
    fn steps(&self, out: &mut Fields) {
        let Quality { index, offsets, matrix_level, segment_indices, .. } = *self.quality;
        out.number(index, 8);
        out.offset(offsets[0]);
        if self.has_chroma() {
            out.flag(true); // diff_uv_delta
            offsets[2..].iter().for_each(|&offset| out.offset(offset));
        }
        out.flag(matrix_level.is_some());
        if let Some(level) = matrix_level {
            (0..3).for_each(|_| out.number(level, 4));
        }
        out.flag(segment_indices.is_some());
        if let Some(indices) = segment_indices {
            // There are eight segments of eight features each. The first feature moves the index.
            for own in indices {
                out.flag(true);
                out.number(own - index, 9);
                out.number(0, 7);
            }
            (indices.len()..8).for_each(|_| out.number(0, 8));
        }
        out.flag(false); // delta_q_present
    }

    /// By sections 5.9.11 and 5.9.19.
    fn filters(&self, out: &mut Fields) {
        let [luma, chroma] = self.quality.deblocking;
        let has_chroma = self.has_chroma() && luma > 0;
        let levels = [luma, luma, chroma, chroma];
        levels[..if has_chroma { 4 } else { 2 }].iter().for_each(|&level| out.number(level, 6));
        out.number(0, 4); // loop_filter_sharpness, loop_filter_delta_enabled
        if self.has_ringing_filter() {
            out.number(self.quality.damping, 2);
            out.number(0, 2); // cdef_bits
            for &[along, across] in self.quality.ringing.as_chunks().0 {
                out.number(along, 4);
                out.number(across, 2);
            }
        }
    }

    fn frame(&self, length_bytes: u32) -> Vec<u8> {
        let mut out = Fields::default();
        // disable_cdf_update, allow_screen_content_tools, render_and_frame_size_different
        out.number(0, 3);
        out.flag(true); // uniform_tile_spacing_flag
        self.tiles(length_bytes, &mut out);
        self.steps(&mut out);
        self.filters(&mut out);
        out.flag(false); // tx_mode_select
        out.flag(true); // reduced_tx_set
        out.bytes
    }

    /// The whole picture. Every tile but the last follows its length.
    pub fn stream(&self, tiles: &[Vec<u8>]) -> Vec<u8> {
        let lengths = tiles[..tiles.len() - 1].iter().map(|tile| tile.len() as u32 - 1);
        let length_bytes = lengths.clone().fold(1, u32::max).ilog2() / 8 + 1;
        let lengths = Vec::from_iter(lengths.map(u32::to_le_bytes));
        let frame = self.frame(length_bytes);
        let mut parts = vec![&frame[..]];
        if tiles.len() > 1 {
            parts.push(&[0]); // tile_start_and_end_present_flag
        }
        for (at, tile) in tiles.iter().enumerate() {
            parts.extend(lengths.get(at).map(|length| &length[..length_bytes as usize]));
            parts.push(tile);
        }
        let mut stream = Vec::new();
        stream_unit(SEQUENCE_HEADER, &[&self.sequence()], &mut stream);
        stream_unit(FRAME, &parts, &mut stream);
        stream
    }
}
