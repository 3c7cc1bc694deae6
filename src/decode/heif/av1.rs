//! Bindings to the AV1 decoder of `re_rav1d`, a port of dav1d to Rust.
//!
//! That fork is used since `rav1d` itself aborts the process on some damaged files.

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use heic_rs::ChromaFormat;
use heic_rs::hevc::Frame;
use re_rav1d::include::dav1d::headers::{DAV1D_PIXEL_LAYOUT_I400, Dav1dSequenceHeader};
use re_rav1d::src::lib::dav1d_parse_sequence_header;
use re_rav1d::{Decoder, Picture, PixelLayout, PlanarImageComponent, Settings};

use super::item::{Coded, Coding, signal};
use crate::model::{Depth, Error, Result};

/// In an `av1C` box, any headers come after this many bytes.
const SETTINGS_BYTES: usize = 4;

fn damaged() -> Error {
    Error::input("cannot decode the picture: its AV1 data is damaged, or larger than its boxes say")
}

/// The headers may be in the settings, the data, or both.
fn stream(coded: &Coded<'_>) -> Result<Vec<u8>> {
    let headers = coded.settings.payload.get(SETTINGS_BYTES..).unwrap_or_default();
    if coded.data.is_empty() { Err(damaged()) } else { Ok([headers, &coded.data].concat()) }
}

/// The safe interface gives these only with a decoded picture.
#[allow(unsafe_code)]
fn sequence_header(stream: &[u8]) -> Result<Dav1dSequenceHeader> {
    let mut header = MaybeUninit::<Dav1dSequenceHeader>::uninit();
    let out = NonNull::new(header.as_mut_ptr());
    // SAFETY: `out` may be written, and `stream` is only read, to its length.
    let status = unsafe {
        dav1d_parse_sequence_header(out, Some(NonNull::from(stream).cast()), stream.len())
    };
    // SAFETY: on success the header has been filled in.
    if status.0 == 0 { Ok(unsafe { header.assume_init() }) } else { Err(damaged()) }
}

pub(super) fn coding(coded: &Coded<'_>) -> Result<Coding> {
    let header = sequence_header(&stream(coded)?)?;
    Ok(Coding {
        depth: if header.hbd == 0 { Depth::Eight } else { Depth::Sixteen },
        is_grey: header.layout == DAV1D_PIXEL_LAYOUT_I400,
        signal: signal(
            [header.pri, header.trc, header.mtrx].map(|code| code as u16),
            header.color_range != 0,
        ),
    })
}

pub(super) fn decode(coded: &Coded<'_>, most_pixels: usize) -> Result<Frame> {
    let mut settings = Settings::new();
    // With more it would start threads of its own, outside the engine's pool.
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    settings.set_all_layers(false);
    settings.set_frame_size_limit(most_pixels.clamp(1, u32::MAX as usize) as u32);
    let mut decoder = Decoder::with_settings(&settings).map_err(Error::internal)?;
    match decoder.send_data(stream(coded)?, None, None, None) {
        Ok(()) | Err(re_rav1d::Error::Again) => {}
        Err(_) => return Err(damaged()),
    }
    decoder.get_picture().map(|picture| planes(&picture)).map_err(|_| damaged())
}

fn planes(picture: &Picture) -> Frame {
    let chroma = match picture.pixel_layout() {
        PixelLayout::I400 => ChromaFormat::Monochrome,
        PixelLayout::I420 => ChromaFormat::Yuv420,
        PixelLayout::I422 => ChromaFormat::Yuv422,
        PixelLayout::I444 => ChromaFormat::Yuv444,
    };
    let bit_depth = picture.bit_depth() as u8;
    let plane = |component: PlanarImageComponent, (width, height): (u32, u32)| {
        let mut levels: Vec<u16> = Vec::with_capacity(width as usize * height as usize);
        if width == 0 {
            return levels;
        }
        for row in picture
            .plane(component)
            .chunks(picture.stride(component) as usize)
            .take(height as usize)
        {
            match bit_depth {
                8 => levels.extend(row[..width as usize].iter().map(|&level| u16::from(level))),
                _ => levels.extend(
                    row.as_chunks().0[..width as usize]
                        .iter()
                        .map(|&level| u16::from_ne_bytes(level)),
                ),
            }
        }
        levels
    };
    let size = (picture.width(), picture.height());
    let chroma_size = chroma.chroma_size(size.0, size.1);
    Frame {
        width: size.0,
        height: size.1,
        bit_depth,
        chroma,
        y: plane(PlanarImageComponent::Y, size),
        cb: plane(PlanarImageComponent::U, chroma_size),
        cr: plane(PlanarImageComponent::V, chroma_size),
        y_stride: size.0,
        c_stride: chroma_size.0,
    }
}
