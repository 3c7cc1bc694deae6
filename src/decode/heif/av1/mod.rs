//! AV1 pictures: what a stream's headers say, and how much of it may be decoded.

mod dav1d;

pub(super) use dav1d::Picture;
use dav1d::{Context, Data, Output};

use super::item::{Coded, Coding, signal};
use crate::backend::hevc::ChromaFormat;
use crate::pixels::Shape;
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
    if coded.data.is_empty() {
        return Err(damaged());
    }
    let stream = [headers(coded.settings.payload), &coded.data].concat();
    let header = dav1d::sequence_header(&stream).ok_or_else(damaged)?;
    Ok(Coding {
        size: Shape::still(header.max_width as u32, header.max_height as u32),
        pictures: count_frames(&stream, MAX_LAYERS)?.max(1) as u64,
        chroma: ChromaFormat::BY_NUMBER[header.layout as usize],
        bits: 8 + 2 * u32::from(header.hbd),
        signal: signal(
            [header.pri, header.trc, header.mtrx].map(|code| code as u16),
            header.color_range != 0,
        ),
    })
}

pub(super) struct Decoder {
    context: Context,
    /// From the settings. They go before the first picture's data.
    headers: Vec<u8>,
}

impl Decoder {
    /// `settings` is the contents of an `av1C` box. No picture may have more pixels than `max`.
    pub fn new(settings: &[u8], max: Shape) -> Result<Self> {
        let context = Context::open(max.pixels().clamp(1, u32::MAX as usize) as u32)
            .ok_or_else(|| Error::internal("the AV1 decoder did not start"))?;
        Ok(Self { context, headers: headers(settings).into() })
    }

    /// The first picture that a still's or a frame's data shows.
    pub fn decode(&mut self, data: &[u8]) -> Result<Picture> {
        let stream = Data::joined(&[&std::mem::take(&mut self.headers), data]);
        if count_frames(stream.bytes(), MAX_FRAMES)? == 0 {
            return Err(damaged());
        }
        let is_sent = self.context.send(stream);
        let first = self.context.output();
        // Whatever else the data holds must be out of the decoder before the next.
        let is_drained = (0..=MAX_FRAMES).any(|_| matches!(self.context.output(), Output::Nothing));
        if !is_drained {
            self.context.flush();
        }
        match first {
            Output::Picture(picture) if is_sent => Ok(picture),
            _ => Err(damaged()),
        }
    }
}
