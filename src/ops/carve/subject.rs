//! What a carve reads of its input before it searches.

use super::{auto, guide};
use crate::backend::{Backend, Frames, Summary, Transfer};
use crate::cpu::pixel::channel;
use crate::ops::Context;
use crate::ops::importance::{Sampler, Surveyor, thumbnail};
use crate::options::Seamcarve;
use crate::pixels::{Shape, Shrink};
use crate::runtime::{Error, Result, WarningKind};
use crate::stream::{Batch, Boxed, Header, Stream};

/// Whether the seams depend on all frames, and not on the first alone.
pub(super) fn needs_every_frame(options: &Seamcarve, input: Shape) -> bool {
    input.count > 1 && !options.is_per_frame(input) && options.use_map.is_none()
}

/// What finds the importance that steers seams, if any is to.
pub(super) fn surveyor<B: Backend>(
    context: &Context<B>,
    options: &Seamcarve,
) -> Option<Surveyor<B>> {
    options
        .steers_seams()
        .then(|| Surveyor::new(context, options.subjects, options.importance.as_ref()))
}

pub(super) struct Subject<F> {
    /// The first frame.
    pub first: Batch<F>,
    /// What is searched: that frame, or the mean of all.
    pub picture: F,
    pub guide: Option<F>,
    /// If importance steers the seams. Frames that are carved one by one then find their own.
    pub steering: Option<F>,
    pub frames_read: usize,
    /// The frames may be smaller than the input, if they are to be scaled down anyway.
    pub shrink: Shrink,
}

impl<F: Frames> Subject<F> {
    pub fn read<B: Backend<Frames = F>>(
        context: &Context<B>,
        input: &mut dyn Stream<B>,
        options: &Seamcarve,
    ) -> Result<Self> {
        let backend = &*context.backend;
        let shape = input.header().shape();
        let shrink = input.shrink(options.shrink_factor(shape, &context.limits)?);
        let masks = guide::from_masks(options, shape, backend.runtime())?;
        let summarised = needs_every_frame(options, shape);
        let max = if summarised { input.header().batch_frames() } else { 1 };
        let batch = input.next(max)?.ok_or_else(|| Error::internal("no frame was read"))?;
        let first = Batch { frames: batch.frames.slice(0..1), delays: batch.delays[..1].to_vec() };
        let surveyor = surveyor(context, options);
        let samples = surveyor.as_ref().filter(|_| summarised && options.importance.is_none());
        let mut sampler = samples.map(|surveyor| Sampler::new(surveyor, input.header()));
        let (picture, motion, frames_read) = if summarised {
            let (Summary { mean, motion }, count) =
                summarise(backend, batch.frames, input, &mut sampler)?;
            warn_if_all_moves(backend, &motion)?;
            (mean, Some(motion), count)
        } else {
            (batch.frames, None, 1)
        };
        let importance = match sampler {
            Some(sampler) => Some(sampler.finish()?.importance),
            None => {
                surveyor.as_ref().map(|surveyor| surveyor.importance(&first.frames)).transpose()?
            }
        };
        let steering = importance
            .map(|importance| auto::steering(backend, &[importance], picture.shape()))
            .transpose()?;
        let guide = guide::complete(backend, masks, motion)?;
        Ok(Self { first, picture, guide, steering, frames_read, shrink })
    }

    /// `input`, from its first frame again.
    pub fn resume<'a, B: Transfer<Frames = F> + 'a>(
        self,
        mut input: Boxed<'a, B>,
    ) -> Result<Boxed<'a, B>> {
        // A pipe is not spooled for the sake of one frame.
        if self.frames_read == 1 && input.header().is_live() {
            return Ok(Box::new(PutBack { first: Some(self.first), rest: input }));
        }
        input.rewind()?;
        Ok(input)
    }
}

/// Shared seams go round what moves. If the camera does, there is no way round.
fn warn_if_all_moves<B: Backend>(backend: &B, motion: &B::Frames) -> Result<()> {
    const SIZE: Shape = Shape { width: 16, height: 16, count: 1 };
    /// A range of about 40 levels in each colour, in this share of the picture.
    const MOVING: u32 = 60;
    const MOST: f32 = 0.75;
    let small =
        backend.download_picture(&thumbnail(backend, motion, motion.shape().rect(), SIZE)?)?;
    let moving = small.pixels.iter().filter(|&&pixel| channel(pixel, 0) > MOVING).count();
    if moving as f32 > MOST * SIZE.pixels() as f32 {
        let message = "nearly all of the picture moves, so shared seams cut through what does; \
                       `method=smart` with `temporal=follow` would keep its shape";
        backend.runtime().report.warn(WarningKind::SubjectDamaged, message);
    }
    Ok(())
}

/// Sums up `first` and the rest of `input`, and counts their frames. A sampler is shown them too.
fn summarise<B: Backend>(
    backend: &B,
    first: B::Frames,
    input: &mut dyn Stream<B>,
    sampler: &mut Option<Sampler<'_, B>>,
) -> Result<(Summary<B::Frames>, usize)> {
    let max = input.header().batch_frames();
    backend.runtime().report.expect(input.header().shape().count as u64);
    let mut history = backend.new_history(input.header().size)?;
    let mut count = 0;
    let mut next = Some(first);
    while let Some(frames) = next.take() {
        backend.stage("summarise", || backend.add_to_history(&mut history, &frames))?;
        sampler.as_mut().map_or(Ok(()), |sampler| sampler.add(&frames))?;
        let added = frames.shape().count;
        drop(frames);
        backend.runtime().report.advance(added as u64);
        count += added;
        next = input.next(max)?.map(|batch| batch.frames);
    }
    Ok((backend.stage("summarise", || backend.summarise(history))?, count))
}

/// A stream whose first frame has been read and handed back.
struct PutBack<'a, B: Transfer> {
    first: Option<Batch<B::Frames>>,
    rest: Boxed<'a, B>,
}

impl<B: Transfer> Stream<B> for PutBack<'_, B> {
    fn header(&self) -> &Header {
        self.rest.header()
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        self.first.take().map_or_else(|| self.rest.next(max), |first| Ok(Some(first)))
    }

    fn rewind(&mut self) -> Result<()> {
        self.first = None;
        self.rest.rewind()
    }
}
