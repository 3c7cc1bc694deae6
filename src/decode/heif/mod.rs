//! HEIC and AVIF. `heic-rs` reads the boxes that describe their stills.

pub mod animation;
#[cfg_attr(not(feature = "avif"), path = "no_av1.rs")]
mod av1;
mod hevc;
mod item;
mod painting;
mod placement;
mod tiles;
mod track;

use std::collections::HashSet;
use std::fmt::Display;

use heic_rs::boxes::{BoxHeader, BoxIter};
use heic_rs::context::Context;
use heic_rs::ftyp::FileType;
use heic_rs::meta::iloc::Construction;
use heic_rs::meta::iref::RefKind;
use heic_rs::{Brand, Nclx};
use item::{Coding, Item};
use placement::Placement;
pub(super) use tiles::load;

use super::listing::reserve_metadata;
use super::metadata::exif;
use super::still::{Codec, Still};
use super::{Bytes, Listing};
use crate::backend::hevc::ChromaFormat;
use crate::pixels::{Cicp, ColorInfo, Depth, Metadata, Space, Timeline};
use crate::runtime::{Error, ErrorKind, Need, Result, Runtime};

/// Items are looked up one by one. A photo of 200 megapixels has 800.
const MAX_ITEMS: usize = 10_000;

fn broken(cause: heic_rs::Error) -> Error {
    Error::caused(ErrorKind::BadInput, cause).about("cannot decode the picture")
}

fn unsupported(kind: impl Display) -> Error {
    Error::input(format!("HEIF and AVIF files with {kind} are not supported"))
}

/// A HEIC or an AVIF has one of these.
pub(crate) const BRANDS: [&[u8; 4]; 8] =
    [b"mif1", b"msf1", b"heic", b"heix", b"hevc", b"hevx", b"avif", b"avis"];

pub(super) fn is_heif(file: &[u8]) -> bool {
    let Some(Ok(first)) = BoxIter::new(file).next() else { return false };
    first.is(b"ftyp") && first.payload.as_chunks().0.iter().any(|brand| BRANDS.contains(&brand))
}

fn has_box(file: &[u8], name: &[u8; 4]) -> bool {
    BoxIter::new(file).map_while(|found| found.ok()).any(|found| found.is(name))
}

/// The boxes that describe the items.
fn meta_boxes(file: &[u8]) -> impl Iterator<Item = BoxHeader<'_>> {
    let boxes = |bytes| BoxIter::new(bytes).map_while(|found| found.ok());
    let metas = boxes(file).filter(|found| found.is(b"meta"));
    metas.flat_map(move |meta| boxes(meta.payload.get(4..).unwrap_or_default()))
}

/// What [`context`] allocates, at most.
fn context_bytes(file: &[u8]) -> u64 {
    /// A byte of a table may be a whole entry, and lists grow by doubling.
    const GROWTH: u64 = 48;
    let tables = meta_boxes(file).filter(|found| !found.is(b"idat"));
    GROWTH * tables.map(|found| 8 + found.payload.len() as u64).sum::<u64>()
}

fn context(file: &[u8]) -> Result<Context<'_>> {
    // Extents that take no bytes to list could be millions.
    if meta_boxes(file).any(|found| found.is(b"iloc") && found.payload.get(4) == Some(&0)) {
        return Err(unsupported("extents that have no offset or length"));
    }
    if has_box(file, b"moov") && !has_box(file, b"meta") {
        return Err(unsupported("a sequence and no still"));
    }
    let meta = heic_rs::meta::parse(file).map_err(broken)?;
    if meta.items.len().max(meta.refs.len()).max(meta.locations.len()) > MAX_ITEMS {
        return Err(unsupported(format!("over {MAX_ITEMS} items")));
    }
    // Each level of such items would multiply the work.
    if meta.locations.iter().any(|place| place.construction == Construction::Item) {
        return Err(unsupported("items that are cut from other items"));
    }
    // Its own reader of brands refuses AVIF, and nothing else looks at them.
    let ftyp = FileType {
        major: Brand::Mif1,
        effective: Brand::Mif1,
        minor_version: 0,
        compatible_count: 0,
    };
    Ok(Context { file, ftyp, meta })
}

