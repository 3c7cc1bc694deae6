//! Shares the room for temporary files among jobs.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::runtime::{ByteSize, Error, ErrorKind, Limit, Result};

/// An engine's budget for temporary files.
#[derive(Debug)]
pub(crate) struct TemporarySpace {
    cap: u64,
    in_use: AtomicU64,
}

impl TemporarySpace {
    pub fn new(cap: Option<u64>) -> Self {
        Self { cap: cap.unwrap_or(u64::MAX), in_use: AtomicU64::new(0) }
    }
}

/// What one job holds of that budget.
#[derive(Debug)]
pub(crate) struct TemporaryShare {
    space: Arc<TemporarySpace>,
    held: AtomicU64,
}

/// A share with no bound, for work that is no job.
impl Default for TemporaryShare {
    fn default() -> Self {
        Self::new(Arc::new(TemporarySpace::new(None)))
    }
}

impl TemporaryShare {
    pub fn new(space: Arc<TemporarySpace>) -> Self {
        Self { space, held: AtomicU64::new(0) }
    }

    /// It does not wait, since the jobs that hold the room are growing too.
    pub fn take(&self, bytes: u64) -> Result<()> {
        let TemporarySpace { cap, in_use } = &*self.space;
        let limit = Limit::bytes(*cap).set_by("max_temporary_bytes");
        let total = self.held.load(Relaxed).saturating_add(bytes);
        limit.check(total, "the job's temporary files have at least")?;
        let more = |used: u64| used.checked_add(bytes).filter(|used| used <= cap);
        if in_use.fetch_update(Relaxed, Relaxed, more).is_err() {
            let message =
                format!("other jobs hold too much of the {} for temporary files", ByteSize(*cap));
            return Err(Error::new(ErrorKind::Io(io::ErrorKind::StorageFull), message));
        }
        self.held.fetch_add(bytes, Relaxed);
        Ok(())
    }

    pub fn give_back(&self, bytes: u64) {
        self.held.fetch_sub(bytes, Relaxed);
        self.space.in_use.fetch_sub(bytes, Relaxed);
    }
}
