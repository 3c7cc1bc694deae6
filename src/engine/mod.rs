//! The engine: it owns a backend and runs jobs.

mod batch;
#[cfg(feature = "cuda")]
mod choice;
mod settings;

use std::fmt;
use std::sync::Arc;

pub use settings::{Backend, EngineBuilder};

use crate::decode::Source;
use crate::input::Input;
use crate::job::{Job, Task};
use crate::model::{Composite, Device, Info, Limits, MemoryStats, Result, Seamcarve, contain};

/// Runs jobs, from any number of threads at once. Clones share one GPU context and its pools.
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
pub struct Engine(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub limits: Limits,
    #[cfg(feature = "cuda")]
    pub choice: choice::Choice,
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
        Self(Arc::new(Shared {
            limits: settings.limits,
            #[cfg(feature = "cuda")]
            choice: choice::Choice::new(settings),
        }))
    }

    /// A job that composites and resizes.
    pub fn composite<'a>(&self, input: impl Into<Input<'a>>, options: &Composite) -> Job<'a> {
        Job::new(self, input.into(), Task::Composite(options.clone()))
    }

    /// A job that resizes by content.
    pub fn seamcarve<'a>(&self, input: impl Into<Input<'a>>, options: &Seamcarve) -> Job<'a> {
        Job::new(self, input.into(), Task::Seamcarve(options.clone()))
    }

    /// Reads an input's headers, under the engine's limits.
    pub fn info<'a>(&self, input: impl Into<Input<'a>>) -> Result<Info> {
        contain(|| Source::open(input.into(), &self.0.limits).map(Source::info))
    }

    /// Fails once the GPU has had an error that lasts for the life of the process. From then on
    /// jobs fail at once with [`ErrorKind::DeviceLost`](crate::ErrorKind::DeviceLost).
    pub fn health(&self) -> Result<()> {
        #[cfg(feature = "cuda")]
        if let Some(gpu) = self.0.choice.started() {
            return gpu.health();
        }
        Ok(())
    }

    /// What the pools hold. All zero until the GPU has been started.
    pub fn memory(&self) -> MemoryStats {
        #[cfg(feature = "cuda")]
        if let Some(gpu) = self.0.choice.started() {
            return gpu.stats();
        }
        MemoryStats::default()
    }

    /// Gives the pools' idle memory and streams back to the driver.
    pub fn trim(&self) {
        #[cfg(feature = "cuda")]
        if let Some(gpu) = self.0.choice.started() {
            gpu.trim();
        }
    }
}

/// The GPUs, in the order of their numbers. If there is none, the error says why and what to do.
pub fn devices() -> Result<Vec<Device>> {
    #[cfg(feature = "cuda")]
    return crate::cuda::list();
    #[cfg(not(feature = "cuda"))]
    Err(crate::Error::new(
        crate::ErrorKind::NoDevice,
        "this build has no CUDA backend; build with the `cuda` feature, or use the CPU backend",
    ))
}
