//! The VP8 key frame in a lossy WebP, and what makes one safe for a video decoder.
//!
//! That hardware reports no errors in VP8. Where a frame's data runs out or overflows, it just stops,
//! and the rest of its surface shows the picture before. It also carries a frame's segments and filter
//! settings over into the next key frame. So each frame is given to it in three steps:
//!
//! 1. A [`black`] frame wipes the surface, and puts the settings back to zero.
//! 2. The frame itself follows, [padded](KeyFrame::padded) with noise, so that its data cannot run out.
//! 3. The result is used only if no block [is saturated](is_saturated). Encoders keep their levels from
//!    16 to 240. But what was left unwritten is black, and noise that is read as coefficients soon gives
//!    huge ones. So does nearly any damage, since it puts the arithmetic decoder out of step.

use super::hevc::ChromaFormat;
use super::params::{PlaneFormat, SATURATED_SAMPLES};
use super::vp8_tables::{
    CHROMA_PROBABILITIES, EXTRA_PROBABILITIES, KEEP_PROBABILITIES, LUMA_PROBABILITIES,
    TOKEN_PROBABILITIES,
};
use super::{BoolWriter, Planes};
use crate::pixels::Shape;

const START_CODE: [u8; 3] = [0x9d, 0x01, 0x2a];
const HEADER_BYTES: usize = 10;
const MACROBLOCK_SIDE: u32 = 16;
/// The length of the first partition has 19 bits, and that of each other has 24.
const MAX_MODE_BYTES: usize = (1 << 19) - 1;
const MAX_TOKEN_BYTES: usize = (1 << 24) - 1;
/// What a macroblock takes, at most, once its data is all zeros: of modes, and of tokens.
const ZERO_MODE_BYTES: usize = 4;
const ZERO_TOKEN_BYTES: usize = 24;
/// Zeros are read as ordinary data for a while, until the decoder's value happens to reach 0.
const SETTLING_BYTES: usize = 2048;

/// It begins with two zeros, which some encoders take for granted after their last byte. Then three
/// bytes in four are all ones. Each such run may be read as a huge coefficient. A longer one could give
/// the very largest, at which the hardware stalls for 0.3 s.
static NOISE: [u8; 1024] = {
    let mut noise = [0; _];
    let mut state: u32 = 1;
    let mut at = 2;
    while at < noise.len() {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        noise[at] = if at % 4 == 1 { (state >> 25) as u8 } else { u8::MAX };
        at += 1;
    }
    noise
};

#[derive(Clone, Copy)]
pub(crate) struct KeyFrame<'a> {
    /// From the start of its header, which is whole.
    pub data: &'a [u8],
    pub size: Shape,
}

impl<'a> KeyFrame<'a> {
    /// `None` unless the data begins as that of a key frame that is shown.
    pub fn new(data: &'a [u8]) -> Option<Self> {
        let &[tag, _, _, a, b, c, ref sides @ ..] = data.first_chunk::<HEADER_BYTES>()?;
        let side = |at: usize| u32::from(u16::from_le_bytes([sides[at], sides[at + 1]]) & 0x3fff);
        let size = Shape::still(side(0), side(2));
        let is_key_frame = tag & 0b1_1001 == 0b1_0000 && [a, b, c] == START_CODE;
        (is_key_frame && size.pixels() > 0).then_some(Self { data, size })
    }

    pub fn format(self) -> PlaneFormat {
        PlaneFormat::new(self.size, ChromaFormat::Yuv420, 8)
    }

    /// With the rest of its last macroblocks.
    pub fn coded_size(self) -> Shape {
        let whole = |side: u32| side.next_multiple_of(MACROBLOCK_SIDE);
        Shape::still(whole(self.size.width), whole(self.size.height))
    }

    /// The length of its first partition.
    pub fn mode_bytes(self) -> usize {
        u32::from_le_bytes([self.data[0], self.data[1], self.data[2], 0]) as usize >> 5
    }

    /// The most that padding adds to a frame of this size.
    pub fn padding_bytes(size: Shape) -> u64 {
        let for_a_partition = NOISE.len() + SETTLING_BYTES + ZERO_TOKEN_BYTES * size.width as usize;
        (8 * for_a_partition + (ZERO_MODE_BYTES + ZERO_TOKEN_BYTES) * macroblocks(size)) as u64
    }

