//! What a JPEG's header says besides its picture: its metadata and its colour profile.

use crate::decode::metadata::{exif, iptc};
use crate::pixels::{Density, Metadata};

pub(crate) const APP0: u8 = 0xe0;
pub(crate) const APP1: u8 = 0xe1;
pub(crate) const APP2: u8 = 0xe2;
pub(crate) const APP13: u8 = 0xed;
pub(crate) const START_OF_SCAN: u8 = 0xda;

pub(crate) const JFIF_PREFIX: &[u8] = b"JFIF\0";
pub(crate) const PROFILE_PREFIX: &[u8] = b"ICC_PROFILE\0";
pub(crate) const XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
const MORE_XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xmp/extension/\0";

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

/// All that comes before the first scan's data, or the whole file if there is no scan.
pub(crate) fn header(file: &[u8]) -> &[u8] {
    let scan = segments(file).find(|&(marker, _)| marker == START_OF_SCAN);
    scan.map_or(file, |(_, fields)| {
        &file[..fields.as_ptr_range().end.addr() - file.as_ptr().addr()]
    })
}

/// What follows `name` in each segment with this marker that begins with it.
fn named<'a>(header: &'a [u8], marker: u8, name: &[u8]) -> impl Iterator<Item = &'a [u8]> {
    let marked = segments(header).filter(move |&(found, _)| found == marker);
    marked.filter_map(move |(_, contents)| contents.strip_prefix(name))
}

pub(crate) fn metadata(header: &[u8]) -> Metadata {
    let first = |name: &[u8]| named(header, APP1, name).next();
    let resources = named(header, APP13, iptc::JPEG_PREFIX).collect::<Vec<_>>().concat();
    Metadata {
        exif: first(exif::PREFIX).map(exif::without_prefix).unwrap_or_default().into(),
        xmp: first(XMP_PREFIX).unwrap_or_default().into(),
        iptc: iptc::among_resources(&resources).unwrap_or_default().into(),
        left_behind: first(MORE_XMP_PREFIX).map(|_| "extended XMP").into_iter().collect(),
        ..Metadata::default()
    }
}

/// From JFIF's segment. A bare ratio with no unit does not count: ffmpeg leaves one in each frame
/// that it has scaled, and no viewer respects it.
pub(crate) fn density(header: &[u8]) -> Option<Density> {
    let &[_, _, unit, a, b, c, d] = named(header, APP0, JFIF_PREFIX).next()?.first_chunk()?;
    let inches = match unit {
        1 => Density::INCH,
        2 => Density::CENTIMETRE,
        _ => return None,
    };
    Density::new([[a, b], [c, d]].map(|bytes| u16::from_be_bytes(bytes).into()), Some(inches))
}

pub(crate) fn profile_bytes(header: &[u8]) -> usize {
    named(header, APP2, PROFILE_PREFIX).map(<[u8]>::len).sum()
}

/// It is empty, and so broken, if some of its parts are missing or there twice.
pub(crate) fn profile(header: &[u8]) -> Option<Vec<u8>> {
    // Each part begins with its number, counted from 1, and the number of parts.
    let mut parts: Vec<&[u8]> = named(header, APP2, PROFILE_PREFIX).take(255).collect();
    parts.sort_by_key(|part| part.first());
    let count = parts.len() as u8;
    let contents = parts.iter().zip(1..=count).map(|(part, at)| part.strip_prefix(&[at, count]));
    let contents: Option<Vec<&[u8]>> = contents.collect();
    (count > 0).then(|| contents.unwrap_or_default().concat())
}

/// Whether more pictures follow that belong to this one, such as a preview or a gain map.
pub(crate) fn has_companions(header: &[u8]) -> bool {
    named(header, APP2, b"MPF\0").next().is_some()
}
