//! What a job needs while it runs, whatever it does: errors, limits, cancellation, memory, threads and
//! its report. Nothing here knows of pictures.

mod budget;
mod device;
mod error;
mod limits;
mod memory;
mod need;
mod report;
mod stop;
mod temporary;
mod text;
mod threads;
mod units;
mod warning;
mod workers;

use std::sync::Arc;

pub(crate) use budget::{Account, Budget};
pub use device::{Device, GpuState, Lzw, MemoryStats, PoolStats};
pub(crate) use device::{GpuSettings, Kernels};
pub(crate) use error::contain;
pub use error::{Error, ErrorKind, Result};
pub use limits::Limits;
pub(crate) use memory::Memory;
pub(crate) use need::{KIB, MIB, Need};
pub(crate) use report::Report;
pub use stop::Cancel;
pub(crate) use stop::{POLL, Stop};
pub(crate) use temporary::{TemporaryShare, TemporarySpace};
pub(crate) use text::{choices, parsed, text_option};
pub(crate) use threads::{Task, Threads, new_pool};
pub(crate) use units::{ByteSize, Limit, told_apart};
pub use warning::{Warning, WarningKind};
pub(crate) use workers::Workers;

/// One job's use of the engine. The default has no budget, and is for work that belongs to no job.
#[derive(Default)]
pub(crate) struct Runtime<'a> {
    pub limits: Limits,
    /// Whether files are read as they are stored.
    pub ignores_orientation: bool,
    /// Whether a HEIF's thumbnail is read in place of its picture.
    pub prefers_thumbnail: bool,
    pub stop: Stop,
    pub memory: Memory,
    pub temporary: Arc<TemporaryShare>,
    pub workers: Workers,
    pub report: Report<'a>,
}

impl Runtime<'_> {
    pub fn new(stop: Stop, threads: Threads, account: Arc<Account>) -> Self {
        let memory = Memory { account, stop: stop.clone() };
        Self { stop, workers: Workers::new(threads, memory.clone()), memory, ..Self::default() }
    }

    /// For work that may outlive the job. It stops when the job does, and its report is discarded.
    pub fn detached(&self) -> Runtime<'static> {
        self.detached_with(self.stop.clone(), self.memory.account.clone())
    }

    /// As [`Self::detached`], for work whose memory the job has already reserved.
    pub fn already_reserved(&self) -> Runtime<'static> {
        self.detached_with(self.stop.clone(), Arc::default())
    }

    pub fn detached_with(&self, stop: Stop, account: Arc<Account>) -> Runtime<'static> {
        let plain = Runtime::new(stop, self.workers.threads.clone(), account);
        Runtime {
            limits: self.limits,
            ignores_orientation: self.ignores_orientation,
            prefers_thumbnail: self.prefers_thumbnail,
            temporary: self.temporary.clone(),
            ..plain
        }
    }

    /// Runs one named stage of the job, unless the job has been stopped.
    pub fn stage<T>(&self, name: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.stop.check()?;
        self.report.time(name, work)
    }
}
