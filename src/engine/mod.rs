//! The engine builds each job's chain of stages, chooses its device, and owns threads and budgets.

mod batch;
mod chain;
mod clips;
mod destination;
mod ending;
mod estimate;
mod fallback;
#[cfg_attr(not(feature = "cuda"), path = "no_gpu.rs")]
mod gpu;
mod images;
mod importance;
mod input;
mod job;
mod machine;
mod need;
mod outcome;
mod placeholders;
mod pull;
#[cfg(feature = "serve")]
mod regions;
mod reservation;
mod run;
mod settings;
#[cfg(feature = "video")]
pub(crate) mod video;
mod widths;

use std::fmt;
use std::io::{Read, Seek};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;

use crate::decode::Reader;
use crate::decode::track::VideoOpener;
use crate::ops::Dinov2;
use crate::options::{Composite, Seamcarve};
use crate::pixels::{Delay, Info};
use crate::runtime::{
    Budget, Device, GpuState, Kernels, Limits, MemoryStats, PoolStats, Result, Runtime, Stop,
    TemporarySpace, Threads, new_pool,
};

pub use importance::download_dinov2;
pub use input::Input;
use job::Given;
pub use job::Job;
pub use outcome::Outcome;
pub use pull::Frames;
pub use reservation::Reservation;
pub use settings::{Backend, EngineBuilder};
pub use widths::Widths;

/// Runs jobs, from any number of threads at once. Clones share its GPUs and their pools.
///
/// ```
/// use frameseam::{Engine, Seamcarve, Input};
///
/// let engine = Engine::new();
/// std::thread::scope(|scope| {
///     for width in [2, 3] {
///         let engine = engine.clone();
///         scope.spawn(move || {
///             let job = engine.seamcarve(Input::rgba(4, 1, &[9; 16]), &Seamcarve::new().width(width));
///             assert_eq!(job.frames().unwrap().width, width);
///         });
///     }
/// });
/// ```
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

struct Shared {
    limits: Limits,
    /// `None` stands for the process's.
    budget: Option<Arc<Budget>>,
    temporary: Arc<TemporarySpace>,
    threads: Threads,
    /// Made when a job first asks for them.
    background: Mutex<Option<Threads>>,
    choice: gpu::Choice,
    dinov2: Arc<Dinov2>,
    /// `None` unless it may start ffmpeg for an input.
    video: Option<VideoOpener>,
}

impl Default for Engine {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("limits", &self.0.limits).finish_non_exhaustive()
    }
}

impl Engine {
    /// An engine with [`Backend::Auto`] and the default limits. It starts nothing yet.
    pub fn new() -> Self {
        Self::with(EngineBuilder::default())
    }

