//! What follows a running job: cancellation, its deadline, its threads, its memory, progress, and
//! what its outcome will report.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::model::{
    Account, Error, ErrorKind, Result, Task, TemporaryShare, Threads, Warning, WarningKind,
};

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

/// A file damaged in every frame must not fill memory with warnings.
const MOST_WARNINGS: usize = 20;
/// How often a waiting job looks for a reason to stop.
pub(crate) const POLL: Duration = Duration::from_millis(5);
/// A codec gets through this many pixels well within the 100 ms that cancellation may take.
const QUICK_PIXELS: usize = 200_000;

type Progress<'a> = Box<dyn Fn(f32) + Send + Sync + 'a>;

#[derive(Default)]
pub(crate) struct Watch<'a> {
    pub cancel: Option<Cancel>,
    pub deadline: Option<Instant>,
    pub strict: bool,
    pub timed: bool,
    pub wants_uv: bool,
    pub wants_srgb: bool,
    pub progress: Option<Progress<'a>>,
    pub threads: Threads,
    pub memory: Arc<Account>,
    pub temporary: Arc<TemporaryShare>,
    expected: AtomicU64,
    done: AtomicU64,
    pub warnings: Mutex<Vec<Warning>>,
    pub timings: Mutex<Vec<(&'static str, Duration)>>,
    pub uv: Mutex<Option<image::DynamicImage>>,
}

