//! How an engine is set up.

use super::Engine;
use crate::model::{GpuSettings, Limits, Lzw, Result, choices};

choices! {
    /// Where jobs run. The results are the same on each.
    #[derive(Default)]
    Backend {
        /// Each job goes where it should finish sooner. CUDA is started once that would have
        /// saved more time than starting takes.
        #[default]
        Auto = "auto",
        /// The GPU, started when the engine is built. It never falls back.
        Cuda = "cuda",
        /// The CPU, on rayon's thread pool.
        Cpu = "cpu",
    }
}

/// Settings for an [`Engine`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EngineBuilder {
    pub(crate) backend: Backend,
    pub(crate) limits: Limits,
    pub(crate) gpu: GpuSettings,
}

impl EngineBuilder {
    /// Where jobs run.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Which GPU to use, by its place in [`devices`](crate::devices). Default: 0.
    pub fn device(mut self, device: u32) -> Self {
        self.gpu.device = device;
        self
    }

    /// Bounds on each job.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The cap on device memory in bytes. Default: half of the card's. At a cap a job waits up to
    /// ten seconds for others, and then fails with [`OutOfMemory`](crate::ErrorKind::OutOfMemory).
    pub fn device_memory(mut self, bytes: u64) -> Self {
        self.gpu.device_memory = Some(bytes);
        self
    }

    /// The cap on page-locked host memory in bytes. Default: 4 GiB.
    pub fn pinned_memory(mut self, bytes: u64) -> Self {
        self.gpu.pinned_memory = bytes;
        self
    }

    /// Spreads a picture's carve over at most this many multiprocessors, as on a smaller card, and
    /// leaves the rest to other work. Default: all.
    pub fn multiprocessors(mut self, count: u32) -> Self {
        self.gpu.multiprocessors = count;
        self
    }

    /// Where GIF data is decoded when a job runs on the GPU.
    pub fn lzw(mut self, lzw: Lzw) -> Self {
        self.gpu.lzw = lzw;
        self
    }

    /// Makes the engine. With [`Backend::Cuda`] this starts the GPU, and fails if it cannot.
    pub fn build(self) -> Result<Engine> {
        let (backend, engine) = (self.backend, Engine::with(self));
        if backend == Backend::Cuda {
            #[cfg(feature = "cuda")]
            engine.0.choice.require()?;
            #[cfg(not(feature = "cuda"))]
            super::devices()?;
        }
        Ok(engine)
    }
}
