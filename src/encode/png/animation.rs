//! Animated PNG. Each frame stores the rectangle that has changed.

use std::io::{self, Seek, Write};

use super::compress::{Piece, compress};
use super::file::{self, big_endian};
use super::frames::PalettedFrames;
use super::samples::Samples;
use crate::backend::params::Changes;
use crate::backend::{Alpha, Backend, Drawing, Scanlines};
use crate::encode::delta::are_holes_worth_it;
use crate::encode::{Encoding, metadata_of, spool};
use crate::pixels::{Clock, Depth, Rect};
use crate::runtime::Result;
use crate::stream::{Batch, Output};

pub(in crate::encode) fn write<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let backend = output.backend.clone();
    let header = output.header().clone();
    let metadata = metadata_of(output, encoding);
    let mut frames = PalettedFrames::new(output, encoding)?;
    let samples = match &frames.palette {
        Some(palette) => Samples::indexed(palette),
        None => Samples::direct(false, true, Depth::Eight),
    };
    let start = |out: &mut dyn Write, count: usize| {
        file::start(out, header.size, &samples, &metadata)?;
        file::chunk(out, b"acTL", &[&big_endian(&[count as u32, header.plays])])
    };
    let mut write_frames = |out: &mut dyn Write| -> Result<usize> {
        let clock = Clock::new(1000.0);
        let mut writer = Writer {
            backend: &*backend,
            samples: &samples,
            clock,
            last: None,
            count: 0,
            sequence: 0,
        };
        while let Some(batch) = frames.next()? {
            writer.add(batch, out)?;
        }
        file::end(out)?;
        Ok(writer.count)
    };
    if let Some(count) = header.count() {
        start(out, count)?;
        return write_frames(out).map(drop);
    }
    // The number of frames comes first in the file, so they wait until it is known.
    let mut spooled = spool(&header, backend.runtime());
    let count = write_frames(&mut spooled)?;
    start(out, count)?;
    spooled.rewind()?;
    io::copy(&mut spooled, out)?;
    Ok(())
}

struct Writer<'a, B: Backend> {
    backend: &'a B,
    samples: &'a Samples,
    clock: Clock,
    last: Option<B::Frames>,
    /// The frames so far, and the numbered chunks.
    count: usize,
    sequence: u32,
}

impl<B: Backend> Writer<'_, B> {
    fn add(
        &mut self,
        Batch { frames, delays }: Batch<B::Frames>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let backend = self.backend;
        let drawings = Drawing::in_turn(&frames, &mut self.last, Alpha::Straight);
        let pictures = backend.stage("find changes", || self.pictures(drawings))?;
        let layout = &self.samples.layout;
        let mut write = |Piece { picture, is_first, bytes }: Piece<'_>| {
            if is_first {
                let milliseconds = self.clock.ticks(delays[picture]);
                self.numbered(out, b"fcTL", &control(&pictures[picture], milliseconds))?;
                self.count += 1;
            }
            match self.count {
                1 => Ok(file::chunk(out, b"IDAT", &[bytes])?),
                _ => self.numbered(out, b"fdAT", bytes),
            }
        };
        backend.stage("encode", || compress(backend, &pictures, layout, &mut write))
    }

    fn numbered(&mut self, out: &mut dyn Write, name: &[u8; 4], data: &[u8]) -> Result<()> {
        file::chunk(out, name, &[&self.sequence.to_be_bytes(), data])?;
        self.sequence += 1;
        Ok(())
    }

    /// What each frame stores.
    fn pictures(&self, mut drawings: Vec<Drawing<B::Frames>>) -> Result<Vec<Scanlines<B::Frames>>> {
        let palette = &self.samples.palette;
        let can_leave_holes = palette.is_empty() || palette.contains(&0);
        // The very first frame is stored whole.
        let whole = usize::from(drawings[0].before.is_none());
        let later = &mut drawings[whole..];
        let changes =
            if later.is_empty() { Vec::new() } else { self.backend.find_changes(later)? };
        for (drawing, Changes { changed, vanished, pixels, .. }) in later.iter_mut().zip(changes) {
            drawing.rect = changed.or_one_pixel();
            // Players round differently when they blend, so holes go only among opaque changes.
            let has_holes = can_leave_holes
                && vanished.is_empty()
                && are_holes_worth_it(drawing.rect.area() - pixels as usize, drawing.rect);
            drawing.before.take_if(|_| !has_holes);
        }

        // A picture that is mostly of a few colours compresses best unfiltered, and others filtered.
        let are_colourful = match palette.is_empty() {
            true => self.backend.are_colourful(&drawings)?,
            false => vec![false; drawings.len()],
        };
        let picture = |(Drawing { frame, before, rect, .. }, is_filtered)| Scanlines {
            frame,
            before,
            rect,
            has_row_above: false,
            is_filtered,
        };
        Ok(drawings.into_iter().zip(are_colourful).map(picture).collect())
    }
}

/// The data of `fcTL`, after its number.
fn control<F>(picture: &Scanlines<F>, milliseconds: u64) -> Vec<u8> {
    let rect @ Rect { left, top, .. } = picture.rect;
    let mut control = big_endian(&[rect.width(), rect.height(), left, top, fraction(milliseconds)]);
    let blend = if picture.before.is_some() { png::BlendOp::Over } else { png::BlendOp::Source };
    control.extend([png::DisposeOp::None as u8, blend as u8]);
    control
}

/// A delay as a numerator and a denominator of 16 bits each, side by side.
fn fraction(milliseconds: u64) -> u32 {
    let unit = [1, 10, 100].into_iter().find(|unit| milliseconds / unit <= 0xffff).unwrap_or(1000);
    ((milliseconds / unit).min(0xffff) << 16 | (1000 / unit)) as u32
}
