//! A strip's or a tile's stored bytes to its rows.

use std::borrow::Cow;
use std::io::{Cursor, Read};

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use weezl::{BitOrder, LzwStatus};

use super::fax::{self, Fax};
use super::layout::Layout;
use super::unsupported;
use crate::cpu::libjpeg::Decoder;
use crate::decode::metadata::directory::Directory;
use crate::decode::metadata::tag;
use crate::decode::webp;
use crate::pixels::{PixelFormat, Shape};
use crate::runtime::{Error, Limit, MIB, Need, Result, Runtime};

/// What was wrong with a piece. The rows before the fault are kept.
type Fault = Box<dyn std::error::Error>;
pub(super) type Outcome = std::result::Result<(), Fault>;

pub(super) enum Compression<'a> {
    None,
    PackBits,
    Lzw,
    Deflate,
    Zstd,
    Fax(Fax),
    /// With the tables that its pieces share.
    Jpeg(&'a [u8]),
    /// With a whole JPEG, or the header that its strip lacks.
    OldJpeg(&'a [u8]),
    WebP,
}

impl<'a> Compression<'a> {
    pub fn read(page: &Directory<'a>) -> Result<Self> {
        let is_2d = page.number(tag::FAX_3_OPTIONS).unwrap_or(0) & 1 == 1;
        Ok(match page.number(tag::COMPRESSION).unwrap_or(1) {
            1 => Self::None,
            2 => Self::Fax(Fax::Aligned),
            3 => Self::Fax(Fax::Group3 { is_2d }),
            4 => Self::Fax(Fax::Group4),
            5 => Self::Lzw,
            6 => Self::OldJpeg(old_jpeg_header(page)?),
            7 => Self::Jpeg(page.bytes(tag::JPEG_TABLES).unwrap_or_default()),
            8 | 32946 => Self::Deflate,
            32773 => Self::PackBits,
            50000 => Self::Zstd,
            50001 => Self::WebP,
            other => return Err(unsupported(format!("{} compression", name(other)))),
        })
    }

    pub fn is_jpeg(&self) -> bool {
        matches!(self, Self::Jpeg(_) | Self::OldJpeg(_))
    }

    pub fn takes_predictor(&self) -> bool {
        matches!(self, Self::Lzw | Self::Deflate | Self::Zstd)
    }
}

fn name(number: u64) -> Cow<'static, str> {
    Cow::Borrowed(match number {
        32766 => "NeXT",
        32771 => "word-aligned fax",
        32809 => "ThunderScan",
        32909 => "PixarLog",
        33003..=33005 | 34712 => "JPEG 2000",
        34661 => "JBIG",
        34676 | 34677 => "LogLuv",
        34887 => "LERC",
        34925 => "LZMA",
        50002 | 52546 => "JPEG XL",
        _ => return format!("type {number}").into(),
    })
}

fn old_jpeg_header<'a>(page: &Directory<'a>) -> Result<&'a [u8]> {
    let length = page.number(tag::OLD_JPEG_BYTES).filter(|&length| length > 0).unwrap_or(u64::MAX);
    let header = page.number(tag::OLD_JPEG_OFFSET).map(|offset| page.file.part(offset, length));
    header
        .filter(|header| header.starts_with(b"\xff\xd8"))
        .ok_or_else(|| unsupported("old-style JPEG whose tables are tags"))
}

/// What [`decompress`] holds, besides `out`.
pub(super) fn scratch(layout: &Layout<'_>) -> Need {
    let inner = largest_inner(layout.piece);
    let stored = layout.max_stored();
    let codec = match layout.compression {
        // Its buffer grows by doubling, and by one block too many.
        Compression::Zstd => Need::host(3 * layout.piece_bytes() + MIB),
        // A progressive one has two bytes for each sample.
        Compression::Jpeg(header) | Compression::OldJpeg(header) => {
            Need::host(inner.at(8) + stored + header.len() as u64)
        }
        Compression::WebP => {
            let tables = webp::picture::SET_BYTES * u64::from(max_code_sets(layout.piece));
            Need::host(inner.at(2) + webp::picture::lossless_bytes(inner) + 2 * stored + tables)
        }
        _ => Need::default(),
    };
    let reversed = if layout.reverses_bits { stored } else { 0 };
    let spread = if layout.subsampling == [1, 1] { 0 } else { 2 * layout.piece_bytes() };
    codec + Need::host(reversed + spread)
}

