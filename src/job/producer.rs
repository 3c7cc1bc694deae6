//! A planned job, which gives its output frames a batch at a time.

use std::sync::Arc;

use super::{Reader, Step, Task, deep};
use crate::backend::{Backend, Frames};
use crate::carve::{self, Carved};
use crate::model::{ColorInfo, DeepPicture, Limits, Result, Rows, Shape, Timeline};

/// A batch holds about this much RGBA, before or after resizing. Both backends use the same
/// batches, so that choices made batch by batch come out the same.
const BATCH_BYTES: usize = 64 << 20;
/// Frames that are carved one by one need larger batches to fill a GPU.
const PER_FRAME_BATCH_BYTES: usize = 256 << 20;
const BATCH_FRAMES: usize = 512;

/// Frames to a batch, evened out so that the last is not left small.
pub(crate) fn batch_frames(input: Shape, output: Shape, per_frame: bool) -> usize {
    let bytes = if per_frame { PER_FRAME_BATCH_BYTES } else { BATCH_BYTES };
    let most = (bytes / 4 / input.pixels().max(output.pixels())).clamp(1, BATCH_FRAMES);
    input.count.div_ceil(input.count.div_ceil(most))
}

pub(crate) struct Producer<'a, B: Backend> {
    pub backend: &'a B,
    pub limits: &'a Limits,
    pub shape: Shape,
    pub timeline: Timeline,
    pub color: &'a ColorInfo,
    /// What is done to every frame alike.
    pub steps: Vec<Step<B>>,
    /// Whether the output has colours that the input lacks.
    pub blends: bool,
    pub carved: Option<Carved<'a, B>>,
    reader: Reader<'a, B>,
    made: usize,
}

impl<'a, B: Backend> Producer<'a, B> {
    pub(super) fn new(
        backend: &'a B,
        mut reader: Reader<'a, B>,
        task: &'a Task,
        mut timeline: Timeline,
        color: &'a ColorInfo,
        limits: &'a Limits,
    ) -> Result<Self> {
        let input = reader.shape();
        backend.watch().expect(input.count as u64);
        let (shape, steps, carved) = match task {
            Task::Composite(options) => {
                let layout = options.layout(input)?;
                limits.check_output("the output", layout.output(input))?;
                let resample =
                    layout.resampling(input, options.filter, options.edge).map(Step::Resample);
                let flatten = options.background.map(Step::Flatten);
                (layout.output(input), resample.into_iter().chain(flatten).collect(), None)
            }
            Task::Seamcarve(options) => {
                let (shape, steps, carved) =
                    carve::plan(backend, &mut reader, options, limits, &mut timeline)?;
                (shape, steps, Some(carved))
            }
        };
        let steps: Vec<Step<B>> = steps;
        let blends = steps.iter().any(Step::blends) || carved.as_ref().is_some_and(Carved::blends);
        Ok(Self { backend, limits, shape, timeline, color, steps, blends, carved, reader, made: 0 })
    }

    /// The next batch. It is made at the start of `room`, the rest of the output, if that is given
    /// and no step comes between.
    pub fn next(&mut self, room: Option<&B::Frames>) -> Result<Option<B::Frames>> {
        if self.made == self.shape.count {
            return Ok(None);
        }
        let per_frame = matches!(self.carved, Some(Carved::PerFrame(_)));
        let room = room.filter(|_| self.steps.is_empty() && !per_frame);
        let most = if room.is_some() {
            BATCH_FRAMES
        } else {
            batch_frames(self.reader.shape(), self.shape, per_frame)
        };
        let frames = match &mut self.carved {
            Some(Carved::Still(frames) | Carved::View(frames)) => frames.clone(),
            Some(Carved::Film(film)) => film.frame(self.backend, self.made)?,
            carved => {
                let Some(frames) = self.reader.read(most, room)? else { return Ok(None) };
                let frames = Step::apply_all(&self.steps, self.backend, frames)?;
                match carved {
                    Some(Carved::PerFrame(rest)) => rest.carve(self.backend, frames)?,
                    _ => frames,
                }
            }
        };
        self.made += frames.shape().count;
        self.backend.watch().advance(frames.shape().count as u64);
        Ok(Some(frames))
    }

    /// Calls `each` with every batch in host memory and the number of its first frame. A batch is
    /// copied while the next is made and the last is used.
    pub fn download(
        &mut self,
        mut each: impl FnMut(Arc<dyn Rows>, usize) -> Result<()>,
    ) -> Result<()> {
        let (backend, mut in_flight) = (self.backend, None);
        loop {
            let first = self.made;
            let started =
                self.next(None)?.map(|frames| backend.start_download(&frames)).transpose()?;
            if let Some((download, first)) =
                std::mem::replace(&mut in_flight, started.map(|download| (download, first)))
            {
                each(
                    backend.watch().stage("download", || backend.finish_download(download))?,
                    first,
                )?;
            }
            if in_flight.is_none() {
                return Ok(());
            }
        }
    }

    /// The output with 16 bits a channel, if the input was such a still.
    pub fn deep(&mut self) -> Result<Option<DeepPicture>> {
        match self.carved {
            None if self.color.deep => drop(self.reader.read(1, None)?),
            Some(Carved::Still(_)) => {}
            _ => return Ok(None),
        }
        let replay = |picture: DeepPicture| {
            self.backend
                .stage("16-bit samples", || deep::replay(self.backend, picture, &self.steps))
        };
        self.reader.deep.take().map(replay).transpose()
    }
}
