//! One input's jobs, and the way of their results into files.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::video::Container;
use crate::{Encoding, Format, Operation, Outcome, SeamMap};
use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

use super::deadline::Deadline;
use super::input::{Input, InputJob};
use super::message::say;
use super::names::{Destination, Target};
use super::outputs::Outputs;
use super::place::{is_standard, label, resolve};
use super::session::{Session, TICKS};
use crate::request::{self, Attachment, FileType, Spelling};

/// An output that awaits its name is kept in memory up to this size, and then in a temporary file.
const HELD_IN_MEMORY: usize = 1 << 20;
const UNWRITABLE: &str = "cannot write the output";

/// One input while it is worked on.
pub struct Item<'a> {
    session: &'a Session<'a>,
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
        session: &'a Session<'a>,
        path: &'a Path,
        jobs: usize,
        ticks: &'a Mutex<u64>,
    ) -> Result<Self> {
        let Session { options, engine, .. } = session;
        let bounds = options.bounds();
        let deadline = bounds.deadline;
        let input = match options.join {
            Some(delay) => Input::joined(&options.args.inputs, delay, engine, bounds)?,
            None => Input::open(path, jobs, bounds)?,
        };
        let outputs = Outputs::new(&session.claims, path, deadline);
        Ok(Self { session, path, input, outputs, deadline, ticks, said: Vec::new() })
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
        let name = if self.session.options.join.is_some() {
            "the joined inputs".into()
        } else {
            label(self.path)
        };
        self.session.bar.suspend(|| say(format_args!("{name}: {line}")));
    }

    /// Runs an operation on the input with the common flags, and prints its warnings and timings.
    pub fn run<T>(
        &mut self,
        operation: impl Into<Operation>,
        finish: impl FnOnce(InputJob<'_>, &mut Outputs<'a>) -> Result<Outcome<T>>,
    ) -> Result<Outcome<T>> {
        let Session { engine, options, bar, .. } = self.session;
        let args = options.args;
        let ticks = self.ticks;
        let start = Instant::now();
        let job = self.input.job(engine)?.then(operation);
        let mut job = job.decoding(options.request().decoding.clone()).timed(args.timings);
        if !bar.is_hidden() {
            job = job.on_progress(move |share| {
                let mut ticks = ticks.lock();
                let now = (share * TICKS as f32) as u64;
                bar.inc(now.saturating_sub(*ticks));
                *ticks = now.max(*ticks);
            });
        }
        let outcome = finish(job, &mut self.outputs)?;

        outcome.warnings.iter().for_each(|warning| self.warn(&Spelling::Flags.spell(warning)));
        if args.timings {
            let show = |(stage, time): (&str, Duration)| {
                format!("{stage} {:.1} ms", time.as_secs_f64() * 1e3)
            };
            let times = outcome.timings.iter().copied().chain([("total", start.elapsed())]);
            let stages: Vec<String> = times.map(show).collect();
            let place = match outcome.device.filter(|_| args.devices.device.max() > 1) {
                Some(device) => format!("{} {device}", outcome.backend),
                None => outcome.backend.to_string(),
            };
            self.say(&format!("on {place}: {}", stages.join(", ")));
        }
        Ok(outcome)
    }

    /// The command's own operation for each ratio. They share one search for subjects if they can.
    pub fn operations(&mut self) -> Result<Vec<Operation>> {
        let mut each: Vec<Operation> = self.session.operations().cloned().collect();
        if self.session.shares_importance() {
            let found = self.run(each[0].clone(), |job, _| Ok(job.importance()?))?.value;
            for operation in &mut each {
                Attachment::Importance(found.clone()).attach("importance", operation)?;
            }
        }
        Ok(each)
    }

    /// The settings that the flags give, for a file in this format.
    pub fn encoding(&self, format: Format) -> Encoding {
        self.session.options.request().encoding(format)
    }

    /// The kind of an output for which none is named, and which cannot have the input's own.
    fn default_kind(&mut self, operation: &Operation, to: &Destination) -> Result<FileType> {
        if self.input.video().is_some() && !to.target.is_numbered() {
            return Ok(FileType::MP4);
        }
        self.default_format(operation, to).map(FileType::Own)
    }

    fn default_format(&mut self, operation: &Operation, to: &Destination) -> Result<Format> {
        let Session { engine, options, .. } = self.session;
        let Some(info) = self.input.picture_info(engine)? else { return Ok(Format::Png) };
        if to.target.is_numbered() || !info.is_lossy {
            return Ok(request::default_format(&info, 1));
        }
        let decoding = options.request().decoding.clone();
        let job = self.input.job(engine)?.then(operation.clone()).decoding(decoding);
        Ok(request::default_format(&info, complete(job, self.session, to).dry_run()?.frames))
    }

    /// Phones keep `IMG_1.jpg` beside `IMG_1.heic`. A user who names no format has not named that file.
    fn protect_sibling(&self, target: &Target) -> Result<()> {
        let args = self.session.options.args;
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
            FileType::Own(format) => self.encoding(format),
            FileType::Video(container) => return self.write_video(operation, to, container),
        };
        if !target.is_numbered() {
            return self.write_with(operation, to, |job, out| job.write(encoding, out)).map(drop);
        }
        let mut held = tempfile::spooled_tempfile(HELD_IN_MEMORY);
        let mut lengths = Vec::new();
        let session = self.session;
        let mut outcome = self.run(operation, |job, outputs| {
            complete(job, session, to).try_for_each(encoding, |frame, file| {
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

    /// Older files with higher numbers than the last frame would be mistaken for more frames.
    fn warn_of_stale_frames(&mut self, target: &Target, frames: usize) {
        let first = target.frame(frames);
        let what = match (frames..).take_while(|&frame| target.frame(frame).exists()).count() {
            0 => return,
            1 => format!("{} was there before, and is not one", first.display()),
            count => {
                let first = first.display();
                format!("{count} files from {first} on were there before, and are not any")
            }
        };
        self.warn(&format!("{what} of this input's frames; delete what is stale"));
    }

    /// Runs an operation into one file, which `finish` writes.
    pub fn write_with<T>(
        &mut self,
        operation: impl Into<Operation>,
        to: &Destination,
        finish: impl FnOnce(InputJob<'_>, &mut dyn Write) -> crate::Result<Outcome<T>>,
    ) -> Result<Outcome<T>> {
        let target = &to.target;
        self.protect_sibling(target)?;
        let mut held = tempfile::spooled_tempfile(HELD_IN_MEMORY);
        let session = self.session;
        let mut outcome = self.run(operation, |job, outputs| {
            let finish = |out: &mut dyn Write| Ok(finish(complete(job, session, to), out)?);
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
        let encoding = self.session.options.request().video_encoding(container);
        let encoding = if to.is_view { encoding.audio(false) } else { encoding };
        self.write_with(operation, to, |job, out| job.write_video(encoding, out)).map(drop)
    }

    fn save_uv<T>(&mut self, to: &Destination, outcome: &mut Outcome<T>) -> Result<()> {
        let (Some(target), Some(uv)) = (&to.uv, outcome.uv.take()) else { return Ok(()) };
        let file = self.deadline.run(move || request::uv_png(&uv))??;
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
fn complete<'j>(job: InputJob<'j>, session: &Session<'_>, to: &Destination) -> InputJob<'j> {
    let effects = if to.is_view { &[] } else { &session.requests[0].operations[1..] };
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
