//! One WebP picture, by the `image` crate, and what that codec does not check before it allocates.

use std::io::Cursor;

use image::codecs::webp::WebPDecoder;
use image::{DynamicImage, ImageDecoder};
use memchr::memmem;

use super::codes;
use crate::decode::common::into_pixmap;
use crate::pixels::{Pixmap, Shape};
use crate::runtime::{Error, ErrorKind, KIB, MIB, Result};

/// The tables of one set of Huffman codes, at most.
pub(in crate::decode) const SET_BYTES: u64 = 28 * KIB;
const MAX_SETS: u32 = 1 << 16;
/// A picture has one chunk of a kind. More, which are not worth reading, are there to mislead.
const MAX_CHUNKS: usize = 8;
/// A part of lossy data is given the room that it claims, before it is read.
const PARTITION_BYTES: u64 = 16 * MIB;

/// The data of all that the codec could take for a chunk of that name, however it walks the file.
fn anywhere<'a>(file: &'a [u8], name: &'a [u8; 4]) -> impl Iterator<Item = &'a [u8]> {
    memmem::find_iter(file, name).filter_map(|at| {
        let (length, rest) = file[at + name.len()..].split_first_chunk()?;
        Some(&rest[..rest.len().min(u32::from_le_bytes(*length) as usize)])
    })
}

/// Refuses a lossy picture that is larger than its container says. The codec would decode all of
/// it before it noticed.
pub(in crate::decode) fn check_inner(file: &[u8], size: Shape) -> Result<()> {
    for data in anywhere(file, b"VP8 ") {
        let [_, _, _, 0x9d, 0x01, 0x2a, a, b, c, d, ..] = *data else { continue };
        let [width, height] = [[a, b], [c, d]].map(|side| u16::from_le_bytes(side) & 0x3fff);
        let inner = Shape::still(width.into(), height.into());
        if inner.width > size.width || inner.height > size.height {
            return Err(Error::input(format!(
                "the WebP claims {size}, but holds a picture of {inner}"
            )));
        }
    }
    Ok(())
}

/// The sets of Huffman codes for a picture of `size`.
pub(in crate::decode) fn code_sets(file: &[u8], size: Shape) -> u32 {
    let pictures = anywhere(file, b"VP8L").map(codes::sets_in_picture);
    let mut all =
        pictures.chain(anywhere(file, b"ALPH").map(|data| codes::sets_in_alpha(data, size)));
    let max = all.by_ref().take(MAX_CHUNKS).flatten().fold(1, u32::max);
    if all.next().is_some() { MAX_SETS } else { max }
}

/// What the codec holds besides the picture and its data, and besides those sets' tables.
pub(in crate::decode) fn plane_bytes(size: Shape, is_lossy: bool) -> u64 {
    size.sized(size.width + 16, size.height + 16).at(7) + if is_lossy { PARTITION_BYTES } else { 0 }
}

/// All that it holds besides a picture of `size` from this file.
pub(in crate::decode) fn scratch(file: &[u8], size: Shape) -> u64 {
    let is_lossy = anywhere(file, b"VP8 ").next().is_some();
    let data = if is_lossy { file.len() as u64 } else { 0 };
    plane_bytes(size, is_lossy) + data + SET_BYTES * u64::from(code_sets(file, size))
}

/// The picture, if `check` passes its size.
pub(in crate::decode) fn decode(
    file: &[u8],
    check: impl FnOnce(Shape) -> Result<()>,
) -> Result<Pixmap> {
    let bad = |error: image::ImageError| Error::caused(ErrorKind::BadInput, error);
    let decoder = WebPDecoder::new(Cursor::new(file)).map_err(bad)?;
    // The codec would play the first frame of an animation, whose size nothing has checked.
    if decoder.has_animation() {
        return Err(Error::input("an animated WebP stands where a still should"));
    }
    let (width, height) = decoder.dimensions();
    let size = Shape::still(width, height);
    check(size)?;
    check_inner(file, size)?;
    DynamicImage::from_decoder(decoder).map(into_pixmap).map_err(bad)
}
