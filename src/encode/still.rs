//! One picture to one file on the host, in the colour type that its input had where the format allows.

use std::sync::Arc;

use image::ExtendedColorType::{L8, Rgb8, Rgba8};
use image::codecs::bmp::BmpEncoder;

use super::Encoding;
use super::channels::Image;
use super::format::Still;
use super::metadata::OutputMetadata;
use crate::pixels::Rows;
use crate::runtime::{Error, ErrorKind, Result, Runtime};

type Encode = fn(&HostEncoder, &dyn Rows, usize) -> Result<Vec<u8>>;

/// Encodes the frames of one stream as stills. It may outlive their job.
#[derive(Clone)]
pub(super) struct HostEncoder {
    encode: Encode,
    pub encoding: Encoding,
    pub metadata: Arc<OutputMetadata>,
    pub runtime: Arc<Runtime<'static>>,
}

/// `None` if stills are made from frames on the backend: by its own encoder, or in several passes.
pub(super) fn on_host(encoding: &Encoding) -> Option<Encode> {
    match encoding.any_row().still {
        Still::OnHost(encode) => (!encoding.takes_passes()).then_some(encode),
        Still::OnBackend(..) => None,
    }
}

impl HostEncoder {
    pub fn new(
        encoding: &Encoding,
        metadata: &Arc<OutputMetadata>,
        runtime: &Runtime<'_>,
    ) -> Option<Self> {
        Some(Self {
            encode: on_host(encoding)?,
            encoding: *encoding,
            metadata: metadata.clone(),
            runtime: Arc::new(runtime.detached()),
        })
    }

    pub fn frame(&self, rows: &dyn Rows, frame: usize) -> Result<Vec<u8>> {
        (self.encode)(self, rows, frame)
    }

    pub fn image<'r>(&self, rows: &'r dyn Rows, frame: usize) -> Image<'r> {
        let mut image = Image::new(rows, frame, &self.metadata.color);
        image.is_grey &= self.metadata.color.may_be_grey();
        image
    }
}

pub(super) fn bmp(mut image: Image<'_>) -> Result<Vec<u8>> {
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
