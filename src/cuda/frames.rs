//! Frames in device memory, and their way there and back.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::driver::{Buffer, Lane, Marker, Pinned, Rows2d};
use crate::backend::Batch;
use crate::model::{Result, Rows, Shape};

/// An upload goes in pieces, so that filling one overlaps sending the last.
const PIECE_BYTES: usize = 4 << 20;
/// What one thread copies into pinned memory.
const TASK_BYTES: usize = 512 << 10;

#[derive(Clone)]
pub(crate) struct Frames {
    pub(super) shape: Shape,
    pub(super) buffer: Arc<Buffer>,
    pub(super) offset: usize,
}

impl Frames {
    pub(super) fn new(lane: &Lane<'_>, shape: Shape) -> Result<Self> {
        Ok(Self { shape, buffer: Arc::new(lane.buffer(shape.bytes())?), offset: 0 })
    }

    pub(super) fn address(&self) -> u64 {
        self.buffer.address() + self.offset as u64
    }

    /// The rows of all frames.
    pub(super) fn rows(&self) -> Rows2d {
        let (width, height) =
            (self.shape.width as usize, self.shape.height as usize * self.shape.count);
        Rows2d { address: self.address(), pitch: 4 * width, width, height }
    }

    pub(super) fn upload(lane: &Lane<'_>, shape: Shape, rgba: &[u8]) -> Result<Self> {
        let frames = Self::new(lane, shape)?;
        for (i, piece) in rgba.chunks(PIECE_BYTES).enumerate() {
            lane.watch.check()?;
            let mut host = lane.pinned(piece.len())?;
            host.par_chunks_mut(TASK_BYTES)
                .zip(piece.par_chunks(TASK_BYTES))
                .for_each(|(to, from)| to.copy_from_slice(from));
            lane.send(host, &frames.buffer, i * PIECE_BYTES)?;
        }
        Ok(frames)
    }

    pub(super) fn start_download(&self, lane: &Lane<'_>) -> Result<Download> {
        Ok(Download {
            shape: self.shape,
            marker: lane.start_download(&self.buffer, self.offset, self.shape.bytes() / 4)?,
        })
    }
}

impl Batch for Frames {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn slice(&self, frames: Range<usize>) -> Self {
        let offset = self.offset + self.shape.times(frames.start).bytes();
        Self { shape: self.shape.times(frames.len()), buffer: self.buffer.clone(), offset }
    }
}

pub(crate) struct Download {
    shape: Shape,
    marker: Marker<u32>,
}

impl Download {
    pub(super) fn finish(self, lane: &Lane<'_>) -> Result<Arc<dyn Rows>> {
        Ok(Arc::new(Downloaded { shape: self.shape, pixels: lane.finish_download(self.marker)? }))
    }
}

struct Downloaded {
    shape: Shape,
    pixels: Pinned<u32>,
}

impl Rows for Downloaded {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn row(&self, frame: usize, y: usize) -> &[u32] {
        &self.run(frame, y)[..self.shape.width as usize]
    }

    fn run(&self, frame: usize, y: usize) -> &[u32] {
        &self.pixels[frame * self.shape.pixels()..]
            [y * self.shape.width as usize..self.shape.pixels()]
    }
}
