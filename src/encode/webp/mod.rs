//! WebP. A codec compresses each frame as a still, and the container is put together here.

#[cfg_attr(feature = "libwebp", path = "libwebp.rs")]
#[cfg_attr(not(feature = "libwebp"), path = "no_libwebp.rs")]
mod codec;

use std::io::{self, Seek, Write};

use super::delta::{self, Placement, Rules};
use super::metadata::OutputMetadata;
use super::still::HostEncoder;
use super::{metadata_of, spool};
use crate::backend::Backend;
use crate::cpu::pixel::{OPAQUE, triples};
use crate::decode::webp::{
    ANIMATED, HAS_ALPHA, HAS_EXIF, HAS_PROFILE, HAS_XMP, REPLACES, chunk, chunks, header,
};
use crate::encode::Encoding;
use crate::pixels::{Picture, Rows, Shape};
use crate::runtime::{Error, Result, Runtime};
use crate::stream::{Header, Output};

/// Gives a WebP of a lossy input its default quality. A lossless one would be several times as large
/// as that input, and would only keep the first codec's flaws.
pub(super) fn with_default_quality(
    encoding: &Encoding,
    input: &Header,
    runtime: &Runtime<'_>,
) -> Encoding {
    if encoding.quality.is_some() && !codec::CAN_LOSE {
        runtime.report.ignored(
            "the WebP is lossless, since a quality needs a build with the `libwebp` feature",
        );
    }
    let is_open = encoding.quality.is_none() && !encoding.lossless;
    if is_open && input.is_lossy && codec::CAN_LOSE {
        encoding.quality(Encoding::DEFAULT_QUALITY)
    } else {
        *encoding
    }
}

/// The chunks that hold a picture.
fn compress(picture: &Picture, encoding: &Encoding) -> Result<Vec<u8>> {
    let file = codec::encode(picture, encoding)?;
    let picture_chunks = chunks(&file[12..]).filter(|(name, _)| name != b"VP8X");
    Ok(picture_chunks.flat_map(|(name, data)| chunk(&name, data)).collect())
}

/// What comes before the pictures, and what comes after.
fn surroundings(size: Shape, mut flags: u8, metadata: &OutputMetadata) -> [Vec<u8>; 2] {
    let mut optional = |name: &[u8; 4], flag: u8, data: &[u8]| {
        if data.is_empty() {
            return Vec::new();
        }
        flags |= flag;
        chunk(name, data)
    };
    let profile = optional(b"ICCP", HAS_PROFILE, metadata.profile());
    let exif = optional(b"EXIF", HAS_EXIF, &metadata.exif_bytes());
    let xmp = optional(b"XMP ", HAS_XMP, &metadata.xmp);
    [
        [b"WEBP".to_vec(), header(flags, size.width, size.height), profile].concat(),
        [exif, xmp].concat(),
    ]
}

pub(super) fn still(encoder: &HostEncoder, rows: &dyn Rows, frame: usize) -> Result<Vec<u8>> {
    let HostEncoder { encoding, metadata, .. } = encoder;
    let picture = &rows.picture(frame);
    let flags = if picture.pixels.iter().all(|&pixel| pixel >= OPAQUE) { 0 } else { HAS_ALPHA };
    let [before, after] = surroundings(picture.shape, flags, metadata);
    Ok(chunk(b"RIFF", &[before, compress(picture, encoding)?, after].concat()))
}

pub(super) fn write<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    // The file's length comes first, so the rest waits.
    let header = output.header();
    let mut body = spool(header, output.backend.runtime());
    let [before, after] =
        surroundings(header.size, ANIMATED | HAS_ALPHA, &metadata_of(output, encoding));
    body.write_all(&before)?;
    let plays = u16::try_from(header.plays).unwrap_or(u16::MAX);
    body.write_all(&chunk(b"ANIM", &[&[0; 4][..], &plays.to_le_bytes()].concat()))?;

    let encoding = *encoding;
    let rules = Rules { grid: 2, holes: encoding.quality.is_none() };
    let write_frame = |Placement { milliseconds, rect, blend, .. }, data: Vec<u8>| {
        let delay = milliseconds.min(0xff_ffff) as u32;
        let mut fields =
            triples(&[rect.left / 2, rect.top / 2, rect.width() - 1, rect.height() - 1, delay]);
        fields.push(if blend { 0 } else { REPLACES });
        Ok(body.write_all(&chunk(b"ANMF", &[fields, data].concat()))?)
    };
    delta::for_each(output, rules, move |picture| compress(picture, &encoding), write_frame)?;
    body.write_all(&after)?;

    let length = u32::try_from(body.stream_position()?)
        .map_err(|_| Error::options("the output is over WebP's 4 GiB"))?;
    out.write_all(&[*b"RIFF", length.to_le_bytes()].concat())?;
    body.rewind()?;
    io::copy(&mut body, out)?;
    Ok(())
}
