//! The picture parameter set. Section 7.3.2.3.

use super::bits::{Bits, OUT_OF_RANGE};
use super::sequence::read_extension_flags;
use super::{ChromaFormat, Parsed, ScalingLists, Sequence, Unit};

#[derive(Clone, Copy, Default)]
pub(crate) struct Deblocking {
    pub is_off: bool,
    /// Each is half of what is added to a quantisation parameter.
    pub beta_offset: i32,
    pub tc_offset: i32,
}

impl Deblocking {
    pub(super) fn parse(bits: &mut Bits<'_>) -> Parsed<Self> {
        if bits.flag()? {
            return Ok(Self { is_off: true, ..Self::default() });
        }
        Ok(Self {
            is_off: false,
            beta_offset: bits.signed(-6..=6)?,
            tc_offset: bits.signed(-6..=6)?,
        })
    }
}

#[derive(Default)]
pub(crate) struct Settings {
    // These say which fields a slice's header has.
    pub has_dependent_slices: bool,
    pub has_output_flag: bool,
    pub extra_header_bits: u32,
    pub has_slice_chroma_offsets: bool,
    pub slices_may_set_deblocking: bool,
    pub has_header_extension: bool,

    pub hides_signs: bool,
    pub initial_qp: i32,
    pub has_transform_skip: bool,
    /// How many times a coding tree block is split to give the squares that may change the QP.
    pub qp_group_depth: Option<u32>,
    /// For Cb and Cr.
    pub chroma_qp_offsets: [i32; 2],
    pub has_lossless_blocks: bool,
    pub has_tiles: bool,
    pub has_wavefronts: bool,
    /// Across and down: the coding tree block at which each tile begins, and then their number.
    pub tile_edges: [Vec<u32>; 2],
    pub filters_across_tiles: bool,
    pub filters_across_slices: bool,
    pub deblocking: Deblocking,
    pub scaling_lists: Option<ScalingLists>,

    /// If so, the fields below may have other values than their usual ones.
    pub has_range_extension: bool,
    /// It is added to 2.
    pub extra_log2_skipped_side: u32,
    pub predicts_chroma_residuals: bool,
    /// As `qp_group_depth`, for the squares that may pick from `chroma_offset_list`.
    pub chroma_group_depth: u32,
    pub chroma_offset_list: Vec<[i32; 2]>,
    /// For luma and chroma.
    pub sao_shifts: [u32; 2],
}

pub(super) fn number(unit: Unit<'_>) -> Parsed<u32> {
    unit.bits().unsigned(63)
}

pub(super) fn sequence_number(unit: Unit<'_>) -> Parsed<u32> {
    let mut bits = unit.bits();
    bits.skip_codes(1).and_then(|()| bits.unsigned(15))
}

pub(super) fn chroma_offsets(bits: &mut Bits<'_>) -> Parsed<[i32; 2]> {
    Ok([bits.signed(-12..=12)?, bits.signed(-12..=12)?])
}

impl Settings {
    pub(super) fn parse(unit: Unit<'_>, sequence: &Sequence) -> Parsed<Self> {
        let bits = &mut unit.bits();
        bits.skip_codes(2)?;
        let mut settings = Self {
            has_dependent_slices: bits.flag()?,
            has_output_flag: bits.flag()?,
            extra_header_bits: bits.number(3)?,
            hides_signs: bits.flag()?,
            ..Self::default()
        };
        // Here and below, what is skipped is for inter prediction.
        bits.skip(1)?;
        bits.skip_codes(2)?;
        settings.initial_qp = 26 + bits.signed(-26 - sequence.qp_margin()..=25)?;
        bits.skip(1)?;
        settings.has_transform_skip = bits.flag()?;
        let block_depths = sequence.log2_ctb - sequence.log2_min_block;
        if bits.flag()? {
            settings.qp_group_depth = Some(bits.unsigned(block_depths)?);
        }
        settings.chroma_qp_offsets = chroma_offsets(bits)?;
        settings.has_slice_chroma_offsets = bits.flag()?;
        bits.skip(2)?;
        settings.has_lossless_blocks = bits.flag()?;
        settings.has_tiles = bits.flag()?;
        settings.has_wavefronts = bits.flag()?;
        settings.tile_edges = sequence.ctbs().map(|ctbs| vec![0, ctbs]);
        if settings.has_tiles {
            settings.tile_edges = tile_edges(bits, sequence.ctbs())?;
        }
        settings.filters_across_tiles = !settings.has_tiles || bits.flag()?;
        settings.filters_across_slices = bits.flag()?;
        if bits.flag()? {
            settings.slices_may_set_deblocking = bits.flag()?;
            settings.deblocking = Deblocking::parse(bits)?;
        }
        if bits.flag()? {
            settings.scaling_lists = Some(ScalingLists::parse(bits)?);
        }
        bits.skip(1)?;
        bits.skip_codes(1)?;
        settings.has_header_extension = bits.flag()?;
        if sequence.may_have_extensions && read_extension_flags(bits)? {
            settings.read_range_extension(bits, sequence)?;
        }
        Ok(settings)
    }

    fn read_range_extension(&mut self, bits: &mut Bits<'_>, sequence: &Sequence) -> Parsed<()> {
        self.has_range_extension = true;
        if self.has_transform_skip {
            self.extra_log2_skipped_side = bits.unsigned(3)?;
        }
        self.predicts_chroma_residuals = bits.flag()? && sequence.chroma == ChromaFormat::Yuv444;
        if bits.flag()? {
            self.chroma_group_depth = bits.unsigned(sequence.log2_ctb - sequence.log2_min_block)?;
            for _ in 0..=bits.unsigned(5)? {
                self.chroma_offset_list.push(chroma_offsets(bits)?);
            }
        }
        for shift in &mut self.sao_shifts {
            *shift = bits.unsigned(sequence.bits.saturating_sub(10))?;
        }
        Ok(())
    }

    /// The column and row of the tile that holds a coding tree block.
    pub fn tile_of(&self, ctb: [u32; 2]) -> [usize; 2] {
        [0, 1].map(|axis| self.tile_edges[axis].partition_point(|&edge| edge <= ctb[axis]) - 1)
    }
}

fn tile_edges(bits: &mut Bits<'_>, ctbs: [u32; 2]) -> Parsed<[Vec<u32>; 2]> {
    let counts = [bits.unsigned(ctbs[0] - 1)? + 1, bits.unsigned(ctbs[1] - 1)? + 1];
    let is_uniform = bits.flag()?;
    let mut all = [vec![0], vec![0]];
    for ((edges, count), ctbs) in all.iter_mut().zip(counts).zip(ctbs) {
        let mut edge = 0;
        for tile in 1..count {
            edge = if is_uniform { tile * ctbs / count } else { edge + bits.unsigned(ctbs)? + 1 };
            if edge >= ctbs {
                return Err(OUT_OF_RANGE);
            }
            edges.push(edge);
        }
        edges.push(ctbs);
    }
    Ok(all)
}
