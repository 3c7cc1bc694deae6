//! Finds where one file ends and the next begins, in a stream of them such as ffmpeg pipes.

use image::ImageDecoder;
use image::codecs::pnm::{PnmDecoder, PnmSubtype, SampleEncoding};
use memchr::memmem;

use super::metadata::directory::Tagged;
use super::{Bytes, jpeg, png, webp};

/// There is at least one.
pub(super) fn files(stream: Bytes<'_>) -> impl Iterator<Item = Bytes<'_>> {
    let mut rest = Some(stream);
    std::iter::from_fn(move || {
        let stream = rest.take()?;
        let Some(length) = first_length(&stream) else { return Some(stream) };
        rest = Some(stream.part(length..stream.len()));
        Some(stream.part(0..length))
    })
}

/// The length of the first file, if another of its kind follows at once.
fn first_length(stream: &[u8]) -> Option<usize> {
    let (length, signature): (usize, &[u8]) = match stream {
        [0x89, b'P', ..] => (png::chunks(stream).last()?.end, png::SIGNATURE),
        [0xff, 0xd8, ..] => (jpeg_length(stream)?, jpeg::SIGNATURE),
        [b'R', b'I', ..] => (webp::length(stream)?, b"RIFF"),
        [b'B', b'M', a, b, c, d, ..] => (u32::from_le_bytes([*a, *b, *c, *d]) as usize, b"BM"),
        [b'q', b'o', ..] => (memmem::find(stream, b"\0\0\0\0\0\0\0\x01qoif")? + 8, b"qoif"),
        [b'I', b'I', b'*', 0, ..] => (tiff_length(stream)?, b"II*\0"),
        [b'P', b'1'..=b'7', ..] => (pnm_length(stream)?, b"P"),
        _ => return None,
    };
    (length > 0 && stream.get(length..)?.starts_with(signature)).then_some(length)
}

fn jpeg_length(stream: &[u8]) -> Option<usize> {
    let header = jpeg::metadata::header(stream);
    if jpeg::metadata::has_companions(header) {
        return None;
    }
    // An end and then a start. No scan holds those bytes, though a thumbnail in the header may.
    memmem::find(&stream[header.len()..], b"\xff\xd9\xff\xd8\xff").map(|at| header.len() + at + 2)
}

/// A TIFF does not tell its length, but ffmpeg's end with their one directory.
fn tiff_length(stream: &[u8]) -> Option<usize> {
    let file = Tagged::open(stream)?;
    let only = file.directory(file.first).filter(|first| first.next == 0)?;
    Some(file.first as usize + only.length + size_of::<u32>())
}

fn pnm_length(stream: &[u8]) -> Option<usize> {
    let decoder = PnmDecoder::new(stream).ok()?;
    let (width, height) = decoder.dimensions();
    let bytes = match decoder.subtype() {
        subtype if subtype.sample_encoding() == SampleEncoding::Ascii => 0,
        PnmSubtype::Bitmap(_) => u64::from(width.div_ceil(8)) * u64::from(height),
        _ => decoder.total_bytes(),
    };
    let rest = decoder.into_inner().0.get(bytes as usize..)?;
    // Samples in text, and any space after a picture, have no letters.
    let gap = rest.iter().position(|byte| !byte.is_ascii_digit() && !byte.is_ascii_whitespace())?;
    matches!(rest[gap..], [b'P', b'1'..=b'7', ..]).then(|| stream.len() - rest.len() + gap)
}
