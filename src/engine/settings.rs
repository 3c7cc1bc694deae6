//! How an engine is set up.

use super::Engine;
use crate::error::Result;
use crate::limits::Limits;
use crate::units::choices;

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

choices! {
    /// Where the CUDA backend decodes a GIF's LZW data.
    #[derive(Default)]
    Lzw {
        /// Wherever the measured costs say it is quicker.
        #[default]
        Auto = "auto",
        /// On the GPU: only compressed bytes cross the bus.
        Device = "device",
        /// On the host's threads.
        Host = "host",
    }
}

/// Settings for an [`Engine`].
#[derive(Clone, Debug)]
#[must_use]
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub struct EngineBuilder {
    pub(crate) backend: Backend,
    pub(crate) device: u32,
    pub(crate) limits: Limits,
    pub(crate) device_memory: Option<u64>,
    pub(crate) pinned_memory: u64,
    pub(crate) multiprocessors: u32,
    pub(crate) lzw: Lzw,
}

impl Default for EngineBuilder {
    fn default() -> Self {
        Self {
            backend: Backend::Auto,
            device: 0,
            limits: Limits::default(),
            device_memory: None,
            pinned_memory: 4 << 30,
            multiprocessors: u32::MAX,
            lzw: Lzw::Auto,
        }
    }
}

impl EngineBuilder {
    /// Where jobs run.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Which GPU to use, by its place in [`devices`](crate::devices). Default: 0.
    pub fn device(self, device: u32) -> Self {
        Self { device, ..self }
    }

    /// Bounds on each job.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The cap on device memory in bytes. Default: half of the card's. At a cap a job waits up to
    /// ten seconds for others, and then fails with [`OutOfMemory`](crate::ErrorKind::OutOfMemory).
    pub fn device_memory(self, bytes: u64) -> Self {
        Self { device_memory: Some(bytes), ..self }
    }

    /// The cap on page-locked host memory in bytes. Default: 4 GiB.
    pub fn pinned_memory(self, bytes: u64) -> Self {
        Self { pinned_memory: bytes, ..self }
    }

    /// Spreads a picture's carve over at most this many multiprocessors, as on a smaller card, and
    /// leaves the rest to other work. Default: all.
    pub fn multiprocessors(self, count: u32) -> Self {
        Self { multiprocessors: count, ..self }
    }

    /// Where GIF data is decoded when a job runs on the GPU.
    pub fn lzw(self, lzw: Lzw) -> Self {
        Self { lzw, ..self }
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
