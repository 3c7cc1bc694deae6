//! EXIF as a tree of values, which can be changed and written again.

use std::collections::BTreeMap;
use std::ops::Range;

use super::directory::{ByteOrder, Directory, LONG, LONG_8, RATIONAL, SHORT, Tagged, item_bytes};
use super::tag;
use crate::pixels::{Density, Orientation, Shape};

/// Entries may share their bytes, so a small file could otherwise be copied many times over.
const MAX_BYTES: usize = 16 << 20;
/// A maker's note further on than this would leave too large a gap if it stayed there.
const FURTHEST_NOTE: usize = 1 << 16;

/// A value of the resolution's unit.
const PER_INCH: u32 = 2;

pub(crate) const PREFIX: &[u8] = b"Exif\0\0";

/// JPEG puts a prefix before EXIF, and some writers of other formats copy that too.
pub(crate) fn without_prefix(exif: &[u8]) -> &[u8] {
    exif.strip_prefix(PREFIX).unwrap_or(exif)
}

fn first_directory(exif: &[u8]) -> Option<Directory<'_>> {
    Tagged::open(exif).and_then(|file| file.directory(file.first))
}

pub(crate) fn orientation(exif: &[u8]) -> Orientation {
    let number = first_directory(exif).and_then(|first| first.number(tag::ORIENTATION));
    Orientation::numbered(number.unwrap_or(1))
}

/// What the resolution tags of a TIFF's page, or of EXIF, say.
pub(crate) fn density(directory: &Directory<'_>) -> Option<Density> {
    let [across] = directory.fractions(tag::X_RESOLUTION)?;
    let [down] = directory.fractions(tag::Y_RESOLUTION).unwrap_or([across]);
    let inches = match directory.number(tag::RESOLUTION_UNIT).unwrap_or(PER_INCH.into()) {
        2 => Some(Density::INCH),
        3 => Some(Density::CENTIMETRE),
        _ => None,
    };
    Density::new([across, down].map(f64::from), inches)
}

/// EXIF's pixels to the inch. It is too often out of date to be trusted with the pixels' shape.
pub(crate) fn dpi(exif: &[u8]) -> Option<f64> {
    density(&first_directory(exif)?).filter(|density| density.is_square())?.dpi()
}

#[derive(Clone)]
enum Value {
    Items { kind: u16, bytes: Vec<u8> },
    Directory(Values),
}

type Values = BTreeMap<u16, Value>;

/// What a first directory says about its picture, with the directories that it leads to. How the
/// picture is stored is left out, and so is the thumbnail, which would show it as it was.
#[derive(Clone)]
pub(crate) struct Tags {
    /// As it was read, since a maker's note cannot be turned round.
    pub order: ByteOrder,
    values: Values,
    /// Where the maker's note lay. It goes back there, since many point into themselves.
    note: Range<usize>,
}

/// Whether a tag of the first directory still holds for a resized copy.
fn is_descriptive(tag: u16) -> bool {
    let tiff = matches!(tag, 269..=272 | 274 | 282 | 283 | 285 | 296 | 305 | 306 | 315 | 316);
    let rating_or_exif =
        matches!(tag, 18246 | 18249 | 33432..=33437 | 34850..=37522 | 40091..=42100);
    tiff || rating_or_exif || tag == tag::EXIF_DIRECTORY
}

/// Whether a tag points to a further directory. `name` is the tag that led to its own.
fn leads_on(name: Option<u16>, tag: u16) -> bool {
    matches!(
        (name, tag),
        (None, tag::EXIF_DIRECTORY | tag::GPS_DIRECTORY)
            | (Some(tag::EXIF_DIRECTORY), tag::INTEROP_DIRECTORY)
    )
}

impl Tags {
    pub fn new() -> Self {
        Self { order: ByteOrder::Little, values: Values::new(), note: 0..0 }
    }

    pub fn read(exif: &[u8]) -> Option<Self> {
        first_directory(exif).map(|first| Self::of(&first))
    }

    pub fn of(first: &Directory<'_>) -> Self {
        let mut tags = Self { order: first.file.order, ..Self::new() };
        tags.values = tags.copy(first, None, &mut Self::bytes_in(first));
        tags
    }

    /// The most that is copied from a directory and those that it leads to.
    pub fn bytes_in(first: &Directory<'_>) -> usize {
        let descriptive = || first.entries.iter().filter(|entry| is_descriptive(entry.tag));
        let max = match descriptive().any(|entry| leads_on(None, entry.tag)) {
            true => MAX_BYTES,
            false => descriptive().map(|entry| entry.bytes.len()).sum(),
        };
        max.min(MAX_BYTES).min(first.file.bytes.len())
    }

    /// `name` is the tag that led to this directory.
    fn copy(&mut self, directory: &Directory<'_>, name: Option<u16>, room: &mut usize) -> Values {
        let mut values = Values::new();
        for entry in
            directory.entries.iter().filter(|entry| name.is_some() || is_descriptive(entry.tag))
        {
            if values.contains_key(&entry.tag) {
                continue;
            }
            match entry.tag {
                tag if leads_on(name, tag) => {
                    let offset = directory.number(entry.tag).unwrap_or(0);
                    let inner = directory.file.directory(offset);
                    let inner = inner.map(|inner| self.copy(&inner, Some(entry.tag), room));
                    values.insert(entry.tag, Value::Directory(inner.unwrap_or_default()));
                }
                _ if entry.kind >= LONG_8 || entry.bytes.len() > *room => {}
                _ => {
                    let at = entry.bytes.as_ptr().addr() - directory.file.bytes.as_ptr().addr();
                    if entry.tag == tag::MAKER_NOTE && (8..FURTHEST_NOTE).contains(&at) {
                        self.note = at..at + entry.bytes.len();
                    }
                    *room -= entry.bytes.len();
                    values.insert(
                        entry.tag,
                        Value::Items { kind: entry.kind, bytes: entry.bytes.into() },
                    );
                }
            }
        }
        values
    }

