//! PNG: a still, and the start that an animation shares with it.

use std::io::Write;

use png::chunk::{ChunkType, cHRM, cICP, eXIf, gAMA, iTXt, tEXt};
use png::{BitDepth, ColorType, DeflateCompression, Filter, PixelDimensions, Unit};

use super::channels::Image;
use super::metadata::OutputMetadata;
use crate::decode::png::metadata::{RAW_KEYWORD, XMP_KEYWORD};
use crate::pixels::{Density, Depth, Shape};
use crate::runtime::{Error, ErrorKind, Result};

/// The most in one chunk of a still's compressed data.
const CHUNK_BYTES: usize = 256 << 10;

pub(super) fn png_error(error: png::EncodingError) -> Error {
    match error {
        png::EncodingError::IoError(error) => error.into(),
        other => Error::caused(ErrorKind::Internal, other),
    }
}

pub(super) fn big_endian(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

/// RGBA with 8 bits a channel.
pub(super) fn plain_info(size: Shape) -> png::Info<'static> {
    let mut info = png::Info::with_size(size.width, size.height);
    info.color_type = ColorType::Rgba;
    info
}

/// Writes all that comes before the pictures.
pub(super) fn start<W: Write>(
    out: W,
    mut info: png::Info<'static>,
    metadata: &OutputMetadata,
) -> Result<png::Writer<W>> {
    info.icc_profile = metadata.color.space.icc.clone().map(Into::into);
    info.pixel_dims = metadata.dpi.map(|dpi| {
        let per_metre = (dpi * Density::METRE).round() as u32;
        PixelDimensions { xppu: per_metre, yppu: per_metre, unit: Unit::Meter }
    });
    let mut encoder = png::Encoder::with_info(out, info).map_err(png_error)?;
    encoder.set_deflate_compression(DeflateCompression::Level(2));
    encoder.set_filter(Filter::Adaptive);
    let mut writer = encoder.write_header().map_err(png_error)?;
    for (name, data) in chunks(metadata).into_iter().filter(|(_, data)| !data.is_empty()) {
        writer.write_chunk(name, &data).map_err(png_error)?;
    }
    Ok(writer)
}

/// Those that have nothing to say are empty.
fn chunks(metadata: &OutputMetadata) -> [(ChunkType, Vec<u8>); 6] {
    let space = &metadata.color.space;
    let cicp =
        space.cicp.map(|cicp| vec![cicp.primaries, cicp.transfer, 0, cicp.is_full_range.into()]);
    // Not compressed, and in no language.
    let xmp = || [XMP_KEYWORD.as_bytes(), &[0; 5], &metadata.xmp].concat();
    [
        (cICP, cicp.unwrap_or_default()),
        (gAMA, big_endian(space.gamma.as_slice())),
        (cHRM, big_endian(space.chromaticities.as_slice().as_flattened())),
        (eXIf, metadata.exif_bytes()),
        (iTXt, if metadata.xmp.is_empty() { Vec::new() } else { xmp() }),
        (
            tEXt,
            if metadata.iptc.is_empty() { Vec::new() } else { raw_profile("iptc", &metadata.iptc) },
        ),
    ]
}

/// PNG has no chunk for IPTC. This is ImageMagick's way, which ExifTool and Exiv2 read.
fn raw_profile(name: &str, bytes: &[u8]) -> Vec<u8> {
    let line = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let lines: Vec<String> = bytes.chunks(36).map(line).collect();
    format!("{RAW_KEYWORD}{name}\0\n{name}\n{:8}\n{}\n", bytes.len(), lines.join("\n")).into()
}

pub(super) fn still(image: &Image<'_>, metadata: &OutputMetadata) -> Result<Vec<u8>> {
    let mut info = plain_info(image.size);
    info.color_type = match (image.is_grey, image.has_alpha) {
        (true, false) => ColorType::Grayscale,
        (true, true) => ColorType::GrayscaleAlpha,
        (false, false) => ColorType::Rgb,
        (false, true) => ColorType::Rgba,
    };
    if image.depth == Depth::Sixteen {
        info.bit_depth = BitDepth::Sixteen;
    }
    // Room for noise, since a file that outgrew its vector would take twice that.
    let max = image.bytes() + image.size.height as usize;
    let mut file = Vec::with_capacity(max + max / 64 + 2 * metadata.bytes() + 1024);
    let mut writer = start(&mut file, info, metadata)?;
    let mut stream = writer.stream_writer_with_size(CHUNK_BYTES).map_err(png_error)?;
    let mut row = Vec::new();
    for y in 0..image.size.height as usize {
        row.clear();
        image.append_row(y, true, &mut row);
        stream.write_all(&row)?;
    }
    stream.finish().map_err(png_error)?;
    writer.finish().map_err(png_error)?;
    Ok(file)
}
