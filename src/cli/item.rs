//! One input's jobs, and the way of their results into files.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use frameseam::image::codecs::png::PngEncoder;
use frameseam::video::{Container, VideoOutput};
use frameseam::{Encoding, Format, Importance, Operation, Outcome, SeamMap};
use parking_lot::Mutex;

use crate::args::Audio;
use crate::deadline::Deadline;
use crate::input::{Input, InputJob, Terms};
use crate::names::{Destination, Kind, Target};
use crate::outputs::Outputs;
use crate::place::{is_standard, label, resolve};
use crate::run::{Runner, TICKS};
use crate::{join, say};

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
        let terms = Terms::of(runner.args);
        let deadline = terms.deadline;
        let input = match runner.args.join {
            true => join::open(runner.args, &runner.engine, terms)?,
            false => Input::open(path, jobs, terms)?,
        };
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

    /// Several jobs may have the same to say, which is then said once.
    pub fn warn(&mut self, warning: &str) {
        if !self.said.iter().any(|said| said == warning) {
            self.say(&format!("warning: {warning}"));
            self.said.push(warning.into());
        }
    }

    fn say(&self, line: &str) {
        let name =
            if self.runner.args.join { "the joined inputs".into() } else { label(self.path) };
        self.runner.bar.suspend(|| say(format_args!("{name}: {line}")));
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

        outcome.warnings.iter().for_each(|warning| self.warn(&warning.to_string()));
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
            let place = match outcome.device.filter(|_| args.backend.device.most() > 1) {
                Some(device) => format!("{} {device}", outcome.backend),
                None => outcome.backend.to_string(),
            };
            self.say(&format!("on {place}: {}", stages.join(", ")));
        }
        Ok(outcome)
    }

    /// What an operation would find to matter in the input.
    pub fn importance(&mut self, operation: impl Into<Operation>) -> Result<Importance> {
        Ok(self.run(operation, |job, _| Ok(job.importance()?))?.value)
    }

    /// The settings that the flags give, for a file in this format.
    pub fn encoding(&self, format: Format) -> Encoding {
        self.runner.args.encoding.0.format(format)
    }

    /// The kind of an output for which none is named, and which cannot have the input's own.
    fn default_kind(&mut self, operation: &Operation, to: &Destination) -> Result<Kind> {
        if self.input.video().is_some() && !to.target.is_numbered() {
            return Ok(Kind::MP4);
        }
        self.default_format(operation, to).map(Kind::Own)
    }

    fn default_format(&mut self, operation: &Operation, to: &Destination) -> Result<Format> {
        let Runner { engine, args, .. } = self.runner;
        let Some(info) = self.input.picture_info(engine)? else { return Ok(Format::Png) };
        if to.target.is_numbered() || !info.is_lossy {
            return Ok(info.default_format(1));
        }
        let job = self.input.job(engine)?.then(operation.clone()).decoding(args.decoding.0.clone());
        Ok(info.default_format(complete(job, self.runner, to).dry_run()?.frames))
    }

    /// Phones keep `IMG_1.jpg` beside `IMG_1.heic`. A user who names no format has not named that file.
    fn spare_sibling(&self, target: &Target) -> Result<()> {
        let args = self.runner.args;
        if args.overwrite || args.format.is_some() || !target.is_in_folder {
            return Ok(());
        }
        let name = target.path();
        let Some(extension) = name.extension() else { return Ok(()) };
        let sibling = self.path.with_extension(extension);
        if sibling.exists() && resolve(&sibling)? == resolve(&name)? {
            bail!(
                "its output would replace {}; name a --format, or give --overwrite if that is meant",
                sibling.display()
            );
        }
        Ok(())
    }

    /// Runs an operation into one file, or into numbered ones.
    pub fn write(&mut self, operation: impl Into<Operation>, to: &Destination) -> Result<()> {
        let operation = operation.into();
        if to.awaits_format() {
            let kind = self.default_kind(&operation, to)?;
            return self.write(operation, &to.with_kind(kind));
        }
        let target = &to.target;
        let encoding = match to.kind {
            Kind::Own(format) => self.encoding(format),
            Kind::Video(container) => return self.write_video(operation, to, container),
        };
        if !target.is_numbered() {
            return self.write_with(operation, to, |job, out| job.write(encoding, out)).map(drop);
        }
        let mut held = tempfile::spooled_tempfile(HELD_IN_MEMORY);
        let mut lengths = Vec::new();
        let runner = self.runner;
        let mut outcome = self.run(operation, |job, outputs| {
            complete(job, runner, to).try_for_each(encoding, |frame, file| {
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
        self.warn_of_stale_frames(&target, outcome.frames);
        self.save_uv(to, &mut outcome)
    }

    /// Files that go on from the last of so many frames would pass for more of them.
    fn warn_of_stale_frames(&mut self, target: &Target, frames: usize) {
        let first = target.frame(frames);
        let what = match (frames..).take_while(|&frame| target.frame(frame).exists()).count() {
            0 => return,
            1 => format!("{} was there before, and is not one", first.display()),
            count => {
                format!("{count} files from {} on were there before, and are none", first.display())
            }
        };
        self.warn(&format!("{what} of this input's frames; delete what is stale"));
    }

    /// Runs an operation into one file, which `finish` writes.
    pub fn write_with<T>(
        &mut self,
        operation: impl Into<Operation>,
        to: &Destination,
        finish: impl FnOnce(InputJob<'_>, &mut dyn Write) -> frameseam::Result<Outcome<T>>,
    ) -> Result<Outcome<T>> {
        let target = &to.target;
        self.spare_sibling(target)?;
        let mut held = tempfile::spooled_tempfile(HELD_IN_MEMORY);
        let runner = self.runner;
        let mut outcome = self.run(operation, |job, outputs| {
            let finish = |out: &mut dyn Write| Ok(finish(complete(job, runner, to), out)?);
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

    fn write_video(
        &mut self,
        operation: Operation,
        to: &Destination,
        container: Container,
    ) -> Result<()> {
        let args = self.runner.args;
        let source = self.input.video().filter(|_| !to.is_view).cloned();
        let output = VideoOutput {
            container,
            encoding: args.encoding.0,
            source: source.as_ref(),
            keeps_sound: args.audio == Audio::Keep,
        };
        self.write_with(operation, to, |job, out| output.write(job, out)).map(drop)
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

/// Adds what a job gets for the sake of its destination.
fn complete<'j>(job: InputJob<'j>, runner: &Runner<'_>, to: &Destination) -> InputJob<'j> {
    let effects = if to.is_view { &[] } else { &runner.effects[..] };
    job.then_all(effects.iter().cloned()).uv(to.uv.is_some())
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
