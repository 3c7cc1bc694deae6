//! What a PNG says of its colours, and its metadata.

use std::io::{self, Read};

use flate2::read::ZlibDecoder;

use super::{Chunk, chunks, in_header, words};
use crate::decode::listing::reserve_metadata;
use crate::decode::metadata::{exif, iptc};
use crate::pixels::{Cicp, Density, Metadata, Space};
use crate::runtime::{Result, Runtime};

/// What a profile or a text may inflate to.
const MAX_BYTES: u64 = 32 << 20;

pub(crate) const XMP_KEYWORD: &str = "XML:com.adobe.xmp";
/// ImageMagick's keywords for metadata in hexadecimal begin so.
pub(crate) const RAW_KEYWORD: &str = "Raw profile type ";

/// A profile or a text, as its chunk holds it.
#[derive(Clone, Copy)]
enum Stored<'a> {
    Plain(&'a [u8]),
    Compressed(&'a [u8]),
}

impl Stored<'_> {
    /// `reserve` is told its length before it is held. `None` if it is broken or too long.
    fn read(self, reserve: impl FnOnce(usize) -> Result<()>) -> Result<Option<Vec<u8>>> {
        let compressed = match self {
            Self::Plain(bytes) => return reserve(bytes.len()).map(|()| Some(bytes.into())),
            Self::Compressed(compressed) => compressed,
        };
        let inflating = || ZlibDecoder::new(compressed).take(MAX_BYTES + 1);
        let Ok(length @ ..=MAX_BYTES) = io::copy(&mut inflating(), &mut io::sink()) else {
            return Ok(None);
        };
        reserve(length as usize)?;
        let mut bytes = vec![0; length as usize];
        Ok(inflating().read_exact(&mut bytes).ok().map(|()| bytes))
    }
}

/// What follows the first zero.
fn after_name(data: &[u8]) -> Option<&[u8]> {
    data.splitn(2, |&byte| byte == 0).nth(1)
}

pub(crate) fn space(png: &[u8], runtime: &Runtime<'_>) -> Result<Space> {
    let data = |name: &[u8; 4]| {
        in_header(png, name).find(|chunk| !chunk.is_corrupt()).map(|chunk| chunk.data)
    };
    let is_srgb = data(b"sRGB").is_some();
    // One that does not inflate is left empty, and so broken.
    let profile = |data: &[u8]| {
        let compressed = after_name(data).and_then(|rest| rest.get(1..)).unwrap_or_default();
        let profile =
            Stored::Compressed(compressed).read(|bytes| reserve_metadata(bytes, 0, runtime));
        profile.map(Option::unwrap_or_default)
    };
    Ok(Space {
        cicp: data(b"cICP").and_then(<[u8]>::first_chunk).map(
            |&[primaries, transfer, _, range]| Cicp {
                primaries,
                transfer,
                is_full_range: range != 0,
            },
        ),
        icc: data(b"iCCP").map(profile).transpose()?,
        gamma: data(b"gAMA")
            .and_then(words)
            .map(|[gamma]| gamma)
            .filter(|&gamma| gamma > 0 && !is_srgb),
        chromaticities: data(b"cHRM").and_then(words).filter(|_| !is_srgb),
    })
}

/// From `pHYs`. As in a JPEG, a bare ratio with no unit does not count.
pub(crate) fn density(png: &[u8]) -> Option<Density> {
    let chunk = in_header(png, b"pHYs").find(|chunk| !chunk.is_corrupt())?;
    let is_per_metre = chunk.data.get(8) == Some(&1);
    Density::new(words(chunk.data)?.map(f64::from), Some(Density::METRE)).filter(|_| is_per_metre)
}

/// The text of a chunk, past its keyword.
fn text(chunk: Chunk<'_>) -> Option<Stored<'_>> {
    match (&chunk.name, after_name(chunk.data)?) {
        (b"zTXt", [_, compressed @ ..]) => Some(Stored::Compressed(compressed)),
        (b"iTXt", [is_compressed, _, named @ ..]) => {
            let text = after_name(after_name(named)?)?;
            Some(if *is_compressed == 0 { Stored::Plain(text) } else { Stored::Compressed(text) })
        }
        (_, text) => Some(Stored::Plain(text)),
    }
}

/// A raw profile is a blank line, its name, its length, and then lines of hexadecimal.
fn from_raw_profile(text: &[u8]) -> Option<Vec<u8>> {
    let lines = text.splitn(4, |&byte| byte == b'\n').nth(3)?;
    let mut digits = lines.iter().filter_map(|&digit| char::from(digit).to_digit(16));
    Some(std::iter::from_fn(|| Some((digits.next()? << 4 | digits.next()?) as u8)).collect())
}

/// Metadata may come after the picture too.
pub(crate) fn metadata(png: &[u8], runtime: &Runtime<'_>) -> Result<Metadata> {
    let read = |stored: Option<Stored<'_>>| {
        stored.map_or(Ok(None), |stored| stored.read(|bytes| reserve_metadata(0, bytes, runtime)))
    };
    let is_text = |chunk: &Chunk<'_>| matches!(&chunk.name, b"tEXt" | b"zTXt" | b"iTXt");
    let keyed = |keyword: &str| {
        let has_it = |chunk: &Chunk<'_>| {
            chunk.data.split(|&byte| byte == 0).next() == Some(keyword.as_bytes())
        };
        chunks(png).filter(is_text).find(has_it).and_then(text)
    };
    // What is stored in its own place, or else in the first of these raw profiles.
    let first = |own: Option<Stored<'_>>, names: &[&str]| -> Result<Vec<u8>> {
        let mut found = read(own)?;
        for name in names {
            if found.is_none() {
                let text = read(keyed(&format!("{RAW_KEYWORD}{name}")))?;
                found = text.and_then(|text| from_raw_profile(&text));
            }
        }
        Ok(found.unwrap_or_default())
    };
    let own_exif = chunks(png).find(|chunk| &chunk.name == b"eXIf");
    let exif = first(own_exif.map(|chunk| Stored::Plain(chunk.data)), &["exif", "APP1"])?;
    let records = first(None, &["iptc", "8bim"])?;
    let is_bare = records.first() == Some(&0x1c);
    Ok(Metadata {
        exif: exif::without_prefix(&exif).into(),
        xmp: first(keyed(XMP_KEYWORD), &["xmp"])?,
        iptc: if is_bare {
            records
        } else {
            iptc::among_resources(&records).unwrap_or_default().into()
        },
        ..Metadata::default()
    })
}
