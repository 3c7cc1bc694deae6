//! Frames in device memory, and their way there and back.

use std::ops::Range;
use std::sync::Arc;

use super::driver::{Buffer, PendingCopy, Pinned, Queue, Rows2d};
use super::ensure;
use crate::backend::Frames;
use crate::backend::params::Address;
use crate::pixels::{Depth, Raster, Rows, Shape};
use crate::runtime::Result;

/// An upload goes in pieces, so that filling one overlaps sending the last.
pub(super) const PIECE_BYTES: usize = 4 << 20;
/// What one thread copies into pinned memory.
pub(super) const TASK_BYTES: usize = 512 << 10;

/// What a thread takes at a time, where several share a copy.
const SHARE_BYTES: usize = 64 << 10;

/// The threads that are worth waking to help with a copy.
pub(super) fn helpers_for(bytes: usize) -> usize {
    bytes / TASK_BYTES
}

#[derive(Clone)]
pub(crate) struct GpuFrames {
    pub(super) shape: Shape,
    pub(super) depth: Depth,
    pub(super) buffer: Arc<Buffer<u32>>,
    /// Where they begin in the buffer.
    offset: usize,
}

impl GpuFrames {
    pub(super) fn new(queue: &Queue<'_>, shape: Shape, depth: Depth) -> Result<Self> {
        let words = shape.pixels() * shape.count * depth.words();
        Ok(Self::filling(queue.buffer(words)?, shape, depth))
    }

    /// `buffer` must have room for them.
    pub(super) fn filling(buffer: Buffer<u32>, shape: Shape, depth: Depth) -> Self {
        Self { shape, depth, buffer: Arc::new(buffer), offset: 0 }
    }

    pub(super) fn address(&self) -> Address<u32> {
        self.buffer.address().add(self.offset)
    }

    fn frame_words(&self) -> usize {
        self.shape.pixels() * self.depth.words()
    }

    /// The rows of all frames, which have 8 bits a channel.
    pub(super) fn rows(&self) -> Rows2d {
        let width = self.shape.width as usize;
        let height = self.shape.height as usize * self.shape.count;
        Rows2d { address: self.address().raw(), pitch: 4 * width, width, height }
    }

    pub(super) fn upload(queue: &Queue<'_>, rasters: &[Raster<'_>]) -> Result<Self> {
        let first = rasters[0];
        let read = |frame: usize, y: usize, out: &mut [u32]| rasters[frame].read_row(y, out);
        Self::upload_by(queue, first.size.times(rasters.len()), first.depth, read)
    }

    /// `read` gets a frame and a row number, and fills in that row.
    pub(super) fn upload_by(
        queue: &Queue<'_>,
        shape: Shape,
        depth: Depth,
        read: impl Fn(usize, usize, &mut [u32]) + Sync,
    ) -> Result<Self> {
        let frames = Self::new(queue, shape, depth)?;
        let row_words = shape.width as usize * depth.words();
        let height = shape.height as usize;
        let rows = height * shape.count;
        let rows_in = |bytes: usize| (bytes / 4 / row_words).max(1);
        for top in (0..rows).step_by(rows_in(PIECE_BYTES)) {
            queue.runtime.stop.check()?;
            let piece = top..rows.min(top + rows_in(PIECE_BYTES));
            let mut host = queue.pinned(piece.len() * row_words)?;
            let helpers = helpers_for(size_of_val(&host[..]));
            let each = rows_in(SHARE_BYTES);
            let shares = host.chunks_mut(each * row_words).zip(piece.step_by(each));
            queue.runtime.workers.share_out(shares, helpers, |(out, first)| {
                for (out, row) in out.chunks_mut(row_words).zip(first..) {
                    read(row / height, row % height, out);
                }
            })?;
            queue.send(host, &frames.buffer, top * row_words)?;
        }
        Ok(frames)
    }

    pub(super) fn join(queue: &Queue<'_>, parts: &[Self]) -> Result<Self> {
        let shape = parts[0].shape.times(parts.iter().map(|part| part.shape.count).sum());
        // A deep frame is a still, which lies in a buffer of its own already.
        if let [still @ Self { depth: Depth::Sixteen, .. }] = parts {
            return Ok(still.clone());
        }
        let joined = Self::new(queue, shape, Depth::Eight)?;
        let mut filled = 0;
        for part in parts {
            ensure(part.depth == Depth::Eight, "only frames of 8 bits a channel are joined")?;
            let place = joined.slice(filled..filled + part.shape.count);
            // SAFETY: both sides are frames in buffers that retire until the queue has drained.
            unsafe { queue.copy_rows(part.rows(), place.rows())? };
            filled += part.shape.count;
        }
        Ok(joined)
    }

    pub(super) fn start_download(&self, queue: &Queue<'_>) -> Result<Download> {
        let words = self.frame_words() * self.shape.count;
        let copy = queue.start_download(&self.buffer, self.offset, words)?;
        Ok(Download { shape: self.shape, depth: self.depth, copy })
    }
}

impl Frames for GpuFrames {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn depth(&self) -> Depth {
        self.depth
    }

    fn slice(&self, frames: Range<usize>) -> Self {
        assert!(frames.end <= self.shape.count, "a slice reaches past its frames");
        let offset = self.offset + frames.start * self.frame_words();
        Self { shape: self.shape.times(frames.len()), offset, ..self.clone() }
    }
}

/// A picture that a kernel carries from launch to launch. It starts transparent, which the first
/// launch is told, so that nothing has to clear it.
pub(crate) struct Canvas {
    pixels: Buffer<u32>,
    size: Shape,
    fresh: bool,
}

impl Canvas {
    pub(super) fn new(queue: &Queue<'_>, size: Shape) -> Result<Self> {
        Ok(Self { pixels: queue.buffer(size.pixels())?, size, fresh: true })
    }

    /// Its address, for a launch on frames of `shape`.
    pub(super) fn address(&self, shape: Shape) -> Result<Address<u32>> {
        ensure(shape.size() == self.size.size(), "a canvas has its frames' size")?;
        Ok(self.pixels.address())
    }

    /// True the first time only.
    pub(super) fn take_fresh(&mut self) -> bool {
        std::mem::take(&mut self.fresh)
    }
}

pub(crate) struct Download {
    shape: Shape,
    depth: Depth,
    copy: PendingCopy,
}

impl Download {
    pub(super) fn finish(self, queue: &Queue<'_>) -> Result<Arc<dyn Rows>> {
        let words = queue.finish_download(self.copy)?;
        Ok(Arc::new(Downloaded { shape: self.shape, depth: self.depth, words }))
    }
}

struct Downloaded {
    shape: Shape,
    depth: Depth,
    words: Pinned<u32>,
}

impl Downloaded {
    fn row_words(&self) -> usize {
        self.shape.width as usize * self.depth.words()
    }
}

impl Rows for Downloaded {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn depth(&self) -> Depth {
        self.depth
    }

    fn row(&self, frame: usize, y: usize) -> &[u32] {
        &self.run(frame, y)[..self.row_words()]
    }

    fn run(&self, frame: usize, y: usize) -> &[u32] {
        let frame_words = self.row_words() * self.shape.height as usize;
        &self.words[frame * frame_words..][y * self.row_words()..frame_words]
    }
}
