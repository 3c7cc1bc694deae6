//! A job's frames, one at a time.

use std::fmt;
use std::sync::Arc;

use super::destination::Destination;
use super::run::Chain;
use super::{Job, Outcome};
use crate::backend::Backend;
use crate::model::{Depth, Frame, Result, Shape, Watch, contain};
use crate::stream::HostBatch;

/// Makes the next batch. It owns the job's stages and its place on the backend.
type Maker<'a> = Box<dyn FnMut() -> Result<Option<HostBatch>> + 'a>;

struct Pull;

impl<'a> Destination<'a> for Pull {
    type Value = Maker<'a>;

    fn deliver<B: Backend + 'a>(self, chain: Chain<'a, B>) -> Result<(Maker<'a>, Shape)> {
        let mut output = chain.open(Depth::Eight)?;
        let none_yet = output.made();
        // Between batches the thread is the caller's again, with its own CUDA context.
        let maker = move || {
            let _entered = output.backend.enter()?;
            output.download_next()
        };
        Ok((Box::new(maker), none_yet))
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
    pub fn pull(self) -> Result<Frames<'a>> {
        self.with_opened(|job| {
            let watch = job.watch.clone();
            let (start, maker) = job.run(Pull)?.replace(());
            Ok(Frames { maker: Some(maker), batch: None, given: 0, start, watch })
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
    watch: Arc<Watch<'a>>,
}

impl Frames<'_> {
    /// What there is to know so far: the frames given, and any warnings.
    pub fn outcome(&self) -> Outcome<()> {
        let shape = Shape::still(self.start.width, self.start.height).times(self.given);
        Outcome::new(((), shape), self.start.backend, &self.watch)
    }

    fn make(&mut self) -> Result<Option<Frame>> {
        let Some(maker) = &mut self.maker else { return Ok(None) };
        self.watch.check()?;
        self.batch.take_if(|batch| self.given == batch.first + batch.delays.len());
        if self.batch.is_none() {
            self.batch = contain(maker)?;
        }
        Ok(self.batch.as_ref().map(|batch| batch.frame(self.given - batch.first)))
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
