//! Many jobs in one call.

use std::time::Duration;

use parking_lot::Mutex;

use super::{Engine, Job, gpu};

/// The driver runs kernels from this many streams at once.
const GPU_WORKERS: usize = 8;
/// How long a worker waits for its first job. On a pool thread, it may have interrupted work that
/// the holder of the queue is waiting for, so it must not wait for ever.
const PATIENCE: Duration = Duration::from_millis(200);

/// The jobs that have not started.
struct Queue<'a> {
    jobs: std::vec::IntoIter<Job<'a>>,
    taken: usize,
    /// How many of the next jobs have had their chance of a head start.
    looked_at: usize,
}

impl<'a> Queue<'a> {
    fn look_ahead(&mut self, engine: &Engine) {
        if self.looked_at == 0 {
            self.looked_at = gpu::decode_together(engine, self.jobs.as_mut_slice());
        }
    }

    /// The next job and its number.
    fn take(&mut self, engine: &Engine) -> Option<(usize, Job<'a>)> {
        self.look_ahead(engine);
        let next = (self.taken, self.jobs.next()?);
        self.taken += 1;
        self.looked_at = self.looked_at.saturating_sub(1);
        Some(next)
    }
}

impl Engine {
    /// Runs many of this engine's jobs, of any sizes, and gives their results in order. `finish`
    /// says where each job's result goes; a job that fails does not stop the rest.
    ///
    /// On a running GPU the GIFs among them are decoded together, and the jobs then overlap.
    ///
    /// ```
    /// use frameseam::{Composite, Engine, Job};
    ///
    /// let engine = Engine::new();
    /// let files = [std::fs::read("samples/orbit.gif")?, b"not a picture".to_vec()];
    /// let jobs = files.iter().map(|file| engine.composite(file, &Composite::new().width(32)).step(4));
    /// let results = engine.batch(jobs, Job::frames);
    /// assert!(results[0].is_ok() && results[1].is_err());
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn batch<'a, T: Send>(
        &self,
        jobs: impl IntoIterator<Item = Job<'a>>,
        finish: impl Fn(Job<'a>) -> T + Sync,
    ) -> Vec<T> {
        let jobs: Vec<Job<'a>> = jobs.into_iter().collect();
        let threads = &self.0.threads;
        let workers = if self.0.choice.is_started() { GPU_WORKERS } else { threads.count() };
        let workers = workers.min(jobs.len());
        let mut queue = Queue { jobs: jobs.into_iter(), taken: 0, looked_at: 0 };
        queue.look_ahead(self);
        let queue = Mutex::new(queue);
        let results = Mutex::new(Vec::new());
        threads.run_together(workers, &|| {
            let mut next = queue.try_lock_for(PATIENCE).and_then(|mut queue| queue.take(self));
            while let Some((number, job)) = next {
                let result = finish(job);
                results.lock().push((number, result));
                next = queue.lock().take(self);
            }
        });
        let mut results = results.into_inner();
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
