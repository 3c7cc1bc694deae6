//! GPUs, their settings and their memory, as plain data.

use crate::runtime::{Error, choices};

choices! {
    /// Where the CUDA backend decodes a GIF's LZW data.
    #[derive(Default)]
    Lzw {
        /// Wherever the measured costs say it is quicker.
        #[default]
        Auto = "auto",
        /// On the GPU, unless its watchdog could end that: only compressed bytes cross the bus.
        Device = "device",
        /// On the host's threads.
        Host = "host",
    }
}

/// What [`EngineBuilder`](crate::EngineBuilder) has been told about the GPUs.
#[derive(Clone, Debug)]
pub(crate) struct GpuSettings {
    /// `None` stands for all that there are.
    pub devices: Option<Vec<u32>>,
    pub device_memory: Option<u64>,
    pub pinned_memory: u64,
    /// The jobs that the program has announced, and how many of them run side by side.
    pub expected_jobs: usize,
    pub jobs_at_once: usize,
    pub multiprocessors: u32,
    pub lzw: Lzw,
}

impl Default for GpuSettings {
    fn default() -> Self {
        Self {
            devices: Some(vec![0]),
            device_memory: None,
            pinned_memory: 4 << 30,
            expected_jobs: 0,
            jobs_at_once: 1,
            multiprocessors: u32::MAX,
            lzw: Lzw::Auto,
        }
    }
}

/// How one of an engine's GPUs is doing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuState {
    /// Its place in [`devices`](crate::devices).
    pub device: u32,
    /// The jobs that it has in hand.
    pub jobs: usize,
    /// What its pools hold.
    pub memory: MemoryStats,
    /// Why jobs pass it over: it could not start, it has just failed a job, or it is lost.
    pub failure: Option<Error>,
}

/// The state of an engine's memory pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// Device memory.
    pub device: PoolStats,
    /// Page-locked host memory.
    pub pinned: PoolStats,
}

/// The state of one memory pool, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// What `in_use` and `idle` together never exceed.
    pub cap: u64,
    /// Held by jobs and their results, and by the models that they have used.
    pub in_use: u64,
    /// Kept for reuse.
    pub idle: u64,
    /// The most that has been in use at once.
    pub peak: u64,
    /// How many times the driver has been asked for memory. It levels off in a warm engine.
    pub allocations: u64,
}

impl PoolStats {
    /// Of two pools together.
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            cap: self.cap.saturating_add(other.cap),
            in_use: self.in_use + other.in_use,
            idle: self.idle + other.idle,
            peak: self.peak + other.peak,
            allocations: self.allocations + other.allocations,
        }
    }
}

/// A GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Device {
    /// Its product name.
    pub name: String,
    /// Its memory in bytes.
    pub memory: u64,
    /// Its compute capability. The CUDA backend needs 7.5 or more.
    pub capability: (u32, u32),
    /// Its number of multiprocessors.
    pub multiprocessors: u32,
}

/// Which kernels a warm-up loads.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kernels {
    All,
    /// Those that carve seams take the driver twice as long to compile as all the others together.
    #[cfg(feature = "cli")]
    ButCarving,
}
