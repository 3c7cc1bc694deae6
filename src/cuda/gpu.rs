//! A device that has been started, and the jobs that it has in hand.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::driver::{Context, Resources};
use super::{network, nvdec, share, tuning};
use crate::runtime::{GpuSettings, Kernels, Lzw, MemoryStats, Result};

/// A device, shared by all of an engine's jobs.
pub(crate) struct Gpu {
    pub(super) resources: Arc<Resources>,
    pub(super) multiprocessors: share::Multiprocessors,
    pub(super) tuning: &'static tuning::Tuning,
    pub(super) lzw: Lzw,
    pub(super) models: network::Loaded,
    jobs: AtomicUsize,
}

impl Gpu {
    pub fn start(device: u32, settings: &GpuSettings) -> Result<Self> {
        let context = Context::new(device)?;
        let multiprocessors =
            context.properties.multiprocessors.min(settings.multiprocessors.max(1));
        let device_cap = settings.device_memory.unwrap_or(context.properties.memory / 2);
        let tuning = tuning::Tuning::of(context.properties.capability);
        let pooling = std::env::var_os("FRAMESEAM_POOLING").is_none_or(|value| value != "off");
        let resources = Resources::new(context, device_cap, settings.pinned_memory, pooling);
        Ok(Self {
            resources: Arc::new(resources),
            multiprocessors: share::Multiprocessors::new(multiprocessors),
            tuning,
            lzw: settings.lzw,
            models: network::Loaded::default(),
            jobs: AtomicUsize::new(0),
        })
    }

    /// Its place among the machine's.
    pub fn device(&self) -> u32 {
        self.resources.context.ordinal
    }

    pub fn capability(&self) -> (u32, u32) {
        self.resources.context.properties.capability
    }

    /// Whether many multiprocessors can carve one picture together.
    pub fn has_teams(&self) -> bool {
        self.resources.context.abilities.cooperative_launch
    }

    /// Loads the kernels and makes the usual video decoders, so that no job has to.
    pub fn warm_up(&self, which: Kernels) -> Result<()> {
        self.resources.context.load_ahead(which, || nvdec::warm(&self.resources))
    }

    #[cfg(feature = "cli")]
    pub fn load_remaining_kernels(&self) -> Result<()> {
        self.resources.context.load_ahead(Kernels::All, || Ok(()))
    }

    pub fn claim(self: &Arc<Self>) -> Claim {
        self.jobs.fetch_add(1, Relaxed);
        Claim(self.clone())
    }

    /// The number of claims on it.
    pub fn jobs(&self) -> usize {
        self.jobs.load(Relaxed)
    }

    pub fn health(&self) -> Result<()> {
        self.resources.context.health()
    }

    pub fn stats(&self) -> MemoryStats {
        self.resources.stats()
    }

    pub fn trim(&self) {
        self.models.clear();
        self.resources.trim();
    }
}

/// A GPU, for one job. That counts as in hand from when the GPU is chosen until this is dropped.
pub(crate) struct Claim(Arc<Gpu>);

impl Deref for Claim {
    type Target = Arc<Gpu>;

    fn deref(&self) -> &Arc<Gpu> {
        &self.0
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.jobs.fetch_sub(1, Relaxed);
    }
}
