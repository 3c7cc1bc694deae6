//! Chooses a backend for each job, and starts the GPU when it has become worth starting.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{Backend, EngineBuilder};
use crate::cuda::Gpu;
use crate::job::Workload;
use crate::model::{Error, Method, Result};

/// Seconds that CUDA adds to a process, starting and ending.
const START: f64 = 0.36;

pub(crate) struct Choice {
    settings: EngineBuilder,
    gpu: OnceLock<Result<Arc<Gpu>>>,
    /// Seconds that a started GPU would have saved so far.
    forgone: Mutex<f64>,
}

/// Seconds that a warm GPU saves. The rates were measured on an H200 and its host.
fn saving(work: &Workload) -> f64 {
    let threads = rayon::current_num_threads() as f64;
    // One picture's carve uses two threads, and the other stages all that there are.
    let carve_threads = threads.min(2.0 * work.pictures as f64);
    // The exact search revisits only what a cut has changed.
    let search = if work.method == Method::Exact { 0.12e-9 } else { 1.2e-9 };
    let carve = work.cut as f64 * 0.5e-6 + work.searched as f64 * search;
    let cpu = carve / carve_threads + work.changing as f64 * 6e-9 / threads;
    let gpu = 2e-4
        + work.seams as f64 * 1e-5
        + work.searched as f64 * 1e-11
        + work.copied as f64 * 0.4e-9;
    cpu - gpu
}

impl Choice {
    pub fn new(settings: EngineBuilder) -> Self {
        Self { settings, gpu: OnceLock::new(), forgone: Mutex::new(0.0) }
    }

    pub fn started(&self) -> Option<&Arc<Gpu>> {
        self.gpu.get()?.as_ref().ok()
    }

    /// The GPU, for a job that cannot do without it.
    pub fn require(&self) -> Result<&Arc<Gpu>> {
        if self.settings.backend == Backend::Cpu {
            return Err(Error::options(
                "device frames need a GPU, but the engine's backend is the CPU",
            ));
        }
        let start = || {
            Gpu::start(&self.settings.gpu)
                .map(Arc::new)
                .inspect_err(|error| tracing::info!("no GPU: {error}"))
        };
        self.gpu.get_or_init(start).as_ref().map_err(Error::clone)
    }

    /// The GPU, if the job should run there.
    pub fn choose(&self, work: &Workload) -> Option<&Arc<Gpu>> {
        if self.settings.backend != Backend::Auto {
            return self.started();
        }
        let saving = saving(work);
        if saving <= 0.0 {
            return None;
        }
        let mut forgone = self.forgone.lock();
        *forgone += saving;
        let worth_starting = *forgone > START;
        drop(forgone);
        if worth_starting { self.require().ok() } else { self.started() }
    }
}
