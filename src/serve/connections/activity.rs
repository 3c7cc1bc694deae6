//! Tells a connection that waits for its client from one that waits for the server.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;

pub(super) struct Activity {
    /// When a byte last moved, or the server last finished its part.
    last_progress: Mutex<Instant>,
    /// Handlers that are running, less the bodies that are being read.
    work: AtomicI32,
}

/// Adds to a connection's work until it is dropped.
pub(super) struct Phase(Arc<Activity>, i32);

impl Drop for Phase {
    fn drop(&mut self) {
        self.0.note_progress();
        self.0.work.fetch_sub(self.1, Relaxed);
    }
}

impl Activity {
    pub fn new() -> Self {
        Self { last_progress: Mutex::new(Instant::now()), work: AtomicI32::new(0) }
    }

    pub fn note_progress(&self) {
        *self.last_progress.lock() = Instant::now();
    }

    /// The handling of a request, and the reading of its body. Only between the end of the second
    /// and that of the first is it the server's turn.
    pub fn begin_request(self: &Arc<Self>) -> (Phase, Phase) {
        // While both last, they cancel out.
        (Phase(self.clone(), 1), Phase(self.clone(), -1))
    }

    /// `None` if it is the server's turn.
    pub fn waiting_since(&self) -> Option<Instant> {
        (self.work.load(Relaxed) <= 0).then(|| *self.last_progress.lock())
    }
}
