//! The end of a chain of stages, which encoders and other destinations pull from.

use std::rc::Rc;
use std::sync::Arc;

use super::{Batch, Boxed, Header};
use crate::backend::Transfer;
use crate::pixels::{Delay, Frame, Rows, Shape};
use crate::runtime::{Limits, Result, Runtime};

/// A batch in host memory.
pub(crate) struct HostBatch {
    pub rows: Arc<dyn Rows>,
    pub delays: Vec<Delay>,
    /// The number of its first frame.
    pub first: usize,
}

impl HostBatch {
    /// A copy of one of its frames, which have 8 bits a channel.
    pub fn frame(&self, frame: usize) -> Frame {
        let Shape { width, height, .. } = self.rows.shape();
        Frame { width, height, delay: self.delays[frame].played, pixels: self.rows.samples(frame) }
    }

    /// Copies all of its frames, which have 8 bits a channel, back to back.
    pub fn copy_to(&self, out: &mut [u8], runtime: &Runtime<'_>) -> Result<()> {
        /// What is worth waking a thread for.
        const SHARE_BYTES: usize = 512 << 10;
        let Shape { width, height, .. } = self.rows.shape();
        let (row_bytes, height) = (4 * width as usize, height as usize);
        let each = SHARE_BYTES.div_ceil(row_bytes);
        let copy = |(share, out): (usize, &mut [u8])| {
            for (out, row) in out.chunks_mut(row_bytes).zip(share * each..) {
                out.copy_from_slice(bytemuck::cast_slice(
                    self.rows.row(row / height, row % height),
                ));
            }
        };
        let helpers = out.len() / SHARE_BYTES;
        runtime.workers.share_out(out.chunks_mut(each * row_bytes).enumerate(), helpers, copy)
    }
}

pub(crate) struct Output<'a, B: Transfer> {
    stream: Boxed<'a, B>,
    pub backend: Rc<B>,
    pub limits: Limits,
    made: Shape,
}

impl<'a, B: Transfer> Output<'a, B> {
    pub fn new(stream: Boxed<'a, B>, backend: Rc<B>) -> Self {
        let made = stream.header().size.times(0);
        Self { stream, limits: backend.runtime().limits, backend, made }
    }

    pub fn header(&self) -> &Header {
        self.stream.header()
    }

    pub fn original_gif(&self) -> Option<Vec<&[u8]>> {
        self.stream.original_gif()
    }

    pub fn original_png(&self) -> Option<&[u8]> {
        self.stream.original_png()
    }

    pub fn rewind(&mut self) -> Result<()> {
        self.made.count = 0;
        self.stream.rewind()
    }

    /// For an encoder that has written another number of frames than it was given.
    pub fn count_as(&mut self, frames: usize) {
        self.made.count = frames;
    }

    /// For an encoder that has written frames of another size, too.
    pub fn report_as(&mut self, frames: Shape) {
        self.made = frames;
    }

    /// The size and number of the frames given so far.
    pub fn made(&self) -> Shape {
        self.made
    }

    /// The next batch. See [`Stream::next_into`](super::Stream::next_into) for `room`.
    pub fn next(&mut self, room: Option<&B::Frames>) -> Result<Option<Batch<B::Frames>>> {
        let max = self.header().batch_frames();
        let batch = match room {
            Some(room) => self.stream.next_into(max, room)?,
            None => self.stream.next(max)?,
        };
        if let Some(batch) = &batch {
            self.made.count += batch.delays.len();
            self.backend.runtime().report.advance(batch.delays.len() as u64);
        }
        Ok(batch)
    }

    /// The next batch, in host memory.
    pub fn download_next(&mut self) -> Result<Option<HostBatch>> {
        self.start_download()?.map(|download| self.finish_download(download)).transpose()
    }

    /// Calls `each` with every batch, in host memory.
    pub fn download(&mut self, mut each: impl FnMut(HostBatch) -> Result<()>) -> Result<()> {
        // The next batch of a live stream may be long in coming, so nothing waits for it.
        if self.header().is_live() {
            while let Some(batch) = self.download_next()? {
                each(batch)?;
            }
            return Ok(());
        }
        // A batch is copied while the next is made and the last is used.
        let mut coming = self.start_download()?;
        while let Some(download) = coming {
            coming = self.start_download()?;
            each(self.finish_download(download)?)?;
        }
        Ok(())
    }

    fn start_download(&mut self) -> Result<Option<Download<B>>> {
        let first = self.made.count;
        let Some(Batch { frames, delays }) = self.next(None)? else { return Ok(None) };
        Ok(Some(Download { copy: self.backend.start_download(&frames)?, delays, first }))
    }

    fn finish_download(&self, Download { copy, delays, first }: Download<B>) -> Result<HostBatch> {
        let rows =
            self.backend.runtime().stage("download", || self.backend.finish_download(copy))?;
        Ok(HostBatch { rows, delays, first })
    }
}

/// A [`HostBatch`] on its way.
struct Download<B: Transfer> {
    copy: B::Download,
    delays: Vec<Delay>,
    first: usize,
}
