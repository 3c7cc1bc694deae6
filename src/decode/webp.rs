//! Animated WebP. Each frame is decoded as a still, in safe Rust.

use std::io::Cursor;
use std::time::Duration;

use image::codecs::webp::WebPDecoder;
use image::{DynamicImage, ImageDecoder};

use super::layers::{Layer, Layers};
use super::{Content, Source};
use crate::backend::params::{DISPOSE_CLEAR, DISPOSE_KEEP};
use crate::cpu::pixel::triples;
use crate::model::{ColorInfo, Delay, Limits, Rect, Result, Shape, Timeline};

/// Flags of the `VP8X` chunk.
pub(crate) const ANIMATED: u8 = 0x02;
pub(crate) const HAS_ALPHA: u8 = 0x10;
pub(crate) const HAS_PROFILE: u8 = 0x20;
/// Flags of an `ANMF` chunk.
const DISPOSES: u8 = 1;
pub(crate) const REPLACES: u8 = 2;

pub(crate) struct WebPFrame<'a> {
    rect: Rect,
    flags: u8,
    chunks: &'a [u8],
}

/// Each whole RIFF chunk, as its name and data.
pub(crate) fn chunks(mut rest: &[u8]) -> impl Iterator<Item = ([u8; 4], &[u8])> {
    std::iter::from_fn(move || {
        let (name, tail) = rest.split_first_chunk()?;
        let (length, tail) = tail.split_first_chunk()?;
        let length = u32::from_le_bytes(*length) as usize;
        rest = tail.get(length + length % 2..).unwrap_or_default();
        Some((*name, tail.get(..length)?))
    })
}

pub(crate) fn chunk(name: &[u8; 4], data: &[u8]) -> Vec<u8> {
    [name, &(data.len() as u32).to_le_bytes()[..], data, &[0][..data.len() % 2]].concat()
}

pub(crate) fn header(flags: u8, width: u32, height: u32) -> Vec<u8> {
    chunk(b"VP8X", &[&[flags, 0, 0, 0][..], &triples(&[width - 1, height - 1])].concat())
}

fn triple(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], 0])
}

/// `None` for anything but an animated WebP.
pub(super) fn open<'a>(bytes: &'a [u8], limits: &Limits) -> Result<Option<Source<'a>>> {
    let Some((head, body)) = bytes.split_first_chunk::<12>() else { return Ok(None) };
    let shape = match chunks(body).next() {
        Some((name, data))
            if head.starts_with(b"RIFF")
                && head.ends_with(b"WEBP")
                && &name == b"VP8X"
                && data.len() >= 10
                && data[0] & ANIMATED != 0 =>
        {
            Shape::still(triple(data, 4) + 1, triple(data, 7) + 1)
        }
        _ => return Ok(None),
    };
    let (mut frames, mut color) = (Vec::new(), ColorInfo::default());
    let mut timeline = Timeline { delays: Vec::new(), plays: 1 };
    for (name, data) in chunks(body) {
        match (&name, data.len()) {
            (b"ICCP", _) => color.icc = Some(data.to_vec()),
            (b"ANIM", 6..) => timeline.plays = u16::from_le_bytes([data[4], data[5]]).into(),
            (b"ANMF", 16..) => {
                limits.check_input(shape.times(frames.len() + 1))?;
                let [x, y, width, height, delay] = [0, 3, 6, 9, 12].map(|at| triple(data, at));
                let rect = Rect::at(2 * x, 2 * y, width + 1, height + 1);
                limits.check_input(Shape::still(rect.width(), rect.height()))?;
                frames.push(WebPFrame { rect, flags: data[15], chunks: &data[16..] });
                timeline.delays.push(Delay::new(Duration::from_millis(delay.into())));
            }
            _ => {}
        }
    }
    limits.check_total("the input", frames.iter().map(|frame| frame.rect.area() as u64).sum())?;
    let promised = u32::from_le_bytes([head[4], head[5], head[6], head[7]]) as usize + 8;
    let damage = (bytes.len() < promised)
        .then(|| format!("the file is cut off before frame {}", frames.len()));
    Ok(Some(Source {
        color,
        damage,
        ..Source::new("webp", shape, timeline, Content::WebP(frames))
    }))
}

pub(super) fn layers<'a>(frames: &'a [WebPFrame<'a>]) -> Layers<'a> {
    Box::new(frames.iter().map(|frame| {
        let (width, height) = (frame.rect.width(), frame.rect.height());
        let separate_alpha = frame.chunks.starts_with(b"ALPH");
        let header = if separate_alpha { header(HAS_ALPHA, width, height) } else { Vec::new() };
        let still = chunk(b"RIFF", &[b"WEBP", &header[..], frame.chunks].concat());
        let decoder = WebPDecoder::new(Cursor::new(still)).map_err(|error| error.to_string())?;
        if decoder.dimensions() != (width, height) {
            return Err("its picture is not of the size that it claims".into());
        }
        let image = DynamicImage::from_decoder(decoder).map_err(|error| error.to_string())?;
        Ok(Layer {
            rect: frame.rect,
            rgba: image.into_rgba8().into_raw(),
            blend: frame.flags & REPLACES == 0,
            disposal: if frame.flags & DISPOSES == 0 { DISPOSE_KEEP } else { DISPOSE_CLEAR },
        })
    }))
}
