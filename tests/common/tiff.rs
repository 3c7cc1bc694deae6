//! Writes TIFFs tag by tag.

use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct Page {
    /// Each with its type, its count and its bytes.
    tags: BTreeMap<u16, (u16, usize, Vec<u8>)>,
    pieces: Vec<Vec<u8>>,
}

impl Page {
    /// In one strip.
    pub fn new(size: (u16, u16), photometric: u16, bits: &[u16], data: &[u8]) -> Self {
        let page = Self::default().tag(256, &[size.0]).tag(257, &[size.1]).tag(258, bits);
        page.tag(262, &[photometric]).tag(277, &[bits.len() as u16]).pieces([data.to_vec()])
    }

    pub fn tag(mut self, tag: u16, values: &[u16]) -> Self {
        self.tags.insert(tag, (3, values.len(), bytemuck::cast_slice(values).to_vec()));
        self
    }

    pub fn fraction(mut self, tag: u16, whole: u32) -> Self {
        self.tags.insert(tag, (5, 1, bytemuck::cast_slice(&[whole, 1]).to_vec()));
        self
    }

    pub fn bytes(mut self, tag: u16, bytes: &[u8]) -> Self {
        self.tags.insert(tag, (7, bytes.len(), bytes.to_vec()));
        self
    }

    /// Its strips, or its tiles if it has a tile width.
    pub fn pieces(self, pieces: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Self { pieces: pieces.into_iter().collect(), ..self }
    }

    pub fn file(&self) -> Vec<u8> {
        file(std::slice::from_ref(self), false)
    }
}

/// Each page's data comes before its directory.
pub fn file(pages: &[Page], is_big: bool) -> Vec<u8> {
    let size = if is_big { 8 } else { 4 };
    let word = |number: usize| number.to_le_bytes()[..size].to_vec();
    let mut file = [if is_big { &b"II+\0\x08\0\0\0"[..] } else { b"II*\0" }, &word(0)].concat();
    for page in pages {
        let link = file.len() - size;
        let mut append = |bytes: &[u8]| {
            let at = file.len();
            file.extend(bytes);
            file.resize(file.len().next_multiple_of(2), 0);
            at
        };
        let mut tags = page.tags.clone();
        let offsets: Vec<u8> = page.pieces.iter().flat_map(|piece| word(append(piece))).collect();
        let lengths: Vec<u8> = page.pieces.iter().flat_map(|piece| word(piece.len())).collect();
        let names = if tags.contains_key(&322) { [324, 325] } else { [273, 279] };
        for (tag, words) in
            names.into_iter().zip([offsets, lengths]).filter(|(_, words)| !words.is_empty())
        {
            tags.insert(tag, (if is_big { 16 } else { 4 }, page.pieces.len(), words));
        }
        let mut table = tags.len().to_le_bytes()[..if is_big { 8 } else { 2 }].to_vec();
        for (tag, (kind, count, mut value)) in tags {
            if value.len() > size {
                value = word(append(&value));
            }
            value.resize(size, 0);
            table.extend(
                [&tag.to_le_bytes()[..], &kind.to_le_bytes(), &word(count), &value].concat(),
            );
        }
        let at = append(&[table, word(0)].concat());
        file[link..link + size].copy_from_slice(&word(at));
    }
    file
}
