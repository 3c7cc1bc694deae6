//! Hands a PNG's compressed rows to a backend that undoes its filters.
//!
//! This takes only what is flawless and ordinary. The `png` crate decodes any other file, so its pixels
//! and its errors are the same on both backends.

use super::{Chunk, chunks, in_header};
use crate::backend::Pixels;
use crate::pixels::PixelFormat;
use crate::runtime::Result;

/// Its frame as it is stored, unless the backend or the file is not for this.
pub(in crate::decode) fn by_backend<B: Pixels>(
    backend: &B,
    png: &[u8],
) -> Result<Option<B::Frames>> {
    let (Some(size), Some(format)) = (super::size(png), plain_format(png)) else { return Ok(None) };
    backend.stage("decode", || backend.unfilter_png(size, format, &|max| stream(png, max)))
}

/// `None` unless it has 8 bits a channel, and no palette, transparent colour, interlacing or animation.
fn plain_format(png: &[u8]) -> Option<PixelFormat> {
    let &[.., 8, channels, 0, 0, 0] = in_header(png, b"IHDR").next()?.data else { return None };
    let has_more =
        [b"tRNS", b"acTL", b"fcTL"].iter().any(|name| in_header(png, name).next().is_some());
    match channels {
        _ if has_more => None,
        0 => Some(PixelFormat::Gray),
        2 => Some(PixelFormat::Rgb),
        4 => Some(PixelFormat::GrayAlpha),
        6 => Some(PixelFormat::Rgba),
        _ => None,
    }
}

/// The data of all `IDAT` chunks. `None` if it has over `max` bytes, or anything near it is amiss.
fn stream(png: &[u8], max: usize) -> Option<Vec<u8>> {
    let is_data = |chunk: &Chunk<'_>| &chunk.name == b"IDAT";
    let mut stream = Vec::with_capacity(png.len().min(max));
    for chunk in chunks(png).skip_while(|chunk| !is_data(chunk)) {
        if stream.len() + chunk.data.len() > max || chunk.crc.is_none() || chunk.is_corrupt() {
            return None;
        }
        match &chunk.name {
            b"IDAT" => stream.extend_from_slice(chunk.data),
            b"IEND" | b"tEXt" | b"zTXt" | b"iTXt" | b"eXIf" | b"tIME" => return Some(stream),
            _ => return None,
        }
    }
    None
}
