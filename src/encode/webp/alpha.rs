//! The alpha of a lossy picture. The format stores it without loss, as the green of a lossless picture.

use rayon::prelude::*;

use super::{lossless, mask};
use crate::cpu::pixel::OPAQUE;
use crate::decode::webp::chunk;
use crate::pixels::{Picture, Rect, Shape};
use crate::runtime::{Result, Runtime};

/// A lossless picture starts with its size, which an `ALPH` chunk leaves out.
const LOSSLESS_HEADER_BYTES: usize = 5;
/// The first byte of the chunk.
const STORED: u8 = 0;
const COMPRESSED: u8 = 1;

fn bitstream(rect: Rect, plane: &[u8]) -> Result<Vec<u8>> {
    if let Some(mask) = mask::bitstream(plane, rect.width() as usize) {
        return Ok(mask);
    }
    let pixels = plane.iter().map(|&alpha| OPAQUE | u32::from(alpha) << 8).collect();
    let picture = Picture::new(Shape::still(rect.width(), rect.height()), pixels);
    Ok(lossless::bitstream(&picture)?.split_off(LOSSLESS_HEADER_BYTES))
}

fn compress(rect: Rect, plane: &[u8]) -> Result<Vec<u8>> {
    let compressed = &bitstream(rect, plane)?[..];
    let (method, data) =
        if compressed.len() < plane.len() { (COMPRESSED, compressed) } else { (STORED, plane) };
    Ok(chunk(b"ALPH", &[&[method], data].concat()))
}

/// The chunk of each plane. They are made side by side.
pub(super) fn chunks(planes: Vec<(Rect, Vec<u8>)>, runtime: &Runtime<'_>) -> Result<Vec<Vec<u8>>> {
    let pixels = planes.iter().map(|(rect, _)| rect.area()).sum();
    let detached = runtime.detached();
    runtime.workers.abandonable(pixels, move || {
        let one = |(rect, plane): (Rect, Vec<u8>)| {
            detached.stop.check().and_then(|()| compress(rect, &plane))
        };
        detached.workers.parallel(|| planes.into_par_iter().map(one).collect())
    })
}
