//! Capped pools of device and pinned memory.
//!
//! Blocks are kept for reuse, since pinning takes 0.6 ms a MiB, and freeing either kind waits for
//! every kernel on the device. Meanwhile the driver holds up all other threads' launches and copies.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cust::sys;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::context::Context;
use super::event::Event;
use super::status::report;
use super::video::{self, Pooled};
use crate::runtime::{Error, ErrorKind, POLL, PoolStats, Result, Runtime};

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
    /// If so, the memory is a video decoder's own, and has no address.
    decoder: Option<Box<Pooled>>,
}

impl From<Pooled> for Block {
    fn from(pooled: Pooled) -> Self {
        Self { address: 0, bytes: pooled.decoder.kind.device_bytes(), decoder: Some(pooled.into()) }
    }
}

#[derive(Default)]
struct State {
    /// The oldest first.
    idle: Vec<Block>,
    /// Given back, but in use until a caller's work has passed these events.
    being_read: Vec<(Block, Vec<Event>)>,
    stats: PoolStats,
    /// Jobs that are running, and those of them that wait here.
    jobs: usize,
    waiting: usize,
}

impl State {
    fn has_room(&self, bytes: u64) -> bool {
        self.stats.in_use + bytes <= self.stats.cap
    }

    fn take_idle(&mut self, at: usize) -> Block {
        self.stats.idle -= self.idle[at].bytes;
        self.idle.remove(at)
    }

    fn count_in_use(&mut self, bytes: u64) {
        self.stats.in_use += bytes;
        self.stats.peak = self.stats.peak.max(self.stats.in_use);
    }
}

pub(super) struct Pool {
    pub context: Arc<Context>,
    kind: Kind,
    /// If not, each buffer is an allocation of its own exact size, which a memory checker can guard.
    pub reuses: bool,
    state: Mutex<State>,
    returned: Condvar,
}

impl Pool {
    pub fn new(context: Arc<Context>, kind: Kind, cap: u64, reuses: bool) -> Self {
        let state = State { stats: PoolStats { cap, ..PoolStats::default() }, ..State::default() };
        Self { context, kind, reuses, state: Mutex::new(state), returned: Condvar::new() }
    }

    /// Few sizes make for much reuse: powers of two, and for large blocks quarters of one.
    pub fn block_size(&self, bytes: usize) -> u64 {
        let bytes = bytes.max(1) as u64;
        let power = bytes.max(4096).next_power_of_two();
        match self.reuses {
            false => bytes,
            true if power <= 4 << 20 => power,
            true => bytes.next_multiple_of(power / 8),
        }
    }

    pub fn stats(&self) -> PoolStats {
        self.reclaim();
        self.state.lock().stats
    }

    pub fn count_job(&self, change: isize) {
        let mut state = self.state.lock();
        state.jobs = state.jobs.saturating_add_signed(change);
    }

    /// A block of `bytes`, a [`Self::block_size`]; `None` if the cap leaves no room now.
    pub fn try_take(self: &Arc<Self>, bytes: u64, runtime: &Runtime<'_>) -> Result<Option<Block>> {
        self.reclaim();
        let mut state = self.state.lock();
        loop {
            if !state.has_room(bytes) {
                return Ok(None);
            }
            if let Some(at) =
                state.idle.iter().rposition(|block| block.bytes == bytes && block.decoder.is_none())
            {
                state.count_in_use(bytes);
                return Ok(Some(state.take_idle(at)));
            }
            if state.has_room(bytes + state.stats.idle) {
                break;
            }
            MutexGuard::unlocked(&mut state, || self.free_oldest_for(runtime))?;
        }
        state.count_in_use(bytes);
        state.stats.allocations += 1;
        drop(state);
        self.allocate_or_make_room(bytes, runtime).map(Some).inspect_err(|_| self.count_gone(bytes))
    }

    pub fn jobs(&self) -> usize {
        self.state.lock().jobs
    }

    /// Counts `bytes` as in use, for something that `make` has the driver allocate. `None` if that
    /// would leave under half of the cap for the jobs' own buffers.
    pub fn with_room<T>(
        self: &Arc<Self>,
        bytes: u64,
        runtime: &Runtime<'_>,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        let mut state = self.state.lock();
        loop {
            if !state.has_room(bytes + state.stats.cap / 2) {
                return Ok(None);
            }
            if state.has_room(bytes + state.stats.idle) {
                break;
            }
            MutexGuard::unlocked(&mut state, || self.free_oldest_for(runtime))?;
        }
        state.count_in_use(bytes);
        state.stats.allocations += 1;
        drop(state);
        make().map(Some).inspect_err(|_| self.count_gone(bytes))
    }

    /// It is given back as a [`Block`].
    pub fn take_idle_decoder(&self, kind: video::Kind) -> Option<Pooled> {
        let is_wanted =
            |block: &Block| block.decoder.as_ref().is_some_and(|it| it.decoder.kind == kind);
        let mut state = self.state.lock();
        let at = state.idle.iter().rposition(is_wanted)?;
        let block = state.take_idle(at);
        state.count_in_use(block.bytes);
        block.decoder.map(|pooled| *pooled)
    }

