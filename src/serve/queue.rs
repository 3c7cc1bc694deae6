//! Admits jobs, and runs them off the threads that serve connections.

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use tokio::sync::Semaphore;

use super::Settings;
use super::refusal::{Kind, Result};
use crate::{Cancel, Engine};

/// More gain nothing on an H200.
const WORKERS_FOR_A_GPU: usize = 16;

pub(super) struct Queue {
    /// A permit for each job that runs or waits to, and one for each that runs.
    places: Arc<Semaphore>,
    workers: Arc<Semaphore>,
    capacity: usize,
    patience: Duration,
    /// Jobs that were running when their clients left.
    pub cancelled: Counter,
}

/// The server drops a handler when its client leaves, and this then stops the job.
struct CancelOnDrop<'q>(Option<(Cancel, &'q Counter)>);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if let Some((cancel, count)) = &self.0 {
            cancel.cancel();
            count.inc();
        }
    }
}

impl Queue {
    pub fn new(settings: &Settings, engine: &Engine) -> Self {
        let gpus = engine.gpus().iter().filter(|gpu| gpu.failure.is_none()).count();
        let workers = settings.workers.map_or(WORKERS_FOR_A_GPU * gpus.max(1), usize::from);
        let capacity = workers + usize::from(settings.queue);
        Self {
            places: Arc::new(Semaphore::new(capacity)),
            workers: Arc::new(Semaphore::new(workers)),
            capacity,
            patience: settings.or_timeout(settings.queue_timeout),
            cancelled: Counter::default(),
        }
    }

    /// Jobs that run, or wait to.
    pub fn in_flight(&self) -> usize {
        self.capacity - self.places.available_permits()
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(Cancel) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let place = self.places.clone().try_acquire_owned();
        let place = place.map_err(|_| Kind::BUSY.because("the queue is full; try again"))?;
        let worker = tokio::time::timeout(self.patience, self.workers.clone().acquire_owned());
        let worker = worker.await.map_err(|_| {
            Kind::BUSY.because("the request waited too long for a worker; try again")
        })?;

        let cancel = Cancel::new();
        let mut guard = CancelOnDrop(Some((cancel.clone(), &self.cancelled)));
        let result = tokio::task::spawn_blocking(move || {
            let _permits = (place, worker);
            work(cancel)
        });
        let result = result.await;
        guard.0 = None;
        result.map_err(|error| Kind::INTERNAL.because(error))?
    }
}
