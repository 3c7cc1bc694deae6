//! Many jobs in one call.

use parking_lot::Mutex;

use super::Engine;
use crate::job::Job;

/// The driver runs kernels from this many streams at once.
const GPU_WORKERS: usize = 8;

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
        let workers =
            if self.memory().device.cap > 0 { GPU_WORKERS } else { rayon::current_num_threads() }
                .min(jobs.len());
        let queue = Mutex::new((jobs.into_iter(), 0));
        let results = Mutex::new(Vec::new());
        let work = || {
            loop {
                let mut queue = queue.lock();
                #[cfg(feature = "cuda")]
                if let Some(gpu) = self.0.choice.started() {
                    crate::job::decode_together(self, gpu, queue.0.as_mut_slice());
                }
                let (Some(job), index) = (queue.0.next(), queue.1) else { break };
                queue.1 += 1;
                drop(queue);
                let result = finish(job);
                results.lock().push((index, result));
            }
        };
        // A pool thread that waited for helpers could be starving them of the pool.
        let helpers =
            if rayon::current_thread_index().is_some() { 0 } else { workers.saturating_sub(1) };
        std::thread::scope(|scope| {
            // If a thread cannot be had, the others do its share.
            (0..helpers).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
            work();
        });
        let mut results = results.into_inner();
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
