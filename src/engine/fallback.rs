//! Finishes elsewhere a job that a GPU has failed: on another, or on the CPU.
//!
//! The job starts again from its first frame, and its destination passes over what it has already
//! delivered. That needs nothing from the GPU, which may be lost, and nothing from each stage.

use std::io::{self, Write};

use super::run::{Feed, Opened};
use crate::ops::Plan;
use crate::runtime::{Error, ErrorKind, Need, Result};

/// What a job has met on its tries so far.
#[derive(Clone, Default)]
pub(super) struct Failures {
    /// The GPUs that have failed it, in order.
    pub devices: Vec<u32>,
    pub last: Option<Error>,
    /// Whether the first try filtered exactly. The rest go on with its output, so they do the same.
    pub exact: Option<bool>,
}

/// A copy of a job that is about to go to a GPU. It runs if the GPU fails.
pub(super) struct Retry<'a> {
    job: Opened<'a>,
    device: u32,
}

impl<'a> Retry<'a> {
    /// `None` if the input is on the GPU.
    pub fn of(job: &mut Opened<'a>, device: u32) -> Option<Self> {
        let Feed::Host(selected) = &mut job.feed else { return None };
        let job = Opened {
            feed: Feed::Host(selected.copy_for_retry()),
            video: job.video.clone(),
            engine: job.engine.clone(),
            operations: job.operations.clone(),
            runtime: job.runtime.clone(),
            wants_srgb: job.wants_srgb,
            wants_uv: job.wants_uv,
            ending: job.ending,
            head_start: None,
            // The job will hold its share for a GPU already.
            need: Need::backend(job.need.on_cpu.saturating_sub(job.need.on_gpu)),
            failures: job.failures.clone(),
        };
        Some(Self { job, device })
    }

    /// The job, ready to run again, if `error` was the GPU's fault. Otherwise that error.
    pub fn take_over(self, error: Error) -> Result<(Opened<'a>, Plan)> {
        use ErrorKind::{Device, DeviceLost, NoDevice, OutOfMemory};
        let Self { mut job, device } = self;
        let (Feed::Host(selected), OutOfMemory | NoDevice | Device | DeviceLost) =
            (&mut job.feed, error.kind())
        else {
            return Err(error);
        };
        if job.runtime.memory.account.has_been_refused() {
            return Err(error);
        }
        job.engine.0.choice.note_failure(device, &error);
        if !selected.restart()? {
            return Err(error.about("the piped video is too far along to start again"));
        }
        job.failures.devices.push(device);
        job.failures.last = Some(error);
        job.runtime.report.restart();
        let plan = job.plan()?;
        job.announce(&plan);
        Ok((job, plan))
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
