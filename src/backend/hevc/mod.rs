//! The headers of one HEVC picture, from section 7 of ITU-T H.265.
//!
//! Both the host's decoder and a GPU's video decoder work from these, so the driver's own parser
//! never sees a stranger's file. Every value is checked against its range here. This module uses
//! nothing else of the crate, because the stand-in for the video decoder includes it too.

mod bits;
mod references;
mod scaling;
mod sequence;
mod settings;
mod slice;
mod usability;

use bits::Bits;
pub(crate) use scaling::ScalingLists;
pub(crate) use sequence::{ChromaFormat, Pcm, RangeTools, Sequence};
pub(crate) use settings::{Deblocking, Settings};
pub(crate) use slice::Slice;

/// Why a picture cannot be decoded.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    Damaged(&'static str),
    /// With the name of a coding tool.
    Unsupported(&'static str),
}

pub(crate) type Parsed<T> = Result<T, Fault>;

pub(crate) const CUT_OFF: Fault = Fault::Damaged("it is cut off");
const SEQUENCE_UNIT: u8 = 33;
const SETTINGS_UNIT: u8 = 34;

/// A NAL unit: two bytes that give its type, and then its escaped contents.
#[derive(Clone, Copy)]
pub(crate) struct Unit<'a>(pub &'a [u8]);

impl<'a> Unit<'a> {
    fn kind(self) -> u8 {
        self.0[0] >> 1
    }

    /// Other layers hold depth maps or a second view.
    fn is_of_base_layer(self) -> bool {
        matches!(*self.0, [first, second, _, ..] if first & 0x81 == 0 && second >> 3 == 0)
    }

    fn is_slice(self) -> bool {
        matches!(self.kind(), 0..=9 | 16..=21)
    }

    /// Whether it is a slice of an IDR picture, which has no lists of other pictures.
    pub fn is_idr(self) -> bool {
        matches!(self.kind(), 19 | 20)
    }

    fn bits(self) -> Bits<'a> {
        Bits::new(&self.0[2..])
    }
}

/// Units that each follow their length. The last may be cut off.
fn units(mut rest: &[u8], length_bytes: usize) -> impl Iterator<Item = Unit<'_>> + Clone {
    std::iter::from_fn(move || {
        let (length, tail) = rest.split_at_checked(length_bytes)?;
        let length = length.iter().fold(0, |length, &byte| length << 8 | usize::from(byte));
        let (unit, tail) = tail.split_at(length.min(tail.len()));
        rest = tail;
        Some(Unit(unit))
    })
}

/// The units in an `hvcC` box, and the size of each length in an item's data.
fn configuration(hvcc: &[u8]) -> Option<(Vec<Unit<'_>>, usize)> {
    let (&[.., lengths, arrays], mut rest) = hvcc.split_first_chunk::<23>()?;
    let mut all = Vec::new();
    for _ in 0..arrays {
        let (&[_, high, low], tail) = rest.split_first_chunk()?;
        rest = tail;
        for unit in units(tail, 2).take(u16::from_be_bytes([high, low]).into()) {
            rest = &rest[2 + unit.0.len()..];
            all.push(unit);
        }
    }
    Some((all, usize::from(lengths & 3) + 1))
}

/// A picture that is coded without reference to any other.
pub(crate) struct CodedPicture<'a> {
    pub sequence: Sequence,
    pub settings: Settings,
    /// There is at least one.
    pub slices: Vec<Slice<'a>>,
}

impl<'a> CodedPicture<'a> {
    /// The first picture in an item's data. `hvcc` is the contents of its `hvcC` box.
    pub fn parse(hvcc: &'a [u8], data: &'a [u8]) -> Parsed<Self> {
        let (mut headers, length_bytes) = configuration(hvcc).ok_or(CUT_OFF)?;
        headers.retain(|unit| unit.is_of_base_layer());
        let own = units(data, length_bytes).filter(|unit| unit.is_of_base_layer());
        headers.extend(own.clone().take_while(|unit| !unit.is_slice()));
        let slices = own.filter(|unit| unit.is_slice());
        let first = slices.clone().next().ok_or(Fault::Damaged("it has no picture"))?;

        // A later header replaces an earlier one with the same number.
        let latest = |kind: u8, number: u32, number_of: fn(Unit<'_>) -> Parsed<u32>| {
            let mut of_kind = headers.iter().rev().filter(|unit| unit.kind() == kind);
            let found = of_kind.find(|&&unit| number_of(unit).is_ok_and(|own| own == number));
            found.copied().ok_or(Fault::Damaged("a header is missing"))
        };
        let settings = latest(SETTINGS_UNIT, slice::settings_number(first)?, settings::number)?;
        let sequence =
            latest(SEQUENCE_UNIT, settings::sequence_number(settings)?, sequence::number)?;
        let sequence = Sequence::parse(sequence)?;
        Self::of_slices(Settings::parse(settings, &sequence)?, sequence, slices)
    }

    /// A slice whose header is damaged ends the list, unless it is the first. The decoder then
    /// finds that part of the picture is missing.
    pub fn of_slices(
        settings: Settings,
        sequence: Sequence,
        units: impl Iterator<Item = Unit<'a>>,
    ) -> Parsed<Self> {
        let mut slices: Vec<Slice<'a>> = Vec::new();
        for unit in units {
            match Slice::parse(unit, &sequence, &settings, slices.last()) {
                Ok(slice) => slices.push(slice),
                Err(fault) if slices.is_empty() => return Err(fault),
                Err(_) => break,
            }
        }
        Ok(Self { sequence, settings, slices })
    }

    /// The lists that the picture uses, if it uses any.
    pub fn scaling_lists(&self) -> Option<&ScalingLists> {
        let of_sequence = self.sequence.scaling_lists.as_ref()?;
        Some(self.settings.scaling_lists.as_ref().unwrap_or(of_sequence))
    }
}