    /// The same frame with its coded size, and with padding after each partition. `None` if it has
    /// anything that the hardware and libwebp might take differently.
    pub fn padded(self) -> Option<Vec<u8>> {
        let size = self.coded_size();
        let (modes, rest) = self.data[HEADER_BYTES..].split_at_checked(self.mode_bytes())?;
        let Header { has_simple_filter, partitions } = Header::read(modes)?;
        let (lengths, mut rest) = rest.split_at_checked(3 * (partitions - 1))?;
        let mut tokens = Vec::new();
        for &[low, middle, high] in lengths.as_chunks().0 {
            tokens.push(rest.split_off(..u32::from_le_bytes([low, middle, high, 0]) as usize)?);
        }
        tokens.push(rest);
        let is_erased = memchr::memmem::find(modes, &[0xff; 16]).is_some();
        if is_erased || tokens.iter().any(|data| looks_wiped(data, size)) {
            return None;
        }

        let mode_bytes = modes.len() + SETTLING_BYTES + ZERO_MODE_BYTES * macroblocks(size);
        let rows = (size.height / MACROBLOCK_SIDE).div_ceil(partitions as u32);
        let share = macroblocks(size.sized(size.width, rows * MACROBLOCK_SIDE));
        let token_padding = NOISE.len() + SETTLING_BYTES + ZERO_TOKEN_BYTES * share;
        let total = self.data.len() + mode_bytes - modes.len() + partitions * token_padding;
        if mode_bytes > MAX_MODE_BYTES
            || total > MAX_TOKEN_BYTES
            || size.width.max(size.height) > 0x3fff
        {
            return None;
        }
        let mut frame = header(size, mode_bytes, has_simple_filter);
        frame.reserve_exact(total);
        frame.extend(modes);
        // libwebp clamps its samples even if this flag says that there is no need.
        frame[HEADER_BYTES] &= !0x40;
        frame.resize(HEADER_BYTES + mode_bytes, 0);
        for data in &tokens[..partitions - 1] {
            frame.extend(&(data.len() + token_padding).to_le_bytes()[..3]);
        }
        for data in tokens {
            frame.extend(data);
            frame.extend(&NOISE);
            frame.resize(frame.len() + token_padding - NOISE.len(), 0);
        }
        Some(frame)
    }
}

fn macroblocks(size: Shape) -> usize {
    size.width.div_ceil(MACROBLOCK_SIDE) as usize * size.height.div_ceil(MACROBLOCK_SIDE) as usize
}

/// Whether a partition of tokens has what erased flash memory or an unfinished download leaves. No
/// encoder writes such tokens, and the hardware takes them in its own way.
fn looks_wiped(tokens: &[u8], size: Shape) -> bool {
    // A run of ones is a coefficient so large that it overflows there, or stalls it.
    let has_ones = memchr::memmem::find(tokens, &[0xff; 4]).is_some();
    // Flat macroblocks at the end of a picture are zeros too, but take less than a bit each.
    let last_zeros = tokens.iter().rev().take_while(|&&byte| byte == 0).count();
    has_ones || last_zeros > macroblocks(size) / 8 || matches!(tokens, [] | [0xff, ..])
}

/// Its version is the one that goes with its filter.
fn header(size: Shape, mode_bytes: usize, has_simple_filter: bool) -> Vec<u8> {
    const IS_SHOWN: usize = 0x10;
    let tag = mode_bytes << 5 | IS_SHOWN | usize::from(has_simple_filter) << 1;
    let [width, height] = [size.width, size.height].map(|side| (side as u16).to_le_bytes());
    [&tag.to_le_bytes()[..3], &START_CODE, &width, &height].concat()
}

/// From the start of the first partition. Section 19.2 of RFC 6386.
struct Header {
    has_simple_filter: bool,
    partitions: usize,
}

/// If the first bool of a partition is 0, bools of even chance come after it as plain bits.
struct PlainBits<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl PlainBits<'_> {
    fn number(&mut self, bits: u32) -> Option<i32> {
        (0..bits).try_fold(0, |number, _| {
            let bit = self.bytes.get(self.at / 8)? >> (7 - self.at % 8) & 1;
            self.at += 1;
            Some(number << 1 | i32::from(bit))
        })
    }

    fn flag(&mut self) -> Option<bool> {
        self.number(1).map(|bit| bit == 1)
    }

    /// Numbers that each follow a flag, and are 0 without it. A sign takes one more bit.
    fn optional<const N: usize>(&mut self, bits: u32, is_signed: bool) -> Option<[i32; N]> {
        let mut numbers = [0; N];
        for number in &mut numbers {
            if self.flag()? {
                *number = self.number(bits)?;
                if is_signed && self.flag()? {
                    // No encoder writes minus zero, which the hardware takes for the lowest number.
                    *number = Some(-*number).filter(|&negative| negative != 0)?;
                }
            }
        }
        Some(numbers)
    }
}