    /// An engine with other settings.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    fn with(settings: EngineBuilder) -> Self {
        let choice = gpu::Choice::new(settings.backend, settings.gpu);
        let dinov2 = Arc::new(Dinov2::new(settings.model_dir));
        Self(Arc::new(Shared {
            limits: settings.limits,
            budget: settings.host_memory.map(|bytes| Arc::new(Budget::new(bytes))),
            temporary: Arc::new(TemporarySpace::new(settings.temporary_space)),
            threads: settings.threads,
            background: Mutex::default(),
            choice,
            dinov2,
            video: settings.video,
        }))
    }

    fn budget(&self) -> Arc<Budget> {
        /// The budget of all engines that have none of their own.
        static SHARED: LazyLock<Arc<Budget>> =
            LazyLock::new(|| Arc::new(Budget::new(machine::default_budget())));
        self.0.budget.clone().unwrap_or_else(|| SHARED.clone())
    }

    /// For work that serves several jobs, and counts against none.
    fn runtime(&self, stop: Stop) -> Arc<Runtime<'static>> {
        let plain = Runtime::new(stop, self.0.threads.clone(), Arc::default());
        Arc::new(Runtime { limits: self.0.limits, ..plain })
    }

    fn background_threads(&self) -> Result<Threads> {
        let mut background = self.0.background.lock();
        if let Some(threads) = &*background {
            return Ok(threads.clone());
        }
        let pool = new_pool("frameseam-slow", self.0.threads.count())?;
        Ok(background.insert(Threads::of(Arc::new(pool))).clone())
    }

    /// The bounds on each job.
    pub fn limits(&self) -> Limits {
        self.0.limits
    }

    /// A job with no operation yet. As it is, it gives the input's whole frames.
    pub fn job<'a>(&self, input: impl Into<Input<'a>>) -> Job<'a> {
        Job::new(self, Given::Input(input.into()))
    }

    /// A job with no operation yet, on what `reader` gives. Y4M video streams through it, in
    /// bounded memory; any other file is read whole. A carve with shared seams reads a video twice,
    /// so it keeps a copy in a temporary file.
    ///
    /// ```no_run
    /// use frameseam::{Composite, Engine, Format};
    ///
    /// let job = Engine::new().read(std::io::stdin().lock()).then(Composite::new().width(480));
    /// job.write(Format::Gif, std::io::stdout().lock())?;
    /// # Ok::<(), frameseam::Error>(())
    /// ```
    pub fn read<'a, R: Read + 'a>(&self, reader: R) -> Job<'a, R> {
        Job::new(self, Given::Reader(reader, |reader| Reader::Pipe(Box::new(reader))))
    }

    /// As [`Self::read`], from where `reader` now stands, with no need for a temporary file.
    pub fn read_seekable<'a, R: Read + Seek + 'a>(&self, reader: R) -> Job<'a, R> {
        Job::new(self, Given::Reader(reader, |reader| Reader::Seekable(Box::new(reader))))
    }

    /// A job with no operation yet, on one looping animation that is made of several files, in
    /// order. Each still is shown for `delay`, and an animation keeps its own timing.
    ///
    /// A file of another size than the first is scaled and padded to that, with a warning. The files
    /// are read one at a time and all held in memory, where they count as one input.
    ///
    /// ```
    /// use std::{fs::File, time::Duration};
    /// use frameseam::Engine;
    ///
    /// let files = [File::open("samples/rocket.jpg")?, File::open("samples/coffee.jpg")?];
    /// let outcome = Engine::new().join(files, Duration::from_millis(500)).frames()?;
    /// assert_eq!((outcome.width, outcome.frames), (640, 2));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn join<'a, R: Read + Seek + 'a>(
        &self,
        files: impl IntoIterator<Item = R>,
        delay: Duration,
    ) -> Job<'a, R> {
        let wrap = |file: R| Reader::Seekable(Box::new(file));
        Job::new(self, Given::Several(files.into_iter().collect(), wrap, Delay::new(delay)))
    }

    /// A job that composites and resizes.
    pub fn composite<'a>(&self, input: impl Into<Input<'a>>, options: &Composite) -> Job<'a> {
        self.job(input).then(options.clone())
    }

    /// A job that resizes by content.
    pub fn seamcarve<'a>(&self, input: impl Into<Input<'a>>, options: &Seamcarve) -> Job<'a> {
        self.job(input).then(options.clone())
    }

    /// Reads an input's headers, under the engine's limits.
    ///
    /// # Errors
    /// As for [`Job::info`].
    pub fn info<'a>(&self, input: impl Into<Input<'a>>) -> Result<Info> {
        self.job(input).info()
    }

    /// Starts the GPUs, loads every kernel and makes the video decoders for HEIC and WebP, so that no job
    /// has to wait for those. The first time on a machine, the driver takes some seconds to compile the kernels.
    ///
    /// A GPU that fails is passed over, and [`Self::gpus`] says why.
    ///
    /// # Errors
    /// With [`Backend::Cuda`], the last GPU's error if none is left.
    pub fn warm_up(&self) -> Result<()> {
        self.warm_up_with(Kernels::All)
    }

    pub(crate) fn warm_up_with(&self, which: Kernels) -> Result<()> {
        self.0.choice.warm_up(which)
    }

    /// Loads what a warm-up left out. Jobs go on meanwhile, and each waits only for its own kernels.
    #[cfg(feature = "cli")]
    pub(crate) fn load_remaining_kernels(&self) {
        self.0.choice.load_remaining_kernels();
    }

    /// Fails once each GPU has had an error that lasts for the life of the process. From then on
    /// jobs that need one fail with [`ErrorKind::DeviceLost`](crate::ErrorKind::DeviceLost). With
    /// [`Backend::Auto`] the others run on the CPU.
    ///
    /// # Errors
    /// `DeviceLost` if every GPU is lost.
    pub fn health(&self) -> Result<()> {
        self.0.choice.health()
    }

    /// How each GPU is doing, of those that the engine has started or tried to.
    pub fn gpus(&self) -> Vec<GpuState> {
        self.0.choice.states()
    }

    /// What the pools of all GPUs hold. All zero until one has been started.
    pub fn memory(&self) -> MemoryStats {
        self.gpus().iter().fold(MemoryStats::default(), |sum, gpu| MemoryStats {
            device: sum.device.plus(gpu.memory.device),
            pinned: sum.pinned.plus(gpu.memory.pinned),
        })
    }

    /// The [budget of host memory](EngineBuilder::host_memory), and how much of it jobs have
    /// reserved. It is no pool, so nothing in it is idle and it counts no allocations.
    pub fn host_memory(&self) -> PoolStats {
        self.budget().stats()
    }

    /// Gives the pools' idle memory and streams, and the GPU's copies of models, back to the driver.
    pub fn trim(&self) {
        self.0.choice.trim();
    }
}

/// The GPUs, in the order of their numbers.
///
/// # Errors
/// `NoDevice` if there is none. The message says why, and what to do.
pub fn devices() -> Result<Vec<Device>> {
    gpu::devices()
}

/// Sentences that say which pictures a GPU's video decoders take, or why it has none.
#[cfg(feature = "cli")]
pub(crate) fn describe_decoders(device: u32) -> Result<Vec<String>> {
    gpu::describe_decoders(device)
}
