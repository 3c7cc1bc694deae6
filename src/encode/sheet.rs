//! Sprite sheets.

use std::io::Write;
use std::sync::Arc;

use super::metadata::OutputMetadata;
use super::still::{self, HostEncoder};
use super::{Atlas, file_on_backend, for_frames, need};
use crate::backend::Backend;
use crate::encode::Encoding;
use crate::options::Sheet;
use crate::pixels::{Clock, Picture, Rows, Shape};
use crate::runtime::{ByteSize, Error, Limits, Need, Result};
use crate::stream::{Header, HostBatch, Output};

/// What [`write`] takes. A live stream's sheet is reserved as it grows.
pub(crate) fn need(
    header: &Header,
    sheet: Sheet,
    encoding: &Encoding,
    limits: &Limits,
) -> Result<Need> {
    let grid = header.count().map(|count| Grid::new(sheet, header.size.times(count), limits));
    let whole = grid.transpose()?.map(|grid| grid.need(header, encoding));
    Ok(need::downloads(header) + whole.unwrap_or_default())
}

/// Writes all frames as one picture.
pub(crate) fn write<B: Backend>(
    output: &mut Output<'_, B>,
    sheet: Sheet,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<Atlas> {
    let backend = output.backend.clone();
    let runtime = backend.runtime();
    let header = output.header().clone();
    let encoding = &for_frames(encoding, &header)?;
    let limits = output.limits;
    let lay_out = |count: usize| {
        let grid = Grid::new(sheet, header.size.times(count), &limits)?;
        encoding.format.check_size(grid.size).map(|()| grid)
    };
    // The layout depends on the number of frames, so those of a live stream wait for the last.
    let mut known = header.count().map(lay_out).transpose()?.map(Grid::with_blank_picture);
    let mut waiting = Vec::new();
    let mut clock = Clock::new(1000.0);
    let mut milliseconds = Vec::new();
    output.download(|HostBatch { rows, delays, first }| {
        if known.is_none() {
            lay_out(first + delays.len())?;
            runtime.memory.reserve(rows.shape().at(4))?;
        }
        milliseconds.extend(delays.iter().map(|&delay| clock.ticks(delay)));
        for frame in 0..delays.len() {
            match &mut known {
                Some((grid, picture)) => grid.paste(picture, first + frame, &*rows, frame),
                None => waiting.push(rows.picture(frame)),
            }
        }
        Ok(())
    })?;
    let (grid, mut picture) = match known {
        Some(known) => known,
        None => {
            let grid = lay_out(waiting.len())?;
            backend.reserve(grid.need(&header, encoding))?;
            grid.with_blank_picture()
        }
    };
    for (number, frame) in waiting.into_iter().enumerate() {
        grid.paste(&mut picture, number, &frame, 0);
    }

    let metadata = Arc::new(OutputMetadata::new(&header, grid.size, encoding, runtime));
    let file = if let Some(encoder) = HostEncoder::new(encoding, &metadata, runtime) {
        let encode = move || encoder.frame(&picture, 0);
        runtime.stage("encode", || runtime.workers.abandonable(grid.size.pixels(), encode))?
    } else {
        let frame = backend.stage("upload", || backend.upload_picture(&picture))?;
        drop(picture);
        file_on_backend(output, frame, encoding, &metadata)?
    };
    out.write_all(&file)?;
    out.flush()?;
    Ok(Atlas { grid, milliseconds })
}

/// Where frames lie in a sheet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub size: Shape,
    pub frame: Shape,
    columns: u32,
    padding: u32,
}

impl Grid {
    fn new(Sheet { columns, padding }: Sheet, frame: Shape, limits: &Limits) -> Result<Self> {
        let count = frame.count as u32;
        let square = (f64::from(count) * f64::from(frame.height) / f64::from(frame.width)).sqrt();
        let columns = columns.unwrap_or(square.ceil() as u32).min(count);
        if columns == 0 {
            return Err(Error::options("`columns` must be 1 or more"));
        }
        let side = |cells: u32, cell: u32| {
            cells.saturating_mul(cell).saturating_add((cells - 1).saturating_mul(padding))
        };
        let size =
            Shape::still(side(columns, frame.width), side(count.div_ceil(columns), frame.height));
        limits.check_output("it", size).map_err(|error| {
            error.about(format!("a sheet of {count} frames would need {}", ByteSize(size.at(4))))
        })?;
        Ok(Self { size, frame, columns, padding })
    }

    fn need(&self, header: &Header, encoding: &Encoding) -> Need {
        let encoding = &encoding.for_frames(header);
        let uploaded = u64::from(still::on_host(encoding).is_none());
        let encoding = need::one_still(&header.resized(self.size, false), encoding);
        Need::host(self.size.at(4)) + Need::frames(self.size, header.depth) * uploaded + encoding
    }

    fn with_blank_picture(self) -> (Self, Picture) {
        (self, Picture::blank(self.size))
    }

    pub fn corner(&self, number: usize) -> (usize, usize) {
        let columns = self.columns as usize;
        let padding = self.padding as usize;
        (
            number % columns * (self.frame.width as usize + padding),
            number / columns * (self.frame.height as usize + padding),
        )
    }

    /// Copies one frame of `rows` into the place of frame `number`.
    fn paste(&self, sheet: &mut Picture, number: usize, rows: &dyn Rows, frame: usize) {
        let (left, top) = self.corner(number);
        sheet.paste(rows, frame, left, top);
    }
}
