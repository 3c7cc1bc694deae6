//! Compresses with libwebp.

use crate::encode::Encoding;
use crate::pixels::Picture;
use crate::runtime::{Error, Result};

pub(super) const CAN_LOSE: bool = true;

/// A whole still WebP, which is lossless or nearly so if there is no quality.
pub(super) fn encode(picture: &Picture, encoding: &Encoding) -> Result<Vec<u8>> {
    let mut config =
        webp::WebPConfig::new().map_err(|()| Error::internal("libwebp did not start"))?;
    if let Some(quality) = encoding.quality {
        config.quality = quality.into();
    } else {
        config.lossless = 1;
        config.exact = (encoding.rounded_bits == 0).into();
        config.near_lossless = 100 - 20 * i32::from(encoding.rounded_bits);
        // For lossless, these two are effort.
        config.quality = 30.0;
        config.method = 2;
    }
    let encoder =
        webp::Encoder::from_rgba(picture.bytes(), picture.shape.width, picture.shape.height);
    let file = encoder.encode_advanced(&config);
    file.map(|file| file.to_vec())
        .map_err(|error| Error::internal(format!("libwebp failed: {error:?}")))
}
