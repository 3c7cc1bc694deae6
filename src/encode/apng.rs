//! Animated PNG. Frames are compressed in parallel as stills, whose data is then rewrapped.

use std::io::Write;

use png::chunk::{IDAT, acTL, fcTL, fdAT};

use super::delta::{self, Rules};
use super::still::profile;
use crate::backend::Backend;
use crate::decode::apng::chunks;
use crate::job::Producer;
use crate::model::{Error, Picture, Result, Shape};

fn png_error(error: png::EncodingError) -> Error {
    match error {
        png::EncodingError::IoError(error) => error.into(),
        other => Error::internal(other),
    }
}

fn start<W: Write>(
    out: W,
    shape: Shape,
    icc: Option<&[u8]>,
    filter: png::Filter,
) -> Result<png::Writer<W>> {
    let mut info = png::Info::with_size(shape.width, shape.height);
    (info.color_type, info.icc_profile) = (png::ColorType::Rgba, icc.map(Into::into));
    let mut encoder = png::Encoder::with_info(out, info).map_err(png_error)?;
    encoder.set_deflate_compression(png::DeflateCompression::Level(5));
    encoder.set_filter(filter);
    encoder.write_header().map_err(png_error)
}

/// Pictures that came from a palette compress best unfiltered, and others filtered.
fn compress(picture: &Picture) -> Result<Vec<u8>> {
    let mut sample: Vec<u32> =
        picture.pixels.iter().step_by(picture.pixels.len().div_ceil(2048)).copied().collect();
    sample.sort_unstable();
    sample.dedup();
    let filter = if sample.len() <= 257 { png::Filter::NoFilter } else { png::Filter::Adaptive };
    let mut file = Vec::new();
    start(&mut file, picture.shape, None, filter)?
        .write_image_data(picture.bytes())
        .map_err(png_error)?;
    Ok(chunks(&file)
        .filter(|(name, _)| *name == IDAT.0)
        .map(|(_, data)| data)
        .collect::<Vec<_>>()
        .concat())
}

/// A delay as a numerator and a denominator of 16 bits each, side by side.
fn fraction(milliseconds: u64) -> u32 {
    let unit = [1, 10, 100].into_iter().find(|unit| milliseconds / unit <= 0xffff).unwrap_or(1000);
    ((milliseconds / unit).min(0xffff) << 16 | (1000 / unit)) as u32
}

pub(super) fn write<B: Backend>(producer: &mut Producer<'_, B>, out: &mut dyn Write) -> Result<()> {
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<u8>>();
    let mut writer =
        start(out, producer.shape, profile(producer.color, false), png::Filter::NoFilter)?;
    writer
        .write_chunk(acTL, &words(&[producer.shape.count as u32, producer.timeline.plays]))
        .map_err(png_error)?;
    let delays = producer.timeline.ticks(1000.0);
    delta::for_each(
        producer,
        Rules { grid: 1, holes: true },
        compress,
        |frame, placement, data| {
            let (rect, sequence) = (placement.rect, (2 * frame as u32).saturating_sub(1));
            let mut control = words(&[
                sequence,
                rect.width(),
                rect.height(),
                rect.left,
                rect.top,
                fraction(delays[frame]),
            ]);
            control.extend([png::DisposeOp::None as u8, placement.blend.into()]);
            writer.write_chunk(fcTL, &control).map_err(png_error)?;
            match frame {
                0 => writer.write_chunk(IDAT, &data),
                _ => writer.write_chunk(fdAT, &[words(&[sequence + 1]), data].concat()),
            }
            .map_err(png_error)
        },
    )?;
    writer.finish().map_err(png_error)
}
