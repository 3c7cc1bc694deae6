//! Counts the caller's own buffers against the budget of host memory.

use std::fmt;
use std::sync::Arc;

use super::{Engine, Job};
use crate::runtime::Account;

/// A share of an engine's [budget](crate::EngineBuilder::host_memory), for memory that you hold,
/// such as an upload or an answer that is yet to be sent. Dropping it gives the share back.
///
/// ```
/// use frameseam::{Engine, Format};
///
/// let engine = Engine::builder().host_memory(256 << 20).build()?;
/// let photo = std::fs::read("samples/rocket.jpg")?;
/// let job = engine.job(&photo);
/// let mut share = job.reservation();
/// let file = job.encode(Format::Png)?.value;
/// share.shrink_to(file.len() as u64);
/// assert_eq!(engine.host_memory().in_use, file.len() as u64);
/// assert!(engine.try_reserve(256 << 20).is_none());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Reservation(Arc<Account>);

impl Reservation {
    /// Keeps `bytes`, and gives back the rest.
    pub fn shrink_to(&mut self, bytes: u64) {
        self.0.lend(bytes);
    }
}

impl fmt::Debug for Reservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reservation({} bytes)", self.0.held())
    }
}

impl Engine {
    /// Takes `bytes` of the budget, if they are free now.
    pub fn try_reserve(&self, bytes: u64) -> Option<Reservation> {
        Account::holding(self.budget(), bytes).map(|account| Reservation(Arc::new(account)))
    }
}

impl<R> Job<'_, R> {
    /// Keeps what the job will reserve past its end, so that no other job can take the room of its
    /// result. Once it has ended, shrink that to the result's size.
    pub fn reservation(&self) -> Reservation {
        Reservation(self.spec.account.clone())
    }
}
