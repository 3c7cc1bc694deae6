//! Bindings to the AV1 decoder of `re_rav1d`, a port of dav1d to Rust.
//!
//! That fork is used since `rav1d` itself aborts the process on some damaged files.

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use re_rav1d::include::dav1d::headers::Dav1dSequenceHeader;
use re_rav1d::src::lib::dav1d_parse_sequence_header;
use re_rav1d::{PixelLayout, PlanarImageComponent, Settings};

use super::item::{Coded, Coding, signal};
use crate::backend::Planes;
use crate::backend::hevc::ChromaFormat;
use crate::backend::params::PlaneFormat;
use crate::pixels::{Rect, Shape};
use crate::runtime::{Error, Result};

/// In an `av1C` box, any headers come after this many bytes.
const SETTINGS_BYTES: usize = 4;
/// A still may be coded in layers, of which AVIF allows this many.
const MAX_LAYERS: usize = 4;
/// A frame of an animation may bring hidden ones to refer to. Encoders write up to seven.
const MAX_FRAMES: usize = 16;

fn damaged() -> Error {
    Error::input("its AV1 data is damaged, or larger than its boxes say")
}

/// The data must repeat any that the settings have, but some files leave them out.
fn headers(settings: &[u8]) -> &[u8] {
    settings.get(SETTINGS_BYTES..).unwrap_or_default()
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

/// The decoder keeps every frame that is not shown, and takes the time for each.
fn count_frames(stream: &[u8], max: usize) -> Result<usize> {
    const FRAME_HEADER: u8 = 3;
    const FRAME: u8 = 6;
    match unit_types(stream).filter(|&kind| kind == FRAME_HEADER || kind == FRAME).count() {
        frames if frames > max => {
            Err(super::unsupported(format!("{frames} frames in one picture")))
        }
        frames => Ok(frames),
    }
}

pub(super) fn coding(coded: &Coded<'_>) -> Result<Coding> {
    use ChromaFormat::*;
    if coded.data.is_empty() {
        return Err(damaged());
    }
    let stream = [headers(coded.settings.payload), &coded.data].concat();
    let header = sequence_header(&stream)?;
    Ok(Coding {
        size: Shape::still(header.max_width as u32, header.max_height as u32),
        pictures: count_frames(&stream, MAX_LAYERS)?.max(1) as u64,
        chroma: [Grey, Yuv420, Yuv422, Yuv444][header.layout as usize],
        bits: 8 + 2 * u32::from(header.hbd),
        signal: signal(
            [header.pri, header.trc, header.mtrx].map(|code| code as u16),
            header.color_range != 0,
        ),
    })
}

pub(super) struct Decoder {
    raw: re_rav1d::Decoder,
    /// From the settings. They go before the first picture's data.
    headers: Vec<u8>,
}

impl Decoder {
    /// `settings` is the contents of an `av1C` box. No picture may have more pixels than `max`.
    pub fn new(settings: &[u8], max: Shape) -> Result<Self> {
        let mut options = Settings::new();
        // With more it would start threads of its own, outside the engine's pool.
        options.set_n_threads(1);
        options.set_max_frame_delay(1);
        options.set_all_layers(false);
        options.set_frame_size_limit(max.pixels().clamp(1, u32::MAX as usize) as u32);
        let raw = re_rav1d::Decoder::with_settings(&options).map_err(Error::internal)?;
        Ok(Self { raw, headers: headers(settings).into() })
    }

    /// The first picture that a still's or a frame's data shows.
    pub fn decode(&mut self, data: &[u8]) -> Result<Picture> {
        let stream = [&std::mem::take(&mut self.headers), data].concat();
        if count_frames(&stream, MAX_FRAMES)? == 0 {
            return Err(damaged());
        }
        let sent = self.raw.send_data(stream, None, None, None);
        let first = self.raw.get_picture();
        // Whatever else the data holds must be out of the decoder before the next.
        let is_done = |_: &usize| matches!(self.raw.get_picture(), Err(re_rav1d::Error::Again));
        let is_drained = (0..=MAX_FRAMES).find(is_done).is_some();
        if !is_drained {
            self.raw.flush();
        }
        sent.and(first).map(Picture).map_err(|_| damaged())
    }
}

pub(super) struct Picture(re_rav1d::Picture);

impl Picture {
    pub fn format(&self) -> PlaneFormat {
        let chroma = match self.0.pixel_layout() {
            PixelLayout::I400 => ChromaFormat::Grey,
            PixelLayout::I420 => ChromaFormat::Yuv420,
            PixelLayout::I422 => ChromaFormat::Yuv422,
            PixelLayout::I444 => ChromaFormat::Yuv444,
        };
        PlaneFormat::new(
            Shape::still(self.0.width(), self.0.height()),
            chroma,
            self.0.bit_depth() as u32,
        )
    }

    pub fn paste(&self, planes: &mut Planes, place: Rect) {
        use PlanarImageComponent::{U, V, Y};
        for (number, component) in
            [Y, U, V].into_iter().enumerate().take(self.format().chroma().planes())
        {
            let samples = self.0.plane(component);
            let rows = samples.chunks(self.0.stride(component) as usize);
            for (to, from) in planes.rows_in(number, place).zip(rows) {
                to.copy_from_slice(&from[..to.len()]);
            }
        }
    }
}
