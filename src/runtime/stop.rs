//! Cancellation and deadlines.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::{Error, ErrorKind, Result};

/// How often a waiting job checks whether it must stop.
pub(crate) const POLL: Duration = Duration::from_millis(5);

/// Stops jobs from another thread. Clones share one switch.
///
/// ```
/// use frameseam::{Cancel, Composite, Engine, ErrorKind, Input};
///
/// let engine = Engine::new();
/// let cancel = Cancel::new();
/// let job = engine.composite(Input::rgba(1, 1, &[0; 4]), &Composite::new()).cancel_on(&cancel);
/// cancel.cancel();
/// assert_eq!(job.frames().unwrap_err().kind(), ErrorKind::Cancelled);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A switch that is not yet triggered.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends every job that was given this switch, with [`ErrorKind::Cancelled`].
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }
}

/// The reasons for which a job may have to end early.
#[derive(Clone, Default)]
pub(crate) struct Stop {
    pub cancel: Option<Cancel>,
    pub deadline: Option<Instant>,
}

impl Stop {
    pub fn check(&self) -> Result<()> {
        if self.cancel.as_ref().is_some_and(|cancel| cancel.0.load(Relaxed)) {
            return Err(Error::new(ErrorKind::Cancelled, "the job was cancelled"));
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::new(ErrorKind::TimedOut, "the job ran past its deadline"));
        }
        Ok(())
    }

    pub fn is_possible(&self) -> bool {
        self.cancel.is_some() || self.deadline.is_some()
    }
}
