//! One input's jobs, and the way of their results into files.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use frameseam::image::codecs::png::PngEncoder;
use frameseam::{Importance, Operation, Outcome, SeamMap};
use parking_lot::Mutex;

use crate::deadline::Deadline;
use crate::input::{Input, InputJob};
use crate::names::{Destination, Target};
use crate::outputs::Outputs;
use crate::place::{is_standard, label};
use crate::run::{Runner, TICKS};
use crate::say;

/// An output that awaits its name is kept in memory up to this size, and then in a temporary file.
const HELD_IN_MEMORY: usize = 1 << 20;
const UNWRITABLE: &str = "cannot write the output";

/// One input while it is worked on.
pub struct Item<'a> {
    runner: &'a Runner<'a>,
    path: &'a Path,
    input: Input,
    outputs: Outputs<'a>,
    deadline: Deadline,
    ticks: &'a Mutex<u64>,
    said: Vec<String>,
}

impl<'a> Item<'a> {
    /// For up to `jobs` jobs, whose time starts now. `ticks` is how far this input has moved the bar.
    pub fn open(
        runner: &'a Runner<'a>,
        path: &'a Path,
        jobs: usize,
        ticks: &'a Mutex<u64>,
    ) -> Result<Self> {
        let deadline = Deadline::after(runner.args.timeout);
        let input = Input::open(path, jobs, deadline)?;
        let outputs = Outputs::new(&runner.claims, path, deadline);
        Ok(Self { runner, path, input, outputs, deadline, ticks, said: Vec::new() })
    }

    pub fn commit(self) -> Result<()> {
        self.outputs.commit()
    }

    /// Whether it could be worked on again from the start.
    pub fn can_start_again(&self) -> bool {
        !is_standard(self.path) && self.path.is_file() && !self.outputs.has_streamed
    }

    pub fn warn(&self, warning: &str) {
        self.say(&format!("warning: {warning}"));
    }

    fn say(&self, line: &str) {
        self.runner.bar.suspend(|| say(format_args!("{}: {line}", label(self.path))));
    }

    /// Runs an operation on the input with the common flags, and prints its warnings and timings.
    pub fn run<T>(
        &mut self,
        operation: impl Into<Operation>,
        finish: impl FnOnce(InputJob<'_>, &mut Outputs<'a>) -> Result<Outcome<T>>,
    ) -> Result<Outcome<T>> {
        let Runner { engine, args, bar, .. } = self.runner;
        let ticks = self.ticks;
        let start = Instant::now();
        let job = self.input.job(engine)?.then(operation);
        let mut job = job.decoding(args.decoding.0.clone()).timed(args.timings);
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
        lines.iter().for_each(|line| self.say(line));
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
        let mut outcome = self.run(operation, |job, outputs| {
            job.uv(to.uv.is_some()).try_for_each(encoding, |frame, file| {
                if !target.awaits_size() {
                    return write_file(outputs, target, frame, file);
                }
                lengths.push(file.len() as u64);
                held.write_all(file).context(UNWRITABLE)
            })
        })?;
        let target = target.sized(outcome.width, outcome.height);
        held.rewind()?;
        for (frame, length) in lengths.into_iter().enumerate() {
            write_file(&mut self.outputs, &target, frame, (&mut held).take(length))?;
        }
        self.save_uv(to, &mut outcome)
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
        let mut outcome = self.run(operation, |job, outputs| {
            let job = job.uv(to.uv.is_some());
            let finish = |out: &mut dyn Write| Ok(finish(job, out)?);
            match target.awaits_size() {
                true => finish(&mut held),
                false => outputs.write(&target.frame(0), target.makes_folders(), finish),
            }
        })?;
        if target.awaits_size() {
            held.rewind()?;
            self.save(target, &outcome, held)?;
        }
        self.save_uv(to, &mut outcome).map(|()| outcome)
    }

    fn save_uv<T>(&mut self, to: &Destination, outcome: &mut Outcome<T>) -> Result<()> {
        let (Some(target), Some(uv)) = (&to.uv, outcome.uv.take()) else { return Ok(()) };
        let encode = move || {
            let mut file = Vec::new();
            uv.write_with_encoder(PngEncoder::new(&mut file)).map(|()| file)
        };
        let file = self.deadline.run(encode)??;
        self.save(target, outcome, &file[..])
    }

    pub fn save_map<T>(
        &mut self,
        target: &Target,
        outcome: &Outcome<T>,
        map: &SeamMap,
    ) -> Result<()> {
        let map = map.clone();
        let file = self.deadline.run(move || map.to_png())??;
        self.save(target, outcome, &file[..])
    }

    /// Writes a file that goes with `outcome`, and may be named by its size.
    pub fn save<T>(
        &mut self,
        target: &Target,
        outcome: &Outcome<T>,
        file: impl Read,
    ) -> Result<()> {
        write_file(&mut self.outputs, &target.sized(outcome.width, outcome.height), 0, file)
    }
}

fn write_file(
    outputs: &mut Outputs<'_>,
    target: &Target,
    frame: usize,
    mut file: impl Read,
) -> Result<()> {
    let name = target.frame(frame);
    outputs.write(&name, target.makes_folders(), |out| {
        io::copy(&mut file, out)
            .map(drop)
            .with_context(|| format!("cannot write {}", name.display()))
    })
}
