//! A PNG's picture, by the `png` crate. That is shown no profile or text, which it would inflate.

use std::io::Cursor;

use image::error::DecodingError;
use image::{ImageError, ImageFormat};
use png::{BitDepth, ColorType, DecodeOptions, Transformations};

use super::metadata;
use crate::decode::common::codec_error;
use crate::decode::still::{Codec, RowCodec, Still};
use crate::decode::{Bytes, Listing};
use crate::pixels::{ColorInfo, Depth, PixelFormat, Pixmap, Shape, Timeline};
use crate::runtime::{Error, MIB, Need, Result, Runtime};

type Reader<'a> = png::Reader<Cursor<&'a [u8]>>;

/// As for every other kind of picture, callers find the `image` crate's error inside.
fn undecodable(error: png::DecodingError) -> Error {
    codec_error(ImageError::Decoding(DecodingError::new(ImageFormat::Png.into(), error)))
}

pub(crate) fn reader(
    file: &[u8],
    mut options: DecodeOptions,
    transformations: Transformations,
) -> Result<Reader<'_>, png::DecodingError> {
    options.set_ignore_iccp_chunk(true);
    options.set_ignore_text_chunk(true);
    let mut decoder = png::Decoder::new_with_options(Cursor::new(file), options);
    decoder.set_transformations(transformations);
    decoder.read_info()
}

fn plain_reader(file: &[u8]) -> Result<Reader<'_>> {
    reader(file, DecodeOptions::default(), Transformations::EXPAND).map_err(undecodable)
}

fn samples_of(reader: &Reader<'_>) -> (PixelFormat, Depth) {
    let (channels, bits) = reader.output_color_type();
    let format = match channels {
        ColorType::Grayscale => PixelFormat::Gray,
        ColorType::GrayscaleAlpha => PixelFormat::GrayAlpha,
        ColorType::Rgb | ColorType::Indexed => PixelFormat::Rgb,
        ColorType::Rgba => PixelFormat::Rgba,
    };
    (format, if bits == BitDepth::Sixteen { Depth::Sixteen } else { Depth::Eight })
}

pub(in crate::decode) fn open<'a>(
    file: Bytes<'a>,
    runtime: &Runtime<'_>,
) -> Result<(Listing, Still<'a>)> {
    // A row's length alone makes the decoder allocate.
    super::size(&file).map_or(Ok(()), |size| runtime.limits.check_input(size))?;
    let metadata = metadata::metadata(&file, runtime)?;
    let reader = plain_reader(&file)?;
    let size = Shape::still(reader.info().width, reader.info().height);
    let (format, depth) = samples_of(&reader);
    let indexed = reader.info().color_type == ColorType::Indexed;
    drop(reader);
    let color = ColorInfo {
        indexed,
        grey: matches!(format, PixelFormat::Gray | PixelFormat::GrayAlpha),
        no_alpha: matches!(format, PixelFormat::Gray | PixelFormat::Rgb),
        ..ColorInfo::default()
    };
    let mut listing =
        Listing { depth, color, metadata, ..Listing::new("png", size, Timeline::still()) };
    listing.set_space(metadata::space(&file, runtime)?);
    listing.density = metadata::density(&file);
    let orientation = listing.turn_by_exif(runtime);
    let pixel_bytes = (format.bytes() * depth.words()) as u64;
    let scratch = scratch(size);
    Ok((
        listing,
        Still {
            file,
            codec: Codec::Rows(RowCodec::Png),
            orientation,
            inks: None,
            pixel_bytes,
            scratch,
        },
    ))
}

/// A few rows, and deflate's window.
pub(super) fn scratch(size: Shape) -> Need {
    Need::host(64 * u64::from(size.width) + MIB)
}

pub(in crate::decode) fn decode(file: &[u8]) -> Result<Pixmap> {
    read(plain_reader(file)?).map_err(undecodable)
}

pub(super) fn read(mut reader: Reader<'_>) -> Result<Pixmap, png::DecodingError> {
    let size = Shape::still(reader.info().width, reader.info().height);
    let (format, depth) = samples_of(&reader);
    let count = size.pixels() * format.bytes();
    if depth == Depth::Eight {
        let mut samples = vec![0; count];
        reader.next_frame(&mut samples)?;
        clear_masked_grey(reader.info(), &mut samples);
        return Ok(Pixmap::new(size, format, samples));
    }
    let mut samples = vec![0_u16; count];
    reader.next_frame(bytemuck::cast_slice_mut(&mut samples))?;
    samples.iter_mut().for_each(|sample| *sample = u16::from_be(*sample));
    Ok(Pixmap::new(size, format, samples))
}

/// Of the grey that `tRNS` names, only as many bits count as the picture has. The `png` crate keeps
/// eight, so it misses a grey of fewer whose other bits are set. `samples` are grey and alpha.
fn clear_masked_grey(info: &png::Info<'_>, samples: &mut [u8]) {
    let bits = info.bit_depth as u8;
    let (ColorType::Grayscale, Some(&[grey]), ..8) = (info.color_type, info.trns.as_deref(), bits)
    else {
        return;
    };
    let highest = (1 << bits) - 1;
    let clear = (grey & highest) * (u8::MAX / highest);
    for [level, alpha] in samples.as_chunks_mut().0 {
        if *level == clear {
            *alpha = 0;
        }
    }
}
