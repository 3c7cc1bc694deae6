//! One picture to one file, in the colour type that its input had where the format allows.

use std::io::Cursor;
use std::sync::Arc;

use image::codecs::{bmp::BmpEncoder, png, tiff::TiffEncoder};
use image::{ExtendedColorType, ImageEncoder};

use super::channels::{Sample, has_alpha, is_grey, keep_channels};
use super::{gif, webp, y4m};
use crate::cpu::pixel::OPAQUE;
use crate::model::{
    ColorInfo, Depth, Encoding, Error, ErrorKind, Format, Picture, Result, Rows, Shape, Watch,
};
use crate::stream::Header;

/// The input's colour profile, if it describes samples of this kind. A CMYK one never does.
pub(super) fn profile(color: &ColorInfo, grey: bool) -> Option<&[u8]> {
    color.icc.as_deref().filter(|icc| icc.get(16..20) == Some(if grey { b"GRAY" } else { b"RGB " }))
}

/// What shows through transparency in a format that has no alpha.
pub(super) fn background(encoding: &Encoding) -> u32 {
    const WHITE: u32 = u32::MAX;
    encoding.background.map_or(WHITE, |color| color.0 | OPAQUE)
}

/// Encodes the frames of one stream as stills, in any format but JPEG. It may outlive their job.
#[derive(Clone)]
pub(super) struct Encoder {
    encoding: Encoding,
    color: Arc<ColorInfo>,
    stop: Arc<Watch<'static>>,
}

impl Encoder {
    pub fn new(encoding: &Encoding, header: &Header, watch: &Watch<'_>) -> Self {
        webp::warn_of_quality(encoding, watch);
        Self { encoding: *encoding, color: header.color.clone(), stop: Arc::new(watch.detached()) }
    }

    pub fn frame(&self, rows: &dyn Rows, frame: usize) -> Result<Vec<u8>> {
        match rows.depth() {
            Depth::Eight => self.picture(rows.picture(frame)),
            Depth::Sixteen => self.samples(&rows.samples::<u16>(frame), rows.shape()),
        }
    }

    pub fn picture(&self, picture: Picture) -> Result<Vec<u8>> {
        let encoding = &self.encoding;
        match encoding.format {
            Format::Rgba => return Ok(picture.bytes().to_vec()),
            Format::Gif => return gif::still(&picture, encoding, &self.stop),
            Format::WebP => return webp::still(&picture, encoding, &self.color),
            Format::Y4m => return Ok(y4m::still(&picture, encoding)),
            _ => {}
        }
        self.samples(picture.bytes(), picture.shape)
    }

    fn samples<T: Sample>(&self, rgba: &[T], shape: Shape) -> Result<Vec<u8>> {
        use ExtendedColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
        let format = self.encoding.format;
        let alpha = has_alpha(rgba, &self.color);
        let holds_grey = !alpha || !matches!(format, Format::Tiff | Format::Bmp);
        let grey = holds_grey && is_grey(rgba, &self.color);
        let by_depth = match (grey, alpha) {
            (true, false) => [L8, L16],
            (true, true) => [La8, La16],
            (false, false) => [Rgb8, Rgb16],
            (false, true) => [Rgba8, Rgba16],
        };
        let samples = keep_channels(rgba, grey, alpha);
        let image = Image {
            samples: bytemuck::cast_slice(&samples),
            shape,
            color: by_depth[size_of::<T>() - 1],
            icc: profile(&self.color, grey),
        };
        let mut file = Vec::new();
        match format {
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
}

fn cannot_encode(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::caused(ErrorKind::BadOptions, cause).about("cannot encode the picture")
}
