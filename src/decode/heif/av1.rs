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
use crate::pixels::{Depth, Shape};
use crate::runtime::{Error, Result};

/// In an `av1C` box, any headers come after this many bytes.
const SETTINGS_BYTES: usize = 4;
/// A still may be coded in layers, of which AVIF allows this many.
const MAX_FRAMES: usize = 4;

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

/// The type of each unit in a stream.
fn unit_types(mut rest: &[u8]) -> impl Iterator<Item = u8> {
    const HAS_EXTENSION: u8 = 4;
    const HAS_SIZE: u8 = 2;
    std::iter::from_fn(move || {
        let header = *rest.first()?;
        let tail = rest.get(1 + usize::from(header & HAS_EXTENSION != 0)..).unwrap_or_default();
        // Its size has seven bits to a byte, lowest first. Without one, it is the last.
        let last_digit = tail.iter().take(8).position(|&digit| digit < 0x80);
        let after = |last: usize| {
            let digits = tail[..=last].iter().rev();
            tail[last + 1..]
                .get(digits.fold(0, |size, digit| size << 7 | usize::from(digit & 0x7f))..)
        };
        rest = last_digit.filter(|_| header & HAS_SIZE != 0).and_then(after).unwrap_or_default();
        Some(header >> 3 & 15)
    })
}

pub(super) fn coding(coded: &Coded<'_>) -> Result<Coding> {
    const FRAME_HEADER: u8 = 3;
    const FRAME: u8 = 6;
    let stream = stream(coded)?;
    let header = sequence_header(&stream)?;
    // The decoder would keep every frame that is not shown, and take the time for each.
    let frames = unit_types(&stream).filter(|&kind| kind == FRAME_HEADER || kind == FRAME).count();
    if frames > MAX_FRAMES {
        return Err(super::unsupported(format!("{frames} frames in one picture")));
    }
    Ok(Coding {
        size: Shape::still(header.max_width as u32, header.max_height as u32),
        pictures: frames.max(1) as u64,
        depth: if header.hbd == 0 { Depth::Eight } else { Depth::Sixteen },
        is_grey: header.layout == DAV1D_PIXEL_LAYOUT_I400,
        signal: signal(
            [header.pri, header.trc, header.mtrx].map(|code| code as u16),
            header.color_range != 0,
        ),
    })
}

pub(super) fn decode(coded: &Coded<'_>, max: Shape) -> Result<Frame> {
    let mut settings = Settings::new();
    // With more it would start threads of its own, outside the engine's pool.
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    settings.set_all_layers(false);
    settings.set_frame_size_limit(max.pixels().clamp(1, u32::MAX as usize) as u32);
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
