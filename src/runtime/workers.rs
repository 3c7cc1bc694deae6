//! How a job hands work to the engine's threads.

use parking_lot::Mutex;

use super::{Memory, Result, Task, Threads};

/// A codec gets through this many pixels well within the 100 ms that cancellation may take.
const QUICK_PIXELS: usize = 200_000;

#[derive(Default)]
pub(crate) struct Workers {
    pub threads: Threads,
    /// A call that outlives its job keeps the job's memory reserved.
    memory: Memory,
}

impl Workers {
    pub(super) fn new(threads: Threads, memory: Memory) -> Self {
        Self { threads, memory }
    }

    pub fn count(&self) -> usize {
        self.threads.count()
    }

    /// Runs `work` with the engine's threads. Every use of rayon goes inside such a call.
    pub fn parallel<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        self.threads.install(&self.memory.stop, work)?
    }

    /// For work that is over in about the time that a thread takes to wake. The caller starts on
    /// `items` at once, and up to `helpers` other threads join in when they can.
    pub fn share_out<I: Iterator + Send>(
        &self,
        items: I,
        helpers: usize,
        each: impl Fn(I::Item) + Sync,
    ) -> Result<()> {
        let items = Mutex::new(items);
        let work = || std::iter::from_fn(|| items.lock().next()).for_each(&each);
        self.parallel(|| {
            rayon::in_place_scope(|scope| {
                (1..self.count()).take(helpers).for_each(|_| scope.spawn(|_| work()));
                work();
            });
            Ok(())
        })
    }

    /// Whether [`Self::abandonable`] would use another thread for this many pixels.
    pub fn may_abandon(&self, pixels: usize) -> bool {
        pixels > QUICK_PIXELS && self.memory.stop.is_possible()
    }

    /// Runs a call that cannot be interrupted. If the job is stopped meanwhile, this returns at
    /// once and the call finishes on one of the engine's threads.
    pub fn abandonable<T: Send + 'static>(
        &self,
        pixels: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if pixels > QUICK_PIXELS { self.abandonable_wait(work) } else { work() }
    }

    /// As [`Self::abandonable`], for a call that may block while it waits for others' work.
    pub fn abandonable_wait<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if !self.memory.stop.is_possible() {
            return work();
        }
        let account = self.memory.account.clone();
        let work = move || {
            let _account = account;
            work()
        };
        self.wait(self.threads.start_long(&self.memory.stop, work)?)
    }

    pub fn wait<T: Send + 'static>(&self, task: Task<T>) -> Result<T> {
        task.wait(&self.memory.stop)
    }
}
