//! The threads that an engine works on.
//!
//! A job runs on its caller's thread and hands its heavy parts to a rayon pool. Nothing here starts
//! a thread for a piece of work, so whatever outlives a cancelled job still takes up one of a
//! pool's threads.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::runtime::{Error, ErrorKind, POLL, Result, Stop, contain};

/// How long a pool thread gives the others to pick up its task, before it runs the task itself.
const OFFER: Duration = Duration::from_millis(1);

/// An engine's pool. Clones share it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Threads {
    /// `None` stands for rayon's current pool, which is usually the global one. Long calls then go
    /// to [`codec_pool`].
    pool: Option<Arc<ThreadPool>>,
    load: Arc<Load>,
}

// A panic in a job is caught, and leaves the pool and the counts as they were.
impl UnwindSafe for Threads {}
impl RefUnwindSafe for Threads {}

/// Waiting inside rayon cannot be cancelled. So while long calls have every thread, jobs wait here.
#[derive(Debug, Default)]
struct Load {
    counts: Mutex<Counts>,
    eased: Condvar,
}

#[derive(Debug, Default)]
struct Counts {
    long_calls: usize,
    /// Jobs with short work for the pool. They go before further long calls.
    waiting_jobs: usize,
}

impl Load {
    fn wait_while(
        &self,
        counts: &mut MutexGuard<'_, Counts>,
        busy: impl Fn(&Counts) -> bool,
        stop: &Stop,
    ) -> Result<()> {
        while busy(counts) {
            stop.check()?;
            self.eased.wait_for(counts, POLL);
        }
        Ok(())
    }
}

/// With `count` threads, or rayon's usual number for 0.
pub(crate) fn new_pool(name: &'static str, count: usize) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(count);
    pool.thread_name(move |number| format!("{name}-{number}")).build().map_err(|error| {
        Error::caused(ErrorKind::OutOfMemory, error).about("cannot start the threads")
    })
}

/// Where engines without a pool of their own make long calls. In the global pool, any thread that
/// waited in a `join` might pick one up, and so hold up the program's own work or another job's stop.
fn codec_pool() -> Result<&'static ThreadPool> {
    static POOL: OnceLock<ThreadPool> = OnceLock::new();
    if let Some(pool) = POOL.get() {
        return Ok(pool);
    }
    // It is as large as the global pool, whose size cannot be asked from inside another.
    let count = rayon::current_thread_index().map_or_else(rayon::current_num_threads, |_| 0);
    let pool = new_pool("frameseam-codec", count)?;
    Ok(POOL.get_or_init(|| pool))
}

/// One long call's place in the counts.
struct LongCall(Arc<Load>);

impl Drop for LongCall {
    fn drop(&mut self) {
        self.0.counts.lock().long_calls -= 1;
        self.0.eased.notify_all();
    }
}

impl Threads {
    pub fn of(pool: Arc<ThreadPool>) -> Self {
        Self { pool: Some(pool), load: Arc::default() }
    }

    pub fn count(&self) -> usize {
        self.pool
            .as_ref()
            .map_or_else(rayon::current_num_threads, |pool| pool.current_num_threads())
    }

    /// Whether the calling thread is one of the pool's. Such a thread must not wait for the pool,
    /// since it could be waiting for itself.
    pub fn is_inside(&self) -> bool {
        let pool = self.pool.as_ref();
        pool.map_or_else(rayon::current_thread_index, |pool| pool.current_thread_index()).is_some()
    }

    /// Runs `work` so that the rayon calls in it use this pool.
    pub fn install<T: Send>(&self, stop: &Stop, work: impl FnOnce() -> T + Send) -> Result<T> {
        let Some(pool) = self.pool.as_deref().filter(|_| !self.is_inside()) else {
            return Ok(work());
        };
        self.wait_for_a_thread(stop)?;
        match rayon::current_thread_index() {
            None => Ok(pool.install(work)),
            Some(_) => install_from_another_pool(pool, work),
        }
    }

    fn wait_for_a_thread(&self, stop: &Stop) -> Result<()> {
        let mut counts = self.load.counts.lock();
        let busy = |counts: &Counts| counts.long_calls >= self.count();
        if !busy(&counts) {
            return Ok(());
        }
        counts.waiting_jobs += 1;
        let waited = self.load.wait_while(&mut counts, busy, stop);
        counts.waiting_jobs -= 1;
        self.load.eased.notify_all();
        waited
    }

