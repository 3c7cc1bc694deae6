//! A JPEG's pixels, by libjpeg. This is the twin of `kernels/jpeg_scan.cu` and `jpeg_pixels.cu`.

use super::arrange::transpose;
use super::frames::{HostFrames, Sequence, new_row};
use super::libjpeg::{Block, Colours, Component, Decoder};
use super::pixel::{Pixel, channel};
use super::progressive::Progressive;
use crate::backend::{Jpeg, ZIGZAG};
use crate::pixels::{Depth, Row};
use crate::runtime::{Result, Runtime};

pub(crate) fn decode(jpeg: &Jpeg<'_>, runtime: &Runtime<'_>) -> Result<HostFrames> {
    let with_coefficients = read_progressive(jpeg, runtime)?;
    let is_flawless = with_coefficients.is_some();
    let (mut decoder, earlier_damage) = match with_coefficients {
        Some(decoder) => (decoder, None),
        None => start(jpeg, runtime)?,
    };
    let size = decoder.header().size();
    let mut rows = read_rows(&mut decoder, jpeg)?;
    if !is_flawless && let Some(damage) = earlier_damage.or(finish(decoder)?) {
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

/// A decoder that is ready to give rows, if the file is progressive and flawless.
fn read_progressive<'a>(jpeg: &Jpeg<'a>, runtime: &'a Runtime<'_>) -> Result<Option<Decoder<'a>>> {
    let Some(file) = Progressive::parse(jpeg.file) else { return Ok(None) };
    let mut decoder = Decoder::reopen(jpeg.file, jpeg.shrink, runtime)?;
    let Some(coding) = decoder.skip_scans().then(|| decoder.coding()).flatten() else {
        return Ok(None);
    };
    let components = &coding.components[..decoder.header().components()];
    let mut rows = decoder.block_rows(components)?;
    let mut bands: Vec<_> = (rows.iter_mut().zip(components))
        .map(|(rows, component)| rows.chunks_mut(file.band_rows() * component.down as usize))
        .collect();
    let places =
        std::iter::from_fn(|| bands.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>());
    let store = |places: Vec<&mut [&mut [Block]]>, blocks: &[Block]| {
        separate(blocks, file.row_blocks(), components, places);
    };
    if !runtime.stage("host scans", || file.read(places, store, runtime))? {
        return Ok(None);
    }
    decoder.start_rows().map(|()| Some(decoder))
}

/// Gives libjpeg some rows of MCUs: for each component its rows of blocks, with their coefficients row by row.
fn separate(
    blocks: &[Block],
    row_blocks: usize,
    components: &[Component],
    places: Vec<&mut [&mut [Block]]>,
) {
    let mcu_blocks: u32 = components.iter().map(|it| it.across * it.down).sum();
    let mut first_slot = 0;
    for (component, rows) in components.iter().zip(places) {
        let [across, down] = [component.across, component.down].map(|count| count as usize);
        for (y, row) in rows.iter_mut().enumerate() {
            let mcus = blocks[y / down * row_blocks..].chunks(mcu_blocks as usize);
            let own = mcus.flat_map(|mcu| &mcu[first_slot + y % down * across..][..across]);
            for (to, from) in row.iter_mut().zip(own) {
                ZIGZAG.iter().zip(from).for_each(|(&place, &value)| to[usize::from(place)] = value);
            }
        }
        first_slot += across * down;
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

/// Each in a list of its own. Of a baseline file, those that are not wanted may be blank.
fn read_rows(decoder: &mut Decoder<'_>, jpeg: &Jpeg<'_>) -> Result<Vec<Vec<Row>>> {
    let header = decoder.header();
    let size = header.size();
    let part = if header.is_baseline() { jpeg.stored_part(size) } else { size.rect() };
    if part.width() < size.width {
        decoder.keep_columns(part.left..part.right)?;
    }
    let blank = new_row(size.width as usize, |_: &mut [u32]| ());
    let mut rows = vec![vec![blank]; size.height as usize];
    decoder.skip_rows(part.top)?;
    for row in &mut rows[part.rows()] {
        row[0] = next_row(decoder, jpeg)?;
    }
    if part.bottom < size.height {
        decoder.skip_rows(size.height - 1 - part.bottom)?;
        next_row(decoder, jpeg)?;
    }
    Ok(rows)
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
