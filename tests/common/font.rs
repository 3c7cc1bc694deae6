//! Fonts that are made from the built-in one.

use crate::find;

pub const BUILT_IN: &[u8] = include_bytes!("../../assets/DejaVuSans-Bold.ttf");

/// With a number of 16 bits changed, so far into one of its tables.
fn changed(table: &[u8], offset: usize, number: u16) -> Vec<u8> {
    let entry = find(BUILT_IN, table).unwrap();
    let start = u32::from_be_bytes(*BUILT_IN[entry + 8..].first_chunk().unwrap()) as usize;
    let mut font = BUILT_IN.to_vec();
    font[start + offset..][..2].copy_from_slice(&number.to_be_bytes());
    font
}

/// Its glyphs are half as large.
pub fn halved() -> Vec<u8> {
    changed(b"head", 18, 4096)
}

pub fn with_no_characters() -> Vec<u8> {
    changed(b"cmap", 2, 0)
}
