//! Surviving `fork`.
//!
//! A child has its parent's memory but none of its threads. So a fork waits until no call is running,
//! lest it copy a lock that is held, and the child neither uses nor drops what has threads or a GPU
//! behind it. The counts are atomics, since a lock here could be copied in the same way.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{mem, process};

use frameseam::ErrorKind;
use pyo3::prelude::*;

use crate::report::{Failure, Result};

/// How long a fork waits for calls to end.
const PATIENCE: Duration = Duration::from_secs(10);
const NAP: Duration = Duration::from_micros(200);

static CALLS: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicUsize = AtomicUsize::new(0);
/// Whether the last fork gave up waiting, and whether this process came of such a one.
static GAVE_UP: AtomicBool = AtomicBool::new(false);
static IS_TORN: AtomicBool = AtomicBool::new(false);

struct Running;

impl Running {
    fn begin() -> Self {
        loop {
            CALLS.fetch_add(1, SeqCst);
            if FORKS.load(SeqCst) == 0 {
                return Self;
            }
            CALLS.fetch_sub(1, SeqCst);
            while FORKS.load(SeqCst) > 0 {
                sleep(NAP);
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        CALLS.fetch_sub(1, SeqCst);
    }
}

/// Makes a call into the library, between forks. The thread must not hold the GIL.
pub fn between_forks<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    if IS_TORN.load(SeqCst) {
        let message = format!(
            "this process was forked in the middle of a job that outlasted a wait of {PATIENCE:?}; \
             fork between such jobs, or spawn the process instead"
        );
        return Err(Failure::new(ErrorKind::Io(std::io::ErrorKind::Deadlock), message));
    }
    let _running = Running::begin();
    call()
}

#[pyfunction]
pub fn before_fork(py: Python<'_>) {
    FORKS.fetch_add(1, SeqCst);
    let start = Instant::now();
    let has_ended = py.detach(|| {
        while CALLS.load(SeqCst) > 0 {
            if start.elapsed() > PATIENCE {
                return false;
            }
            sleep(NAP);
        }
        true
    });
    GAVE_UP.store(!has_ended, SeqCst);
}

#[pyfunction]
pub fn after_fork_in_parent() {
    FORKS.fetch_sub(1, SeqCst);
}

#[pyfunction]
pub fn after_fork_in_child() {
    IS_TORN.fetch_or(GAVE_UP.load(SeqCst), SeqCst);
    CALLS.store(0, SeqCst);
    FORKS.store(0, SeqCst);
}

/// A value that only the process which made it may use or drop.
pub struct Local<T> {
    value: Option<T>,
    process: u32,
}

impl<T> Local<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), process: process::id() }
    }

    pub fn get(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.process == process::id())
    }
}

impl<T> Drop for Local<T> {
    fn drop(&mut self) {
        if self.get().is_none() {
            mem::forget(self.value.take());
        }
    }
}
