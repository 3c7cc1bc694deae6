//! Many jobs in one call.

use std::time::Duration;

use parking_lot::Mutex;

use super::{Engine, Job, gpu};

/// For each GPU. A job spends about half its time on the host, and more than this many gain nothing on an H200.
const GPU_WORKERS: usize = 16;
/// How long one of the pool's threads waits for the queue before it leaves the rest to the others.
/// Whoever holds the queue may be waiting for that very thread.
const PATIENCE: Duration = Duration::from_secs(1);

/// The most jobs that a thread takes at once, to decode their JPEGs together.
const TURN_JOBS: usize = 16;

/// Which of a batch's inputs are decoded on a GPU in shared launches, ahead of their jobs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum HeadStarts {
    /// Small JPEGs, and GIFs too. Those take one launch, which all of their jobs wait for.
    OfJpegsAndGifs,
    /// Each job decodes its own GIF. That is quicker where jobs do little else, and need only some of the frames.
    OfJpegs,
}

/// The jobs that have not started.
struct Queue<'a> {
    jobs: std::vec::IntoIter<Job<'a>>,
    taken: usize,
    head_starts: HeadStarts,
    /// How many of the next jobs have had their chance to decode a GIF with others.
    looked_at: usize,
}

impl<'a> Queue<'a> {
    /// The next jobs for one of so many workers, and the number of the first.
    fn take(&mut self, engine: &Engine, workers: usize) -> Option<(usize, Vec<Job<'a>>)> {
        if self.head_starts == HeadStarts::OfJpegsAndGifs && self.looked_at == 0 {
            self.looked_at = gpu::decode_gifs_together(engine, self.jobs.as_mut_slice());
        }
        // No worker takes more than its share of what is left.
        let share = self.jobs.len().div_ceil(workers).min(TURN_JOBS);
        let count = gpu::leading_jpegs(engine, &self.jobs.as_slice()[..share]).max(1);
        let jobs = Vec::from_iter(self.jobs.by_ref().take(count));
        let first = self.taken;
        self.taken += count;
        self.looked_at = self.looked_at.saturating_sub(count);
        (!jobs.is_empty()).then_some((first, jobs))
    }
}

impl Engine {
    /// Runs many of this engine's jobs, of any sizes, and gives their results in order. `finish`
    /// says where each job's result goes; a job that fails does not stop the rest.
    ///
    /// On a running GPU the GIFs and the small JPEGs among them are decoded together, and the jobs then overlap.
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
        self.numbered_batch(jobs.into_iter().collect(), |_, job| finish(job))
    }

    /// As [`Self::batch`], where `finish` also gets the job's place among them.
    #[doc(hidden)]
    pub fn numbered_batch<'a, T: Send>(
        &self,
        jobs: Vec<Job<'a>>,
        finish: impl Fn(usize, Job<'a>) -> T + Sync,
    ) -> Vec<T> {
        self.batch_by_number(jobs, HeadStarts::OfJpegsAndGifs, finish)
    }

    pub(super) fn batch_by_number<'a, T: Send>(
        &self,
        jobs: Vec<Job<'a>>,
        head_starts: HeadStarts,
        finish: impl Fn(usize, Job<'a>) -> T + Sync,
    ) -> Vec<T> {
        let threads = &self.0.threads;
        let workers = match self.0.choice.working() {
            0 => threads.count(),
            gpus => gpus * GPU_WORKERS,
        };
        let workers = workers.min(jobs.len()).max(1);
        let queue =
            Mutex::new(Queue { jobs: jobs.into_iter(), taken: 0, head_starts, looked_at: 0 });
        let next = || {
            let mut queue =
                if threads.is_inside() { queue.try_lock_for(PATIENCE)? } else { queue.lock() };
            queue.take(self, workers)
        };
        let results = Mutex::new(Vec::new());
        threads.run_together(workers, &|| {
            while let Some((first, mut jobs)) = next() {
                gpu::decode_jpegs_together(self, &mut jobs);
                for (number, job) in (first..).zip(jobs) {
                    let result = finish(number, job);
                    results.lock().push((number, result));
                }
            }
        });
        let mut results = results.into_inner();
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
