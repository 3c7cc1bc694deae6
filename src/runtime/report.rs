//! What a job tells its caller besides its result: progress, warnings and timings.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Error, Result, Warning, WarningKind};

/// Of each kind. A file that is damaged in every frame must not fill memory with warnings.
const MAX_WARNINGS: usize = 20;

#[derive(Default)]
pub(crate) struct Report<'a> {
    pub on_progress: Option<Box<dyn Fn(f32) + Send + Sync + 'a>>,
    /// Whether damage to the input is an error. Otherwise it is a warning.
    pub strict: bool,
    pub warnings: Mutex<Vec<Warning>>,
    /// `None` unless the caller wants them.
    pub timings: Option<Mutex<Vec<(&'static str, Duration)>>>,
    expected: AtomicU64,
    done: AtomicU64,
}

impl Report<'_> {
    /// Announces frames or seams to come.
    pub fn expect(&self, steps: u64) {
        self.expected.fetch_add(steps, Relaxed);
    }

    /// Announces more than can be counted, so that progress stays at 0.
    pub fn expect_no_end(&self) {
        self.expect(u64::MAX / 2);
    }

    /// Forgets the progress so far, for a job that starts again.
    pub fn restart(&self) {
        self.expected.store(0, Relaxed);
        self.done.store(0, Relaxed);
    }

    pub fn advance(&self, steps: u64) {
        if let Some(on_progress) = &self.on_progress {
            let done = self.done.fetch_add(steps, Relaxed) + steps;
            on_progress((done as f32 / self.expected.load(Relaxed).max(1) as f32).min(1.0));
        }
    }

    pub fn warn(&self, kind: WarningKind, message: impl Into<String>) {
        let warning = Warning { kind, message: message.into() };
        let mut warnings = self.warnings.lock();
        let alike = warnings.iter().filter(|other| other.kind == kind).count();
        if alike < MAX_WARNINGS && !warnings.contains(&warning) {
            tracing::warn!("{warning}");
            warnings.push(warning);
        }
    }

    /// Warns that an option, or something in the input, has no effect.
    pub fn ignored(&self, message: impl Into<String>) {
        self.warn(WarningKind::Ignored, message);
    }

    pub fn damaged(&self, message: String) -> Result<()> {
        if self.strict {
            return Err(Error::input(message));
        }
        self.warn(WarningKind::Damaged, message);
        Ok(())
    }

    pub fn has_seen_damage(&self) -> bool {
        self.warnings.lock().iter().any(|warning| warning.kind == WarningKind::Damaged)
    }

    /// Runs `work`, and names `subject` in its warnings and its error.
    pub fn about<T>(&self, subject: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (result, warnings) = self.collect_warnings(work);
        for warning in warnings {
            self.warn(warning.kind, warning.about(subject).message);
        }
        result.map_err(|error| error.about(subject))
    }

    /// Runs `work`, and returns its warnings instead of recording them.
    pub fn collect_warnings<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<Warning>) {
        let earlier = self.warnings.lock().len();
        let value = work();
        (value, self.warnings.lock().split_off(earlier))
    }

    /// Runs `work` in a span, and adds its time to that of the stage `name`.
    pub(super) fn time<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let _span = tracing::debug_span!("stage", name).entered();
        let start = Instant::now();
        let result = work();
        if let Some(mut timings) = self.timings.as_ref().map(Mutex::lock) {
            match timings.iter_mut().find(|(stage, _)| *stage == name) {
                Some((_, total)) => *total += start.elapsed(),
                None => timings.push((name, start.elapsed())),
            }
        }
        result
    }
}