/// Fills `out` with as much of a piece as it holds. Gives what was wrong, if anything was, and
/// whether any of the piece was saved.
pub(super) fn decompress(
    layout: &Layout<'_>,
    stored: &[u8],
    out: &mut [u8],
    detached: &Runtime<'_>,
) -> (Option<String>, bool) {
    let stored = match layout.compression {
        Compression::None => &stored[..stored.len().min(out.len())],
        _ => stored,
    };
    let stored: Cow<'_, [u8]> = match layout.reverses_bits {
        true => stored.iter().map(|byte| byte.reverse_bits()).collect(),
        false => stored.into(),
    };
    let out = &mut Cursor::new(out);
    let outcome = match layout.compression {
        Compression::None => copy(&stored[..], out),
        Compression::PackBits => pack_bits(&stored, out),
        Compression::Lzw => lzw(&stored, out),
        Compression::Deflate => copy(flate2::bufread::ZlibDecoder::new(&stored[..]), out),
        Compression::Zstd => zstd(&stored, layout, out),
        Compression::Fax(kind) => {
            let (bytes, outcome) = fax::decode(kind, &stored, layout.piece.width, room(out));
            advance(out, bytes);
            outcome
        }
        Compression::Jpeg(tables) => jpeg(&with_tables(tables, &stored), layout, out, detached),
        Compression::OldJpeg(header) => {
            jpeg(&[header, &stored, b"\xff\xd9"].concat(), layout, out, detached)
        }
        Compression::WebP => webp(&stored, layout, out),
    };
    let fault = outcome.err().map(|fault| fault.to_string());
    (
        fault.or_else(|| (!room(out).is_empty()).then(|| "its data ends early".into())),
        out.position() > 0,
    )
}

/// The rows, and how far they are filled.
type Out<'a> = Cursor<&'a mut [u8]>;

fn room<'a>(out: &'a mut Out<'_>) -> &'a mut [u8] {
    let filled = out.position() as usize;
    &mut out.get_mut()[filled..]
}

fn advance(out: &mut Out<'_>, bytes: usize) {
    out.set_position(out.position() + bytes as u64);
}

fn copy(mut from: impl Read, out: &mut Out<'_>) -> Outcome {
    while !room(out).is_empty()
        && let bytes @ 1.. = from.read(room(out))?
    {
        advance(out, bytes);
    }
    Ok(())
}

/// The decoder gives nothing until it has filled a window, which may be far larger than the piece.
fn zstd(mut stored: &[u8], layout: &Layout<'_>, out: &mut Out<'_>) -> Outcome {
    let mut decoder = FrameDecoder::new();
    decoder.init(&mut stored)?;
    let whole = BlockDecodingStrategy::UptoBytes(layout.piece_bytes() as usize + 1);
    let decoded = decoder.decode_blocks(&mut stored, whole);
    copy(&mut decoder, out)?;
    match decoded? || room(out).is_empty() {
        true => Ok(()),
        false => Err("it holds more than its rows".into()),
    }
}

fn pack_bits(mut stored: &[u8], out: &mut Out<'_>) -> Outcome {
    while !room(out).is_empty()
        && let [code, rest @ ..] = stored
    {
        let run = usize::from(code.cast_signed().unsigned_abs()) + 1;
        let given = match code {
            0..128 => run.min(rest.len()),
            128 => 0,
            _ => rest.len().min(1),
        };
        match rest[..given] {
            [repeated] => copy(std::io::repeat(repeated).take(run as u64), out)?,
            ref bytes => copy(bytes, out)?,
        }
        stored = &rest[given..];
    }
    Ok(())
}

