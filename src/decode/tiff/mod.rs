//! TIFF and BigTIFF. The structure is read here, and libraries decompress the strips and tiles.
//!
//! The `tiff` crate is not used: it refuses palettes, Group 3 faxes, Lab and subsampled YCbCr.

mod assemble;
mod compression;
mod fax;
mod layout;
mod paint;
mod samples;

use std::collections::HashSet;
use std::fmt::Display;

use layout::Layout;
use paint::Colours;

use super::listing::reserve_metadata;
use super::metadata::directory::{Directory, Tagged};
use super::metadata::exif::{self, Tags};
use super::metadata::{iptc, tag};
use super::still::{Codec, Decoded, RowCodec, Still};
use super::{Bytes, Listing};
use crate::pixels::{ColorInfo, Conversion, Depth, Metadata, Orientation, Space, Timeline};
use crate::runtime::{Error, Result, Runtime};

/// Each is remembered, in case they go round in a circle.
const MAX_DIRECTORIES: usize = 200_000;

fn unsupported(kind: impl Display) -> Error {
    Error::input(format!("TIFFs with {kind} are not supported"))
}

fn broken(fault: impl Display) -> Error {
    Error::input(format!("the TIFF is broken: {fault}"))
}

fn directory(file: &[u8], offset: u64) -> Result<Directory<'_>> {
    let directory = Tagged::open(file).and_then(|file| file.directory(offset));
    directory.ok_or_else(|| broken("it is cut off before its directory"))
}

/// Tells `add` where each page's directory is, and gives any damage that hides further ones.
/// Thumbnails, the levels of a pyramid and masks are no pages.
pub(super) fn pages(
    file: Tagged<'_>,
    mut add: impl FnMut(u64) -> Result<()>,
) -> Result<Option<String>> {
    const SMALLER_COPY_OR_MASK: u64 = 0b101;
    let is_page = |page: &Directory<'_>| {
        page.number(tag::SUBFILE_TYPE).unwrap_or(0) & SMALLER_COPY_OR_MASK == 0
    };
    let first = directory(file.bytes, file.first)?;
    let hides_its_picture = !is_page(&first) && first.bytes(tag::SUB_DIRECTORIES).is_some();
    if hides_its_picture || first.bytes(tag::DNG_VERSION).is_some() || file.part(8, 3) == b"CR\x02"
    {
        return Err(unsupported("a camera's raw data"));
    }

    let mut count = 0;
    let mut seen = HashSet::new();
    // Sound directories do not overlap, so together they are no longer than the file.
    let mut room = file.bytes.len();
    let mut offset = file.first;
    let mut damage = None;
    while offset != 0 && seen.insert(offset) {
        let is_sound = |page: &Directory<'_>| page.length <= room && seen.len() <= MAX_DIRECTORIES;
        let Some(page) = file.directory(offset).filter(is_sound) else {
            damage = Some(format!("the directory of page {count} cannot be read"));
            break;
        };
        room -= page.length;
        if is_page(&page) && page.bytes(tag::WIDTH).is_some() {
            add(offset)?;
            count += 1;
        }
        offset = page.next;
    }
    if count == 0 {
        add(file.first)?;
    }
    Ok(damage)
}

pub(super) fn open<'a>(
    file: Bytes<'a>,
    offset: u64,
    runtime: &Runtime<'_>,
) -> Result<(Listing, Still<'a>)> {
    let page = directory(&file, offset)?;
    let layout = Layout::read(&page, &runtime.limits)?;
    let length = |tag: u16| page.bytes(tag).map_or(0, <[u8]>::len);
    let others = [tag::XMP, tag::IPTC, tag::PHOTOSHOP].map(length).iter().sum::<usize>();
    reserve_metadata(length(tag::ICC_PROFILE), others + Tags::bytes_in(&page), runtime)?;
    let paint = &layout.paint;
    let mut listing = Listing {
        depth: layout.samples.depth(),
        color: ColorInfo {
            grey: paint.is_grey(),
            no_alpha: paint.alpha.is_none(),
            ..Default::default()
        },
        metadata: metadata(&page),
        density: exif::density(&page),
        is_lossy: layout.compression.is_jpeg(),
        ..Listing::new("tiff", layout.size, Timeline::still())
    };
    let orientation = Orientation::numbered(page.number(tag::ORIENTATION).unwrap_or(1));
    let orientation = listing.turn(orientation, runtime);
    if paint.samples() < layout.samples.count {
        listing.ignored.push("channels that are neither colour nor alpha are left out".into());
    }
    let is_cut_off = page.unreadable.contains(&tag::ICC_PROFILE);
    let mut profile = page.bytes(tag::ICC_PROFILE).map(Vec::from).or(is_cut_off.then(Vec::new));
    let inks = listing.inks(profile.take_if(|_| matches!(paint.colours, Colours::Cmyk)));
    // Lab says all there is to say, and is made sRGB.
    listing.set_space(Space::of_profile(
        profile.filter(|_| !matches!(paint.colours, Colours::Lab { .. })),
    ));
    let pixel_bytes =
        (assemble::format(paint, inks.is_some()).bytes() * listing.depth.words()) as u64;
    let scratch = assemble::scratch(&layout, runtime.workers.count());
    Ok((
        listing,
        Still {
            file,
            codec: Codec::Rows(RowCodec::Tiff(offset)),
            orientation,
            inks,
            pixel_bytes,
            scratch,
        },
    ))
}

fn metadata(page: &Directory<'_>) -> Metadata {
    let tags = Tags::of(page);
    let among_resources = || page.bytes(tag::PHOTOSHOP).and_then(iptc::among_resources);
    Metadata {
        exif: if tags.is_empty() { Vec::new() } else { tags.to_bytes() },
        xmp: page.bytes(tag::XMP).unwrap_or_default().into(),
        iptc: page.bytes(tag::IPTC).or_else(among_resources).unwrap_or_default().into(),
        ..Metadata::default()
    }
}

/// A CMYK picture is left as inverted inks if there are `inks` to convert it. One with alpha has no
/// room for that, so they are taken and used here.
pub(super) fn decode(
    file: &[u8],
    offset: u64,
    depth: Depth,
    inks: &mut Option<Conversion>,
    detached: &Runtime<'_>,
) -> Result<Decoded> {
    let mut layout = Layout::read(&directory(file, offset)?, &detached.limits)?;
    if inks.is_some() {
        layout.paint.colours = Colours::Inks(inks.take_if(|_| layout.paint.alpha.is_some()));
    }
    detached.workers.parallel(|| assemble::picture(&layout, depth, detached))
}
