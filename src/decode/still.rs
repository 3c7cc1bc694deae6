//! Still pictures, through the `image` crate.

use std::io::Cursor;

use image::codecs::tiff::TiffDecoder;
use image::metadata::Orientation::{self, Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::{Content, Source};
use crate::model::{ColorInfo, Error, ErrorKind, Limits, Result, Shape, Timeline, Watch};

/// What a PNG's text and profile may inflate to.
const PNG_METADATA_BYTES: usize = 32 << 20;

fn codec_error(error: ImageError) -> Error {
    match error {
        ImageError::Limits(_) => {
            Error::new(ErrorKind::Limit, format!("cannot decode the picture: {error}"))
        }
        _ => Error::input(format!("cannot decode the picture: {error}")),
    }
}

fn format_of(bytes: &[u8]) -> Result<ImageFormat> {
    // TGA has no signature at its start, only a few plausible header values.
    let tga = matches!(bytes, [_, 0 | 1, 1..=3 | 9..=11, ..])
        && matches!(bytes.get(16), Some(8 | 15 | 16 | 24 | 32));
    match image::guess_format(bytes) {
        Ok(format) if format.reading_enabled() => Ok(format),
        Ok(format) => Err(Error::input(format!("{format:?} pictures are not supported"))),
        Err(_) if tga => Ok(ImageFormat::Tga),
        Err(_) => {
            Err(Error::input("not a picture: expected GIF, PNG, JPEG, WebP, TIFF, BMP or the like"))
        }
    }
}

fn decoder<'a>(bytes: &'a [u8], limits: &Limits) -> Result<impl ImageDecoder + 'a> {
    let format = format_of(bytes)?;
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut allowance = image::Limits::no_limits();
    allowance.max_alloc = Some(match format {
        ImageFormat::Png => PNG_METADATA_BYTES as u64,
        _ => limits.frame_pixels.saturating_mul(16).max(1 << 24),
    });
    reader.limits(allowance);
    reader.into_decoder().map_err(codec_error)
}

pub(super) fn open<'a>(bytes: &'a [u8], limits: &Limits) -> Result<Source<'a>> {
    let mut decoder = decoder(bytes, limits)?;
    let ((width, height), samples) = (decoder.dimensions(), decoder.color_type());
    let shape = Shape::still(width, height);
    limits.check_input(shape)?;
    let turned =
        matches!(decoder.orientation(), Ok(Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH));
    let format = format_of(bytes)?;
    let icc = match format {
        // Once it has limits, the TIFF decoder drops a profile that is large beside the picture.
        ImageFormat::Tiff => {
            TiffDecoder::new(Cursor::new(bytes)).and_then(|mut tiff| tiff.icc_profile())
        }
        _ => decoder.icc_profile(),
    };
    let color = ColorInfo {
        icc: icc.ok().flatten(),
        grey: !samples.has_color(),
        no_alpha: !samples.has_alpha(),
        deep: samples.bytes_per_pixel() > samples.channel_count(),
    };
    // The JPEG decoder fills in a missing end without a word.
    let cut_off = format == ImageFormat::Jpeg && !has_end_marker(bytes);
    let name = format!("{format:?}").to_lowercase();
    let shape = if turned { shape.transposed() } else { shape };
    let source = Source::new(&name, shape, Timeline::still(), Content::Still(bytes));
    Ok(Source { color, damage: cut_off.then(|| "the file is cut off".into()), ..source })
}

/// Whether a JPEG's own end marker is there, whatever follows it or lies inside its metadata.
fn has_end_marker(bytes: &[u8]) -> bool {
    let mut at = 2;
    while let Some(&[first, marker]) = bytes.get(at..at + 2) {
        at += match (first, marker, bytes.get(at + 2..at + 4)) {
            (0xff, 0xd9, _) => return true,
            (0xff, 0xc0..=0xcf | 0xda..=0xfe, Some(&[high, low])) => {
                2 + usize::from(u16::from_be_bytes([high, low]))
            }
            _ => 1,
        };
    }
    false
}

/// Decodes a still of the given shape, the right way up.
pub(crate) fn decode(
    bytes: &[u8],
    shape: Shape,
    limits: &Limits,
    watch: &Watch<'_>,
) -> Result<DynamicImage> {
    let limits = *limits;
    let decode = move |bytes: &[u8]| {
        let mut decoder = decoder(bytes, &limits)?;
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        let deep = decoder.color_type().bytes_per_pixel() > decoder.color_type().channel_count();
        let mut image = DynamicImage::from_decoder(decoder).map_err(codec_error)?;
        image.apply_orientation(orientation);
        Ok(if deep { image.into_rgba16().into() } else { image.into_rgba8().into() })
    };
    if !watch.may_abandon(shape.pixels()) {
        return decode(bytes);
    }
    let copy = bytes.to_vec();
    watch.abandonable(shape.pixels(), move || decode(&copy))
}
