//! Running a call without the GIL, so that it can be stopped.
//!
//! Python handles signals only on its main thread, and only while that runs Python. So the main
//! thread gives its call to a helper, and looks for signals while it waits.

use std::cell::Cell;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use frameseam::{Cancel, ErrorKind};
use pyo3::prelude::*;

use crate::fork::{Local, between_forks};
use crate::report::{Failure, Result};

const BETWEEN_LOOKS: Duration = Duration::from_millis(20);
/// A cancelled job ends well within this, unless it is stuck in a read. It is then left behind.
const WIND_DOWN: Duration = Duration::from_millis(500);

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
    call: impl FnOnce(Option<&Cancel>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let cancel = stop.map(|stop| stop.cancel.clone());
    let call = move || between_forks(|| call(cancel.as_ref()));
    match stop {
        Some(stop) if stop.on_signals => run_on_helper(py, &stop.cancel, call),
        _ => Ok(py.detach(call)?),
    }
}

type Helper = Sender<Box<dyn FnOnce() + Send>>;

thread_local! {
    /// It is taken while it works, since a signal's handler may make a call of its own.
    static IDLE_HELPER: Cell<Option<Local<Helper>>> = const { Cell::new(None) };
}

fn take_helper() -> PyResult<Helper> {
    if let Some(helper) = IDLE_HELPER.take().and_then(|idle| idle.get().cloned()) {
        return Ok(helper);
    }
    let (helper, calls): (Helper, _) = mpsc::channel();
    let thread = std::thread::Builder::new().name("frameseam-main".into());
    thread.spawn(move || calls.into_iter().for_each(|call| call()))?;
    Ok(helper)
}

fn run_on_helper<T: Send + 'static>(
    py: Python<'_>,
    cancel: &Cancel,
    call: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let vanished = || Failure::new(ErrorKind::Internal, "the job's thread has vanished");
    let helper = take_helper()?;
    let (give, mut result) = mpsc::channel();
    helper.send(Box::new(move || _ = give.send(call()))).map_err(|_| vanished())?;
    let mut wait = |time: Duration| {
        let result = &mut result;
        py.detach(move || result.recv_timeout(time))
    };
    loop {
        match wait(BETWEEN_LOOKS) {
            Ok(result) => {
                IDLE_HELPER.set(Some(Local::new(helper)));
                return Ok(result?);
            }
            Err(RecvTimeoutError::Disconnected) => return Err(vanished().into()),
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| {
                cancel.cancel();
                _ = wait(WIND_DOWN);
            })?,
        }
    }
}