    /// Starts work that stops by itself when its job does.
    pub fn start<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Task<T> {
        let task = Task::new(work);
        let work = task.work.clone();
        match &self.pool {
            _ if self.is_inside() => work.run(),
            Some(pool) => pool.spawn(move || work.run()),
            None => rayon::spawn(move || work.run()),
        }
        task
    }

    /// Starts a call that cannot be interrupted, once there is a thread for it.
    pub fn start_long<T: Send + 'static>(
        &self,
        stop: &Stop,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<Task<T>> {
        let pool = self.pool.as_deref().map_or_else(|| codec_pool(), Ok)?;
        let inside = pool.current_thread_index().is_some();
        let mut counts = self.load.counts.lock();
        if !inside {
            let busy = |counts: &Counts| {
                counts.long_calls >= pool.current_num_threads() || counts.waiting_jobs > 0
            };
            self.load.wait_while(&mut counts, busy, stop)?;
        }
        counts.long_calls += 1;
        drop(counts);
        let place = LongCall(self.load.clone());
        let task = Task::new(move || {
            let _place = place;
            work()
        });
        let work = task.work.clone();
        pool.spawn(move || work.run());
        if inside {
            task.work.run_unless_taken_within(OFFER);
        }
        Ok(task)
    }

    /// Calls `work` on up to `count` threads at once, the caller's among them. Each call must go
    /// on until nothing is left to do, since the others may start late or never.
    pub fn run_together(&self, count: usize, work: &(dyn Fn() + Sync)) {
        match &self.pool {
            // A pool thread that waited for helpers could be starving them of the pool.
            _ if self.is_inside() => work(),
            Some(pool) => pool.in_place_scope(|scope| {
                for _ in 1..count.min(self.count()) {
                    scope.spawn(|_| work());
                }
                work();
            }),
            // The program's own rayon work would suffer if jobs sat in the global pool.
            None => std::thread::scope(|scope| {
                for _ in 1..count {
                    drop(std::thread::Builder::new().spawn_scoped(scope, work));
                }
                work();
            }),
        }
    }
}

/// While a thread of another pool waits inside rayon, it runs that pool's other tasks. If those are
/// jobs too, they nest until the stack overflows. So this waits outside rayon, until the scope has
/// nothing left to wait for.
fn install_from_another_pool<T: Send>(
    pool: &ThreadPool,
    work: impl FnOnce() -> T + Send,
) -> Result<T> {
    let (give, result) = mpsc::sync_channel(1);
    let (confirm, ended) = mpsc::sync_channel(1);
    let result = pool.in_place_scope(|scope| {
        scope.spawn(move |_| {
            _ = give.send(work());
            // A thread gets to its share of a broadcast only once its task has ended.
            let worker = rayon::current_thread_index();
            rayon::spawn_broadcast(move |thread| {
                if Some(thread.index()) == worker {
                    _ = confirm.send(());
                }
            });
        });
        result.recv().inspect(|_| _ = ended.recv_timeout(POLL))
    });
    result.map_err(Error::internal)
}

/// A call that the first thread to ask gets to make.
struct Work {
    call: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    taken: Condvar,
}

impl Work {
    fn take(&self) -> Option<Box<dyn FnOnce() + Send>> {
        let call = self.call.lock().take();
        self.taken.notify_all();
        call
    }

    fn run(&self) {
        if let Some(call) = self.take() {
            call();
        }
    }

    fn run_unless_taken_within(&self, patience: Duration) {
        self.taken.wait_while_for(&mut self.call.lock(), |call| call.is_some(), patience);
        self.run();
    }
}

/// Work on the pool. Dropping it withdraws the work, unless that has begun.
pub(crate) struct Task<T> {
    work: Arc<Work>,
    result: mpsc::Receiver<Result<T>>,
}

impl<T: Send + 'static> Task<T> {
    fn new(work: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        let (sender, result) = mpsc::channel();
        let call = Box::new(move || drop(sender.send(contain(work))));
        let work = Arc::new(Work { call: Mutex::new(Some(call)), taken: Condvar::new() });
        Self { work, result }
    }

    pub fn wait(self, stop: &Stop) -> Result<T> {
        loop {
            match self.result.recv_timeout(POLL) {
                Ok(result) => return result,
                Err(mpsc::RecvTimeoutError::Timeout) => stop.check()?,
                Err(lost) => return Err(Error::internal(lost)),
            }
        }
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.work.take();
    }
}
