//! Running a call without the GIL, so that it can be stopped.
//!
//! Python handles signals only on its main thread, and only while that runs Python. So the main
//! thread gives its call to a helper, and looks for signals while it waits.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use frameseam::{Cancel, ErrorKind};
use pyo3::prelude::*;

use crate::fork::{Local, between_forks};
use crate::report::{Failure, Result};

/// A yield that takes this long has let another thread run, so the core is not to spare.
const CROWDED: Duration = Duration::from_micros(20);
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);
/// A cancelled job ends well within this, unless it is stuck in a read. It is then left behind.
const WIND_DOWN: Duration = Duration::from_millis(500);

/// To get the GIL back from a busy thread takes 5 ms, so a quick call keeps it for this long.
const KEEPING_THE_GIL: Duration = Duration::from_millis(2);

/// How long the main thread stays awake for a quick job's result, and the helper for the next call
/// of a loop. Having slept costs a call up to 100 µs, in waking and in cold caches.
#[derive(Clone, Copy)]
pub struct Awake {
    for_a_result: Duration,
    for_a_call: Duration,
}

impl Awake {
    pub const BRIEFLY: Self =
        Self { for_a_result: Duration::from_millis(5), for_a_call: Duration::from_micros(300) };
    /// For a process that is one of many, which would lose more to each other than they gained.
    pub const NEVER: Self = Self { for_a_result: Duration::ZERO, for_a_call: Duration::ZERO };
}

/// Cancels one call: when told to, or if `on_signals`, when a signal's handler raises.
#[pyclass(frozen, module = "_frameseam.native")]
pub struct Stop {
    cancel: Cancel,
    on_signals: bool,
}

#[pymethods]
impl Stop {
    #[new]
    fn new(on_signals: bool) -> Self {
        Self { cancel: Cancel::new(), on_signals }
    }

    fn cancel(&self) {
        self.cancel.cancel();
    }
}

/// Gives `call` the switch that its jobs must heed, if anything can stop them.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    stop: Option<&Stop>,
    awake: Awake,
    call: impl FnOnce(Option<&Cancel>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let cancel = stop.map(|stop| stop.cancel.clone());
    let call = move || between_forks(|| call(cancel.as_ref()));
    match stop {
        Some(stop) if stop.on_signals => {
            run_on_helper(py, &stop.cancel, awake, Duration::ZERO, call)
        }
        _ => Ok(py.detach(call)?),
    }
}

/// As [`run`], for a call that is nearly always over in microseconds.
pub fn run_quickly<T: Send + 'static>(
    py: Python<'_>,
    stop: Option<&Stop>,
    awake: Awake,
    call: impl FnOnce(Option<&Cancel>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let cancel = stop.map(|stop| stop.cancel.clone()).unwrap_or_default();
    let heeded = cancel.clone();
    run_on_helper(py, &cancel, awake, KEEPING_THE_GIL, move || {
        between_forks(|| call(Some(&heeded)))
    })
}

/// A call on a thread of its own, which never needs the GIL. Dropping this stops it.
pub struct Background<T> {
    cancel: Cancel,
    result: Local<Mutex<Receiver<Result<T>>>>,
}

impl<T: Send + 'static> Background<T> {
    pub fn start(
        call: impl FnOnce(Option<&Cancel>) -> Result<T> + Send + 'static,
    ) -> PyResult<Self> {
        let cancel = Cancel::new();
        let heeded = cancel.clone();
        let (give, result) = mpsc::channel();
        let thread = std::thread::Builder::new().name("frameseam-ahead".into());
        thread.spawn(move || _ = give.send(between_forks(|| call(Some(&heeded)))))?;
        Ok(Self { cancel, result: Local::new(Mutex::new(result)) })
    }

    /// It keeps the GIL if the call has ended.
    pub fn wait(&self, py: Python<'_>) -> PyResult<T> {
        let mut result = self.result.get().and_then(|it| it.lock().ok()).ok_or_else(vanished)?;
        match result.try_recv() {
            Ok(result) => Ok(result?),
            Err(_) => Ok(receive(py, &mut result, &self.cancel, Duration::ZERO)??),
        }
    }
}

impl<T> Drop for Background<T> {
    /// The thread must not be inside the driver when the process ends.
    fn drop(&mut self) {
        self.cancel.cancel();
        if let Some(result) = self.result.get().and_then(|it| it.lock().ok()) {
            _ = result.recv_timeout(WIND_DOWN);
        }
    }
}

/// Takes a call, and how long to stay awake after it.
type Helper = Sender<(Box<dyn FnOnce() + Send>, Duration)>;

thread_local! {
    /// It is taken while it works, since a signal's handler may make a call of its own.
    static IDLE_HELPER: Cell<Option<Local<Helper>>> = const { Cell::new(None) };
}

/// Waits for a message without sleeping, until the time is up or another thread wants the core.
fn stay_awake<T>(messages: &Receiver<T>, time: Duration) -> Option<T> {
    let start = Instant::now();
    let mut before = start;
    while before - start < time {
        std::thread::yield_now();
        let (message, now) = (messages.try_recv().ok(), Instant::now());
        if message.is_some() || now - before > CROWDED {
            return message;
        }
        before = now;
    }
    None
}

fn take_helper() -> PyResult<Helper> {
    if let Some(helper) = IDLE_HELPER.take().and_then(|idle| idle.get().cloned()) {
        return Ok(helper);
    }
    let (helper, calls): (Helper, _) = mpsc::channel();
    let thread = std::thread::Builder::new().name("frameseam-main".into());
    thread.spawn(move || {
        let mut awake = Duration::ZERO;
        while let Some((call, after)) = stay_awake(&calls, awake).or_else(|| calls.recv().ok()) {
            call();
            awake = after;
        }
    })?;
    Ok(helper)
}

fn vanished() -> Failure {
    Failure::new(ErrorKind::Internal, "the job's thread has vanished")
}

/// It waits with the GIL for the time `keeping`, and then without.
fn run_on_helper<T: Send + 'static>(
    py: Python<'_>,
    cancel: &Cancel,
    awake: Awake,
    keeping: Duration,
    call: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let helper = take_helper()?;
    let (give, mut results) = mpsc::channel();
    let call = Box::new(move || _ = give.send(call()));
    helper.send((call, awake.for_a_call)).map_err(|_| vanished())?;
    let start = Instant::now();
    let early = stay_awake(&results, awake.for_a_result.min(keeping));
    let result = match early
        .or_else(|| results.recv_timeout(keeping.saturating_sub(start.elapsed())).ok())
    {
        Some(result) => result,
        None => receive(py, &mut results, cancel, awake.for_a_result)?,
    };
    IDLE_HELPER.set(Some(Local::new(helper)));
    Ok(result?)
}

/// Waits for a call's result without the GIL. If a signal's handler raises, it cancels the call.
fn receive<T: Send>(
    py: Python<'_>,
    results: &mut Receiver<T>,
    cancel: &Cancel,
    mut awake: Duration,
) -> PyResult<T> {
    let mut wait = |awake: Duration, asleep: Duration| {
        let results = &mut *results;
        py.detach(move || {
            stay_awake(results, awake).map_or_else(|| results.recv_timeout(asleep), Ok)
        })
    };
    loop {
        match wait(std::mem::take(&mut awake), BETWEEN_LOOKS) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Disconnected) => return Err(vanished().into()),
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| {
                cancel.cancel();
                _ = wait(Duration::ZERO, WIND_DOWN);
            })?,
        }
    }
}
