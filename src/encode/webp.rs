//! WebP. libwebp compresses each frame as a still, and the container is put together here.

use std::io::{self, Seek, Write};

use super::delta::{self, Placement, Rules};
use super::spool;
use super::still::profile;
use crate::backend::Backend;
use crate::cpu::pixel::{OPAQUE, triples};
use crate::decode::webp::{ANIMATED, HAS_ALPHA, HAS_PROFILE, REPLACES, chunk, chunks, header};
use crate::model::{ColorInfo, Encoding, Error, Picture, Result, Shape};
use crate::stream::Output;

/// The chunks that hold a picture.
fn compress(picture: &Picture, quality: Option<u8>) -> Result<Vec<u8>> {
    let mut config =
        ::webp::WebPConfig::new().map_err(|()| Error::internal("libwebp did not start"))?;
    match quality {
        Some(quality) => config.quality = quality.into(),
        // For lossless, the quality and method are effort.
        None => (config.lossless, config.exact, config.quality, config.method) = (1, 1, 30.0, 2),
    }
    let encoder =
        ::webp::Encoder::from_rgba(picture.bytes(), picture.shape.width, picture.shape.height);
    let file = encoder
        .encode_advanced(&config)
        .map_err(|error| Error::internal(format!("libwebp failed: {error:?}")))?;
    let picture_chunks = chunks(&file[12..]).filter(|(name, _)| name != b"VP8X");
    Ok(picture_chunks.flat_map(|(name, data)| chunk(&name, data)).collect())
}

fn preamble(shape: Shape, flags: u8, color: &ColorInfo) -> Vec<u8> {
    let icc = profile(color, false);
    let flags = flags | icc.map_or(0, |_| HAS_PROFILE);
    [
        &b"WEBP"[..],
        &header(flags, shape.width, shape.height),
        &icc.map(|icc| chunk(b"ICCP", icc)).unwrap_or_default(),
    ]
    .concat()
}

pub(super) fn still(picture: &Picture, encoding: &Encoding, color: &ColorInfo) -> Result<Vec<u8>> {
    let flags = if picture.pixels.iter().all(|&pixel| pixel >= OPAQUE) { 0 } else { HAS_ALPHA };
    Ok(chunk(
        b"RIFF",
        &[preamble(picture.shape, flags, color), compress(picture, encoding.quality)?].concat(),
    ))
}

pub(super) fn write<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    // The file's length comes first, so the rest waits.
    let header = output.header();
    let mut body = spool(header);
    body.write_all(&preamble(header.size, ANIMATED | HAS_ALPHA, &header.color))?;
    let plays = u16::try_from(header.plays).unwrap_or(u16::MAX);
    body.write_all(&chunk(b"ANIM", &[&[0; 4][..], &plays.to_le_bytes()].concat()))?;

    let quality = encoding.quality;
    let rules = Rules { grid: 2, holes: quality.is_none() };
    let write_frame = |Placement { milliseconds, rect, blend, .. }, data: Vec<u8>| {
        let delay = milliseconds.min(0xff_ffff) as u32;
        let mut fields =
            triples(&[rect.left / 2, rect.top / 2, rect.width() - 1, rect.height() - 1, delay]);
        fields.push(if blend { 0 } else { REPLACES });
        Ok(body.write_all(&chunk(b"ANMF", &[fields, data].concat()))?)
    };
    delta::for_each(output, rules, move |picture| compress(picture, quality), write_frame)?;

    let length = u32::try_from(body.stream_position()?)
        .map_err(|_| Error::options("the output is over WebP's 4 GiB"))?;
    out.write_all(&[*b"RIFF", length.to_le_bytes()].concat())?;
    body.rewind()?;
    io::copy(&mut body, out)?;
    Ok(())
}
