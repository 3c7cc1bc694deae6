//! Many jobs in one call.

use std::time::Duration;

use parking_lot::Mutex;

use super::{Engine, Job, gpu};

/// For each GPU. A job spends about half its time on the host, and more than this many gain nothing on an H200.
const GPU_WORKERS: usize = 16;
/// How long one of the pool's threads waits for the queue before it leaves the rest to the others.
/// Whoever holds the queue may be waiting for that very thread.
const PATIENCE: Duration = Duration::from_secs(1);

/// How a batch's GIFs are decoded on a GPU.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gifs {
    /// In one launch, which all of their jobs wait for.
    Together,
    /// By each job. That is quicker where jobs do little else, and need only some of the frames.
    Apart,
}

/// The jobs that have not started.
struct Queue<'a> {
    jobs: std::vec::IntoIter<Job<'a>>,
    taken: usize,
    gifs: Gifs,
    /// How many of the next jobs have had their chance of a head start.
    looked_at: usize,
}

impl<'a> Queue<'a> {
    /// The next job and its number.
    fn take(&mut self, engine: &Engine) -> Option<(usize, Job<'a>)> {
        if self.gifs == Gifs::Together && self.looked_at == 0 {
            self.looked_at = gpu::decode_together(engine, self.jobs.as_mut_slice());
        }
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
        self.batch_by_number(jobs.into_iter().collect(), Gifs::Together, |_, job| finish(job))
    }

    /// As [`Self::batch`], where `finish` also gets the job's place among them.
    pub(super) fn batch_by_number<'a, T: Send>(
        &self,
        jobs: Vec<Job<'a>>,
        gifs: Gifs,
        finish: impl Fn(usize, Job<'a>) -> T + Sync,
    ) -> Vec<T> {
        let threads = &self.0.threads;
        let workers = match self.0.choice.working() {
            0 => threads.count(),
            gpus => gpus * GPU_WORKERS,
        };
        let workers = workers.min(jobs.len());
        let queue = Mutex::new(Queue { jobs: jobs.into_iter(), taken: 0, gifs, looked_at: 0 });
        let next = || {
            let mut queue =
                if threads.is_inside() { queue.try_lock_for(PATIENCE)? } else { queue.lock() };
            queue.take(self)
        };
        let results = Mutex::new(Vec::new());
        threads.run_together(workers, &|| {
            while let Some((number, job)) = next() {
                let result = finish(number, job);
                results.lock().push((number, result));
            }
        });
        let mut results = results.into_inner();
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