    /// The author and the copyright alone, or `None` if it has neither.
    pub fn only_rights(mut self) -> Option<Self> {
        self.values.retain(|tag, _| [tag::ARTIST, tag::COPYRIGHT].contains(tag));
        self.note = 0..0;
        (!self.is_empty()).then_some(self)
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn has(&self, tag: u16) -> bool {
        self.values.contains_key(&tag)
    }

    pub fn set_bytes(&mut self, tag: u16, kind: u16, bytes: &[u8]) {
        self.values.insert(tag, Value::Items { kind, bytes: bytes.into() });
    }

    /// A fraction is two numbers.
    pub fn set(&mut self, tag: u16, kind: u16, numbers: &[u32]) {
        self.values.insert(tag, items(self.order, kind, numbers));
    }

    /// Makes the tags true of an upright picture of that size.
    pub fn describe(&mut self, size: Shape) {
        if self.has(tag::ORIENTATION) {
            self.set(tag::ORIENTATION, SHORT, &[1]);
        }
        let Some(Value::Directory(exif)) = self.values.get_mut(&tag::EXIF_DIRECTORY) else {
            return;
        };
        for (tag, side) in [(tag::EXIF_WIDTH, size.width), (tag::EXIF_HEIGHT, size.height)] {
            exif.entry(tag).and_modify(|value| *value = items(self.order, LONG, &[side]));
        }
    }

    pub fn set_dpi(&mut self, dpi: f64) {
        const PARTS: u32 = 100;
        let fraction = [(dpi * f64::from(PARTS)).round() as u32, PARTS];
        self.set(tag::X_RESOLUTION, RATIONAL, &fraction);
        self.set(tag::Y_RESOLUTION, RATIONAL, &fraction);
        self.set(tag::RESOLUTION_UNIT, SHORT, &[PER_INCH]);
    }

    /// A TIFF header and the directories.
    pub fn to_bytes(&self) -> Vec<u8> {
        let signature = if self.order == ByteOrder::Big { b"MM\0\x2a" } else { b"II\x2a\0" };
        let mut writer = Writer { tags: self, out: [*signature, [0; 4]].concat(), free: 8 };
        let first = writer.directory(&self.values);
        writer.put(4..8, first);
        writer.out
    }
}

fn items(order: ByteOrder, kind: u16, numbers: &[u32]) -> Value {
    let each = if kind == SHORT { 2 } else { 4 };
    let mut bytes = vec![0; each * numbers.len()];
    bytes.chunks_mut(each).zip(numbers).for_each(|(item, &number)| order.put(number.into(), item));
    Value::Items { kind, bytes }
}

struct Writer<'a> {
    tags: &'a Tags,
    out: Vec<u8>,
    free: usize,
}

impl Writer<'_> {
    /// Finds room, on an even offset and clear of the maker's note.
    fn reserve(&mut self, length: usize) -> usize {
        let note = &self.tags.note;
        let is_clear = self.free + length <= note.start || self.free >= note.end;
        let at = if is_clear { self.free } else { note.end.next_multiple_of(2) };
        self.free = (at + length).next_multiple_of(2);
        self.out.resize(self.out.len().max(self.free), 0);
        at
    }

    fn put(&mut self, place: Range<usize>, number: usize) {
        self.tags.order.put(number as u64, &mut self.out[place]);
    }

    fn copy(&mut self, at: usize, bytes: &[u8]) {
        self.out.resize(self.out.len().max((at + bytes.len()).next_multiple_of(2)), 0);
        self.out[at..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Gives its offset.
    fn directory(&mut self, values: &Values) -> usize {
        let start = self.reserve(2 + 12 * values.len() + 4);
        self.put(start..start + 2, values.len());
        for ((&tag, value), at) in values.iter().zip((start + 2..).step_by(12)) {
            let (kind, count) = match value {
                Value::Items { kind, bytes } => {
                    (*kind, bytes.len() / item_bytes(*kind).unwrap_or(1))
                }
                Value::Directory(_) => (LONG, 1),
            };
            self.put(at..at + 2, tag.into());
            self.put(at + 2..at + 4, kind.into());
            self.put(at + 4..at + 8, count);
            let offset = match value {
                Value::Directory(inner) => self.directory(inner),
                Value::Items { bytes, .. } if bytes.len() <= 4 => {
                    self.copy(at + 8, bytes);
                    continue;
                }
                Value::Items { bytes, .. } => {
                    let note = &self.tags.note;
                    let stays = tag == tag::MAKER_NOTE && bytes.len() == note.len();
                    let offset = if stays { note.start } else { self.reserve(bytes.len()) };
                    self.copy(offset, bytes);
                    offset
                }
            };
            self.put(at + 8..at + 12, offset);
        }
        start
    }
}
