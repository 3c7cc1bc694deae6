//! The stage that shows each frame as often as a schedule says: not at all, once or several times.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::backend::{Frames, Transfer};
use crate::pixels::Delay;
use crate::runtime::{Result, Runtime};
use crate::stream::{Batch, Boxed, Header, Stream};

pub(super) trait Schedule: Clone {
    /// The delays with which the next frame is shown. The first frame has at least one.
    fn showings(&mut self, delay: Delay) -> Result<Vec<Delay>>;

    /// Is called for each frame that is not shown.
    fn report_drop(&self, _watch: &Runtime<'_>) {}
}

/// `header` describes the result.
pub(super) fn open<'a, B: Transfer + 'a>(
    backend: &Rc<B>,
    input: Boxed<'a, B>,
    header: Header,
    schedule: impl Schedule + 'a,
) -> Boxed<'a, B> {
    Box::new(Repeated {
        backend: backend.clone(),
        input,
        header,
        at_start: schedule.clone(),
        schedule,
        waiting: VecDeque::new(),
    })
}

struct Repeated<'a, B: Transfer, S> {
    backend: Rc<B>,
    input: Boxed<'a, B>,
    header: Header,
    at_start: S,
    schedule: S,
    /// Single frames that are yet to be given.
    waiting: VecDeque<(B::Frames, Delay)>,
}

impl<B: Transfer, S: Schedule> Repeated<'_, B, S> {
    fn take(&mut self, Batch { frames, delays }: Batch<B::Frames>) -> Result<()> {
        for (at, delay) in delays.into_iter().enumerate() {
            let showings = self.schedule.showings(delay)?;
            if showings.is_empty() {
                self.schedule.report_drop(self.backend.runtime());
                self.backend.runtime().report.advance(1);
            }
            self.waiting
                .extend(showings.into_iter().map(|delay| (frames.slice(at..at + 1), delay)));
        }
        Ok(())
    }
}

impl<B: Transfer, S: Schedule> Stream<B> for Repeated<'_, B, S> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        while self.waiting.is_empty() {
            let Some(batch) = self.input.next(self.input.header().batch_frames())? else {
                return Ok(None);
            };
            self.take(batch)?;
        }
        let (parts, delays): (Vec<B::Frames>, Vec<Delay>) =
            self.waiting.drain(..max.min(self.waiting.len())).unzip();
        let frames = self.backend.stage("pace", || self.backend.join(&parts))?;
        Ok(Some(Batch { frames, delays }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.schedule = self.at_start.clone();
        self.waiting.clear();
        self.input.rewind()
    }
}
