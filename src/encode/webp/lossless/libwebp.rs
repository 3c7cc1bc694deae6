//! Compresses without loss, by libwebp.

use crate::pixels::Picture;
use crate::runtime::{Error, Result};

/// A whole still WebP.
pub(super) fn encode(picture: &Picture) -> Result<Vec<u8>> {
    let mut config =
        webp::WebPConfig::new().map_err(|()| Error::internal("libwebp did not start"))?;
    config.lossless = 1;
    config.exact = 1;
    // For lossless, these two are effort.
    config.quality = 30.0;
    config.method = 2;
    let encoder =
        webp::Encoder::from_rgba(picture.bytes(), picture.shape.width, picture.shape.height);
    let file = encoder.encode_advanced(&config);
    file.map(|file| file.to_vec())
        .map_err(|error| Error::internal(format!("libwebp failed: {error:?}")))
}
