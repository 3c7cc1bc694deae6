//! Animated PNG. Frames are compressed in parallel as stills, whose data is then rewrapped.

use std::io::{self, Seek, SeekFrom, Write};
use std::mem::ManuallyDrop;

use png::chunk::{IDAT, acTL, fcTL, fdAT};

use super::delta::{self, Placement};
use super::metadata::OutputMetadata;
use super::png::{big_endian, plain_info, png_error, start};
use super::{metadata_of, spool};
use crate::backend::Backend;
use crate::decode::png::chunks;
use crate::encode::Encoding;
use crate::pixels::Picture;
use crate::runtime::Result;
use crate::stream::{Header, Output};

/// Pictures that came from a palette compress best unfiltered, and others filtered.
fn compress(picture: &Picture) -> Result<Vec<u8>> {
    let mut sample: Vec<u32> =
        picture.pixels.iter().step_by(picture.pixels.len().div_ceil(2048)).copied().collect();
    sample.sort_unstable();
    sample.dedup();
    let filter = if sample.len() <= 257 { png::Filter::NoFilter } else { png::Filter::Adaptive };
    let mut file = Vec::new();
    let mut encoder =
        png::Encoder::with_info(&mut file, plain_info(picture.shape)).map_err(png_error)?;
    encoder.set_deflate_compression(png::DeflateCompression::Level(5));
    encoder.set_filter(filter);
    let mut writer = encoder.write_header().map_err(png_error)?;
    writer.write_image_data(picture.bytes()).map_err(png_error)?;
    drop(writer);
    let pieces = chunks(&file).filter(|chunk| chunk.name == IDAT.0).map(|chunk| chunk.data);
    Ok(Vec::from_iter(pieces).concat())
}

/// A delay as a numerator and a denominator of 16 bits each, side by side.
fn fraction(milliseconds: u64) -> u32 {
    let unit = [1, 10, 100].into_iter().find(|unit| milliseconds / unit <= 0xffff).unwrap_or(1000);
    ((milliseconds / unit).min(0xffff) << 16 | (1000 / unit)) as u32
}

/// Writes all that comes before the frames.
fn start_animation<W: Write>(
    out: W,
    header: &Header,
    metadata: &OutputMetadata,
    count: usize,
) -> Result<png::Writer<W>> {
    let mut writer = start(out, plain_info(header.size), metadata)?;
    writer.write_chunk(acTL, &big_endian(&[count as u32, header.plays])).map_err(png_error)?;
    Ok(writer)
}

fn write_frame<W: Write>(
    writer: &mut png::Writer<W>,
    Placement { frame, milliseconds, rect, blend }: Placement,
    data: Vec<u8>,
) -> Result<(), png::EncodingError> {
    let sequence = (2 * frame as u32).saturating_sub(1);
    let mut control = big_endian(&[
        sequence,
        rect.width(),
        rect.height(),
        rect.left,
        rect.top,
        fraction(milliseconds),
    ]);
    control.extend([png::DisposeOp::None as u8, blend.into()]);
    writer.write_chunk(fcTL, &control)?;
    match frame {
        0 => writer.write_chunk(IDAT, &data),
        _ => writer.write_chunk(fdAT, &[big_endian(&[sequence + 1]), data].concat()),
    }
}

fn write_counted<B: Backend>(
    output: &mut Output<'_, B>,
    metadata: &OutputMetadata,
    count: usize,
    out: &mut dyn Write,
) -> Result<()> {
    // Dropping the writer would end the file as if it were whole. It holds no memory.
    let mut writer = ManuallyDrop::new(start_animation(out, output.header(), metadata, count)?);
    delta::for_each(output, 1, compress, |placement, data| {
        write_frame(&mut *writer, placement, data).map_err(png_error)
    })?;
    ManuallyDrop::into_inner(writer).finish().map_err(png_error)
}

pub(super) fn write<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    /// The chunk that a dropped writer adds.
    const END_BYTES: usize = 12;
    let metadata = &metadata_of(output, encoding);
    if let Some(count) = output.header().count() {
        return write_counted(output, metadata, count, out);
    }
    // The number of frames comes first in the file, so its start is written again at the end.
    let mut file = spool(output.header(), output.backend.runtime());
    write_counted(output, metadata, 0, &mut file)?;
    let mut head = Vec::new();
    drop(start_animation(&mut head, output.header(), metadata, output.made().count)?);
    head.truncate(head.len() - END_BYTES);
    out.write_all(&head)?;
    file.seek(SeekFrom::Start(head.len() as u64))?;
    io::copy(&mut file, out)?;
    Ok(())
}
