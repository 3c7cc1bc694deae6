//! Chooses a backend for each job, and starts the GPU when it has become worth starting.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::saving::saving;
use crate::cuda::Gpu;
use crate::engine::Backend;
use crate::engine::destination::Delivery;
use crate::engine::fallback::warn_of_move;
use crate::engine::run::{Feed, Opened, needs_a_gpu};
use crate::model::{Error, ErrorKind, GpuSettings, MemoryStats, Result};
use crate::ops::Plan;

/// Seconds that CUDA adds to a process, starting and ending.
const START: f64 = 0.36;
/// After the GPU has failed, jobs that can use the CPU do so for this long. Then it is tried again.
const PAUSE: Duration = Duration::from_secs(5);

/// An engine's GPU, which may be yet to start.
pub(in crate::engine) struct Choice {
    backend: Backend,
    settings: GpuSettings,
    gpu: OnceLock<Arc<Gpu>>,
    /// When the GPU last failed, and why. It stays locked while the GPU starts.
    last_failure: Mutex<Option<(Instant, Error)>>,
    past: Mutex<Past>,
}

/// The jobs that have had a choice.
#[derive(Default)]
struct Past {
    jobs: usize,
    /// Seconds that a started GPU would have saved them.
    forgone: f64,
}

/// Where a job is to run.
pub(super) enum Place<'c> {
    Cpu,
    Gpu(&'c Arc<Gpu>),
    /// On the GPU, which should save this much time, or else on the CPU.
    GpuIfItWorks(&'c Arc<Gpu>, Duration),
}

impl Choice {
    pub fn new(backend: Backend, settings: GpuSettings) -> Self {
        let gpu = OnceLock::new();
        Self { backend, settings, gpu, last_failure: Mutex::default(), past: Mutex::default() }
    }

    /// The GPU, if it has started and is not known to be out of order.
    pub(super) fn working(&self) -> Option<&Arc<Gpu>> {
        self.gpu.get().and_then(|_| self.available().ok())
    }

    /// The GPU, for a job that cannot do without it.
    pub(super) fn require(&self) -> Result<&Arc<Gpu>> {
        if self.backend == Backend::Cpu {
            return Err(needs_a_gpu());
        }
        self.start_once(&mut self.last_failure.lock())
    }

    /// The GPU, for a job that can.
    fn available(&self) -> Result<&Arc<Gpu>> {
        let mut last_failure = self.last_failure.lock();
        if let Some((when, error)) = &*last_failure
            && when.elapsed() < PAUSE
        {
            return Err(error.clone());
        }
        let gpu = self.start_once(&mut last_failure)?;
        gpu.health().map(|()| gpu)
    }

    fn start_once(&self, last_failure: &mut Option<(Instant, Error)>) -> Result<&Arc<Gpu>> {
        if let Some(gpu) = self.gpu.get() {
            return Ok(gpu);
        }
        let started =
            Gpu::start(&self.settings).inspect_err(|error| tracing::info!("no GPU: {error}"));
        *last_failure = started.as_ref().err().map(|error| (Instant::now(), error.clone()));
        started.map(|gpu| self.gpu.get_or_init(|| Arc::new(gpu)))
    }

    /// Notes that the GPU has failed a job. A lack of memory says little about the next one.
    pub fn note_failure(&self, error: &Error) {
        if error.kind() != ErrorKind::OutOfMemory {
            *self.last_failure.lock() = Some((Instant::now(), error.clone()));
        }
    }

    pub(super) fn choose(
        &self,
        job: &Opened<'_>,
        plan: &Plan,
        delivery: Delivery,
    ) -> Result<Place<'_>> {
        if self.backend == Backend::Cuda || matches!(job.feed, Feed::Device(..)) {
            return self.require().map(Place::Gpu);
        }
        if self.backend == Backend::Cpu {
            return Ok(Place::Cpu);
        }
        let together = self.settings.jobs_at_once;
        let usual = saving(job, plan, delivery, together, true);
        if !self.is_worth_it(usual) {
            return Ok(Place::Cpu);
        }
        Ok(match self.available() {
            Ok(gpu) => {
                let saved = if gpu.has_teams() {
                    usual
                } else {
                    saving(job, plan, delivery, together, false)
                };
                Duration::try_from_secs_f64(saved)
                    .map_or(Place::Cpu, |saved| Place::GpuIfItWorks(gpu, saved))
            }
            // To have no GPU is nothing to warn of.
            Err(error) if error.kind() == ErrorKind::NoDevice && self.gpu.get().is_none() => {
                Place::Cpu
            }
            Err(error) => {
                warn_of_move(&job.watch, &error);
                Place::Cpu
            }
        })
    }

    /// Whether a job that would save so many seconds should have the GPU, even if that must start.
    fn is_worth_it(&self, saving: f64) -> bool {
        let mut past = self.past.lock();
        past.jobs += 1;
        past.forgone += saving.max(0.0);
        // Jobs that have been announced are taken to be like those so far.
        let in_all =
            past.forgone * (self.settings.expected_jobs as f64 / past.jobs as f64).max(1.0);
        saving > 0.0 && (in_all > START || self.gpu.get().is_some())
    }

    pub fn start(&self) -> Result<()> {
        self.require().map(drop)
    }

    pub fn is_working(&self) -> bool {
        self.working().is_some()
    }

    pub fn health(&self) -> Result<()> {
        self.gpu.get().map_or(Ok(()), |gpu| gpu.health())
    }

    pub fn memory(&self) -> MemoryStats {
        self.gpu.get().map(|gpu| gpu.stats()).unwrap_or_default()
    }

    pub fn trim(&self) {
        self.gpu.get().inspect(|gpu| gpu.trim());
    }
}
