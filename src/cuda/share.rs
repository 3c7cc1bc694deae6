//! Shares the multiprocessors between carves. A carving block fills one for the whole carve, so a
//! job that took them all would make every other wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::{Condvar, Mutex};

use crate::runtime::{POLL, Result, Runtime};

/// Small teams spend less of their time at barriers, but each job then takes longer. From 8 shares
/// to 16, an H200 carves a fifth more photos a second with several seams a pass, and half more with one.
const MAX_SHARES: u32 = 16;

pub(super) struct Multiprocessors {
    pub total: u32,
    interested: Arc<AtomicU32>,
    free: Mutex<u32>,
    /// Held while waiting, so that carves are served in turn.
    queue: Mutex<()>,
    returned: Condvar,
}

/// A job that carves now or soon will.
pub(super) struct Interest(Arc<AtomicU32>);

impl Drop for Interest {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

pub(super) struct Share<'a> {
    pool: &'a Multiprocessors,
    pub count: u32,
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        *self.pool.free.lock() += self.count;
        self.pool.returned.notify_all();
    }
}

impl Multiprocessors {
    pub fn new(total: u32) -> Self {
        Self {
            total,
            interested: Arc::default(),
            free: Mutex::new(total),
            queue: Mutex::new(()),
            returned: Condvar::new(),
        }
    }

    pub fn interest(&self) -> Interest {
        self.interested.fetch_add(1, Relaxed);
        Interest(self.interested.clone())
    }

    /// Waits for `wanted` multiprocessors, or for a fair share if that is fewer.
    pub fn take(&self, wanted: u32, runtime: &Runtime<'_>) -> Result<Share<'_>> {
        let _turn = loop {
            match self.queue.try_lock_for(POLL) {
                Some(turn) => break turn,
                None => runtime.stop.check()?,
            }
        };
        let mut free = self.free.lock();
        loop {
            let count =
                wanted.min(self.total / self.interested.load(Relaxed).clamp(1, MAX_SHARES)).max(1);
            if count <= *free {
                *free -= count;
                return Ok(Share { pool: self, count });
            }
            runtime.stop.check()?;
            self.returned.wait_for(&mut free, POLL);
        }
    }
}
