//! Chooses a backend for each job, and starts the GPU when it has become worth starting.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::cuda::Gpu;
use crate::engine::Backend;
use crate::engine::run::{Feed, Opened, needs_a_gpu};
use crate::model::{Error, GpuSettings, MemoryStats, Method, Result, Shape};
use crate::ops::Plan;

/// Seconds that CUDA adds to a process, starting and ending.
const START: f64 = 0.36;
/// A stream of unknown length is taken to be this long. Starting CUDA for nothing costs a moment,
/// but the CPU's loss grows with the stream.
const LIKELY_FRAMES: usize = 1000;

/// An engine's GPU, which may be yet to start.
pub(in crate::engine) struct Choice {
    backend: Backend,
    settings: GpuSettings,
    gpu: OnceLock<Result<Arc<Gpu>>>,
    /// Seconds that a started GPU would have saved so far.
    forgone: Mutex<f64>,
}

/// Seconds that a warm GPU saves a job, which `downloads` whole frames or not. The rates were
/// measured on an H200 and its host.
fn saving(job: &Opened<'_>, plan: &Plan, downloads: bool) -> f64 {
    let threads = job.watch.threads.count() as f64;
    let frames = job.input().count().unwrap_or(LIKELY_FRAMES);
    let pixels = |size: Shape| size.pixels() as f64 * frames as f64;

    // Pixels that the CPU backend cannot skip as unchanged, and pixels that would cross the bus.
    let patches = match &job.feed {
        Feed::Host(selected) => selected.lzw_data(),
        Feed::Device(..) => None,
    };
    let (mut changing, mut copied) = match patches {
        Some(patches) => (patches.map(|patch| patch.pixels as f64).sum(), 0.0),
        None => (pixels(job.input().size), pixels(job.input().size)),
    };
    if downloads {
        copied += pixels(plan.output);
    } else {
        // Mapping to a palette costs the CPU about as much again.
        changing *= 2.0;
    }
    let mut cpu = changing * 6e-9 / threads;
    let mut gpu = 2e-4 + copied * 0.4e-9;

    for search in plan.searches.iter().filter(|search| search.pictures(frames) > 0) {
        let searched = search.searched(frames) as f64;
        // The exact search revisits only what a cut has changed.
        let per_pixel = if search.method == Method::Exact { 0.12e-9 } else { 1.2e-9 };
        // One picture's carve uses two threads, and the other stages all that there are.
        let carve_threads = threads.min(2.0 * search.pictures(frames) as f64);
        cpu += (search.cut(frames) as f64 * 0.5e-6 + searched * per_pixel) / carve_threads;
        gpu += search.seams() as f64 * 1e-5 + searched * 1e-11;
    }
    cpu - gpu
}

impl Choice {
    pub fn new(backend: Backend, settings: GpuSettings) -> Self {
        Self { backend, settings, gpu: OnceLock::new(), forgone: Mutex::new(0.0) }
    }

    pub(super) fn started(&self) -> Option<&Arc<Gpu>> {
        self.gpu.get()?.as_ref().ok()
    }

    /// The GPU, for a job that cannot do without it.
    pub(super) fn require(&self) -> Result<&Arc<Gpu>> {
        if self.backend == Backend::Cpu {
            return Err(needs_a_gpu());
        }
        let start = || {
            let started = Gpu::start(&self.settings).map(Arc::new);
            started.inspect_err(|error| tracing::info!("no GPU: {error}"))
        };
        self.gpu.get_or_init(start).as_ref().map_err(Error::clone)
    }

    /// The GPU, if the job should run there.
    pub(super) fn choose(
        &self,
        job: &Opened<'_>,
        plan: &Plan,
        downloads: bool,
    ) -> Result<Option<&Arc<Gpu>>> {
        if matches!(job.feed, Feed::Device(..)) {
            return self.require().map(Some);
        }
        if self.backend != Backend::Auto {
            return Ok(self.started());
        }
        let saving = saving(job, plan, downloads);
        if saving <= 0.0 {
            return Ok(None);
        }
        let mut forgone = self.forgone.lock();
        *forgone += saving;
        let worth_starting = *forgone > START;
        drop(forgone);
        Ok(if worth_starting { self.require().ok() } else { self.started() })
    }

    pub fn start(&self) -> Result<()> {
        self.require().map(drop)
    }

    pub fn is_started(&self) -> bool {
        self.started().is_some()
    }

    pub fn health(&self) -> Result<()> {
        self.started().map_or(Ok(()), |gpu| gpu.health())
    }

    pub fn memory(&self) -> MemoryStats {
        self.started().map(|gpu| gpu.stats()).unwrap_or_default()
    }

    pub fn trim(&self) {
        self.started().inspect(|gpu| gpu.trim());
    }
}
