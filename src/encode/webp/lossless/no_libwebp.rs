//! Stands in for `libwebp.rs` in a build without it. Its files are larger.

use image::ExtendedColorType::Rgba8;
use image::codecs::webp::WebPEncoder;

use crate::pixels::{Picture, Shape};
use crate::runtime::{Error, ErrorKind, Result};

pub(super) fn encode(picture: &Picture) -> Result<Vec<u8>> {
    let Shape { width, height, .. } = picture.shape;
    let mut file = Vec::new();
    let written =
        WebPEncoder::new_lossless(&mut file).encode(picture.bytes(), width, height, Rgba8);
    written.map(|()| file).map_err(|error| Error::caused(ErrorKind::Internal, error))
}
