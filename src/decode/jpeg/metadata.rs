//! What a JPEG's header says besides its picture: which way is up, and its colour profile.

use image::metadata::Orientation as Exif;

use crate::backend::Orientation;

const APP1: u8 = 0xe1;
const APP2: u8 = 0xe2;

/// The marker and the contents of each segment. Like libjpeg, it passes over stray bytes.
fn segments(mut header: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let has_length = |pair: &[u8]| matches!(pair, [0xff, 0xc0..=0xcf | 0xda..=0xfe]);
        let at = header.windows(2).position(has_length)?;
        let (&[_, marker, high, low], rest) = header[at..].split_first_chunk()?;
        let length = u16::from_be_bytes([high, low]).saturating_sub(2);
        let (contents, rest) = rest.split_at_checked(length.into())?;
        header = rest;
        Some((marker, contents))
    })
}

/// What follows `name` in each segment with this marker that begins with it.
fn named<'a>(header: &'a [u8], marker: u8, name: &[u8]) -> impl Iterator<Item = &'a [u8]> {
    let marked = segments(header).filter(move |&(found, _)| found == marker);
    marked.filter_map(move |(_, contents)| contents.strip_prefix(name))
}

pub(super) fn orientation(header: &[u8]) -> Orientation {
    let exif = named(header, APP1, b"Exif\0\0").find_map(Exif::from_exif_chunk);
    let number = exif.map_or(1, Exif::to_exif);
    Orientation {
        flips_x: matches!(number, 2 | 3 | 7 | 8),
        flips_y: matches!(number, 3 | 4 | 6 | 7),
        transposes: number >= 5,
    }
}

pub(super) enum Profile {
    Absent,
    Whole(Vec<u8>),
    /// Some of its parts are missing, or there twice.
    Broken,
}

pub(super) fn profile(header: &[u8]) -> Profile {
    // Each part begins with its number, counted from 1, and the number of parts.
    let mut parts: Vec<&[u8]> = named(header, APP2, b"ICC_PROFILE\0").take(256).collect();
    parts.sort_by_key(|part| part.first());
    let Ok(count @ 1..) = u8::try_from(parts.len()) else {
        return if parts.is_empty() { Profile::Absent } else { Profile::Broken };
    };
    let contents = parts.iter().zip(1..=count).map(|(part, at)| part.strip_prefix(&[at, count]));
    let contents: Option<Vec<&[u8]>> = contents.collect();
    contents.map_or(Profile::Broken, |contents| Profile::Whole(contents.concat()))
}