impl Watch<'_> {
    pub fn new(threads: Threads, memory: Arc<Account>) -> Self {
        Self { threads, memory, ..Self::default() }
    }

    pub fn check(&self) -> Result<()> {
        if self.cancel.as_ref().is_some_and(|c| c.0.load(Relaxed)) {
            return Err(Error::new(ErrorKind::Cancelled, "the job was cancelled"));
        }
        if self.deadline.is_some_and(|d| Instant::now() >= d) {
            return Err(Error::new(ErrorKind::TimedOut, "the job ran past its deadline"));
        }
        Ok(())
    }

    /// A watch that stops when this one does, for work that may outlive the job.
    pub fn detached(&self) -> Watch<'static> {
        let cancel = self.cancel.clone();
        let plain = Watch::new(self.threads.clone(), self.memory.clone());
        Watch { cancel, deadline: self.deadline, temporary: self.temporary.clone(), ..plain }
    }

    /// As [`Self::detached`], for work whose memory the job has reserved already.
    pub fn prepaid(&self) -> Watch<'static> {
        Watch { memory: Arc::default(), ..self.detached() }
    }

    /// Takes `bytes` more of the host's memory for the rest of the job, once there is room.
    pub fn reserve(&self, bytes: u64) -> Result<()> {
        self.memory.add(bytes, &|| self.check())
    }

    /// Runs `work`, which keeps nothing of what it reserves.
    pub fn reserving_briefly<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let before = self.memory.held();
        let result = work();
        self.memory.give_back(self.memory.held().saturating_sub(before));
        result
    }

    /// Makes room for `count` more items, and reserves what the list grows by.
    pub fn grow<T>(&self, list: &mut Vec<T>, count: usize) -> Result<()> {
        let length = list.len().saturating_add(count);
        if length <= list.capacity() {
            return Ok(());
        }
        let capacity = length.max(list.capacity() + list.capacity() / 2);
        self.reserve(((capacity - list.capacity()) as u64).saturating_mul(size_of::<T>() as u64))?;
        list.try_reserve_exact(capacity - list.len())
            .map_err(|error| Error::caused(ErrorKind::OutOfMemory, error))
    }

    /// Adds to a list whose length a file decides.
    pub fn push<T>(&self, list: &mut Vec<T>, item: T) -> Result<()> {
        self.grow(list, 1).map(|()| list.push(item))
    }

    /// Announces frames or seams to come.
    pub fn expect(&self, steps: u64) {
        self.expected.fetch_add(steps, Relaxed);
    }

    /// Announces more than can be counted, so that the share done stays at 0.
    pub fn expect_no_end(&self) {
        self.expect(u64::MAX / 2);
    }

    /// Forgets the steps that were announced and done, for a job that starts again.
    pub fn restart(&self) {
        self.expected.store(0, Relaxed);
        self.done.store(0, Relaxed);
    }

    pub fn advance(&self, steps: u64) {
        if let Some(progress) = &self.progress {
            let done = self.done.fetch_add(steps, Relaxed) + steps;
            progress((done as f32 / self.expected.load(Relaxed).max(1) as f32).min(1.0));
        }
    }

    pub fn warn(&self, kind: WarningKind, message: String) {
        let warning = Warning { kind, message };
        let mut warnings = self.warnings.lock();
        let alike = warnings.iter().filter(|w| w.kind == kind).count();
        if alike < MOST_WARNINGS && !warnings.contains(&warning) {
            tracing::warn!("{warning}");
            warnings.push(warning);
        }
    }

    /// Runs `work`, whose result may not be used. It keeps nothing of what it reserves, and its
    /// warnings are given back and not recorded.
    pub fn provisionally(&self, work: impl FnOnce() -> Result<()>) -> Result<Vec<Warning>> {
        let (result, warnings) = self.withholding_warnings(|| self.reserving_briefly(work));
        result.map(|()| warnings)
    }

    /// Runs `work`, and names `subject` in its warnings and its error.
    pub fn about<T>(&self, subject: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (result, warnings) = self.withholding_warnings(work);
        for Warning { kind, message } in warnings {
            self.warn(kind, format!("{subject}: {message}"));
        }
        result.map_err(|error| error.about(subject))
    }

    fn withholding_warnings<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<Warning>) {
        let earlier = self.warnings.lock().len();
        let value = work();
        (value, self.warnings.lock().split_off(earlier))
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

    /// Runs one stage of the job in a span, and adds up its time.
    pub fn stage<T>(&self, name: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check()?;
        let _span = tracing::debug_span!("stage", name).entered();
        let start = Instant::now();
        let result = work();
        if self.timed {
            let mut timings = self.timings.lock();
            match timings.iter_mut().find(|(stage, _)| *stage == name) {
                Some((_, total)) => *total += start.elapsed(),
                None => timings.push((name, start.elapsed())),
            }
        }
        result
    }

    /// Whether [`Self::abandonable`] would use another thread for this many pixels.
    pub fn may_abandon(&self, pixels: usize) -> bool {
        pixels > QUICK_PIXELS && self.can_be_stopped()
    }

    fn can_be_stopped(&self) -> bool {
        self.cancel.is_some() || self.deadline.is_some()
    }

    /// Runs a call that cannot be interrupted. If the job is stopped meanwhile, this returns at
    /// once and the call finishes on one of the engine's threads.
    pub fn abandonable<T: Send + 'static>(
        &self,
        pixels: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if pixels > QUICK_PIXELS { self.abandonable_wait(work) } else { work() }
    }

    /// As [`Self::abandonable`], for a call whose time is not its own: it waits for others' work.
    pub fn abandonable_wait<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if !self.can_be_stopped() {
            return work();
        }
        let memory = self.memory.clone();
        let work = move || {
            let _memory = memory;
            work()
        };
        self.wait(self.threads.start_long(&|| self.check(), work)?)
    }

    /// Runs `work` with the engine's threads. Every use of rayon goes inside such a call.
    pub fn parallel<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        self.threads.install(&|| self.check(), work)?
    }

    /// For work that is over in about the time that a thread takes to wake. The caller starts on
    /// `items` at once, and up to so many `helpers` join in when they can.
    pub fn share_out<I: Iterator + Send>(
        &self,
        items: I,
        helpers: usize,
        each: impl Fn(I::Item) + Sync,
    ) -> Result<()> {
        let items = Mutex::new(items);
        let work = || std::iter::from_fn(|| items.lock().next()).for_each(&each);
        self.parallel(|| {
            rayon::in_place_scope(|scope| {
                (1..self.threads.count()).take(helpers).for_each(|_| scope.spawn(|_| work()));
                work();
            });
            Ok(())
        })
    }

    pub fn wait<T: Send + 'static>(&self, task: Task<T>) -> Result<T> {
        task.wait(&|| self.check())
    }
}
