//! The sequence parameter set. Sections 7.3.2.2 and 7.3.3.

use std::ops::RangeInclusive;

use super::bits::{Bits, OUT_OF_RANGE};
use super::references::References;
use super::{Fault, Parsed, ScalingLists, Unit, usability};

/// No level allows more than 16,888, but HEIF files may exceed their level.
const MAX_SIDE: u32 = 1 << 16;
/// The first profile that may use the range extensions.
const RANGE_PROFILE: u32 = 4;
/// What H.273 calls an unspecified code point.
const UNSPECIFIED: u16 = 2;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum ChromaFormat {
    Grey,
    #[default]
    Yuv420,
    Yuv422,
    Yuv444,
}

impl ChromaFormat {
    /// HEVC and the AV1 decoder number them alike.
    pub const BY_NUMBER: [Self; 4] = [Self::Grey, Self::Yuv420, Self::Yuv422, Self::Yuv444];

    /// By how many bits a chroma plane's width and height are smaller.
    pub fn shifts(self) -> [u32; 2] {
        match self {
            Self::Yuv420 => [1, 1],
            Self::Yuv422 => [1, 0],
            Self::Grey | Self::Yuv444 => [0, 0],
        }
    }

    pub fn planes(self) -> usize {
        if self == Self::Grey { 1 } else { 3 }
    }
}

/// Blocks that are stored as bare samples.
pub(crate) struct Pcm {
    /// Of luma and of chroma.
    pub bits: [u32; 2],
    pub log2_sides: RangeInclusive<u32>,
    pub skips_filters: bool,
}

/// The tools of the range extensions.
#[derive(Default, PartialEq)]
pub(crate) struct RangeTools {
    pub rotates_skipped_blocks: bool,
    pub has_skip_contexts: bool,
    pub has_implicit_rdpcm: bool,
    pub skips_smoothing: bool,
    pub keeps_rice_statistics: bool,
}

#[derive(Default)]
pub(crate) struct Sequence {
    pub(super) may_have_extensions: bool,
    pub chroma: ChromaFormat,
    /// As it is coded.
    pub width: u32,
    pub height: u32,
    /// The pixels to leave out on the left, right, top and bottom.
    pub crop: [u32; 4],
    /// Of a sample in any plane.
    pub bits: u32,
    pub log2_min_block: u32,
    pub log2_ctb: u32,
    pub log2_min_transform: u32,
    pub log2_max_transform: u32,
    pub max_transform_depth: u32,
    pub scaling_lists: Option<ScalingLists>,
    pub has_sao: bool,
    pub pcm: Option<Pcm>,
    pub has_strong_smoothing: bool,
    pub tools: RangeTools,
    /// Primaries, transfer and matrix, as in H.273.
    pub colour_codes: [u16; 3],
    pub is_full_range: bool,
    pub(super) references: References,
}

/// Reads as far as its number, and gives its profile and its layers in time, less one.
fn start(bits: &mut Bits<'_>) -> Parsed<(u32, u32)> {
    const PROFILE_BITS: u32 = 88;
    const LEVEL_BITS: u32 = 8;
    bits.skip(4)?;
    let sub_layers = bits.number(3)?;
    bits.skip(4)?;
    let profile = bits.number(5)?;
    bits.skip(PROFILE_BITS - 8 + LEVEL_BITS)?;
    let present = if sub_layers > 0 { bits.number(16)? } else { 0 };
    for layer in 0..sub_layers {
        let flags = present >> (14 - 2 * layer);
        bits.skip((flags >> 1 & 1) * PROFILE_BITS + (flags & 1) * LEVEL_BITS)?;
    }
    Ok((profile, sub_layers))
}

pub(super) fn number(unit: Unit<'_>) -> Parsed<u32> {
    let bits = &mut unit.bits();
    start(bits).and_then(|_| bits.unsigned(15))
}

impl Sequence {
    pub(super) fn parse(unit: Unit<'_>) -> Parsed<Self> {
        let bits = &mut unit.bits();
        let (profile, sub_layers) = start(bits)?;
        let mut sequence = Self {
            may_have_extensions: profile >= RANGE_PROFILE,
            colour_codes: [UNSPECIFIED; 3],
            ..Self::default()
        };
        bits.skip_codes(1)?;
        sequence.read_format(bits)?;
        sequence.references.order_bits = bits.unsigned(12)? + 4;
        let ordered_layers = if bits.flag()? { sub_layers + 1 } else { 1 };
        bits.skip_codes(3 * ordered_layers)?;
        sequence.read_block_sizes(bits)?;
        sequence.read_tools(bits)?;
        sequence.references.read(bits)?;
        sequence.has_strong_smoothing = bits.flag()?;
        let has_usability = bits.flag()?;
        if has_usability {
            sequence.read_colours(bits)?;
        }
        // Some encoders get the rest wrong, so it is read only where it matters.
        if sequence.may_have_extensions {
            if has_usability {
                usability::skip_rest(bits, sub_layers)?;
            }
            sequence.read_extensions(bits)?;
        }
        Ok(sequence)
    }

    /// The width and height that are left after the crop.
    pub fn shown_size(&self) -> [u32; 2] {
        let [left, right, top, bottom] = self.crop;
        [self.width - left - right, self.height - top - bottom]
    }

