//! What the jobs of one request share: a deadline, a way to be stopped, and the memory of its masks.

use std::time::{Duration, Instant};

use crate::serve::refusal::{Kind, Result};
use crate::serve::reply::Remark;
use crate::{Cancel, Engine, Importance, Job, Mask, Outcome, Reservation, SeamMap};

/// To read a seam map holds its 16-bit numbers twice, and checks them.
const MAP_BYTES: u64 = 6;

pub(in crate::serve) struct Worker {
    pub(super) engine: Engine,
    cancel: Cancel,
    deadline: Instant,
    shares: Vec<Reservation>,
    /// From the pictures that have been read.
    pub(super) remarks: Vec<Remark>,
}

impl Worker {
    pub fn new(engine: Engine, cancel: Cancel, timeout: Duration) -> Self {
        let deadline = Instant::now() + timeout;
        Self { engine, cancel, deadline, shares: Vec::new(), remarks: Vec::new() }
    }

    pub(super) fn watched<'a, R>(&self, job: Job<'a, R>) -> Job<'a, R> {
        job.cancel_on(&self.cancel).timeout(self.deadline.saturating_duration_since(Instant::now()))
    }

    /// Counts so many bytes against the budget until the request's job has ended.
    pub(super) fn hold(&mut self, bytes: u64) -> Result<()> {
        let share = self.engine.try_reserve(bytes).ok_or_else(|| {
            Kind::OUT_OF_MEMORY.because(format_args!("the budget has no room for {bytes} bytes"))
        })?;
        self.shares.push(share);
        Ok(())
    }

    pub(super) fn mask(&mut self, option: &str, file: &[u8]) -> Result<Mask> {
        let (outcome, mut share) = self.first_frame(option, file, Job::frames)?;
        let pixels = u64::from(outcome.width) * u64::from(outcome.height);
        let mask = Mask::from(&{ outcome.value }[0]);
        share.shrink_to(pixels);
        self.shares.push(share);
        Ok(mask)
    }

    pub(super) fn importance(&mut self, option: &str, file: &[u8]) -> Result<Importance> {
        Ok(self.first_frame(option, file, Job::weights)?.0.value)
    }

    pub(super) fn seam_map(&mut self, file: &[u8]) -> Result<SeamMap> {
        let info = self.watched(self.engine.job(file)).info()?;
        self.hold(MAP_BYTES * u64::from(info.width) * u64::from(info.height))?;
        Ok(SeamMap::from_png(file, &self.engine.limits())?)
    }

    fn first_frame<'a, T>(
        &mut self,
        option: &str,
        file: &'a [u8],
        finish: impl FnOnce(Job<'a>) -> crate::Result<Outcome<T>>,
    ) -> Result<(Outcome<T>, Reservation)> {
        let job = self.watched(self.engine.job(file)).range(..1);
        let share = job.reservation();
        let outcome = finish(job)?;
        self.remarks.extend(outcome.warnings.iter().map(|warning| Remark {
            kind: warning.kind(),
            message: format!("{option}: {warning}"),
        }));
        Ok((outcome, share))
    }
}
