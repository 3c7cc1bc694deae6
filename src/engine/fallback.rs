//! Finishes on the CPU a job that the GPU has failed.
//!
//! The job starts again from its first frame, and its destination passes over what it has already
//! delivered. That needs nothing from the GPU, which may be lost, and nothing from each stage.

use std::io::{self, Write};

use super::run::{Feed, Opened};
use crate::model::{Error, ErrorKind, Need, Result, WarningKind, Watch};

/// A second copy of a job that is about to go to the GPU.
pub(super) struct Spare<'a>(Opened<'a>);

pub(super) fn warn_of_move(watch: &Watch<'_>, cause: &Error) {
    watch.warn(WarningKind::GpuFailed, format!("the job ran on the CPU instead: {cause}"));
}

impl<'a> Spare<'a> {
    /// `None` if the input is on the GPU.
    pub fn of(job: &mut Opened<'a>) -> Option<Self> {
        let Feed::Host(selected) = &mut job.feed else { return None };
        Some(Self(Opened {
            feed: Feed::Host(selected.spare()),
            engine: job.engine.clone(),
            operations: job.operations.clone(),
            watch: job.watch.clone(),
            head_start: None,
            // The job will hold its share for the GPU already.
            need: Need::backend(job.need.on_cpu.saturating_sub(job.need.on_gpu)),
        }))
    }

    /// The job, ready to run again, if `error` was the GPU's fault. Otherwise that error.
    pub fn take_over(self, error: Error) -> Result<Opened<'a>> {
        use ErrorKind::{Device, DeviceLost, NoDevice, OutOfMemory};
        let Self(mut job) = self;
        let (Feed::Host(selected), OutOfMemory | NoDevice | Device | DeviceLost) =
            (&mut job.feed, error.kind())
        else {
            return Err(error);
        };
        if job.watch.memory.has_been_refused() {
            return Err(error);
        }
        job.engine.0.choice.note_failure(&error);
        if !selected.restart()? {
            return Err(error.about("too much of the piped video has gone by to move to the CPU"));
        }
        warn_of_move(&job.watch, &error);
        job.watch.restart();
        job.plan().map(|_| job)
    }
}

/// A writer that can be given the same file from its start again, and takes only what is new.
pub(super) struct Resumable<'w> {
    writer: &'w mut dyn Write,
    written: u64,
    position: u64,
}

impl<'w> Resumable<'w> {
    pub fn new(writer: &'w mut dyn Write) -> Self {
        Self { writer, written: 0, position: 0 }
    }

    pub fn restart(&mut self) {
        self.position = 0;
    }
}

impl Write for Resumable<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = match self.written - self.position {
            0 => self.writer.write(bytes)?,
            repeated => repeated.min(bytes.len() as u64) as usize,
        };
        self.position += count as u64;
        self.written = self.written.max(self.position);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
