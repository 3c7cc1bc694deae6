//! What a PNG says of its colours, and its metadata.

use std::io::Read;

use flate2::read::ZlibDecoder;

use super::{Chunk, chunks, in_header, words};
use crate::decode::metadata::{exif, iptc};
use crate::model::{Cicp, Metadata, Space};

/// What a profile or a text may inflate to.
pub(crate) const MOST_BYTES: u64 = 32 << 20;

pub(crate) const XMP_KEYWORD: &str = "XML:com.adobe.xmp";
/// ImageMagick's keywords for metadata in hexadecimal begin so.
pub(crate) const RAW_KEYWORD: &str = "Raw profile type ";

fn inflate(compressed: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    ZlibDecoder::new(compressed).take(MOST_BYTES + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 <= MOST_BYTES).then_some(bytes)
}

/// What follows the first zero.
fn after_name(data: &[u8]) -> Option<&[u8]> {
    data.splitn(2, |&byte| byte == 0).nth(1)
}

pub(crate) fn space(png: &[u8]) -> Space {
    let data = |name: &[u8; 4]| {
        in_header(png, name).find(|chunk| !chunk.is_corrupt()).map(|chunk| chunk.data)
    };
    let is_srgb = data(b"sRGB").is_some();
    let profile = |data: &[u8]| inflate(after_name(data)?.get(1..)?);
    Space {
        cicp: data(b"cICP").and_then(<[u8]>::first_chunk).map(
            |&[primaries, transfer, _, range]| Cicp {
                primaries,
                transfer,
                is_full_range: range != 0,
            },
        ),
        // One that does not inflate is left empty, and so broken.
        icc: data(b"iCCP").map(|data| profile(data).unwrap_or_default()),
        gamma: data(b"gAMA")
            .and_then(words)
            .map(|[gamma]| gamma)
            .filter(|&gamma| gamma > 0 && !is_srgb),
        chromaticities: data(b"cHRM").and_then(words).filter(|_| !is_srgb),
    }
}

/// The text of a chunk, past its keyword.
fn text(chunk: Chunk<'_>) -> Option<Vec<u8>> {
    match (&chunk.name, after_name(chunk.data)?) {
        (b"zTXt", [_, compressed @ ..]) => inflate(compressed),
        (b"iTXt", [is_compressed, _, named @ ..]) => {
            let text = after_name(after_name(named)?)?;
            if *is_compressed == 0 { Some(text.into()) } else { inflate(text) }
        }
        (_, text) => Some(text.into()),
    }
}

/// A raw profile is a blank line, its name, its length, and then lines of hexadecimal.
fn from_raw_profile(text: &[u8]) -> Option<Vec<u8>> {
    let lines = text.splitn(4, |&byte| byte == b'\n').nth(3)?;
    let digits: Vec<u32> =
        lines.iter().filter_map(|&digit| char::from(digit).to_digit(16)).collect();
    Some(digits.as_chunks().0.iter().map(|[high, low]| (high << 4 | low) as u8).collect())
}

/// Metadata may come after the picture too.
pub(crate) fn metadata(png: &[u8]) -> Metadata {
    let is_text = |chunk: &Chunk<'_>| matches!(&chunk.name, b"tEXt" | b"zTXt" | b"iTXt");
    let keyed = |keyword: &str| {
        let has_it = |chunk: &Chunk<'_>| {
            chunk.data.split(|&byte| byte == 0).next() == Some(keyword.as_bytes())
        };
        chunks(png).filter(is_text).find(has_it).and_then(text)
    };
    let raw = |name: &str| from_raw_profile(&keyed(&format!("{RAW_KEYWORD}{name}"))?);
    let own_exif = chunks(png).find(|chunk| &chunk.name == b"eXIf").map(|chunk| chunk.data.into());
    let exif = own_exif.or_else(|| raw("exif")).or_else(|| raw("APP1")).unwrap_or_default();
    let records = raw("iptc").or_else(|| raw("8bim")).unwrap_or_default();
    let is_bare = records.first() == Some(&0x1c);
    Metadata {
        exif: exif::without_prefix(&exif).into(),
        xmp: keyed(XMP_KEYWORD).or_else(|| raw("xmp")).unwrap_or_default(),
        iptc: if is_bare {
            records
        } else {
            iptc::among_resources(&records).unwrap_or_default().into()
        },
        left_behind: Vec::new(),
    }
}