    /// Says whether one was idle.
    pub fn free_oldest_decoder(&self) -> bool {
        let mut state = self.state.lock();
        let oldest = state.idle.iter().position(|block| block.decoder.is_some());
        let oldest = oldest.map(|at| state.take_idle(at));
        drop(state);
        oldest.map(|block| self.free(block)).is_some()
    }

    /// Waits for room, unless every other job is waiting too and none can come.
    pub fn take(
        self: &Arc<Self>,
        bytes: u64,
        patience: Duration,
        runtime: &Runtime<'_>,
    ) -> Result<Block> {
        let start = Instant::now();
        loop {
            if let Some(block) = self.try_take(bytes, runtime)? {
                return Ok(block);
            }
            runtime.stop.check()?;
            let mut state = self.state.lock();
            if state.has_room(bytes) {
                continue;
            }
            let PoolStats { cap, in_use, .. } = state.stats;
            let none_can_come = state.waiting + 1 >= state.jobs && state.being_read.is_empty();
            if bytes > cap || none_can_come || start.elapsed() > patience {
                let kind = if self.kind == Kind::Device { "device" } else { "pinned" };
                let message = format!(
                    "the job needs {bytes} more bytes of {kind} memory, with {in_use} in use under a cap of {cap}"
                );
                return Err(match bytes > cap {
                    true => Error::new(ErrorKind::OutOfMemory, message),
                    false => Error::gpu_full(message),
                });
            }
            state.waiting += 1;
            self.returned.wait_for(&mut state, POLL);
            state.waiting -= 1;
        }
    }

    /// No queued work may still use the block.
    pub fn give(&self, block: Block) {
        if !self.reuses {
            return self.discard(block);
        }
        let mut state = self.state.lock();
        state.stats.in_use -= block.bytes;
        state.stats.idle += block.bytes;
        state.idle.push(block);
        self.returned.notify_all();
    }

    /// For a block that is used until the events have passed. It does not wait for them.
    pub fn give_after(&self, block: Block, events: Vec<Event>) {
        self.state.lock().being_read.push((block, events));
    }

    /// For a block that queued work may or may not still use. The driver knows which, and waits.
    pub fn discard(&self, block: Block) {
        let bytes = block.bytes;
        self.free(block);
        self.count_gone(bytes);
    }

    /// Frees the idle blocks.
    pub fn trim(&self) {
        self.reclaim();
        let mut state = self.state.lock();
        state.stats.idle = 0;
        let idle = std::mem::take(&mut state.idle);
        drop(state);
        idle.into_iter().for_each(|block| self.free(block));
    }

    fn count_gone(&self, bytes: u64) {
        self.state.lock().stats.in_use -= bytes;
        self.returned.notify_all();
    }

    /// Takes back the blocks that are no longer being read.
    fn reclaim(&self) {
        let passed = |event: &Event| event.has_passed().unwrap_or(false);
        let mut state = self.state.lock();
        let free = state.being_read.extract_if(.., |(_, events)| events.iter().all(passed));
        let free: Vec<(Block, Vec<Event>)> = free.collect();
        drop(state);
        free.into_iter().for_each(|(block, _)| self.give(block));
    }

    /// Frees the oldest idle block, if there is one. A job that is stopped meanwhile does not wait.
    fn free_oldest_for(self: &Arc<Self>, runtime: &Runtime<'_>) -> Result<()> {
        runtime.stop.check()?;
        let pool = self.clone();
        runtime.workers.abandonable_wait(move || {
            let mut state = pool.state.lock();
            if !state.idle.is_empty() {
                let oldest = state.take_idle(0);
                drop(state);
                pool.free(oldest);
            }
            Ok(())
        })
    }

    /// If the card is full, it may be full of this pool's idle blocks.
    fn allocate_or_make_room(self: &Arc<Self>, bytes: u64, runtime: &Runtime<'_>) -> Result<Block> {
        loop {
            match self.allocate(bytes) {
                Err(error)
                    if error.kind() == ErrorKind::OutOfMemory
                        && !self.state.lock().idle.is_empty() =>
                {
                    self.free_oldest_for(runtime)?
                }
                result => return result,
            }
        }
    }

    fn allocate(&self, bytes: u64) -> Result<Block> {
        let mut address = 0;
        let mut host = std::ptr::null_mut();
        // SAFETY: both calls only write the address. Pinned memory is visible to kernels at the
        // same address, since every supported platform has unified addressing.
        self.context.call(&format!("allocate {bytes} bytes"), || unsafe {
            match self.kind {
                Kind::Device => sys::cuMemAlloc_v2(&mut address, bytes as usize),
                Kind::Pinned => {
                    sys::cuMemHostAlloc(&mut host, bytes as usize, sys::CU_MEMHOSTALLOC_DEVICEMAP)
                }
            }
        })?;
        Ok(Block { address: address | host as u64, bytes, decoder: None })
    }

    fn free(&self, block: Block) {
        if block.decoder.is_some() {
            return drop(block);
        }
        // SAFETY: the block came from `allocate`, and its owner has given it up.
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
        for (block, events) in std::mem::take(&mut self.state.get_mut().being_read) {
            report(events.iter().try_for_each(Event::wait));
            self.free(block);
        }
        self.trim();
    }
}
