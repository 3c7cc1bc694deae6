//! A job: an input and what to do to it, waiting to be told where the result goes.

use std::fmt;
use std::io::{self, Write};
use std::ops::{Bound, RangeBounds};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::destination::{self, Destination};
use super::fallback::Resumable;
use super::input::Data;
use super::run::{self, Opened, Origin, Spec};
use super::{Engine, Input, Outcome};
use crate::decode::Reader;
use crate::decode::track::VideoFile;
use crate::encode::{Atlas, Encoding};
use crate::ops::Operation;
use crate::options::{ColorMatrix, ColorMode, Decoding, Seconds, Sheet};
use crate::pixels::{Delay, Frame, Info, SeamMap};
use crate::runtime::{Cancel, Error, ErrorKind, Result, contain};
use crate::save;

/// Work that has not started. It runs, on the calling thread, when one of the methods that return
/// an [`Outcome`] is called. `R` is the type of its reader, if it has one.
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
///
/// # Errors
/// Any method that runs a job may fail with any [`ErrorKind`]. `BadInput`, `BadOptions` and `Limit` mean
/// that the request is at fault, and most of those come before any work.
#[must_use = "a job does nothing until it is told where its result goes"]
pub struct Job<'a, R = io::Empty> {
    pub(super) given: Given<'a, R>,
    pub(super) spec: Spec<'a>,
}

/// What a job was given to read. A reader keeps its type, so the job is `Send` if the reader is.
pub(super) enum Given<'a, R> {
    Input(Input<'a>),
    /// A reader, and how to wrap it.
    Reader(R, fn(R) -> Reader<'a>),
    /// The same for files to join, with the delay of the stills among them.
    Several(Vec<R>, fn(R) -> Reader<'a>, Delay),
    Video(Arc<dyn VideoFile>),
}

impl<'a, R> From<Given<'a, R>> for Origin<'a> {
    fn from(given: Given<'a, R>) -> Self {
        match given {
            Given::Input(input) => Self::Input(input),
            Given::Reader(reader, wrap) => Self::Reader(wrap(reader)),
            Given::Several(readers, wrap, delay) => {
                Self::Several(readers.into_iter().map(wrap).collect(), delay)
            }
            Given::Video(file) => Self::Video(file),
        }
    }
}

impl<R> fmt::Debug for Job<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").finish_non_exhaustive()
    }
}

impl<'a, R> Job<'a, R> {
    pub(super) fn new(engine: &Engine, given: Given<'a, R>) -> Self {
        Self { given, spec: Spec::new(engine) }
    }