fn lzw(mut stored: &[u8], out: &mut Out<'_>) -> Outcome {
    // Before TIFF 5 the codes lay the other way round, as the first one shows.
    let mut decoder = match stored {
        [0, second, ..] if second & 1 == 1 => weezl::decode::Decoder::new(BitOrder::Lsb, 8),
        _ => weezl::decode::Decoder::with_tiff_size_switch(BitOrder::Msb, 8),
    };
    loop {
        let step = decoder.decode_bytes(stored, room(out));
        stored = &stored[step.consumed_in..];
        advance(out, step.consumed_out);
        if room(out).is_empty() || !matches!(step.status?, LzwStatus::Ok) {
            return Ok(());
        }
    }
}

/// The tables are a JPEG of their own, with no picture.
fn with_tables<'a>(tables: &[u8], piece: &'a [u8]) -> Cow<'a, [u8]> {
    match (tables.strip_suffix(b"\xff\xd9"), piece.strip_prefix(b"\xff\xd8")) {
        (Some(tables), Some(piece)) => [tables, piece].concat().into(),
        _ => piece.into(),
    }
}

/// A picture inside a piece may be padded, but must not be a way round the limits.
fn largest_inner(piece: Shape) -> Shape {
    Shape::still(piece.width, 2 * piece.height + 64)
}

fn check_inner(inner: Shape, layout: &Layout<'_>) -> Result<()> {
    let piece = layout.piece;
    if inner.width < piece.width || inner.pixels() > largest_inner(piece).pixels() {
        return Err(Error::input(format!("it holds a picture of {inner}, not {piece}")));
    }
    Ok(())
}

fn jpeg(file: &[u8], layout: &Layout<'_>, out: &mut Out<'_>, detached: &Runtime<'_>) -> Outcome {
    let mut decoder = Decoder::open(file, 1, detached)?.ok_or("its JPEG is too large")?;
    let size = decoder.header().size();
    check_inner(size, layout)?;
    // The TIFF says what the components mean, whatever the JPEG suggests.
    if decoder.keep_components()? != layout.samples.in_a_plane() {
        return Err("its JPEG has the wrong number of components".into());
    }
    decoder.start()?;
    let mut row = vec![0; size.width as usize];
    for _ in 0..(size.height as usize).min(room(out).len() / layout.row_bytes()) {
        decoder.read_row(&mut row)?;
        copy(&bytemuck::cast_slice(&row)[..layout.row_bytes()], out)?;
    }
    decoder.damage().map_or(Ok(()), |damage| Err(damage.into()))
}

/// libwebp writes no more than one for a square of 4x4 pixels, and 2,600 in all.
fn max_code_sets(piece: Shape) -> u32 {
    let inner = largest_inner(piece);
    (inner.width.div_ceil(4).saturating_mul(inner.height.div_ceil(4))).min(2600)
}

fn webp(file: &[u8], layout: &Layout<'_>, out: &mut Out<'_>) -> Outcome {
    let format = match layout.samples.in_a_plane() {
        3 => PixelFormat::Rgb,
        4 => PixelFormat::Rgba,
        _ => return Err("WebP holds only RGB and RGBA".into()),
    };
    let picture = webp::still_picture(file)?;
    let size = picture.size;
    check_inner(size, layout)?;
    let limit = Limit::new(max_code_sets(layout.piece).into(), "sets of codes");
    limit.check(picture.code_sets().into(), "its WebP has")?;
    let mut samples = vec![0; size.pixels() * format.bytes()];
    picture.decode_pixels(&mut samples)?.map_or(Ok(()), Err)?;
    let mut row = vec![0; layout.row_bytes()];
    for pixels in samples.chunks(size.width as usize * format.bytes()) {
        let shared = pixels.len().min(row.len());
        row[..shared].copy_from_slice(&pixels[..shared]);
        copy(&row[..], out)?;
    }
    Ok(())
}
