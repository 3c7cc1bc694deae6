//! Stills in the formats that the `image` crate decodes. JPEGs come here only if a side is too long
//! for libjpeg.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::listing::reserve_metadata;
use super::memory::{pixel_format, sample_bytes, still_listing};
use super::still::{Codec, RowCodec, Still};
use super::{Bytes, Listing, jpeg, unsupported};
use crate::pixels::{Density, Metadata, Pixmap, Samples, Shape, Space, srgb_from_light};
use crate::runtime::{Error, ErrorKind, Limits, Need, Result, Runtime};

const BMP_HEADER_START: usize = 14;

pub(super) fn codec_error(error: ImageError) -> Error {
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
        Err(_) if tga => Ok(ImageFormat::Tga),
        _ => Err(unsupported::refusal(bytes)),
    }
}

fn decoder<'a>(bytes: &'a [u8], limits: &Limits) -> Result<impl ImageDecoder + 'a> {
    let format = format_of(bytes)?;
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut allowance = image::Limits::no_limits();
    allowance.max_alloc = Some(limits.frame_pixels.saturating_mul(16).max(1 << 24));
    reader.limits(allowance);
    reader.into_decoder().map_err(codec_error)
}

pub(super) fn open<'a>(file: Bytes<'a>, runtime: &Runtime<'_>) -> Result<(Listing, Still<'a>)> {
    let bytes = &file[..];
    let format = format_of(bytes)?;
    if format == ImageFormat::Jpeg {
        reserve_metadata(jpeg::metadata::profile_bytes(bytes), bytes.len(), runtime)?;
    }
    if format == ImageFormat::Hdr {
        // Its decoder keeps each line of the header, and a line may be very short.
        let header = memchr::memmem::find(bytes, b"\n\n").unwrap_or(bytes.len());
        runtime.memory.reserve(64 * header as u64)?;
    }
    let (size, samples) = decoder(bytes, &runtime.limits).map(|decoder| {
        let (width, height) = decoder.dimensions();
        (Shape::still(width, height), decoder.color_type())
    })?;
    let mut listing = still_listing(&format!("{format:?}").to_lowercase(), size, samples);
    runtime.limits.check_input(size)?;
    let (space, metadata) = match format {
        ImageFormat::Jpeg => {
            let header = jpeg::metadata::header(bytes);
            (Space::of_profile(jpeg::metadata::profile(header)), jpeg::metadata::metadata(header))
        }
        ImageFormat::Bmp => {
            let profile = bmp_profile(bytes);
            reserve_metadata(profile.map_or(0, <[u8]>::len), 0, runtime)?;
            (Space::of_profile(profile.map(Vec::from)), Metadata::default())
        }
        _ => Default::default(),
    };
    listing.set_space(space);
    listing.metadata = metadata;
    listing.is_lossy = format == ImageFormat::Jpeg;
    listing.density = match format {
        ImageFormat::Jpeg => jpeg::metadata::density(jpeg::metadata::header(bytes)),
        ImageFormat::Bmp => bmp_density(bytes),
        _ => None,
    };
    // The JPEG decoder fills in a missing end without a word.
    if format == ImageFormat::Jpeg && !has_end_marker(bytes) {
        listing.damage = Some("the file is cut off".into());
    }
    let scratch = scratch(format, bytes, size);
    let orientation = listing.turn_by_exif(runtime);
    let pixel_bytes = samples.bytes_per_pixel().into();
    let still = Still {
        file,
        codec: Codec::Rows(RowCodec::Common),
        orientation,
        inks: None,
        pixel_bytes,
        scratch,
    };
    Ok((listing, still))
}

/// What a codec holds besides the picture that it gives.
fn scratch(format: ImageFormat, file: &[u8], size: Shape) -> Need {
    let copy = file.len() as u64;
    match format {
        ImageFormat::Jpeg => {
            Need::host(size.sized(size.width + 32, size.height + 32).at(12) + copy)
        }
        // A second picture of floats, and then one of 16 bits.
        ImageFormat::Hdr => Need::host(size.at(12)),
        // Its palette indices.
        ImageFormat::Tga => Need::host(size.at(2)),
        _ => Need::default(),
    }
}

/// A number in a BMP's second header, which begins with its own length.
fn bmp_word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(BMP_HEADER_START + at..)?.first_chunk()?))
}

/// The profile that a BMP of version 5 may hold.
fn bmp_profile(bytes: &[u8]) -> Option<&[u8]> {
    let header = bytes.get(BMP_HEADER_START..)?;
    let word = |at: usize| bmp_word(bytes, at).map(|word| word as usize);
    let is_embedded = word(0)? >= 124 && header.get(56..60)? == b"DEBM";
    let profile = header.get(word(112)?..word(112)? + word(116)?);
    is_embedded.then(|| profile.unwrap_or_default())
}

/// The oldest kind of BMP has too short a header to give it.
fn bmp_density(bytes: &[u8]) -> Option<Density> {
    let per_metre = [bmp_word(bytes, 24)?, bmp_word(bytes, 28)?];
    Density::new(per_metre.map(f64::from), Some(Density::METRE))
        .filter(|_| bmp_word(bytes, 0) >= Some(40))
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

pub(super) fn decode(bytes: &[u8], limits: &Limits) -> Result<Pixmap> {
    let mut image = DynamicImage::from_decoder(decoder(bytes, limits)?).map_err(codec_error)?;
    // Radiance's samples are linear light.
    if let (ImageFormat::Hdr, Some(lights)) = (format_of(bytes)?, image.as_mut_rgb32f()) {
        lights.iter_mut().for_each(|light| *light = srgb_from_light(*light));
    }
    Ok(into_pixmap(image))
}

fn into_pixmap(image: DynamicImage) -> Pixmap {
    let size = Shape::still(image.width(), image.height());
    let format = pixel_format(image.color());
    let samples: Samples = match image {
        _ if sample_bytes(image.color()) == 1 => image.into_bytes().into(),
        DynamicImage::ImageLuma16(grey) => grey.into_raw().into(),
        DynamicImage::ImageLumaA16(grey) => grey.into_raw().into(),
        _ if image.color().has_alpha() => image.into_rgba16().into_raw().into(),
        _ => image.into_rgb16().into_raw().into(),
    };
    Pixmap::new(size, format, samples)
}
