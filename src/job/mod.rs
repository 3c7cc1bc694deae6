//! A job: an input and what to do to it, waiting to be told where the result goes.

mod deep;
mod delivery;
#[cfg(feature = "cuda")]
mod gpu;
mod producer;
mod reader;
mod run;
mod step;

use std::fmt;
use std::io::{self, Write};
use std::ops::{Bound, RangeBounds};
use std::time::{Duration, Instant};

#[cfg(feature = "cuda")]
pub(crate) use gpu::{Workload, decode_together};
pub(crate) use producer::{Producer, batch_frames};
pub(crate) use reader::Reader;
pub(crate) use step::Step;

use crate::model::{
    Cancel, Composite, Decoding, Encoding, Frame, Result, SeamMap, Seamcarve, Sheet, Warning, Watch,
};
use crate::{Atlas, Backend, Engine, Input};

pub(crate) enum Task {
    Composite(Composite),
    Seamcarve(Seamcarve),
}

/// Work that has not started. It runs, on the calling thread, when one of the methods that return
/// an [`Outcome`] is called.
///
/// ```
/// use std::time::Duration;
/// use frameseam::{Composite, Encoding, Engine, Format};
///
/// let gif = std::fs::read("samples/orbit.gif")?;
/// let outcome = Engine::new()
///     .composite(&gif, &Composite::new().width(80))
///     .range(..12)
///     .step(2)
///     .timeout(Duration::from_secs(30))
///     .encode(Encoding::new(Format::Gif).lossy(30))?;
/// assert_eq!(outcome.frames, 6);
/// assert!(outcome.value.starts_with(b"GIF89a"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a job does nothing until it is told where its result goes"]
pub struct Job<'a> {
    engine: Engine,
    input: Input<'a>,
    task: Task,
    decoding: Decoding,
    watch: Watch<'a>,
    /// Set by a batch call that has looked at the job: its GIF data, if that is already decoded.
    head_start: Option<Option<reader::HeadStart>>,
}

/// A finished job's result, and what there is to know about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome<T> {
    /// The result itself.
    pub value: T,
    /// The width of the output's frames.
    pub width: u32,
    /// The height of the output's frames.
    pub height: u32,
    /// The number of output frames.
    pub frames: usize,
    /// Where the job ran: `Cuda` or `Cpu`.
    pub backend: Backend,
    /// What went less than perfectly; at most twenty of each kind.
    pub warnings: Vec<Warning>,
    /// Each stage and its time, if [`Job::timed`] asked for them. The names are for people.
    pub timings: Vec<(&'static str, Duration)>,
}

impl fmt::Debug for Job<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").finish_non_exhaustive()
    }
}

impl<'a> Job<'a> {
    pub(crate) fn new(engine: &Engine, input: Input<'a>, task: Task) -> Self {
        Self {
            engine: engine.clone(),
            input,
            task,
            decoding: Decoding::default(),
            watch: Watch::default(),
            head_start: None,
        }
    }

    /// Keeps only these frames, counted from 0. The end may lie past the last frame.
    pub fn range(mut self, frames: impl RangeBounds<usize>) -> Self {
        let edge = |bound: Bound<&usize>, past_if_included: bool| match bound {
            Bound::Included(&n) => Some(n.saturating_add(past_if_included.into())),
            Bound::Excluded(&n) => Some(n.saturating_add((!past_if_included).into())),
            Bound::Unbounded => None,
        };
        let start = edge(frames.start_bound(), false).unwrap_or(0);
        self.decoding.set_range(start..edge(frames.end_bound(), true).unwrap_or(usize::MAX));
        self
    }

    /// Keeps every `step`th frame. Each is shown for the time of those dropped after it too.
    pub fn step(mut self, step: usize) -> Self {
        self.decoding.step = step;
        self
    }

    /// Fails on a damaged input, where by default a job saves what it can and warns.
    pub fn strict(mut self, strict: bool) -> Self {
        self.watch.strict = strict;
        self
    }

    /// Lets `cancel` stop the job, within 100 ms.
    pub fn cancel_on(mut self, cancel: &Cancel) -> Self {
        self.watch.cancel = Some(cancel.clone());
        self
    }

    /// Stops the job, within 100 ms, once this much time has passed from now.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.watch.deadline = Instant::now().checked_add(timeout);
        self
    }

    /// Calls `report` now and then, from any thread, with the estimated share done, from 0 to 1.
    pub fn on_progress(mut self, report: impl Fn(f32) + Send + Sync + 'a) -> Self {
        self.watch.progress = Some(Box::new(report));
        self
    }

    /// Fills in [`Outcome::timings`]. Backend then wait for each other, which slows a GPU job a little.
    pub fn timed(mut self, timed: bool) -> Self {
        self.watch.timed = timed;
        self
    }

    /// Runs the job and gives the bytes of a file.
    pub fn encode(self, encoding: impl Into<Encoding>) -> Result<Outcome<Vec<u8>>> {
        self.run(delivery::Bytes(encoding.into()))
    }

    /// Runs the job and streams a file to `writer`, in bounded memory. After an error `writer` may
    /// hold part of a file.
    pub fn write(
        self,
        encoding: impl Into<Encoding>,
        mut writer: impl Write,
    ) -> Result<Outcome<()>> {
        self.run(delivery::Stream(encoding.into(), &mut writer))
    }

    /// Runs the job and calls `each` with every frame's number and the bytes of a still, in order.
    /// With [`Format::Rgba`](crate::Format::Rgba) they are its pixels.
    pub fn for_each(
        self,
        encoding: impl Into<Encoding>,
        mut each: impl FnMut(usize, &[u8]) -> io::Result<()>,
    ) -> Result<Outcome<()>> {
        self.run(delivery::Stills(encoding.into(), &mut each))
    }

    /// Runs the job and gives every frame in host memory.
    pub fn frames(self) -> Result<Outcome<Vec<Frame>>> {
        self.run(delivery::Frames)
    }

    /// Runs the job on the GPU and leaves every frame there.
    #[cfg(feature = "cuda")]
    pub fn device_frames(self) -> Result<Outcome<crate::DeviceFrames>> {
        self.run(delivery::OnDevice)
    }

    /// Runs the job, writes all frames to `writer` as one picture, and says where each one is.
    pub fn sheet(
        self,
        sheet: Sheet,
        encoding: impl Into<Encoding>,
        mut writer: impl Write,
    ) -> Result<Outcome<Atlas>> {
        self.run(delivery::Sheet(sheet, encoding.into(), &mut writer))
    }

    /// Finds a carve's seams and gives their map, without making the result. The carve must be
    /// along one axis, and not per frame.
    pub fn seam_map(self) -> Result<Outcome<SeamMap>> {
        self.run(delivery::Map)
    }
}
