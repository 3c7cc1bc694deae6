//! AVIF's boxes, round its pictures and its metadata (ISO/IEC 14496-12 and 23008-12).

use super::av1::{Colour, Compressed};
use crate::encode::metadata::OutputMetadata;
use crate::pixels::Shape;
use crate::runtime::{Error, Result};

const ALPHA_ROLE: &[u8] = b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0";
/// Version 0 of a box, with no flags.
const PLAIN: &[u8] = &[0; 4];
/// The item that is shown. The others refer to it.
const PRIMARY: [u8; 2] = 1_u16.to_be_bytes();

fn boxed(name: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let contents = parts.concat();
    [&(8 + contents.len() as u32).to_be_bytes(), name, &contents[..]].concat()
}

struct Item<'a> {
    /// Its type, an empty name, and any media type.
    kind: &'static [u8],
    /// How it belongs to the primary item.
    reference: Option<&'static [u8; 4]>,
    properties: Vec<Vec<u8>>,
    data: &'a [u8],
}

impl<'a> Item<'a> {
    fn picture(size: Shape, picture: &'a Compressed, others: Vec<Vec<u8>>) -> Self {
        let depths = vec![picture.bits; picture.planes.into()];
        let usual = vec![
            boxed(b"ispe", &[PLAIN, &size.width.to_be_bytes(), &size.height.to_be_bytes()]),
            boxed(b"pixi", &[PLAIN, &[picture.planes], &depths]),
            boxed(b"av1C", &[&picture.configuration]),
        ];
        Self {
            kind: b"av01\0",
            reference: None,
            properties: [usual, others].concat(),
            data: &picture.stream,
        }
    }

    fn metadata(kind: &'static [u8], data: &'a [u8]) -> Self {
        Self { kind, reference: Some(b"cdsc"), properties: Vec::new(), data }
    }
}

/// Each item with its number.
fn numbered<'a>(items: &'a [Item<'a>]) -> impl Iterator<Item = ([u8; 2], &'a Item<'a>)> {
    (1..).map(u16::to_be_bytes).zip(items)
}

/// The items' data starts at `first` in the file. The primary item's comes last, so that a reader
/// has the alpha and the metadata before it draws anything.
fn locations(items: &[Item<'_>], first: usize) -> Vec<u8> {
    /// Offsets and lengths have four bytes, and there are no base offsets.
    const FIELD_SIZES: &[u8] = &[0x44, 0];
    const IN_THIS_FILE_AND_IN_ONE_PIECE: [u8; 4] = [0, 0, 0, 1];
    let mut end = first + items.iter().map(|item| item.data.len()).sum::<usize>();
    let mut entries = Vec::new();
    for (number, item) in numbered(items) {
        end -= item.data.len();
        entries.extend(number.into_iter().chain(IN_THIS_FILE_AND_IN_ONE_PIECE));
        entries.extend([end, item.data.len()].into_iter().flat_map(|it| (it as u32).to_be_bytes()));
    }
    boxed(b"iloc", &[PLAIN, FIELD_SIZES, &(items.len() as u16).to_be_bytes(), &entries])
}

fn properties(items: &[Item<'_>]) -> Vec<u8> {
    /// A reader that does not know the property must not show the item.
    const IS_ESSENTIAL: u8 = 0x80;
    let mut listed: Vec<&[u8]> = Vec::new();
    let mut entries = Vec::new();
    let mut pictures = 0_u32;
    for (number, item) in numbered(items).filter(|(_, item)| !item.properties.is_empty()) {
        pictures += 1;
        entries.extend(number);
        entries.push(item.properties.len() as u8);
        for property in &item.properties {
            listed.push(property);
            let is_essential = &property[4..8] == b"av1C";
            entries.push(listed.len() as u8 | if is_essential { IS_ESSENTIAL } else { 0 });
        }
    }
    let uses = boxed(b"ipma", &[PLAIN, &pictures.to_be_bytes(), &entries]);
    boxed(b"iprp", &[&boxed(b"ipco", &listed), &uses])
}

/// All that comes before the box of data, whose contents start at `first`.
fn head(items: &[Item<'_>], first: usize) -> Vec<u8> {
    const VERSION_2: &[u8] = &[2, 0, 0, 0];
    const UNPROTECTED: &[u8] = &[0; 2];
    const ONE: [u8; 2] = 1_u16.to_be_bytes();
    let mut entries = Vec::new();
    let mut references = Vec::new();
    for (number, item) in numbered(items) {
        entries.extend(boxed(b"infe", &[VERSION_2, &number, UNPROTECTED, item.kind]));
        references
            .extend(item.reference.iter().flat_map(|name| boxed(name, &[&number, &ONE, &PRIMARY])));
    }
    let references =
        if items.len() > 1 { boxed(b"iref", &[PLAIN, &references]) } else { Vec::new() };
    let contents: [&[u8]; 7] = [
        PLAIN,
        &boxed(b"hdlr", &[PLAIN, &[0; 4], b"pict", &[0; 13]]),
        &boxed(b"pitm", &[PLAIN, &PRIMARY]),
        &locations(items, first),
        &boxed(b"iinf", &[PLAIN, &(items.len() as u16).to_be_bytes(), &entries]),
        &references,
        &properties(items),
    ];
    [boxed(b"ftyp", &[b"avif", &[0; 4], b"avifmif1miaf"]), boxed(b"meta", &contents)].concat()
}

/// What a file says of its colours.
pub(super) struct Space<'a> {
    pub colour: Colour,
    /// Empty if the code points say it all.
    pub profile: &'a [u8],
}

pub(super) fn still(
    size: Shape,
    picture: &Compressed,
    alpha: Option<&Compressed>,
    space: &Space<'_>,
    metadata: &OutputMetadata,
) -> Result<Vec<u8>> {
    const IS_FULL_RANGE: &[u8] = &[0x80];
    let codes = space.colour.code_points().map(|code| u16::from(code).to_be_bytes());
    let mut colours = vec![boxed(b"colr", &[b"nclx", codes.as_flattened(), IS_FULL_RANGE])];
    if !space.profile.is_empty() {
        colours.push(boxed(b"colr", &[b"prof", space.profile]));
    }
    let mut items = vec![Item::picture(size, picture, colours)];
    if let Some(alpha) = alpha {
        let role = boxed(b"auxC", &[PLAIN, ALPHA_ROLE]);
        items.push(Item { reference: Some(b"auxl"), ..Item::picture(size, alpha, vec![role]) });
    }
    // EXIF follows the offset of its own header.
    let exif = metadata.exif.as_ref().map(|tags| [vec![0; 4], tags.to_bytes()].concat());
    items.extend(exif.as_ref().map(|exif| Item::metadata(b"Exif\0", exif)));
    if !metadata.xmp.is_empty() {
        items.push(Item::metadata(b"mime\0application/rdf+xml\0", &metadata.xmp));
    }

    let first = head(&items, 0).len() + 8;
    let data: usize = items.iter().map(|item| item.data.len()).sum();
    u32::try_from(first + data).map_err(|_| Error::options("the AVIF would be over 4 GiB"))?;
    let head = head(&items, first);
    let length = (8 + data as u32).to_be_bytes();
    let mut parts = vec![&head[..], &length, b"mdat"];
    parts.extend(items.iter().rev().map(|item| item.data));
    Ok(parts.concat())
}
