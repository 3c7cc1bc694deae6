//! The frames of an APNG, in the colours that it will have.

use std::rc::Rc;

use super::palette::{self, Subject};
use crate::backend::params::Reduction;
use crate::backend::{Alpha, Backend, Drawing, Frames, Survey};
use crate::encode::Encoding;
use crate::encode::gif::union;
use crate::runtime::Result;
use crate::stream::{Batch, Output};

pub(super) struct PalettedFrames<'o, 'a, B: Backend> {
    output: &'o mut Output<'a, B>,
    backend: Rc<B>,
    /// Every colour of every frame, if there are few enough. It has 0 too, if there is room.
    pub palette: Option<Vec<u32>>,
    /// The first batch, if it has been read already.
    first: Option<Batch<B::Frames>>,
    reduction: Option<Reduction>,
    /// The last frame that was reduced.
    last: Option<B::Frames>,
}

impl<'o, 'a, B: Backend> PalettedFrames<'o, 'a, B> {
    /// It may go through `output` once before it gives the first frame.
    pub fn new(output: &'o mut Output<'a, B>, encoding: &Encoding) -> Result<Self> {
        let backend = output.backend.clone();
        let header = output.header();
        let may_be_few = !header.is_lossy && !header.is_live();
        let mut frames =
            Self { output, backend, palette: None, first: None, reduction: None, last: None };
        match encoding.colors {
            Some(max) => frames.limit_colours(max, encoding)?,
            None if may_be_few => frames.find_colours()?,
            None => {}
        }
        let max = encoding.colors.map_or(256, usize::from);
        if let Some(palette) = &mut frames.palette
            && palette.len() < max
            && !palette.contains(&0)
        {
            palette.push(0);
        }
        Ok(frames)
    }

    fn add_to(&self, all: &mut Survey, frames: &B::Frames, max: usize) -> Result<()> {
        let own = self.backend.stage("find colours", || self.backend.survey_pixels(frames))?;
        all.seen |= own.seen;
        all.colours =
            all.colours.take().zip(own.colours).and_then(|(all, own)| union(all, &own, max));
        Ok(())
    }

    /// Reads on only while the colours are few. Mostly the first batch settles it, and is used at once.
    fn find_colours(&mut self) -> Result<()> {
        let mut all = Survey::new(0, Some(Vec::new()));
        let count = self.output.header().shape().count;
        while all.colours.is_some()
            && self.output.made().count < count
            && let Some(batch) = self.output.next(None)?
        {
            self.add_to(&mut all, &batch.frames, 256)?;
            self.first = (self.output.made().count == batch.delays.len()).then_some(batch);
            if self.first.is_none() {
                self.backend.runtime().report.expect(self.output.header().batch_frames() as u64);
            }
        }
        self.palette = all.colours;
        if self.first.is_none() { self.output.rewind() } else { Ok(()) }
    }

    fn limit_colours(&mut self, max: u16, encoding: &Encoding) -> Result<()> {
        let backend = &*self.backend;
        let mut all = Survey::new(0, Some(Vec::new()));
        let mut sample = backend.new_sample()?;
        let mut last = None;
        while let Some(Batch { frames, .. }) = self.output.next(None)? {
            self.add_to(&mut all, &frames, max.into())?;
            let drawings = Drawing::in_turn(&frames, &mut last, Alpha::Perceived);
            backend.stage("palettes", || backend.add_to_sample(&mut sample, &drawings))?;
        }
        if all.colours.is_none() {
            let subject = Subject { survey: &all, sample: &sample, is_animation: true };
            let fitted =
                backend.stage("palettes", || palette::fit(backend, &subject, max, encoding))?;
            all.colours = Some(fitted.colours[..fitted.count as usize].to_vec());
            self.reduction = Some(fitted);
        }
        self.palette = all.colours;
        self.output.rewind()
    }

    pub fn next(&mut self) -> Result<Option<Batch<B::Frames>>> {
        let mut batch = match self.first.take() {
            Some(first) => Some(first),
            None => self.output.next(None)?,
        };
        if let (Some(Batch { frames, .. }), Some(reduction)) = (&mut batch, &self.reduction) {
            let reduce = || self.backend.reduce_frames(frames, self.last.as_ref(), reduction);
            *frames = self.backend.stage("map to palette", reduce)?;
            let count = frames.shape().count;
            self.last = Some(frames.slice(count - 1..count));
        }
        Ok(batch)
    }
}
