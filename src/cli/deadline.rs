//! `--timeout`, for calls that may block for good, such as those on a pipe.
//!
//! Such a call is made on another thread, which is left behind if the time runs out.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Deadline(Option<Instant>);

fn passed() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "the job ran past its deadline")
}

impl Deadline {
    pub fn after(timeout: Option<Duration>) -> Self {
        Self(timeout.and_then(|timeout| Instant::now().checked_add(timeout)))
    }

    pub fn left(self) -> Option<Duration> {
        self.0.map(|end| end.saturating_duration_since(Instant::now()))
    }

    /// `None` once there will be no more.
    pub fn receive<T>(self, answers: &Receiver<T>) -> io::Result<Option<T>> {
        match answers.recv_timeout(self.left().unwrap_or(Duration::MAX)) {
            Err(RecvTimeoutError::Timeout) => Err(passed()),
            answer => Ok(answer.ok()),
        }
    }

    /// Waits for `work` until the time is up.
    pub fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<T> {
        if self.0.is_none() {
            return Ok(work());
        }
        let (give, answers) = mpsc::channel();
        std::thread::Builder::new().spawn(move || give.send(work()))?;
        self.receive(&answers)?.ok_or_else(|| io::Error::other("a thread has failed"))
    }
}