impl Header {
    /// `None` if it leans on an earlier frame, or has values that each decoder takes in its own way.
    fn read(modes: &[u8]) -> Option<Self> {
        let bits = &mut PlainBits { bytes: modes, at: 0 };
        let has_other_colours = bits.flag()?;
        let _skips_clamping = bits.flag()?;
        let (mut are_absolute, mut indices, mut levels) = (false, [0; 4], [0; 4]);
        if bits.flag()? {
            let _has_map_and_values = bits.number(2).filter(|&flags| flags == 0b11)?;
            are_absolute = bits.flag()?;
            indices = bits.optional(7, true)?;
            levels = bits.optional(6, true)?;
            let _probabilities: [i32; 3] = bits.optional(8, false)?;
        }
        let has_simple_filter = bits.flag()?;
        let level = bits.number(6)?;
        let _sharpness = bits.number(3)?;
        if bits.flag()? && bits.flag()? {
            let _levels_by_mode: [i32; 8] = bits.optional(6, true)?;
        }
        let partitions = 1 << bits.number(2)?;
        let index = bits.number(7)?;
        let _index_offsets: [i32; 5] = bits.optional(4, true)?;
        let are_within = |values: [i32; 4], base: i32, end: i32| {
            values
                .iter()
                .all(|value| (0..end).contains(&(value + if are_absolute { 0 } else { base })))
        };
        let is_plain =
            !has_other_colours && are_within(indices, index, 128) && are_within(levels, level, 64);
        is_plain.then_some(Self { has_simple_filter, partitions })
    }
}

/// A frame whose luma is 0, and which sets every segment's values and every mode's filter level to 0.
/// Its first macroblock has one large coefficient, and each other copies its neighbours.
pub(crate) fn black(size: Shape) -> Vec<u8> {
    /// The chance in 256 that a macroblock has coefficients.
    const RARELY: u8 = 1;
    let mut modes = BoolWriter::new();
    let put_zeros = |modes: &mut BoolWriter, count: u32, bits: u32| {
        (0..count).for_each(|_| modes.put_number(1 << (bits + 1), bits + 2));
    };
    // The usual colours. Segments have no map, and new values that are relative.
    modes.put_number(0b00_1010, 6);
    put_zeros(&mut modes, 4, 7);
    put_zeros(&mut modes, 4, 6);
    // No filter, but new levels for it by mode.
    modes.put_number(0b11, 1 + 6 + 3 + 2);
    put_zeros(&mut modes, 8, 6);
    // One partition, the coarsest quantiser with no offsets, and the default probabilities.
    modes.put_number(127, 2 + 7);
    modes.put_number(0, 5 + 1);
    KEEP_PROBABILITIES.into_iter().for_each(|probability| modes.put(false, probability));
    modes.put_number(1 << 8 | u32::from(RARELY), 9);
    for macroblock in 0..macroblocks(size) {
        modes.put(macroblock > 0, RARELY);
        // DC prediction, of the whole macroblock and of its chroma.
        modes.put(true, LUMA_PROBABILITIES[0]);
        modes.put(false, LUMA_PROBABILITIES[1]);
        modes.put(false, LUMA_PROBABILITIES[2]);
        modes.put(false, CHROMA_PROBABILITIES[0]);
    }
    let modes = [modes.finish(), vec![0; 8]].concat();

    // A level of -35 starts the block of DC values. Zeros then end every block.
    let mut tokens = BoolWriter::new();
    let tree = &TOKEN_PROBABILITIES[8 * 3 * 11..];
    for branch in [0, 1, 2, 3, 6, 8, 10] {
        tokens.put(branch != 10, tree[branch]);
    }
    EXTRA_PROBABILITIES[10..15].iter().for_each(|&probability| tokens.put(false, probability));
    tokens.put_number(1, 1);
    [header(size, modes.len(), false), modes, tokens.finish(), vec![0; 2 * ZERO_TOKEN_BYTES]]
        .concat()
}

/// Whether any block of a frame of whole macroblocks is. The twin of `find_saturation` in `kernels/surface.cu`.
pub(crate) fn is_saturated(planes: &Planes) -> bool {
    (0..3).any(|plane| {
        let width = planes.format.plane_size(plane).width as usize;
        planes.plane(plane).chunks(4 * width).any(|rows| {
            (0..width).step_by(4).any(|x| {
                let samples = rows.chunks(width).flat_map(|row| &row[x..x + 4]);
                samples.filter(|sample| matches!(sample, 0 | 255)).count()
                    >= SATURATED_SAMPLES as usize
            })
        })
    })
}
