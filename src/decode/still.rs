//! Still pictures, through the `image` crate. JPEGs come here only if a side is too long for libjpeg.

use std::io::Cursor;

use image::codecs::tiff::TiffDecoder;
use image::metadata::Orientation::{self, Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::memory::{pixel_format, still_listing};
use super::{Bytes, Listing};
use crate::model::{Error, ErrorKind, Limits, Result, Shape, Watch};

/// What a PNG's text and profile may inflate to.
const PNG_METADATA_BYTES: usize = 32 << 20;

fn codec_error(error: ImageError) -> Error {
    let over_limit = matches!(error, ImageError::Limits(_));
    let kind = if over_limit { ErrorKind::Limit } else { ErrorKind::BadInput };
    Error::caused(kind, error).about("cannot decode the picture")
}

fn format_of(bytes: &[u8]) -> Result<ImageFormat> {
    // TGA has no signature at its start, only a few plausible header values.
    let tga = matches!(bytes, [_, 0 | 1, 1..=3 | 9..=11, ..])
        && matches!(bytes.get(16), Some(8 | 15 | 16 | 24 | 32));
    match image::guess_format(bytes) {
        Ok(format) if format.reading_enabled() => Ok(format),
        Ok(format) => Err(Error::input(format!("{format:?} pictures are not supported"))),
        Err(_) if tga => Ok(ImageFormat::Tga),
        Err(_) => Err(Error::input(
            "not a picture: expected GIF, PNG, JPEG, WebP, TIFF, BMP, Y4M or the like",
        )),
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

pub(super) fn open(bytes: &[u8], limits: &Limits) -> Result<Listing> {
    let mut decoder = decoder(bytes, limits)?;
    let (width, height) = decoder.dimensions();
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
    // The JPEG decoder fills in a missing end without a word.
    let cut_off = format == ImageFormat::Jpeg && !has_end_marker(bytes);
    let name = format!("{format:?}").to_lowercase();
    let shape = if turned { shape.transposed() } else { shape };
    let mut listing = still_listing(&name, shape, decoder.color_type());
    listing.color.icc = icc.ok().flatten();
    listing.damage = cut_off.then(|| "the file is cut off".into());
    Ok(listing)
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

/// Decodes a still of the given size, the right way up.
pub(super) fn decode(
    bytes: &Bytes<'_>,
    size: Shape,
    limits: Limits,
    watch: &Watch<'_>,
) -> Result<DynamicImage> {
    let decode = move |bytes: &[u8]| {
        let mut decoder = decoder(bytes, &limits)?;
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        let mut image = DynamicImage::from_decoder(decoder).map_err(codec_error)?;
        image.apply_orientation(orientation);
        if (image.width(), image.height()) != size.size() {
            return Err(Error::input("the picture is not of the size that its header gives"));
        }
        // Converting a deep picture here frees its first form before the upload.
        Ok(if pixel_format(image.color()).is_some() { image } else { image.into_rgba16().into() })
    };
    if !watch.may_abandon(size.pixels()) {
        return decode(bytes);
    }
    let bytes = bytes.to_static();
    watch.abandonable(size.pixels(), move || decode(&bytes))
}
