//! How an engine is set up.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::ThreadPool;

use super::Engine;
use crate::decode::track::VideoOpener;
use crate::runtime::{Error, GpuSettings, Limits, Lzw, Result, Threads, choices, new_pool};

choices! {
    /// Where jobs run. The results are the same on each.
    #[derive(Default)]
    Backend {
        /// Each job goes where it should finish sooner. CUDA is started once that would have
        /// saved more time than starting takes. A job that the GPU fails finishes on the CPU.
        #[default]
        Auto = "auto",
        /// The GPUs, started when the engine is built. It never falls back to the CPU.
        Cuda = "cuda",
        /// The CPU, on the engine's threads.
        Cpu = "cpu",
    }
}

/// Settings for an [`Engine`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EngineBuilder {
    pub(super) backend: Backend,
    pub(super) limits: Limits,
    pub(super) host_memory: Option<u64>,
    pub(super) temporary_space: Option<u64>,
    pub(super) gpu: GpuSettings,
    pub(super) threads: Threads,
    pub(super) model_dir: Option<PathBuf>,
    pub(crate) video: Option<VideoOpener>,
    /// The size of a pool that is yet to be made.
    thread_count: Option<usize>,
}

impl EngineBuilder {
    /// Where jobs run.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// For a program that will run `count` jobs, `at_once` of them side by side, and then end.
    /// [`Backend::Auto`] can then tell from the first whether CUDA is worth starting for all.
    pub fn expected_jobs(mut self, count: usize, at_once: usize) -> Self {
        self.gpu.expected_jobs = count;
        self.gpu.jobs_at_once = at_once.max(1);
        self
    }

    /// Which GPU to use, by its place in [`devices`](crate::devices). Default: 0.
    pub fn device(self, device: u32) -> Self {
        self.devices([device])
    }

    /// Several GPUs. A job goes to the one with the fewest in hand, and a job on device memory to
    /// that memory's. If one is full or fails, the job starts again on another, with a warning.
    pub fn devices(mut self, devices: impl IntoIterator<Item = u32>) -> Self {
        self.gpu.devices = Some(BTreeSet::from_iter(devices).into_iter().collect());
        self
    }

    /// As [`Self::devices`], with every GPU that can run the kernels.
    pub fn all_devices(mut self) -> Self {
        self.gpu.devices = None;
        self
    }

    /// Bounds on each job.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The budget of host memory in bytes. A job reserves what it may need before it starts, and
    /// waits for others if that is not free. It fails with
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if it could never fit, or if it still does not
    /// once no memory has come back for ten seconds.
    ///
    /// Default: three quarters of what the machine, the process's cgroup and its resource limits
    /// allow, shared by all engines that set no budget.
    ///
    /// ```
    /// use frameseam::{Composite, Engine, ErrorKind};
    ///
    /// let engine = Engine::builder().host_memory(64 << 20).build()?;
    /// let photo = std::fs::read("samples/rocket.jpg")?;
    /// let resize = |width| engine.composite(&photo, &Composite::new().width(width)).frames();
    /// assert!(resize(800).is_ok());
    /// assert_eq!(resize(8000).unwrap_err().kind(), ErrorKind::OutOfMemory);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn host_memory(self, bytes: u64) -> Self {
        Self { host_memory: Some(bytes), ..self }
    }

    /// The most bytes that all jobs together may keep in temporary files. Those hold the frames of
    /// a job that plays backwards or takes several passes, and a file whose start is written last.
    /// A job that alone needs more is over a [`Limit`](crate::ErrorKind::Limit). One that fails because
    /// of others has the I/O error of a full disk. Default: no bound.
    pub fn temporary_space(self, bytes: u64) -> Self {
        Self { temporary_space: Some(bytes), ..self }
    }

    /// The cap on each GPU's memory in bytes. Default: half of the card's. At a cap a job waits up
    /// to ten seconds for others, and then fails with [`OutOfMemory`](crate::ErrorKind::OutOfMemory).
    /// If another GPU is left, or with [`Backend::Auto`] the CPU, it moves there instead, and sooner.
    pub fn device_memory(mut self, bytes: u64) -> Self {
        self.gpu.device_memory = Some(bytes);
        self
    }

    /// The cap on page-locked host memory in bytes, for each GPU. Default: 4 GiB.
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

    /// The folder with the `model.safetensors` of [`Subjects::Dinov2`](crate::Subjects::Dinov2). It
    /// is read when a job first needs it. Default: Hugging Face's cache.
    pub fn model_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { model_dir: Some(folder.into()), ..self }
    }

    /// Gives the engine a pool of its own, of `count` threads. It then starts no other thread, and
    /// codecs that outlive a cancelled job run on these too. Default: rayon's global pool, and for
    /// those codecs a second of its size, which all such engines share.
    ///
    /// A job also works on the thread that runs it.
    pub fn threads(self, count: usize) -> Self {
        Self { thread_count: Some(count), ..self }
    }

    /// As [`Self::threads`], with a pool that you have made and may share.
    pub fn thread_pool(self, pool: Arc<ThreadPool>) -> Self {
        Self { threads: Threads::of(pool), thread_count: None, ..self }
    }

    /// Makes the engine. With [`Backend::Cuda`] this starts the GPUs.
    ///
    /// # Errors
    /// `BadOptions` for no threads or no devices. With [`Backend::Cuda`], `NoDevice` if no GPU starts, or if
    /// one that was named is missing or too old.
    pub fn build(mut self) -> Result<Engine> {
        if let Some(count) = self.thread_count {
            if count == 0 {
                return Err(Error::options("an engine needs at least one thread"));
            }
            self = self.thread_pool(Arc::new(new_pool("frameseam", count)?));
        }
        if self.gpu.devices.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::options("the list of devices is empty"));
        }
        let backend = self.backend;
        let engine = Engine::with(self);
        if backend == Backend::Cuda {
            engine.0.choice.start()?;
        }
        Ok(engine)
    }
}
