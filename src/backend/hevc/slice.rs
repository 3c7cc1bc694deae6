//! The header of a slice segment. Section 7.3.6.1.

use super::bits::{Bits, OUT_OF_RANGE};
use super::settings::chroma_offsets;
use super::{ChromaFormat, Deblocking, Fault, Parsed, Sequence, Settings, Unit};

/// A run of coding tree blocks. The standard calls it a slice segment.
#[derive(Clone, Copy)]
pub(crate) struct Slice<'a> {
    pub unit: Unit<'a>,
    /// What follows the header, still escaped.
    pub data: &'a [u8],
    /// The column and row of its first block.
    pub start: [u32; 2],
    /// It continues the one before, and has that one's values below.
    pub is_dependent: bool,
    /// For luma and chroma.
    pub has_sao: [bool; 2],
    pub qp: i32,
    /// With those of the settings.
    pub chroma_qp_offsets: [i32; 2],
    pub uses_chroma_offset_list: bool,
    pub deblocking: Deblocking,
    pub filters_across_slices: bool,
}

/// Whether it is the first of its picture, and the number of its settings.
fn start(unit: Unit<'_>, bits: &mut Bits<'_>) -> Parsed<(bool, u32)> {
    let is_first = bits.flag()?;
    let is_random_access_point = unit.kind() >= 16;
    bits.skip(is_random_access_point.into())?;
    Ok((is_first, bits.unsigned(63)?))
}

pub(super) fn settings_number(unit: Unit<'_>) -> Parsed<u32> {
    start(unit, &mut unit.bits()).map(|(_, number)| number)
}

impl<'a> Slice<'a> {
    pub(super) fn parse(
        unit: Unit<'a>,
        sequence: &Sequence,
        settings: &Settings,
        before: Option<&Self>,
    ) -> Parsed<Self> {
        const MISPLACED: Fault = Fault::Damaged("its slices are out of order");
        let mut bits = unit.bits();
        let (is_first, number) = start(unit, &mut bits)?;
        let [across, down] = sequence.ctbs();
        let slice = match (is_first, before) {
            (true, None) => Self::independent(unit, &mut bits, sequence, settings)?,
            (false, Some(&before)) => {
                let is_dependent = settings.has_dependent_slices && bits.flag()?;
                let address = bits.index(across * down)?;
                let start = [address % across, address / across];
                let order = |[x, y]: [u32; 2]| {
                    let [column, row] = settings.tile_of([x, y]);
                    (row, column, y, x)
                };
                let is_of_picture =
                    unit.kind() == before.unit.kind() && number == settings_number(before.unit)?;
                if !is_of_picture || order(start) <= order(before.start) {
                    return Err(MISPLACED);
                }
                let values = match is_dependent {
                    true => before,
                    false => Self::independent(unit, &mut bits, sequence, settings)?,
                };
                Self { unit, start, is_dependent, ..values }
            }
            _ => return Err(MISPLACED),
        };
        // Entry points are for decoding rows or tiles side by side. Read in order, each begins where
        // the last has ended.
        if (settings.has_tiles || settings.has_wavefronts)
            && let entry_points @ 1.. = bits.unsigned(across * down - 1)?
        {
            let bits_each = bits.unsigned(31)? + 1;
            bits.skip(entry_points * bits_each)?;
        }
        if settings.has_header_extension {
            let bytes = bits.unsigned(256)?;
            bits.skip(8 * bytes)?;
        }
        Ok(Self { data: bits.finish()?, ..slice })
    }

    fn independent(
        unit: Unit<'a>,
        bits: &mut Bits<'_>,
        sequence: &Sequence,
        settings: &Settings,
    ) -> Parsed<Self> {
        const INTRA: u32 = 2;
        bits.skip(settings.extra_header_bits)?;
        if bits.unsigned(INTRA)? != INTRA {
            return Err(Fault::Damaged("it refers to another picture"));
        }
        bits.skip(settings.has_output_flag.into())?;
        if !unit.is_idr() {
            sequence.references.skip_in_slice(bits)?;
        }
        let has_sao = [
            sequence.has_sao && bits.flag()?,
            sequence.has_sao && sequence.chroma != ChromaFormat::Grey && bits.flag()?,
        ];
        let base = settings.initial_qp;
        let qp = base + bits.signed(-sequence.qp_margin() - base..=51 - base)?;
        let own = if settings.has_slice_chroma_offsets { chroma_offsets(bits)? } else { [0; 2] };
        let chroma_qp_offsets = [0, 1].map(|plane| settings.chroma_qp_offsets[plane] + own[plane]);
        if chroma_qp_offsets.iter().any(|offset| offset.abs() > 12) {
            return Err(OUT_OF_RANGE);
        }
        let uses_chroma_offset_list = !settings.chroma_offset_list.is_empty() && bits.flag()?;
        let deblocking = match settings.slices_may_set_deblocking && bits.flag()? {
            true => Deblocking::parse(bits)?,
            false => settings.deblocking,
        };
        let has_filters = has_sao.contains(&true) || !deblocking.is_off;
        Ok(Self {
            unit,
            data: &[],
            start: [0, 0],
            is_dependent: false,
            has_sao,
            qp,
            chroma_qp_offsets,
            uses_chroma_offset_list,
            deblocking,
            filters_across_slices: settings.filters_across_slices
                && (!has_filters || bits.flag()?),
        })
    }
}
