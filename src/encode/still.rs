//! One picture to one file, in the colour type that its input had where the format allows.

use std::sync::Arc;

use image::ExtendedColorType::{L8, Rgb8, Rgba8};
use image::codecs::bmp::BmpEncoder;

use super::channels::{Image, Sample, has_alpha, is_grey};
use super::labels::Labels;
use super::{gif, png, tiff, webp, y4m};
use crate::model::{
    Depth, Encoding, Error, ErrorKind, Format, Picture, Result, Rows, Shape, Watch,
};

/// Encodes the frames of one stream as stills, in any format but JPEG. It may outlive their job.
#[derive(Clone)]
pub(super) struct Encoder {
    encoding: Encoding,
    labels: Arc<Labels>,
    stop: Arc<Watch<'static>>,
}

impl Encoder {
    pub fn new(encoding: &Encoding, labels: Labels, watch: &Watch<'_>) -> Self {
        webp::warn_of_quality(encoding, watch);
        Self { encoding: *encoding, labels: Arc::new(labels), stop: Arc::new(watch.detached()) }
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
            Format::Rgba => Ok(picture.bytes().to_vec()),
            Format::Gif => gif::still(&picture, encoding, &self.stop),
            Format::WebP => webp::still(&picture, encoding, &self.labels),
            Format::Y4m => Ok(y4m::still(&picture, encoding)),
            _ => self.samples(picture.bytes(), picture.shape),
        }
    }

    fn samples<T: Sample>(&self, rgba: &[T], size: Shape) -> Result<Vec<u8>> {
        let format = self.encoding.format;
        let color = &self.labels.color;
        let alpha = has_alpha(rgba, color);
        let holds_grey = color.may_be_grey() && !(alpha && format == Format::Bmp);
        let image = Image::new(rgba, size, holds_grey && is_grey(rgba, color), alpha);
        match format {
            Format::Tiff => tiff::still(image, &self.labels),
            Format::Bmp => bmp(&image),
            _ => png::still(image, &self.labels),
        }
    }
}

fn bmp(image: &Image) -> Result<Vec<u8>> {
    let samples = match (image.is_grey, image.has_alpha) {
        (true, _) => L8,
        (false, false) => Rgb8,
        (false, true) => Rgba8,
    };
    let mut file = Vec::new();
    BmpEncoder::new(&mut file)
        .encode(&image.bytes, image.size.width, image.size.height, samples)
        .map_err(|error| {
        Error::caused(ErrorKind::BadOptions, error).about("cannot encode the picture")
    })?;
    Ok(file)
}
