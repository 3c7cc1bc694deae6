//! Running a call without the GIL, so that it can be stopped.
//!
//! Python handles signals only on its main thread, and only while that runs Python. So the main
//! thread gives its call to a helper, and looks for signals while it waits.

use std::cell::Cell;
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
        Some(stop) if stop.on_signals => run_on_helper(py, &stop.cancel, awake, call),
        _ => Ok(py.detach(call)?),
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

fn run_on_helper<T: Send + 'static>(
    py: Python<'_>,
    cancel: &Cancel,
    awake: Awake,
    call: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let vanished = || Failure::new(ErrorKind::Internal, "the job's thread has vanished");
    let helper = take_helper()?;
    let (give, mut result) = mpsc::channel();
    let call = Box::new(move || _ = give.send(call()));
    helper.send((call, awake.for_a_call)).map_err(|_| vanished())?;
    let mut wait = |awake: Duration, asleep: Duration| {
        let result = &mut result;
        py.detach(move || stay_awake(result, awake).map_or_else(|| result.recv_timeout(asleep), Ok))
    };
    let mut awake = awake.for_a_result;
    loop {
        match wait(std::mem::take(&mut awake), BETWEEN_LOOKS) {
            Ok(result) => {
                IDLE_HELPER.set(Some(Local::new(helper)));
                return Ok(result?);
            }
            Err(RecvTimeoutError::Disconnected) => return Err(vanished().into()),
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| {
                cancel.cancel();
                _ = wait(Duration::ZERO, WIND_DOWN);
            })?,
        }
    }
}
