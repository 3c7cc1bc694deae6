//! One picture to one file, in the colour type that its input had where the format allows.

use std::io::Cursor;

use image::codecs::{bmp::BmpEncoder, png, tiff::TiffEncoder};
use image::{ExtendedColorType, ImageEncoder};

use super::{gif, webp, y4m};
use crate::cpu::pixel::{OPAQUE, over};
use crate::model::{ColorInfo, DeepPicture, Encoding, Error, Format, Picture, Result, Shape};

const JPEG_QUALITY: u8 = 92;

/// The input's colour profile, if it describes samples of this kind. A CMYK one never does.
pub(super) fn profile(color: &ColorInfo, grey: bool) -> Option<&[u8]> {
    color.icc.as_deref().filter(|icc| icc.get(16..20) == Some(if grey { b"GRAY" } else { b"RGB " }))
}

/// Lays a picture on the encoding's background, for a format that has no alpha.
pub(super) fn flatten(picture: &mut Picture, encoding: &Encoding) {
    const WHITE: u32 = u32::MAX;
    let below = encoding.background.map_or(WHITE, |color| color.0 | OPAQUE);
    picture.pixels.iter_mut().for_each(|pixel| *pixel = over(*pixel, below));
}

pub(super) fn encode(
    mut picture: Picture,
    encoding: &Encoding,
    color: &ColorInfo,
) -> Result<Vec<u8>> {
    match encoding.format {
        Format::Rgba => return Ok(picture.bytes().to_vec()),
        Format::Gif => return gif::still(&picture, encoding),
        Format::WebP => return webp::still(&picture, encoding, color),
        Format::Y4m => return Ok(y4m::still(&picture, encoding)),
        Format::Jpeg => flatten(&mut picture, encoding),
        _ => {}
    }
    encode_samples::<u8>(
        bytemuck::cast_slice(&picture.pixels),
        u8::MAX,
        picture.shape,
        encoding,
        color,
    )
}

pub(super) fn encode_deep(
    picture: &DeepPicture,
    encoding: &Encoding,
    color: &ColorInfo,
) -> Result<Vec<u8>> {
    encode_samples(&picture.pixels, u16::MAX, picture.shape, encoding, color)
}

fn encode_samples<T: bytemuck::Pod + PartialEq>(
    pixels: &[[T; 4]],
    opaque: T,
    shape: Shape,
    encoding: &Encoding,
    color: &ColorInfo,
) -> Result<Vec<u8>> {
    use ExtendedColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
    let format = encoding.format;
    let alpha =
        format != Format::Jpeg && (!color.no_alpha || pixels.iter().any(|p| p[3] != opaque));
    let holds_grey = !alpha || !matches!(format, Format::Tiff | Format::Bmp);
    let grey = color.grey && holds_grey && pixels.iter().all(|p| p[0] == p[1] && p[1] == p[2]);
    let (colors, samples): (_, Vec<T>) = match (grey, alpha) {
        (true, false) => ([L8, L16], pixels.iter().map(|p| p[0]).collect()),
        (true, true) => ([La8, La16], pixels.iter().flat_map(|p| [p[0], p[3]]).collect()),
        (false, false) => ([Rgb8, Rgb16], pixels.iter().flat_map(|p| [p[0], p[1], p[2]]).collect()),
        (false, true) => ([Rgba8, Rgba16], pixels.as_flattened().to_vec()),
    };
    let image = Image {
        samples: bytemuck::cast_slice(&samples),
        shape,
        color: colors[size_of::<T>() - 1],
        icc: profile(color, grey),
    };
    let mut file = Vec::new();
    match format {
        Format::Jpeg => image.write_jpeg(&mut file, encoding.quality.unwrap_or(JPEG_QUALITY)),
        Format::Tiff => image.write(TiffEncoder::new(Cursor::new(&mut file))),
        Format::Bmp => image.write(BmpEncoder::new(&mut file)),
        _ => image.write(png::PngEncoder::new_with_quality(
            &mut file,
            png::CompressionType::Level(2),
            png::FilterType::Adaptive,
        )),
    }?;
    Ok(file)
}

struct Image<'a> {
    samples: &'a [u8],
    shape: Shape,
    color: ExtendedColorType,
    icc: Option<&'a [u8]>,
}

impl Image<'_> {
    fn write(&self, mut encoder: impl ImageEncoder) -> Result<()> {
        if let Some(Err(unsupported)) = self.icc.map(|icc| encoder.set_icc_profile(icc.to_vec())) {
            tracing::debug!("the colour profile is dropped: {unsupported}");
        }
        let written =
            encoder.write_image(self.samples, self.shape.width, self.shape.height, self.color);
        written.map_err(cannot_encode)
    }

    /// `image` has a JPEG encoder too, but one without SIMD, which takes longer than a GPU's carve.
    fn write_jpeg(&self, file: &mut Vec<u8>, quality: u8) -> Result<()> {
        use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
        Format::Jpeg.check_size(self.shape)?;
        let (width, height) = (self.shape.width as u16, self.shape.height as u16);
        let mut encoder = Encoder::new(file, quality);
        encoder.set_sampling_factor(SamplingFactor::R_4_4_4);
        if let Some(Err(too_large)) = self.icc.map(|icc| encoder.add_icc_profile(icc)) {
            tracing::debug!("the colour profile is dropped: {too_large}");
        }
        let color =
            if self.color == ExtendedColorType::L8 { ColorType::Luma } else { ColorType::Rgb };
        encoder.encode(self.samples, width, height, color).map_err(cannot_encode)
    }
}

fn cannot_encode(cause: impl std::fmt::Display) -> Error {
    Error::options(format!("cannot encode the picture: {cause}"))
}
