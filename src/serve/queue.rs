//! Admits jobs, and runs them off the threads that serve connections.
//!
//! There are two lanes, each with its own workers and its own queue. Every request starts in the quick
//! one. If its headers show much work, it moves to the slow one, so it holds no thumbnail up.

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::Settings;
use super::refusal::{Kind, Result};
use crate::{Cancel, Engine};

/// More gain nothing on an H200.
const WORKERS_FOR_A_GPU: usize = 16;

pub(super) struct Queue {
    quick: Lane,
    slow: Lane,
    /// Jobs that had begun when their clients left.
    pub cancelled: Counter,
}

#[derive(Clone)]
struct Lane {
    /// A permit for each job that runs or waits to, and one for each that runs.
    places: Arc<Semaphore>,
    workers: Arc<Semaphore>,
    capacity: usize,
    patience: Duration,
}

/// A place in a lane, and one of its workers.
type Permits = [OwnedSemaphorePermit; 2];

impl Lane {
    fn new(workers: usize, settings: &Settings) -> Self {
        let capacity = workers + usize::from(settings.queue);
        Self {
            places: Arc::new(Semaphore::new(capacity)),
            workers: Arc::new(Semaphore::new(workers)),
            capacity,
            patience: settings.or_timeout(settings.queue_timeout),
        }
    }

    fn in_flight(&self) -> usize {
        self.capacity - self.places.available_permits()
    }

    async fn enter(&self) -> Result<Permits> {
        let place = self.places.clone().try_acquire_owned();
        let place = place.map_err(|_| Kind::BUSY.because("the queue is full; try again"))?;
        match tokio::time::timeout(self.patience, self.workers.clone().acquire_owned()).await {
            Ok(Ok(worker)) => Ok([place, worker]),
            _ => Err(Kind::BUSY.because("the request waited too long for a worker; try again")),
        }
    }
}

/// A request's right to run, until this is dropped.
pub(super) struct Turn {
    pub cancel: Cancel,
    permits: Option<Permits>,
    slow: Lane,
    /// It is closed when the client leaves.
    client: oneshot::Receiver<()>,
}

impl Turn {
    /// Leaves the quick lane, and blocks until the slow one has a worker.
    pub fn move_to_slow_lane(&mut self) -> Result<()> {
        self.permits = None;
        let entered = Handle::current().block_on(async {
            tokio::select! {
                entered = self.slow.enter() => entered,
                _ = &mut self.client => Err(Kind::BUSY.because("the client has left")),
            }
        });
        self.permits = Some(entered?);
        Ok(())
    }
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
        Self {
            quick: Lane::new(workers, settings),
            slow: Lane::new(workers, settings),
            cancelled: Counter::default(),
        }
    }

    /// Jobs that run, or wait to.
    pub fn in_flight(&self) -> usize {
        self.quick.in_flight() + self.slow.in_flight()
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(Turn) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permits = Some(self.quick.enter().await?);
        let (_is_waiting, client) = oneshot::channel();
        let turn = Turn { cancel: Cancel::new(), permits, slow: self.slow.clone(), client };
        let mut guard = CancelOnDrop(Some((turn.cancel.clone(), &self.cancelled)));
        let result = tokio::task::spawn_blocking(move || work(turn)).await;
        guard.0 = None;
        result?
    }
}
