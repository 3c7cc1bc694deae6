//! One picture to one file, in the colour type that its input had where the format allows.

use std::sync::Arc;

use image::ExtendedColorType::{L8, Rgb8, Rgba8};
use image::codecs::bmp::BmpEncoder;

use super::channels::Image;
use super::labels::Labels;
use super::{gif, png, tiff, webp, y4m};
use crate::options::{Encoding, Format};
use crate::pixels::Rows;
use crate::runtime::{Error, ErrorKind, Result, Runtime};

/// Encodes the frames of one stream as stills, in any format but JPEG. It may outlive their job.
#[derive(Clone)]
pub(super) struct Encoder {
    encoding: Encoding,
    labels: Arc<Labels>,
    detached: Arc<Runtime<'static>>,
}

impl Encoder {
    pub fn new(encoding: &Encoding, labels: Labels, runtime: &Runtime<'_>) -> Self {
        webp::warn_of_quality(encoding, runtime);
        Self {
            encoding: *encoding,
            labels: Arc::new(labels),
            detached: Arc::new(runtime.detached()),
        }
    }

    pub fn frame(&self, rows: &dyn Rows, frame: usize) -> Result<Vec<u8>> {
        let Self { encoding, labels, detached } = self;
        let image = || {
            let mut image = Image::new(rows, frame, &labels.color);
            image.is_grey &= labels.color.may_be_grey();
            image
        };
        match encoding.format {
            Format::Rgba => Ok(rows.samples(frame)),
            Format::Gif => gif::still(&rows.picture(frame), encoding, detached),
            Format::WebP => webp::still(&rows.picture(frame), encoding, labels),
            Format::Y4m => y4m::still(rows, frame, encoding, detached),
            Format::Tiff => tiff::still(&image(), labels),
            Format::Bmp => bmp(image()),
            _ => png::still(&image(), labels),
        }
    }
}

fn bmp(mut image: Image<'_>) -> Result<Vec<u8>> {
    image.is_grey &= !image.has_alpha;
    let samples = match (image.is_grey, image.has_alpha) {
        (true, _) => L8,
        (false, false) => Rgb8,
        (false, true) => Rgba8,
    };
    let mut file = Vec::with_capacity(image.bytes() + 4 * image.size.height as usize + 2048);
    BmpEncoder::new(&mut file)
        .encode(&image.samples(), image.size.width, image.size.height, samples)
        .map_err(|error| {
            Error::caused(ErrorKind::BadOptions, error).about("cannot encode the picture")
        })?;
    Ok(file)
}
