//! PNG's chunks. The `png` crate decodes the pictures in them.

pub mod animation;
pub mod metadata;
pub mod original;
pub mod plain;
pub mod still;

use crate::pixels::Shape;

pub(crate) const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

#[derive(Clone, Copy)]
pub(crate) struct Chunk<'a> {
    pub name: [u8; 4],
    /// As much as is there.
    pub data: &'a [u8],
    /// `None` if the file ends first.
    crc: Option<u32>,
    /// Where in the file the next chunk begins.
    pub end: usize,
}

impl Chunk<'_> {
    /// Whether it is all there, and its CRC is wrong.
    fn is_corrupt(&self) -> bool {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(&self.name);
        hasher.update(self.data);
        self.crc.is_some_and(|crc| crc != hasher.finalize())
    }
}

/// Each chunk of a PNG, up to and with `IEND`.
pub(crate) fn chunks(png: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    let mut next = Some(SIGNATURE.len());
    std::iter::from_fn(move || {
        let start = next?;
        let (length, tail) = png.get(start..)?.split_first_chunk()?;
        let (&name, tail) = tail.split_first_chunk()?;
        let length = u32::from_be_bytes(*length) as usize;
        let (data, tail) = tail.split_at(length.min(tail.len()));
        let end = start + 12 + length;
        next = (&name != b"IEND").then_some(end);
        Some(Chunk { name, data, crc: tail.first_chunk().map(|crc| u32::from_be_bytes(*crc)), end })
    })
}

/// The chunks of that name that come before the picture.
fn in_header<'a>(png: &'a [u8], name: &[u8; 4]) -> impl Iterator<Item = Chunk<'a>> {
    chunks(png).take_while(|chunk| &chunk.name != b"IDAT").filter(move |chunk| &chunk.name == name)
}

/// What the header claims, if it is there.
pub(super) fn size(png: &[u8]) -> Option<Shape> {
    let [width, height] = words(in_header(png, b"IHDR").next()?.data)?;
    Some(Shape::still(width, height))
}

/// The big-endian words at the start of `data`, if there are that many.
fn words<const N: usize>(data: &[u8]) -> Option<[u32; N]> {
    Some(data.as_chunks().0.first_chunk()?.map(u32::from_be_bytes))
}
