//! WebP. A codec compresses each frame as a still, and the container is put together here.

#[cfg_attr(feature = "libwebp", path = "libwebp.rs")]
#[cfg_attr(not(feature = "libwebp"), path = "no_libwebp.rs")]
mod codec;

use std::io::{self, Seek, Write};

use super::delta::{self, Placement, Rules};
use super::spool;
use super::still::profile;
use crate::backend::Backend;
use crate::cpu::pixel::{OPAQUE, triples};
use crate::decode::webp::{ANIMATED, HAS_ALPHA, HAS_PROFILE, REPLACES, chunk, chunks, header};
use crate::model::{
    ColorInfo, Encoding, Error, Format, Picture, Result, Shape, WarningKind, Watch,
};
use crate::stream::Output;

/// Warns if the encoding asks for a WebP that this build cannot write.
pub(super) fn warn_of_quality(encoding: &Encoding, watch: &Watch<'_>) {
    if encoding.format == Format::WebP && encoding.quality.is_some() && !codec::CAN_LOSE {
        let message =
            "the WebP is lossless, since a quality needs a build with the `libwebp` feature";
        watch.warn(WarningKind::Ignored, message.into());
    }
}

/// The chunks that hold a picture.
fn compress(picture: &Picture, quality: Option<u8>) -> Result<Vec<u8>> {
    let file = codec::encode(picture, quality)?;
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

    warn_of_quality(encoding, output.backend.watch());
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
