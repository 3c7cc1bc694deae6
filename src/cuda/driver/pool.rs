//! Capped pools of device and pinned memory. Allocating either stalls the whole GPU, and pinning
//! takes 0.6 ms a MiB, so blocks are kept for reuse.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cust::sys;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::context::Context;
use crate::model::{Error, ErrorKind, POLL, PoolStats, Result, Watch};

/// How long a job waits at the cap for other jobs to give memory back.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Device,
    Pinned,
}

/// An allocation. It belongs to a pool, and must go back to it.
#[derive(Default)]
pub(super) struct Block {
    pub address: u64,
    pub bytes: u64,
}

#[derive(Default)]
struct State {
    idle: Vec<Block>,
    stats: PoolStats,
    /// Jobs that are running, and those of them that wait here.
    jobs: usize,
    waiting: usize,
}

pub(super) struct Pool {
    context: Arc<Context>,
    kind: Kind,
    state: Mutex<State>,
    returned: Condvar,
}

/// Few sizes make for much reuse: powers of two, and for large blocks quarters of one.
pub(super) fn block_size(bytes: usize) -> u64 {
    let power = (bytes as u64).max(4096).next_power_of_two();
    if power <= 4 << 20 { power } else { (bytes as u64).next_multiple_of(power / 8) }
}

impl Pool {
    pub fn new(context: Arc<Context>, kind: Kind, cap: u64) -> Self {
        let state = State { stats: PoolStats { cap, ..PoolStats::default() }, ..State::default() };
        Self { context, kind, state: Mutex::new(state), returned: Condvar::new() }
    }

    pub fn stats(&self) -> PoolStats {
        self.state.lock().stats
    }

    pub fn count_job(&self, change: isize) {
        let mut state = self.state.lock();
        state.jobs = state.jobs.saturating_add_signed(change);
    }

    /// A block of `bytes`, a [`block_size`]; `None` if the cap leaves no room now.
    pub fn try_take(&self, bytes: u64) -> Result<Option<Block>> {
        self.take_locked(&mut self.state.lock(), bytes)
    }

    /// Waits for room, unless every other job is waiting too and none can come.
    pub fn take(&self, bytes: u64, watch: &Watch<'_>) -> Result<Block> {
        let mut state = self.state.lock();
        let start = Instant::now();
        loop {
            if let Some(block) = self.take_locked(&mut state, bytes)? {
                return Ok(block);
            }
            let PoolStats { cap, in_use, .. } = state.stats;
            if bytes > cap || state.waiting + 1 >= state.jobs || start.elapsed() > PATIENCE {
                let kind = if self.kind == Kind::Device { "device" } else { "pinned" };
                let message = format!(
                    "the job needs {bytes} more bytes of {kind} memory, with {in_use} in use under a cap of {cap}"
                );
                return Err(Error::new(ErrorKind::OutOfMemory, message));
            }
            watch.check()?;
            state.waiting += 1;
            self.returned.wait_for(&mut state, POLL);
            state.waiting -= 1;
        }
    }

    fn take_locked(&self, state: &mut MutexGuard<'_, State>, bytes: u64) -> Result<Option<Block>> {
        if state.stats.in_use + bytes > state.stats.cap {
            return Ok(None);
        }
        state.stats.in_use += bytes;
        let block = match state.idle.iter().rposition(|block| block.bytes == bytes) {
            Some(at) => {
                state.stats.idle -= bytes;
                Ok(state.idle.remove(at))
            }
            None => {
                let mut evicted = Vec::new();
                while state.stats.in_use + state.stats.idle > state.stats.cap {
                    let oldest = state.idle.remove(0);
                    state.stats.idle -= oldest.bytes;
                    evicted.push(oldest);
                }
                state.stats.allocations += 1;
                MutexGuard::unlocked(state, || {
                    evicted.into_iter().for_each(|block| self.free(block));
                    self.allocate(bytes).or_else(|error| match error.kind() {
                        ErrorKind::OutOfMemory if self.trim() => self.allocate(bytes),
                        _ => Err(error),
                    })
                })
            }
        };
        if block.is_err() {
            state.stats.in_use -= bytes;
        }
        state.stats.peak = state.stats.peak.max(state.stats.in_use);
        block.map(Some)
    }

    /// No queued work may still use the block.
    pub fn give(&self, block: Block) {
        let mut state = self.state.lock();
        state.stats.in_use -= block.bytes;
        state.stats.idle += block.bytes;
        state.idle.push(block);
        self.returned.notify_all();
    }

    /// Frees the idle blocks, and says whether there were any.
    pub fn trim(&self) -> bool {
        let mut state = self.state.lock();
        state.stats.idle = 0;
        let idle = std::mem::take(&mut state.idle);
        drop(state);
        idle.into_iter().map(|block| self.free(block)).count() > 0
    }

    fn allocate(&self, bytes: u64) -> Result<Block> {
        let mut address = 0;
        let mut host = std::ptr::null_mut();
        // SAFETY: both calls only write the address. Pinned memory is visible to kernels at the
        // same address, since every supported platform has unified addressing.
        let status = unsafe {
            match self.kind {
                Kind::Device => sys::cuMemAlloc_v2(&mut address, bytes as usize),
                Kind::Pinned => {
                    sys::cuMemHostAlloc(&mut host, bytes as usize, sys::CU_MEMHOSTALLOC_DEVICEMAP)
                }
            }
        };
        self.context.check(status, &format!("allocate {bytes} bytes"))?;
        Ok(Block { address: address | host as u64, bytes })
    }

    fn free(&self, block: Block) {
        // SAFETY: the block came from `allocate`, and an idle block has no users.
        self.context.release("free memory", || unsafe {
            match self.kind {
                Kind::Device => sys::cuMemFree_v2(block.address),
                Kind::Pinned => sys::cuMemFreeHost(block.address as *mut _),
            }
        });
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.trim();
    }
}
