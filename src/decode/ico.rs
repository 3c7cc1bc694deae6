//! Finds the PNG in an icon. The `image` crate would read that with no bound on its profile.

use std::cmp::Reverse;

use super::png;

const SIGNATURE: &[u8] = b"\0\0\x01\0";

type Entry = [u8; 16];

/// Where the icon's best picture begins, if that is a PNG.
pub(super) fn png_start(file: &[u8]) -> Option<usize> {
    let (count, rest) = file.strip_prefix(SIGNATURE)?.split_first_chunk()?;
    let entries: &[Entry] = rest.as_chunks().0.get(..u16::from_le_bytes(*count).into())?;
    let (last, others) = entries.split_last()?;
    // Ties must fall as in the `image` crate, which reads the file if this finds no PNG.
    let best = [last].into_iter().chain(others).min_by_key(|entry| Reverse(worth(entry)))?;
    let start = u32::from_le_bytes(*best.last_chunk()?) as usize;
    file.get(start..)?.starts_with(png::SIGNATURE).then_some(start)
}

/// Its bits to a pixel, and then its area.
fn worth(entry: &Entry) -> (u16, u32) {
    let side = |stored: u8| if stored == 0 { 256 } else { u32::from(stored) };
    (u16::from_le_bytes([entry[6], entry[7]]), side(entry[0]) * side(entry[1]))
}
