//! Reads the directories of tagged values that TIFF, BigTIFF and EXIF are made of.

/// The types of a value.
pub const BYTE: u16 = 1;
pub const SHORT: u16 = 3;
pub const LONG: u16 = 4;
pub const RATIONAL: u16 = 5;
pub const UNDEFINED: u16 = 7;
/// This type and those after it are BigTIFF's.
pub const LONG_8: u16 = 16;

/// Bytes to an item of that type.
pub fn item_bytes(kind: u16) -> Option<usize> {
    match kind {
        1 | 2 | 6 | 7 => Some(1),
        3 | 8 => Some(2),
        4 | 9 | 11 | 13 => Some(4),
        5 | 10 | 12 | 16..=18 => Some(8),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    /// The number in up to 8 bytes.
    #[inline]
    pub fn number(self, bytes: &[u8]) -> u64 {
        let push = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        match self {
            Self::Little => bytes.iter().rev().fold(0, push),
            Self::Big => bytes.iter().fold(0, push),
        }
    }

    /// Fills up to 8 bytes with the low end of `number`.
    #[inline]
    pub fn put(self, number: u64, bytes: &mut [u8]) {
        bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]);
        if self == Self::Big {
            bytes.reverse();
        }
    }
}

/// A file of directories.
#[derive(Clone, Copy)]
pub(crate) struct Tagged<'a> {
    pub bytes: &'a [u8],
    pub order: ByteOrder,
    /// Of an offset: 4, or 8 in a BigTIFF.
    word_bytes: usize,
    /// Where the first directory is.
    pub first: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub tag: u16,
    pub kind: u16,
    pub bytes: &'a [u8],
}

pub(crate) struct Directory<'a> {
    pub file: Tagged<'a>,
    pub entries: Vec<Entry<'a>>,
    /// The tags whose values lie outside the file.
    pub unreadable: Vec<u16>,
    /// The bytes of its table.
    pub length: usize,
    /// Where the next directory is, or 0.
    pub next: u64,
}

/// A tag's whole numbers, where they lie.
pub(crate) struct Numbers<'a> {
    order: ByteOrder,
    item_bytes: usize,
    bytes: &'a [u8],
}

impl Numbers<'_> {
    pub fn count(&self) -> usize {
        self.bytes.len() / self.item_bytes
    }

    pub fn get(&self, index: usize) -> Option<u64> {
        self.bytes.chunks(self.item_bytes).nth(index).map(|item| self.order.number(item))
    }
}

impl<'a> Tagged<'a> {
    pub fn open(bytes: &'a [u8]) -> Option<Self> {
        let (order, word_bytes) = match bytes.first_chunk()? {
            b"II\x2a\0" => (ByteOrder::Little, 4),
            b"MM\0\x2a" => (ByteOrder::Big, 4),
            b"II\x2b\0" => (ByteOrder::Little, 8),
            b"MM\0\x2b" => (ByteOrder::Big, 8),
            _ => return None,
        };
        let first = bytes.get(word_bytes..2 * word_bytes).map_or(0, |word| order.number(word));
        Some(Self { bytes, order, word_bytes, first })
    }

    /// As much of a part as is there.
    pub fn part(&self, offset: u64, length: u64) -> &'a [u8] {
        let rest = self.bytes.get(offset as usize..).unwrap_or_default();
        &rest[..rest.len().min(length as usize)]
    }

    pub fn directory(self, offset: u64) -> Option<Directory<'a>> {
        let count_bytes = if self.word_bytes == 8 { 8 } else { 2 };
        let entry_bytes = 4 + 2 * self.word_bytes;
        let rest = self.bytes.get(offset as usize..).filter(|_| offset != 0)?;
        let (count, rest) = rest.split_at_checked(count_bytes)?;
        let count = u16::try_from(self.order.number(count)).ok()?;
        let (table, rest) = rest.split_at_checked(usize::from(count) * entry_bytes)?;
        let next = rest.get(..self.word_bytes).map_or(0, |word| self.order.number(word));
        let length = count_bytes + table.len();
        let mut directory =
            Directory { file: self, entries: Vec::new(), unreadable: Vec::new(), length, next };
        for entry in table.chunks(entry_bytes) {
            let [tag, kind] = [0, 2].map(|at| self.order.number(&entry[at..at + 2]) as u16);
            match self.value(kind, &entry[4..]) {
                Some(bytes) => directory.entries.push(Entry { tag, kind, bytes }),
                None => directory.unreadable.push(tag),
            }
        }
        Some(directory)
    }

    /// `words` are a count, and either the value or where it is.
    fn value(&self, kind: u16, words: &'a [u8]) -> Option<&'a [u8]> {
        let (count, place) = words.split_at(self.word_bytes);
        let length = (self.order.number(count) as usize).checked_mul(item_bytes(kind)?)?;
        let elsewhere = || self.bytes.get(self.order.number(place) as usize..)?.get(..length);
        place.get(..length).or_else(elsewhere)
    }
}

impl<'a> Directory<'a> {
    fn entry(&self, tag: u16) -> Option<Entry<'a>> {
        self.entries.iter().copied().find(|entry| entry.tag == tag)
    }

    pub fn bytes(&self, tag: u16) -> Option<&'a [u8]> {
        self.entry(tag).map(|entry| entry.bytes)
    }

    /// Whole numbers. There are none if the tag is missing.
    pub fn list(&self, tag: u16) -> Numbers<'a> {
        let Entry { kind, bytes, .. } =
            self.entry(tag).unwrap_or(Entry { tag, kind: BYTE, bytes: &[] });
        Numbers { order: self.file.order, item_bytes: item_bytes(kind).unwrap_or(1), bytes }
    }

    pub fn numbers(&self, tag: u16) -> impl ExactSizeIterator<Item = u64> + use<'a> {
        let Numbers { order, item_bytes, bytes } = self.list(tag);
        bytes.chunks(item_bytes).map(move |item| order.number(item))
    }

    pub fn number(&self, tag: u16) -> Option<u64> {
        self.numbers(tag).next()
    }

    /// `None` unless the tag has exactly `N` fractions.
    pub fn fractions<const N: usize>(&self, tag: u16) -> Option<[f32; N]> {
        let entry =
            self.entry(tag).filter(|entry| entry.kind == RATIONAL && entry.bytes.len() == 8 * N)?;
        let word = |at: usize| self.file.order.number(&entry.bytes[4 * at..][..4]) as f32;
        Some(std::array::from_fn(|at| word(2 * at) / word(2 * at + 1).max(1.0)))
    }
}