    /// The coding tree blocks across and down.
    pub fn ctbs(&self) -> [u32; 2] {
        [self.width, self.height].map(|side| side.div_ceil(1 << self.log2_ctb))
    }

    /// How far below 0 a quantisation parameter may go.
    pub fn qp_margin(&self) -> i32 {
        6 * (self.bits as i32 - 8)
    }

    fn read_format(&mut self, bits: &mut Bits<'_>) -> Parsed<()> {
        use ChromaFormat::*;
        self.chroma = ChromaFormat::BY_NUMBER[bits.unsigned(3)? as usize];
        if self.chroma == Yuv444 && bits.flag()? {
            return Err(Fault::Unsupported("separately coded colour planes"));
        }
        self.width = bits.unsigned(MAX_SIDE)?;
        self.height = bits.unsigned(MAX_SIDE)?;
        if bits.flag()? {
            for (side, margin) in self.crop.iter_mut().enumerate() {
                *margin = bits.unsigned(MAX_SIDE)? << self.chroma.shifts()[side / 2];
            }
        }
        let [left, right, top, bottom] = self.crop;
        if left + right >= self.width || top + bottom >= self.height {
            return Err(OUT_OF_RANGE);
        }
        self.bits = bits.unsigned(8)? + 8;
        if bits.unsigned(8)? + 8 != self.bits && self.chroma != Grey {
            return Err(Fault::Unsupported("luma and chroma of different depths"));
        }
        Ok(())
    }

    fn read_block_sizes(&mut self, bits: &mut Bits<'_>) -> Parsed<()> {
        self.log2_min_block = bits.unsigned(3)? + 3;
        self.log2_ctb = self.log2_min_block + bits.unsigned(6 - self.log2_min_block)?;
        self.log2_min_transform = bits.unsigned(self.log2_min_block - 3)? + 2;
        let room = self.log2_ctb.min(5) - self.log2_min_transform;
        self.log2_max_transform = self.log2_min_transform + bits.unsigned(room)?;
        bits.skip_codes(1)?;
        self.max_transform_depth = bits.unsigned(self.log2_ctb - self.log2_min_transform)?;
        let is_whole_blocks = (self.width | self.height).is_multiple_of(1 << self.log2_min_block);
        if is_whole_blocks && self.log2_ctb >= 4 { Ok(()) } else { Err(OUT_OF_RANGE) }
    }

    fn read_tools(&mut self, bits: &mut Bits<'_>) -> Parsed<()> {
        if bits.flag()? {
            let lists =
                if bits.flag()? { ScalingLists::parse(bits)? } else { ScalingLists::DEFAULT };
            self.scaling_lists = Some(lists);
        }
        let _has_asymmetric_partitions = bits.flag()?;
        self.has_sao = bits.flag()?;
        if bits.flag()? {
            let depths = [bits.number(4)? + 1, bits.number(4)? + 1];
            let smallest = bits.unsigned(2)? + 3;
            let largest = smallest + bits.unsigned(2)?;
            if depths[0].max(depths[1]) > self.bits || largest > self.log2_ctb.min(5) {
                return Err(OUT_OF_RANGE);
            }
            let skips_filters = bits.flag()?;
            self.pcm = Some(Pcm { bits: depths, log2_sides: smallest..=largest, skips_filters });
        }
        Ok(())
    }

    /// The start of the video usability information.
    fn read_colours(&mut self, bits: &mut Bits<'_>) -> Parsed<()> {
        const EXPLICIT_ASPECT: u32 = 255;
        if bits.flag()? && bits.number(8)? == EXPLICIT_ASPECT {
            bits.skip(32)?;
        }
        bits.skip_optional(1)?;
        if bits.flag()? {
            bits.skip(3)?;
            self.is_full_range = bits.flag()?;
            if bits.flag()? {
                for code in &mut self.colour_codes {
                    *code = bits.number(8)? as u16;
                }
            }
        }
        Ok(())
    }

    fn read_extensions(&mut self, bits: &mut Bits<'_>) -> Parsed<()> {
        if !read_extension_flags(bits)? {
            return Ok(());
        }
        self.tools.rotates_skipped_blocks = bits.flag()?;
        self.tools.has_skip_contexts = bits.flag()?;
        self.tools.has_implicit_rdpcm = bits.flag()?;
        let _has_explicit_rdpcm = bits.flag()?;
        if bits.flag()? {
            return Err(Fault::Unsupported("extended precision"));
        }
        self.tools.skips_smoothing = bits.flag()?;
        let _has_precise_weights = bits.flag()?;
        self.tools.keeps_rice_statistics = bits.flag()?;
        if bits.flag()? { Err(Fault::Unsupported("aligned bypass bins")) } else { Ok(()) }
    }
}

/// Says whether a parameter set's range extension follows.
pub(super) fn read_extension_flags(bits: &mut Bits<'_>) -> Parsed<bool> {
    const RANGE: u32 = 0x80;
    const SCREEN_CONTENT: u32 = 0x10;
    let flags = if bits.flag()? { bits.number(8)? } else { 0 };
    match flags & SCREEN_CONTENT {
        0 => Ok(flags & RANGE != 0),
        _ => Err(Fault::Unsupported("screen content coding")),
    }
}
