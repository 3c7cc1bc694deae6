//! One input's jobs, and the way of their results into files.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use frameseam::image::codecs::png::PngEncoder;
use frameseam::{Importance, Operation, Outcome};
use parking_lot::Mutex;

use crate::files::{self, Outputs};
use crate::input::{Input, InputJob};
use crate::names::{Destination, Target};
use crate::run::{Runner, TICKS};
use crate::say;

/// An output that awaits its name is kept in memory up to this size, and then in a temporary file.
const HELD_IN_MEMORY: usize = 32 << 20;
const UNWRITABLE: &str = "cannot write the output";

/// One input while it is worked on.
pub struct Item<'a> {
    runner: &'a Runner<'a>,
    path: &'a Path,
    input: Input,
    outputs: Outputs,
    ticks: &'a Mutex<u64>,
    said: Vec<String>,
}

impl<'a> Item<'a> {
    /// `ticks` is how far this input has moved the bar.
    pub fn new(
        runner: &'a Runner<'a>,
        path: &'a Path,
        input: Input,
        ticks: &'a Mutex<u64>,
    ) -> Self {
        Self { runner, path, input, outputs: Outputs::default(), ticks, said: Vec::new() }
    }

    pub fn commit(mut self) -> Result<()> {
        self.outputs.commit()
    }

    /// Runs an operation on the input with the common flags, and prints its warnings and timings.
    pub fn run<T>(
        &mut self,
        operation: impl Into<Operation>,
        finish: impl FnOnce(InputJob<'_>, &mut Outputs) -> Result<Outcome<T>>,
    ) -> Result<Outcome<T>> {
        let Runner { engine, args, bar, .. } = self.runner;
        let ticks = self.ticks;
        let start = Instant::now();
        let job = self.input.job(engine)?.then(operation);
        let mut job = job.decoding(args.decoding.0.clone()).timed(args.timings);
        if let Some(timeout) = args.timeout {
            job = job.timeout(timeout);
        }
        if !bar.is_hidden() {
            job = job.on_progress(move |share| {
                let mut ticks = ticks.lock();
                let now = (share * TICKS as f32) as u64;
                bar.inc(now.saturating_sub(*ticks));
                *ticks = now.max(*ticks);
            });
        }
        let outcome = finish(job, &mut self.outputs)?;

        let mut lines: Vec<String> =
            outcome.warnings.iter().map(|warning| format!("warning: {warning}")).collect();
        lines.retain(|line| !self.said.contains(line));
        self.said.extend(lines.clone());
        if args.timings {
            let show = |(stage, time): (&str, Duration)| {
                format!("{stage} {:.1} ms", time.as_secs_f64() * 1e3)
            };
            let stages: Vec<String> = outcome
                .timings
                .iter()
                .copied()
                .chain([("total", start.elapsed())])
                .map(show)
                .collect();
            lines.push(format!("on {}: {}", outcome.backend, stages.join(", ")));
        }
        lines.iter().for_each(|line| {
            bar.suspend(|| say(format_args!("{}: {line}", files::label(self.path))))
        });
        Ok(outcome)
    }

    /// What an operation would find to matter in the input.
    pub fn importance(&mut self, operation: impl Into<Operation>) -> Result<Importance> {
        Ok(self.run(operation, |job, _| Ok(job.importance()?))?.value)
    }

    /// Runs an operation into one file, or into numbered ones.
    pub fn write(&mut self, operation: impl Into<Operation>, to: &Destination) -> Result<()> {
        let target = &to.target;
        let encoding = self.runner.encoding(to.format);
        if !target.is_numbered() {
            return self.write_with(operation, to, |job, out| job.write(encoding, out)).map(drop);
        }
        let mut held = tempfile::spooled_tempfile(HELD_IN_MEMORY);
        let mut lengths = Vec::new();
        let outcome = self.run(operation, |job, outputs| {
            job.uv(to.uv.is_some()).try_for_each(encoding, |frame, file| {
                let written = if target.awaits_size() {
                    lengths.push(file.len() as u64);
                    held.write_all(file)
                } else {
                    create(outputs, target, frame)?.write_all(file)
                };
                written.context(UNWRITABLE)
            })
        })?;
        let target = self.name(target, &outcome)?;
        held.rewind()?;
        for (frame, length) in lengths.into_iter().enumerate() {
            self.copy((&mut held).take(length), &target, frame)?;
        }
        self.save_uv(to, &outcome)
    }

    /// Runs an operation into one file, which `finish` writes.
    pub fn write_with<T>(
        &mut self,
        operation: impl Into<Operation>,
        to: &Destination,
        finish: impl FnOnce(InputJob<'_>, &mut dyn Write) -> frameseam::Result<Outcome<T>>,
    ) -> Result<Outcome<T>> {
        let target = &to.target;
        let mut held = tempfile::spooled_tempfile(HELD_IN_MEMORY);
        let outcome = self.run(operation, |job, outputs| {
            let job = job.uv(to.uv.is_some());
            Ok(match target.awaits_size() {
                true => finish(job, &mut held)?,
                false => finish(job, &mut create(outputs, target, 0)?)?,
            })
        })?;
        if target.awaits_size() {
            held.rewind()?;
            self.save(target, &outcome, held)?;
        }
        self.save_uv(to, &outcome).map(|()| outcome)
    }

    fn save_uv<T>(&mut self, to: &Destination, outcome: &Outcome<T>) -> Result<()> {
        let (Some(target), Some(uv)) = (&to.uv, &outcome.uv) else { return Ok(()) };
        let mut file = Vec::new();
        uv.write_with_encoder(PngEncoder::new(&mut file))?;
        self.save(target, outcome, &file[..])
    }

    /// Writes a file that goes with `outcome`, and may be named by its size.
    pub fn save<T>(
        &mut self,
        target: &Target,
        outcome: &Outcome<T>,
        file: impl Read,
    ) -> Result<()> {
        self.copy(file, &self.name(target, outcome)?, 0)
    }

    /// Completes a name that awaits a size. Others were claimed before any work.
    fn name<T>(&self, target: &Target, outcome: &Outcome<T>) -> Result<Target> {
        let named = target.sized(outcome.width, outcome.height);
        if target.awaits_size() {
            self.runner.claims.claim(self.path, &named)?;
        }
        Ok(named)
    }

    fn copy(&mut self, mut file: impl Read, target: &Target, frame: usize) -> Result<()> {
        let copied = io::copy(&mut file, &mut create(&mut self.outputs, target, frame)?);
        copied.map(drop).with_context(|| format!("cannot write {}", target.frame(frame).display()))
    }
}

fn create(outputs: &mut Outputs, target: &Target, frame: usize) -> Result<Box<dyn Write>> {
    outputs.create(&target.frame(frame), target.makes_folders()).context(UNWRITABLE)
}
