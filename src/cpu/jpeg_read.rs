//! A JPEG's pixels, by libjpeg. This is the twin of `kernels/jpeg_scan.cu` and `jpeg_pixels.cu`.

use super::arrange::transpose;
use super::frames::{HostFrames, Sequence, new_row};
use super::libjpeg::{Colours, Decoder};
use super::pixel::{Pixel, channel};
use crate::backend::Jpeg;
use crate::pixels::{Depth, Row};
use crate::runtime::{Result, Runtime};

pub(crate) fn decode(jpeg: &Jpeg<'_>, runtime: &Runtime<'_>) -> Result<HostFrames> {
    let (mut decoder, earlier_damage) = start(jpeg, runtime)?;
    let size = decoder.header().size();
    let next = |_| next_row(&mut decoder, jpeg).map(|row| vec![row]);
    let mut rows: Vec<Vec<Row>> = (0..size.height).map(next).collect::<Result<_>>()?;
    if let Some(damage) = earlier_damage.or(finish(decoder)?) {
        runtime.report.damaged(damage)?;
    }
    if jpeg.orientation.flips_y {
        rows.reverse();
    }
    let frames = HostFrames::new(size, Depth::Eight, rows);
    match jpeg.orientation.transposes {
        true => runtime.workers.parallel(|| transpose::<u32>(Sequence::alone(&frames, runtime))),
        false => Ok(frames),
    }
}

/// A decoder that is ready to give rows. If damage between scans stops libjpeg, it is one for the
/// scans before, and comes with what was wrong.
fn start<'a>(jpeg: &Jpeg<'a>, runtime: &'a Runtime<'_>) -> Result<(Decoder<'a>, Option<String>)> {
    let mut decoder = Decoder::reopen(jpeg.file, jpeg.shrink, runtime)?;
    let Err(error) = decoder.start() else { return Ok((decoder, None)) };
    let header_bytes = decoder.header().bytes;
    let (fatal, sound_bytes) =
        decoder.fatal_damage().filter(|&(_, bytes)| bytes > header_bytes).ok_or(error)?;
    let damage = decoder.damage().or(Some(fatal));
    decoder = Decoder::reopen(&jpeg.file[..sound_bytes], jpeg.shrink, runtime)?;
    decoder.start().map(|()| (decoder, damage))
}

fn next_row(decoder: &mut Decoder<'_>, jpeg: &Jpeg<'_>) -> Result<Row> {
    let header = decoder.header();
    let mut outcome = Ok(());
    let row = new_row(header.size().width as usize, |row: &mut [u32]| {
        outcome = decoder.read_row(row);
        if header.colours == Colours::Cmyk && !jpeg.keeps_inks {
            row.iter_mut().for_each(|pixel| *pixel = from_cmyk(*pixel));
        }
        if jpeg.orientation.flips_x {
            row.reverse();
        }
    });
    outcome.map(|()| row)
}

/// JPEGs hold each ink inverted.
fn from_cmyk(inks: u32) -> u32 {
    u32::of(|c| (channel(inks, c) * channel(inks, 3) + 127) / 255, 255)
}

/// Gives the first damage in the file. By now no damage can take the picture away.
fn finish(mut decoder: Decoder<'_>) -> Result<Option<String>> {
    let fatal = match decoder.finish() {
        Ok(()) => None,
        Err(error) => Some(decoder.fatal_damage().ok_or(error)?.0),
    };
    Ok(decoder.damage().or(fatal))
}
