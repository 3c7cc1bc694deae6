//! HEVC pictures, by `heic-rs`. It does not give what their headers say of colour, which
//! `scuffle-h265` reads.

use heic_rs::ChromaFormat;
use heic_rs::hevc::{self, Frame};
use heic_rs::props::hvcc;
use scuffle_h265::{SpsNALUnit, SpsRbsp};

use super::broken;
use super::item::{Coded, Coding, signal, wrong_size};
use crate::model::{Depth, Result};

/// Units from this type on hold no pixels.
const FIRST_HEADER_TYPE: u8 = 32;
const SEQUENCE_TYPE: u8 = 33;

fn kind(unit: &[u8]) -> u8 {
    unit.first().map_or(u8::MAX, |first| first >> 1 & 0x3f)
}

/// The parameter sets, wherever they are, and the slices.
fn units<'a>(coded: &'a Coded<'_>) -> Result<[Vec<&'a [u8]>; 2]> {
    let settings = hvcc::parse(coded.settings).map_err(broken)?;
    let own = settings.split_nals(&coded.data).map_err(broken)?;
    let (slices, mut headers): (Vec<&[u8]>, Vec<&[u8]>) =
        own.into_iter().partition(|unit| kind(unit) < FIRST_HEADER_TYPE);
    headers.retain(|unit| matches!(kind(unit), FIRST_HEADER_TYPE..=34));
    Ok([[settings.parameter_sets(), headers].concat(), slices])
}

fn sequences<'a>(sets: &'a [&[u8]]) -> impl Iterator<Item = SpsRbsp> + 'a {
    let units = sets.iter().filter(|unit| kind(unit) == SEQUENCE_TYPE);
    units.filter_map(|unit| SpsNALUnit::parse(*unit).ok()).map(|unit| unit.rbsp)
}

pub(super) fn coding(coded: &Coded<'_>) -> Result<Coding> {
    const UNSPECIFIED: u16 = 2;
    let [sets, _] = units(coded)?;
    let info = hevc::probe(&sets).map_err(broken)?;
    let said = sequences(&sets).next().and_then(|sequence| sequence.vui_parameters).map(|vui| {
        let said = vui.video_signal_type;
        let codes = [said.colour_primaries, said.transfer_characteristics, said.matrix_coeffs];
        signal(codes.map(u16::from), said.video_full_range_flag)
    });
    Ok(Coding {
        depth: if info.bit_depth > 8 { Depth::Sixteen } else { Depth::Eight },
        is_grey: info.chroma == ChromaFormat::Monochrome,
        signal: said.unwrap_or(signal([UNSPECIFIED; 3], true)),
    })
}

pub(super) fn decode(coded: &Coded<'_>, most_pixels: usize) -> Result<Frame> {
    let [sets, slices] = units(coded)?;
    let info = hevc::probe(&sets).map_err(broken)?;
    // A sequence may be coded larger than it is shown.
    let coded_sizes = sequences(&sets).map(|sequence| {
        [sequence.pic_width_in_luma_samples.get(), sequence.pic_height_in_luma_samples.get()]
    });
    let mut sizes = coded_sizes.chain([[info.width.into(), info.height.into()]]);
    if sizes.any(|[width, height]| width.saturating_mul(height) > most_pixels as u64) {
        return Err(wrong_size());
    }
    hevc::decode_still(&sets, &slices).map_err(broken)
}
