//! What the jobs of one request share: a turn to run, a deadline, and the memory of its masks.

use std::time::{Duration, Instant};

use crate::serve::queue::Turn;
use crate::serve::refusal::{Kind, Result};
use crate::serve::reply::Remark;
use crate::{Encoding, Engine, Format, Importance, Job, Mask, Outcome, Reservation, SeamMap};

/// To read a seam map holds its 16-bit numbers twice, and checks them.
const MAP_BYTES: u64 = 6;
/// A request whose jobs would take one core longer than this is a slow one.
const QUICK: Duration = Duration::from_millis(500);

pub(in crate::serve) struct Worker {
    pub(super) engine: Engine,
    turn: Turn,
    /// The estimated time of its jobs so far.
    work: Duration,
    deadline: Instant,
    shares: Vec<Reservation>,
    /// From the pictures that have been read.
    pub(super) remarks: Vec<Remark>,
}

impl Worker {
    pub fn new(engine: Engine, turn: Turn, timeout: Duration) -> Self {
        let deadline = Instant::now() + timeout;
        Self {
            engine,
            turn,
            work: Duration::ZERO,
            deadline,
            shares: Vec::new(),
            remarks: Vec::new(),
        }
    }

    /// For a job that only reads headers.
    pub(super) fn watched<'a, R>(&self, job: Job<'a, R>) -> Job<'a, R> {
        job.cancel_on(&self.turn.cancel)
            .timeout(self.deadline.saturating_duration_since(Instant::now()))
    }

    /// Gives the job that `make` makes, once it may run. If it makes the request a slow one, that
    /// means a wait in the slow lane, which does not count against the deadline.
    pub(super) fn admit<'a, R>(
        &mut self,
        make: impl Fn() -> Job<'a, R>,
        encoding: impl Into<Encoding>,
    ) -> Result<Job<'a, R>> {
        if self.work <= QUICK {
            self.work = self.work.saturating_add(self.watched(make()).estimate(encoding)?);
            if self.work <= QUICK {
                return Ok(self.watched(make()));
            }
            let waiting = Instant::now();
            self.turn.move_to_slow_lane()?;
            self.deadline += waiting.elapsed();
        }
        Ok(self.watched(make()).in_background()?)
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
        let engine = self.engine.clone();
        let info = self.admit(|| engine.job(file), Format::Rgba)?.info()?;
        self.hold(MAP_BYTES * u64::from(info.width) * u64::from(info.height))?;
        Ok(SeamMap::from_png(file, &self.engine.limits())?)
    }

    fn first_frame<'a, T>(
        &mut self,
        option: &str,
        file: &'a [u8],
        finish: impl FnOnce(Job<'a>) -> crate::Result<Outcome<T>>,
    ) -> Result<(Outcome<T>, Reservation)> {
        let engine = self.engine.clone();
        let job = self.admit(|| engine.job(file).range(..1), Format::Rgba)?;
        let share = job.reservation();
        let outcome = finish(job)?;
        self.remarks.extend(outcome.warnings.iter().map(|warning| Remark {
            kind: warning.kind(),
            message: format!("{option}: {warning}"),
        }));
        Ok((outcome, share))
    }
}
