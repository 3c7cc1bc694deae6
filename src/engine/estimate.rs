//! Tells quick jobs from slow ones, by their headers.

use std::time::Duration;

use super::Job;
use super::run::Feed;
use crate::encode::{Encoding, Timing};
use crate::ops::{Conditions, Plan};
use crate::runtime::Result;

/// How often a byte budget encodes the frames.
const BUDGET_TRIALS: f64 = 10.0;

impl<R> Job<'_, R> {
    /// Roughly how long the job would take one core, from the input's headers alone. It does none of
    /// the job, and is meant for telling quick jobs from slow ones. A video is taken to be as long as
    /// the limits allow.
    ///
    /// ```
    /// use frameseam::{Composite, Engine, Format, Seamcarve};
    ///
    /// let (engine, photo) = (Engine::new(), std::fs::read("samples/rocket.jpg")?);
    /// let quick = engine.composite(&photo, &Composite::new().width(80)).estimate(Format::Jpeg)?;
    /// let slow = engine.seamcarve(&photo, &Seamcarve::new().width(5000)).estimate(Format::WebP)?;
    /// assert!(slow > 100 * quick);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Self::dry_run`].
    pub fn estimate(self, encoding: impl Into<Encoding>) -> Result<Duration> {
        let encoding = encoding.into();
        self.with_opened(|job| {
            let assumed_frames = job.runtime.limits.max_frames() as usize;
            let conditions = Conditions { assumed_frames, ..job.conditions() };
            let plan = Plan::new(&job.operations, job.input(), conditions)?;
            let operations: f64 = plan.stages.iter().map(|stage| stage.cost.one_core).sum();
            let decoding = match &job.feed {
                Feed::Host(selected) => selected.decoding_time(assumed_frames),
                Feed::Device(..) => 0.0,
            };
            let seconds = decoding + operations + ending_time(&plan, &encoding);
            Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        })
    }
}

fn ending_time(plan: &Plan, encoding: &Encoding) -> f64 {
    let output = plan.output();
    let frames_at = |fps: f64| fps * output.length() as f64 * 1e-9;
    let repeated = match (encoding.fps, encoding.format.facts().timing) {
        _ if output.is_timeless() => 0.0,
        (Some(fps), _) => frames_at(fps.0),
        (None, Timing::OwnRate) => frames_at(100.0),
        (None, _) => 0.0,
    };
    let pixels = plan.end.pixels().max(repeated * output.size.pixels() as f64);
    let passes = if encoding.takes_passes_over(output) { BUDGET_TRIALS } else { 1.0 };
    encoding.cost(output) * pixels * passes
}