/// The primary item, and then each other picture that is no part, thumbnail or mask of one.
pub(super) fn pages(file: &[u8], runtime: &Runtime<'_>) -> Result<Vec<u32>> {
    runtime.memory.reserve(context_bytes(file))?;
    let meta = context(file)?.meta;
    let thumbnail =
        meta.refs.iter().find(|it| it.kind == RefKind::Thmb && it.to.contains(&meta.primary));
    if let Some(link) = thumbnail.filter(|_| runtime.prefers_thumbnail) {
        return Ok(vec![link.from]);
    }
    let mut taken = HashSet::from([meta.primary]);
    for link in &meta.refs {
        match link.kind {
            RefKind::Dimg => taken.extend(&link.to),
            RefKind::Thmb | RefKind::Auxl => taken.extend([link.from]),
            _ => {}
        }
    }
    let pictures =
        meta.items.iter().filter(|item| matches!(&item.item_type, b"hvc1" | b"av01" | b"grid"));
    let others = pictures.filter(|item| !item.hidden && !taken.contains(&item.id));
    Ok([meta.primary].into_iter().chain(others.map(|item| item.id)).collect())
}

pub(super) fn open<'a>(
    file: Bytes<'a>,
    id: u32,
    runtime: &Runtime<'_>,
) -> Result<(Listing, Still<'a>)> {
    runtime.memory.reserve(context_bytes(&file))?;
    let context = context(&file)?;
    let item = Item::open(&context, id)?;
    let alpha = item.alpha()?;
    let mut scratch = Need::default();
    for item in [&item].into_iter().chain(&alpha) {
        runtime.limits.check_input(item.size)?;
        scratch += item.check(runtime)?;
    }
    reserve_metadata(item.profile().map_or(0, <[u8]>::len), 0, runtime)?;
    // EXIF may give an orientation too, but only the boxes count.
    let placement = item.placement()?;
    let mut listing = Listing {
        metadata: metadata(&context, id, runtime)?,
        ..describe(item.format(), &item.coding()?, placement, item.profile(), alpha.is_some())
    };
    if has_box(&file, b"moov") {
        listing
            .ignored
            .push("only the still is read, and not the sequence that comes with it".into());
    }
    let orientation = placement.orientation;
    let codec = Codec::Heif { item: id, is_av1: item.is_av1 };
    Ok((listing, Still { file, codec, orientation, inks: None, pixel_bytes: 0, scratch }))
}

/// As a still with no metadata.
fn describe(
    format: &str,
    coding: &Coding,
    placement: Placement,
    profile: Option<&[u8]>,
    has_alpha: bool,
) -> Listing {
    let grey = coding.chroma == ChromaFormat::Grey;
    let mut listing = Listing {
        depth: if coding.bits > 8 { Depth::Sixteen } else { Depth::Eight },
        color: ColorInfo { grey, no_alpha: !has_alpha, ..Default::default() },
        // A lossless picture keeps red, green and blue, for which the matrix is 0.
        is_lossy: coding.signal.matrix_code != 0,
        ..Listing::new(format, placement.size(), Timeline::still())
    };
    listing.set_space(space(profile, coding.signal));
    listing
}

/// A profile prevails over the code points.
fn space(profile: Option<&[u8]>, signal: Nclx) -> Space {
    let [primaries, transfer] =
        [signal.primaries, signal.transfer].map(|code| u8::try_from(code).unwrap_or(0));
    let cicp = Cicp { primaries, transfer, is_full_range: true };
    let cicp = (profile.is_none() && !cicp.is_srgb()).then_some(cicp);
    Space { cicp, ..Space::of_profile(profile.map(Vec::from)) }
}

fn metadata(context: &Context<'_>, id: u32, runtime: &Runtime<'_>) -> Result<Metadata> {
    let items = [context.exif_item(id), context.xmp_item(id)];
    let bytes = items.into_iter().flatten().map(|item| item::data_bytes(context, item)).sum();
    reserve_metadata(0, bytes, runtime)?;
    let [exif, xmp] =
        items.map(|item| item.and_then(|item| context.item_data(item).ok()).unwrap_or_default());
    let exif = exif::without_prefix(heic_rs::metadata::exif_tiff(&exif).unwrap_or(&exif)).into();
    Ok(Metadata { exif, xmp: xmp.into(), ..Metadata::default() })
}

/// An animation shares that of the still which comes with it, if one does.
fn primary_metadata(file: &[u8], runtime: &Runtime<'_>) -> Result<Metadata> {
    runtime.memory.reserve(context_bytes(file))?;
    context(file).map_or(Ok(Metadata::default()), |it| metadata(&it, it.meta.primary, runtime))
}
