//! The chunks of a PNG file.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::samples::Samples;
use crate::decode::png::SIGNATURE;
use crate::decode::png::metadata::{RAW_KEYWORD, XMP_KEYWORD};
use crate::encode::metadata::OutputMetadata;
use crate::pixels::{Density, Shape};

pub(super) fn big_endian(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

/// Its data is `parts`, one after another.
pub(super) fn chunk(out: &mut dyn Write, name: &[u8; 4], parts: &[&[u8]]) -> io::Result<()> {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    out.write_all(&(length as u32).to_be_bytes())?;
    let mut crc = crc32fast::Hasher::new();
    for part in [&name[..]].iter().chain(parts) {
        crc.update(part);
        out.write_all(part)?;
    }
    out.write_all(&crc.finalize().to_be_bytes())
}

/// Writes all that comes before the pictures.
pub(super) fn start(
    out: &mut dyn Write,
    size: Shape,
    samples: &Samples,
    metadata: &OutputMetadata,
) -> io::Result<()> {
    const USUAL_METHODS: [u8; 3] = [0; 3];
    let kind = [samples.layout.bits as u8, samples.colour_type()];
    let header = [&big_endian(&[size.width, size.height])[..], &kind, &USUAL_METHODS].concat();
    start_with(out, &header, metadata)?;
    let colours = samples.palette.iter().map(|colour| colour.to_le_bytes());
    let rgb = colours.clone().flat_map(|[red, green, blue, _]| [red, green, blue]);
    let alphas = colours.map(|[.., alpha]| alpha).take_while(|&alpha| alpha < u8::MAX);
    unless_empty(out, [(b"PLTE", rgb.collect()), (b"tRNS", alphas.collect())])
}

/// Writes all that comes before the palette. `header` is the data of `IHDR`.
pub(super) fn start_with(
    out: &mut dyn Write,
    header: &[u8],
    metadata: &OutputMetadata,
) -> io::Result<()> {
    out.write_all(SIGNATURE)?;
    chunk(out, b"IHDR", &[header])?;
    let space = &metadata.color.space;
    let cicp =
        space.cicp.map(|cicp| vec![cicp.primaries, cicp.transfer, 0, cicp.is_full_range.into()]);
    // Not compressed, and in no language.
    let xmp = || [XMP_KEYWORD.as_bytes(), &[0; 5], &metadata.xmp].concat();
    let iptc = || raw_profile("iptc", &metadata.iptc);
    let chunks = [
        (b"pHYs", metadata.dpi.map(density).unwrap_or_default()),
        (b"iCCP", space.icc.as_deref().map(profile).transpose()?.unwrap_or_default()),
        (b"cICP", cicp.unwrap_or_default()),
        (b"gAMA", big_endian(space.gamma.as_slice())),
        (b"cHRM", big_endian(space.chromaticities.as_slice().as_flattened())),
        (b"eXIf", metadata.exif_bytes()),
        (b"iTXt", if metadata.xmp.is_empty() { Vec::new() } else { xmp() }),
        (b"tEXt", if metadata.iptc.is_empty() { Vec::new() } else { iptc() }),
    ];
    unless_empty(out, chunks)
}

pub(super) fn end(out: &mut dyn Write) -> io::Result<()> {
    chunk(out, b"IEND", &[])
}

fn unless_empty<const N: usize>(
    out: &mut dyn Write,
    chunks: [(&[u8; 4], Vec<u8>); N],
) -> io::Result<()> {
    let mut chunks = chunks.into_iter().filter(|(_, data)| !data.is_empty());
    chunks.try_for_each(|(name, data)| chunk(out, name, &[&data]))
}

fn density(dpi: f64) -> Vec<u8> {
    const METRES: u8 = 1;
    let per_metre = (dpi * Density::METRE).round() as u32;
    [big_endian(&[per_metre; 2]), vec![METRES]].concat()
}

fn profile(icc: &[u8]) -> io::Result<Vec<u8>> {
    const NAME_AND_METHOD: &[u8] = b"_\0\0";
    let mut encoder = ZlibEncoder::new(NAME_AND_METHOD.to_vec(), Compression::default());
    encoder.write_all(icc)?;
    encoder.finish()
}

/// PNG has no chunk for IPTC. This is ImageMagick's way, which ExifTool and Exiv2 read.
fn raw_profile(name: &str, bytes: &[u8]) -> Vec<u8> {
    let line = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let lines: Vec<String> = bytes.chunks(36).map(line).collect();
    format!("{RAW_KEYWORD}{name}\0\n{name}\n{:8}\n{}\n", bytes.len(), lines.join("\n")).into()
}
