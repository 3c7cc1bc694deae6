//! HEVC pictures, by `oxideav-h265`.
//!
//! The decoder in `heic-rs` is not used: it fails on 4:2:2, which cameras write, and on 4:4:4.

use heic_rs::ChromaFormat;
use heic_rs::hevc::Frame;
use oxideav_h265::hvcc::{parse_hvcc, split_length_prefixed};
use oxideav_h265::sps::SeqParameterSet;
use oxideav_h265::{NalUnit, Plane, SequenceDecoder};

use super::item::{Coded, Coding, signal};
use crate::pixels::{Depth, Shape};
use crate::runtime::{Error, Result};

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("cannot decode the picture: its HEVC data is damaged: {cause}"))
}

/// The units of the first picture's base layer, with the parameter sets before them.
fn units(coded: &Coded<'_>) -> Result<Vec<NalUnit>> {
    let settings = parse_hvcc(coded.settings.payload).map_err(damaged)?;
    let own = split_length_prefixed(&coded.data, settings.length_size).map_err(damaged)?;
    let mut pictures = 0;
    let is_of_first = |unit: &NalUnit| {
        let begins_picture =
            unit.header.is_vcl() && unit.rbsp.first().is_some_and(|&byte| byte >= 0x80);
        pictures += usize::from(begins_picture);
        pictures < 2
    };
    let base =
        settings.nal_units.into_iter().chain(own).filter(|unit| unit.header.nuh_layer_id == 0);
    Ok(base.take_while(is_of_first).collect())
}

fn sequences(units: &[NalUnit]) -> impl Iterator<Item = Result<SeqParameterSet>> {
    const SEQUENCE_TYPE: u8 = 33;
    let units = units.iter().filter(|unit| unit.header.nal_unit_type == SEQUENCE_TYPE);
    units.map(|unit| SeqParameterSet::parse(&unit.rbsp).map_err(damaged))
}

pub(super) fn coding(coded: &Coded<'_>) -> Result<Coding> {
    const UNSPECIFIED: [u8; 3] = [2; 3];
    let units = units(coded)?;
    let sequence = sequences(&units).next().ok_or_else(|| damaged("it has no header"))??;
    // The picture may go by any of them.
    let size = sequences(&units).try_fold(Shape::still(0, 0), |max, sequence| {
        let sequence = sequence?;
        let width = max.width.max(sequence.pic_width_in_luma_samples);
        Ok::<_, Error>(Shape::still(width, max.height.max(sequence.pic_height_in_luma_samples)))
    })?;
    let bits = sequence.bit_depth_luma();
    let is_grey = sequence.chroma_format_idc == 0;
    if !is_grey && sequence.bit_depth_chroma() != bits {
        return Err(super::unsupported("luma and chroma of different depths"));
    }
    let said = sequence.vui_parameters.and_then(|vui| vui.video_signal_type);
    let codes = said
        .as_ref()
        .and_then(|said| said.colour_description.as_ref())
        .map_or(UNSPECIFIED, |codes| {
            [codes.colour_primaries, codes.transfer_characteristics, codes.matrix_coeffs]
        });
    Ok(Coding {
        size,
        pictures: 1,
        depth: if bits > 8 { Depth::Sixteen } else { Depth::Eight },
        is_grey,
        signal: signal(codes.map(u16::from), said.is_some_and(|said| said.video_full_range_flag)),
    })
}

pub(super) fn decode(coded: &Coded<'_>) -> Result<Frame> {
    let units = units(coded)?;
    let mut decoder = SequenceDecoder::new();
    // With more it would start threads of its own, outside the engine's pool.
    decoder.set_threads(1);
    units.into_iter().try_for_each(|unit| decoder.push_nal_unit(unit)).map_err(damaged)?;
    let decoded =
        decoder.finish().map_err(damaged)?.pop().ok_or_else(|| damaged("it has no picture"))?;
    let picture = decoded.output_picture();
    drop(decoded);

    let [width, height] = [picture.width_luma(), picture.height_luma()].map(|side| side as u32);
    let bit_depth = picture.bit_depth_luma();
    let chroma = ChromaFormat::from_idc(picture.chroma_array_type()).unwrap_or_default();
    let c_stride = picture.plane_dims(Plane::Cb).0 as u32;
    let (y, cb, cr) = picture.into_planes();
    Ok(Frame { width, height, bit_depth, chroma, y, cb, cr, y_stride: width, c_stride })
}