    /// Adds an operation after those so far. Frames pass from one to the next in the backend's
    /// memory.
    ///
    /// ```
    /// use frameseam::{Area, Composite, Engine, Length, Seamcarve};
    ///
    /// let photo = std::fs::read("samples/rocket.jpg")?;
    /// let outcome = Engine::new()
    ///     .composite(&photo, &Composite::new().crop(Area::new(200, 100, 240, 300)))
    ///     .then(Seamcarve::new().width(Length::Percent(50.0)))
    ///     .then(Seamcarve::new().width(Length::Percent(150.0)))
    ///     .then(Composite::new().width(240))
    ///     .frames()?;
    /// assert_eq!((outcome.width, outcome.height), (240, 400));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn then(self, operation: impl Into<Operation>) -> Self {
        self.then_all([operation.into()])
    }

    /// Adds a list of operations after those so far.
    pub fn then_all(mut self, operations: impl IntoIterator<Item = Operation>) -> Self {
        self.spec.operations.extend(operations);
        self
    }

    /// Sets all at once what the methods from [`Self::start`] to [`Self::input_matrix`] do.
    pub fn decoding(mut self, decoding: Decoding) -> Self {
        self.spec.decoding = decoding;
        self
    }

    /// Skips this much of an animation or a video. A frame that is cut is shown for the rest of its
    /// time, and [`Self::range`] counts from it.
    pub fn start(mut self, start: Duration) -> Self {
        self.spec.decoding.start = Some(Seconds(start));
        self
    }

    /// Keeps at most this much of the input, from [`Self::start`] on.
    pub fn duration(mut self, duration: Duration) -> Self {
        self.spec.decoding.duration = Some(Seconds(duration));
        self
    }

    /// Keeps only these frames of the input, counted from 0. The end may lie past the last frame.
    /// Of an input with pages, such as a TIFF, this makes each page a frame.
    pub fn range(mut self, frames: impl RangeBounds<usize>) -> Self {
        let edge = |bound: Bound<&usize>, past_if_included: bool| match bound {
            Bound::Included(&n) => Some(n.saturating_add(past_if_included.into())),
            Bound::Excluded(&n) => Some(n.saturating_add((!past_if_included).into())),
            Bound::Unbounded => None,
        };
        let start = edge(frames.start_bound(), false).unwrap_or(0);
        self.spec.decoding.set_range(start..edge(frames.end_bound(), true).unwrap_or(usize::MAX));
        self
    }

    /// Keeps every `step`th frame. Each is shown for the time of those dropped after it too.
    pub fn step(mut self, step: usize) -> Self {
        self.spec.decoding.step = step;
        self
    }

    /// Fails on a damaged input, where by default a job saves what it can and warns.
    pub fn strict(mut self, strict: bool) -> Self {
        self.spec.decoding.strict = strict;
        self
    }

    /// Says what becomes of a picture that is not sRGB.
    pub fn color(mut self, mode: ColorMode) -> Self {
        self.spec.decoding.color = mode;
        self
    }

    /// Whether a picture is turned upright by its EXIF orientation, and its pixels made square by its
    /// density. HEIC, AVIF and video are turned in either case. Default: yes.
    pub fn orient(mut self, orient: bool) -> Self {
        self.spec.decoding.no_orient = !orient;
        self
    }

    /// Reads a video with this matrix, whatever it says. By default one that names none is BT.709
    /// from high definition up, and BT.601 below.
    pub fn input_matrix(mut self, matrix: ColorMatrix) -> Self {
        self.spec.decoding.input_matrix = Some(matrix);
        self
    }

    /// Gives each frame its own delay, for frames in memory or files that are joined. There must be
    /// as many delays as frames. A file keeps its own timing.
    pub fn delays(mut self, delays: impl IntoIterator<Item = Duration>) -> Self {
        self.spec.delays = Some(delays.into_iter().map(Delay::new).collect());
        self
    }

    /// Says that the input's pixels came from a lossy file, as when you have decoded a JPEG yourself.
    /// A WebP of them is then lossy by default, as one of that file would be.
    pub fn lossy_source(mut self) -> Self {
        self.spec.is_lossy = true;
        self
    }

    /// For a slow job that must not hold quick ones up. It works on a second pool, as large as the
    /// engine's, which all such jobs share. While it waits for memory, other jobs may pass it.
    ///
    /// # Errors
    /// `OutOfMemory` if the pool's threads cannot start.
    pub fn in_background(mut self) -> Result<Self> {
        self.spec.threads = self.spec.engine.background_threads()?;
        self.spec.account.let_others_pass();
        Ok(self)
    }

    /// Lets `cancel` stop the job, within 100 ms.
    pub fn cancel_on(mut self, cancel: &Cancel) -> Self {
        self.spec.stop.cancel = Some(cancel.clone());
        self
    }

    /// Stops the job, within 100 ms, once this much time has passed from now.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.spec.stop.deadline = Instant::now().checked_add(timeout);
        self
    }

    /// As [`Self::timeout`], counted from when the job starts. In a batch, one that is slow then costs
    /// those that wait behind it nothing.
    pub fn timeout_once_started(mut self, timeout: Duration) -> Self {
        self.spec.timeout = Some(timeout);
        self
    }

    /// Calls `report` now and then, from any thread, with the estimated share done, from 0 to 1.
    /// For Y4M, whose length is unknown, it stays at about 0.
    pub fn on_progress(mut self, report: impl Fn(f32) + Send + Sync + 'a) -> Self {
        self.spec.report.on_progress = Some(Box::new(report));
        self
    }

    /// Fills in [`Outcome::timings`]. Stages then wait for each other, which slows a GPU job a little.
    pub fn timed(mut self, timed: bool) -> Self {
        self.spec.report.timings = timed.then(Default::default);
        self
    }

    /// Fills in [`Outcome::uv`], so that a mask or a depth map can follow the picture.
    ///
    /// It is 16-bit RGB of the output's size. Red and green are the position in the input that each
    /// pixel shows, as a share of its width and height, from the top left. If the output has padding
    /// there is alpha too, which is 0 there. The job fails if its frames are carved one by one.
    ///
    /// ```
    /// use frameseam::{Engine, Input, Seamcarve};
    ///
    /// let row = [[0, 0, 0, 255], [0, 0, 0, 255], [255; 4], [255; 4]].concat();
    /// let job = Engine::new().seamcarve(Input::rgba(4, 1, &row), &Seamcarve::new().width(3));
    /// let uv = job.uv(true).frames()?.uv.unwrap().into_rgb16();
    /// let column = |x| u32::from(uv.get_pixel(x, 0)[0]) * 4 / 65536;
    /// assert_eq!([0, 1, 2].map(column), [1, 2, 3]);
    /// # Ok::<(), frameseam::Error>(())
    /// ```
    pub fn uv(mut self, uv: bool) -> Self {
        self.spec.wants_uv = uv;
        self
    }

    /// Runs the job and gives the bytes of a file.
    ///
    /// # Errors
    /// Those of [any job](Job#errors). A file over [`Limits::output_bytes`](crate::Limits::output_bytes) is a `Limit` error.
    pub fn encode(self, encoding: impl Into<Encoding>) -> Result<Outcome<Vec<u8>>> {
        self.run(destination::Bytes(encoding.into()))
    }

    /// Runs the job and streams a file to `writer`, in bounded memory. After an error `writer` may
    /// hold part of a file.
    ///
    /// # Errors
    /// Those of [any job](Job#errors), and `Io` if `writer` fails.
    pub fn write(
        self,
        encoding: impl Into<Encoding>,
        mut writer: impl Write,
    ) -> Result<Outcome<()>> {
        self.run(destination::File(encoding.into(), Resumable::new(&mut writer)))
    }

    /// Runs the job and saves a file, whole or not at all. The file is synced before it replaces any
    /// earlier one, and takes that one's owner and mode. A pipe or a device is written as it stands.
    ///
    /// # Errors
    /// Those of [any job](Job#errors), and `Io` if the file cannot be written.
    pub fn save(
        self,
        encoding: impl Into<Encoding>,
        path: impl AsRef<Path>,
    ) -> Result<Outcome<()>> {
        save::file(path.as_ref(), |out| self.write(encoding, out))
    }

    /// Runs the job and calls `each` with every frame's number and the bytes of a still, in order.
    /// With [`Format::Rgba`](crate::Format::Rgba) they are its pixels.
    ///
    /// # Errors
    /// Those of [any job](Job#errors). An error from `each` ends the job as `Io`, and is the
    /// [`source`](std::error::Error::source) of the job's error.
    pub fn for_each(
        self,
        encoding: impl Into<Encoding>,
        mut each: impl FnMut(usize, &[u8]) -> io::Result<()>,
    ) -> Result<Outcome<()>> {
        let failed = |error: io::Error| Error::caused(ErrorKind::Io(error.kind()), error);
        let mut each = |frame: usize, file: &[u8]| each(frame, file).map_err(failed);
        self.run(destination::Stills { encoding: encoding.into(), each: &mut each, given: 0 })
    }

    /// As [`Self::for_each`], for a callback with errors of its own.
    ///
    /// ```
    /// use frameseam::{Engine, Format};
    ///
    /// let gif = std::fs::read("samples/orbit.gif")?;
    /// let result = Engine::new().job(&gif).try_for_each(Format::Png, |frame, _| {
    ///     if frame < 3 { Ok(()) } else { Err(Box::<dyn std::error::Error>::from("enough")) }
    /// });
    /// assert_eq!(result.unwrap_err().to_string(), "enough");
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    /// The callback's own, as it is, or those of [any job](Job#errors), converted to its type.
    pub fn try_for_each<E: From<Error>>(
        self,
        encoding: impl Into<Encoding>,
        mut each: impl FnMut(usize, &[u8]) -> Result<(), E>,
    ) -> Result<Outcome<()>, E> {
        let mut own = None;
        let result = self.for_each(encoding, |frame, file| {
            own = each(frame, file).err();
            if own.is_some() { Err(io::ErrorKind::Other.into()) } else { Ok(()) }
        });
        own.map_or_else(|| result.map_err(E::from), Err)
    }

    /// Runs a job of one frame and gives a picture of the `image` crate. It has the input's
    /// channels and depth, as a PNG would, but no profile: see [`Self::color`].
    ///
    /// # Errors
    /// Those of [any job](Job#errors), and `BadOptions` if there are several frames.
    pub fn image(self) -> Result<Outcome<image::DynamicImage>> {
        self.run(destination::Image)
    }

    /// Runs the job and gives every frame in host memory.
    ///
    /// # Errors
    /// Those of [any job](Job#errors). Frames over [`Limits::output_bytes`](crate::Limits::output_bytes) are a `Limit` error.
    pub fn frames(self) -> Result<Outcome<Vec<Frame>>> {
        self.run(destination::Frames)
    }

    /// As [`Self::frames`], with all their pixels back to back, as a tensor has them, and beside
    /// those each frame's delay.
    ///
    /// # Errors
    /// As for [`Self::frames`].
    pub fn packed_frames(self) -> Result<Outcome<(Vec<u8>, Vec<Duration>)>> {
        self.run(destination::Packed)
    }

    /// Runs the job, writes all frames to `writer` as one picture, and says where each one is.
    ///
    /// # Errors
    /// Those of [any job](Job#errors), and `Io` if `writer` fails.
    pub fn sheet(
        self,
        sheet: Sheet,
        encoding: impl Into<Encoding>,
        mut writer: impl Write,
    ) -> Result<Outcome<Atlas>> {
        self.run(destination::SpriteSheet(sheet, encoding.into(), &mut writer))
    }

    /// Finds a carve's seams and gives their map, without making the result. The carve must be
    /// the last operation, along one axis, and not per frame.
    ///
    /// # Errors
    /// Those of [any job](Job#errors), and `BadOptions` if the last operation is no such carve.
    pub fn seam_map(self) -> Result<Outcome<SeamMap>> {
        self.run(destination::Map)
    }

    /// Says what the input is, and does none of the job. Y4M is read to its end, since nothing
    /// else tells its length.
    ///
    /// # Errors
    /// `BadInput`, `Limit` or `Io` if the headers cannot be read.
    pub fn info(self) -> Result<Info> {
        contain(|| run::info(self.given.into(), self.spec))
    }

    /// Checks the job, and says what size it would give and how many frames, from the input's headers
    /// alone. A Y4M's frames count as 0, and a removal or a trim as if it took nothing.
    ///
    /// ```
    /// use frameseam::{Composite, Engine};
    ///
    /// let gif = std::fs::read("samples/orbit.gif")?;
    /// let outcome = Engine::new().composite(&gif, &Composite::new().width(80)).step(2).dry_run()?;
    /// assert_eq!((outcome.width, outcome.height, outcome.frames), (80, 60, 12));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Those of [any job](Job#errors) that the headers and the options already show.
    pub fn dry_run(self) -> Result<Outcome<()>> {
        self.with_opened(|job| {
            let plan = job.plan()?;
            let output = plan.output();
            let shape = output.size.times(output.count().unwrap_or(0));
            Ok(Outcome::new(((), shape), None, &job.runtime))
        })
    }

    pub(super) fn run<D: Destination<'a>>(self, destination: D) -> Result<Outcome<D::Value>> {
        self.with_opened(|job| destination.receive(job))
    }

    /// Opens the input and hands the job to `finish`. A panic in either becomes an error.
    pub(super) fn with_opened<T>(self, finish: impl FnOnce(Opened<'a>) -> Result<T>) -> Result<T> {
        let Self { given, spec } = self;
        let _span = tracing::info_span!("job", task = spec.name()).entered();
        contain(|| finish(Opened::new(given.into(), spec)?))
    }
}

impl<'a> Job<'a> {
    /// Its input, unless that is read as it comes.
    pub(super) fn data(&self) -> Option<Data<'a>> {
        match self.given {
            Given::Input(input) => Some(input.data),
            _ => None,
        }
    }

    /// A job that reads and does the same, and reports to nobody. `None` if the input can be read only once.
    pub(super) fn copy(&self) -> Option<Self> {
        let Given::Input(input) = self.given else { return None };
        if matches!(input.data, Data::File(path) if !path.is_file()) {
            return None;
        }
        let Spec { engine, operations, pick, decoding, stop, delays, .. } = &self.spec;
        let spec = Spec {
            operations: operations.clone(),
            pick: pick.clone(),
            decoding: decoding.clone(),
            stop: stop.clone(),
            delays: delays.clone(),
            ..Spec::new(engine)
        };
        Some(Self { given: Given::Input(input), spec })
    }
}
