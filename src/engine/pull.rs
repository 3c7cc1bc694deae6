//! A job's frames, one at a time.

use std::fmt;
use std::sync::Arc;

use super::chain::Chain;
use super::destination::{Destination, receive_here};
use super::ending::Ending;
use super::fallback::Retry;
use super::{Job, Outcome, gpu};
use crate::backend::Backend;
use crate::pixels::{Frame, Shape};
use crate::runtime::{Result, Runtime, contain};
use crate::stream::HostBatch;

/// A running job.
struct Maker<'a> {
    /// Makes the next batch. It owns the job's stages and its place on the backend.
    next: Box<dyn FnMut() -> Result<Option<HostBatch>> + 'a>,
    retry: Option<Retry<'a>>,
}

struct Pull;

impl<'a> Destination<'a> for Pull {
    type Value = Maker<'a>;

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::Pulled
    }

    fn keep(maker: &mut Maker<'a>, retry: Retry<'a>) {
        maker.retry = Some(retry);
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<(Maker<'a>, Shape)> {
        let mut output = chain.open()?;
        let none_yet = output.made();
        Ok((Maker { next: Box::new(move || output.download_next()), retry: None }, none_yet))
    }
}

impl<'a, R> Job<'a, R> {
    /// Starts the job and gives its frames one at a time. They are made a batch ahead at most, as
    /// they are asked for. Any carve with shared seams does its search first, in this call.
    ///
    /// ```
    /// use frameseam::{Composite, Engine};
    ///
    /// let gif = std::fs::read("samples/orbit.gif")?;
    /// let mut frames = Engine::new().composite(&gif, &Composite::new().width(32)).pull()?;
    /// for frame in &mut frames {
    ///     assert_eq!(frame?.width, 32);
    /// }
    /// assert!(frames.outcome().warnings.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Those of [any job](Job#errors). One that comes later is the iterator's last item.
    pub fn pull(self) -> Result<Frames<'a>> {
        self.with_opened(|job| {
            let runtime = job.runtime.clone();
            let (start, maker) = Pull.receive(job)?.replace(());
            Ok(Frames { maker: Some(maker), batch: None, given: 0, start, runtime })
        })
    }
}

/// The frames of a running job, from [`Job::pull`]. It ends after an error, and dropping it ends
/// the job. The job's deadline keeps running between frames.
pub struct Frames<'a> {
    /// `None` once the job is over.
    maker: Option<Maker<'a>>,
    batch: Option<HostBatch>,
    given: usize,
    start: Outcome<()>,
    runtime: Arc<Runtime<'a>>,
}

impl Frames<'_> {
    /// What there is to know so far: the frames given, and any warnings.
    pub fn outcome(&self) -> Outcome<()> {
        let shape = Shape::still(self.start.width, self.start.height).times(self.given);
        let outcome = Outcome::new(((), shape), self.start.device, &self.runtime);
        Outcome { uv: self.start.uv.clone(), ..outcome }
    }

    fn make(&mut self) -> Result<Option<Frame>> {
        if self.maker.is_none() {
            return Ok(None);
        }
        self.runtime.stop.check()?;
        let given = self.given;
        // A job that has started again first makes batches that have been given.
        while self.batch.as_ref().is_none_or(|batch| batch.first + batch.delays.len() <= given) {
            self.batch = None;
            let Some(batch) = contain(|| self.next_batch())? else { return Ok(None) };
            self.batch = Some(batch);
        }
        Ok(self.batch.as_ref().map(|batch| batch.frame(given - batch.first)))
    }

    fn next_batch(&mut self) -> Result<Option<HostBatch>> {
        let Some(maker) = &mut self.maker else { return Ok(None) };
        (maker.next)().or_else(|error| {
            let Some(retry) = self.maker.take().and_then(|maker| maker.retry) else {
                return Err(error);
            };
            let (job, plan) = retry.take_over(error)?;
            let (start, maker) = gpu::run(job, &plan, Pull)?.replace(());
            self.start = start;
            self.maker = Some(maker);
            self.next_batch()
        })
    }
}

impl Iterator for Frames<'_> {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        let next = self.make().transpose();
        if let Some(Ok(_)) = next {
            self.given += 1;
        } else {
            self.batch = None;
            self.maker = None;
            self.runtime.memory.account.give_back(self.runtime.memory.account.held());
        }
        next
    }
}

impl std::iter::FusedIterator for Frames<'_> {}

impl fmt::Debug for Frames<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frames").field("given", &self.given).finish_non_exhaustive()
    }
}
