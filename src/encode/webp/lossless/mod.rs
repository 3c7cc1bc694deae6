//! Lossless pictures, which are compressed on the host. A byte budget may round their colours first.

#[cfg_attr(feature = "libwebp", path = "libwebp.rs")]
#[cfg_attr(not(feature = "libwebp"), path = "no_libwebp.rs")]
mod codec;

use crate::cpu::pixel::channel;
use crate::decode::webp::{chunk, chunks};
use crate::pixels::Picture;
use crate::runtime::{Error, Result};

/// The contents of a `VP8L` chunk.
pub(super) fn bitstream(picture: &Picture) -> Result<Vec<u8>> {
    let file = codec::encode(picture)?;
    let found = chunks(&file[12..]).find(|(name, _)| name == b"VP8L");
    found.map(|(_, data)| data.to_vec()).ok_or_else(|| Error::internal("a WebP has no picture"))
}

/// The chunk that holds a picture, after `rounding` notches of rounding.
pub(super) fn compress(picture: &Picture, rounding: u8) -> Result<Vec<u8>> {
    let data = match rounding {
        0 => bitstream(picture)?,
        _ => bitstream(&rounded(picture, rounding))?,
    };
    Ok(chunk(b"VP8L", &data))
}

/// For green, and for how far red and blue are from green, since those are what the format codes.
/// Each notch widens one of them, so that the file shrinks by no more than about a tenth.
fn steps(rounding: u8) -> [i32; 3] {
    [3, 4, 5].map(|start| (start + i32::from(rounding)) / 3)
}

/// The most that a level moves.
pub(in crate::encode) fn rounding_error(rounding: u8) -> i32 {
    steps(rounding)[2] / 2
}

/// Alpha stays as it is, and so do the levels 0 and 255.
fn rounded(picture: &Picture, rounding: u8) -> Picture {
    let [green_step, red_step, blue_step] = steps(rounding);
    let round = |level: u32, base: i32, step: i32| match level {
        0 | 255 => level as i32,
        _ => (base + (level as i32 - base + step / 2).div_euclid(step) * step).clamp(0, 255),
    };
    let round_pixel = |&pixel: &u32| {
        let green = round(channel(pixel, 1), 0, green_step);
        let red = round(channel(pixel, 0), green, red_step);
        let blue = round(channel(pixel, 2), green, blue_step);
        u32::from_le_bytes([red as u8, green as u8, blue as u8, channel(pixel, 3) as u8])
    };
    Picture::new(picture.shape, picture.pixels.iter().map(round_pixel).collect())
}
