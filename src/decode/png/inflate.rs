//! Inflates a PNG on the host, for a backend that undoes its filters.
//!
//! This takes only what is flawless and ordinary. The `png` crate decodes any other file, so its pixels
//! and its errors are the same on both backends.

use super::{Chunk, chunks, in_header};
use crate::backend::Pixels;
use crate::pixels::PixelFormat;
use crate::runtime::{Result, Stop};

/// The job may stop between two pieces of output of this size.
const PIECE_BYTES: usize = 4 << 20;

/// Its frame as it is stored, unless the backend or the file is not for this.
pub(in crate::decode) fn by_backend<B: Pixels>(
    backend: &B,
    png: &[u8],
) -> Result<Option<B::Frames>> {
    let (Some(size), Some(format)) = (super::size(png), plain_format(png)) else { return Ok(None) };
    let runtime = backend.runtime();
    let inflate =
        &mut |rows: &mut [u8]| runtime.stage("inflate", || inflate(png, rows, &runtime.stop));
    backend.stage("decode", || backend.unfilter_png(size, format, inflate))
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

/// Says whether the data fills the rows exactly, and nothing near it is amiss.
fn inflate(png: &[u8], rows: &mut [u8], stop: &Stop) -> Result<bool> {
    let is_data = |chunk: &Chunk<'_>| &chunk.name == b"IDAT";
    let mut inflater = fdeflate::Decompressor::new();
    // As in the `png` crate. The chunks have checksums of their own.
    inflater.ignore_adler32();
    let mut filled = 0;
    for chunk in chunks(png).skip_while(|chunk| !is_data(chunk)) {
        if chunk.crc.is_none() || chunk.is_corrupt() {
            return Ok(false);
        }
        if !is_data(&chunk) {
            let is_ordinary =
                matches!(&chunk.name, b"IEND" | b"tEXt" | b"zTXt" | b"iTXt" | b"eXIf" | b"tIME");
            return Ok(is_ordinary && inflater.is_done() && filled == rows.len());
        }
        let mut rest = chunk.data;
        loop {
            stop.check()?;
            let end = rows.len().min(filled + PIECE_BYTES);
            let Ok((read, written)) = inflater.read(rest, &mut rows[..end], filled, false) else {
                return Ok(false);
            };
            rest = &rest[read..];
            filled += written;
            match (read + written, rest) {
                (0, []) => break,
                (0, _) => return Ok(false),
                _ => {}
            }
        }
    }
    Ok(false)
}
