//! What both commands share: one engine, several inputs at a time, progress and reports.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use frameseam::{Color, Encoding, Engine, ErrorKind, Format, Job, Outcome};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::args::CommonArgs;
use crate::files::{self, Janitor, Outputs};
use crate::names::{self, Target};
use crate::say;

/// Inputs in hand at once. More would only take memory.
const MOST_WORKERS: usize = 8;
/// The bar's length for each input.
const TICKS: u64 = 1000;

pub struct Runner<'a> {
    pub engine: Engine,
    pub args: &'a CommonArgs,
    background: Option<Color>,
    bar: ProgressBar,
    _janitor: Janitor,
}

/// One input while it is worked on.
pub struct Item<'a> {
    runner: &'a Runner<'a>,
    path: &'a Path,
    pub bytes: &'a [u8],
    pub outputs: Outputs,
    ticks: &'a Mutex<u64>,
    said: Vec<String>,
}

impl<'a> Runner<'a> {
    /// `outputs` holds each output and its input; `others` are files read besides the inputs.
    pub fn new(
        args: &'a CommonArgs,
        background: Option<Color>,
        outputs: &[(&Path, &Target)],
        others: &[&Path],
    ) -> Result<Self> {
        let inputs = args.inputs.iter().map(AsRef::as_ref).chain(others.iter().copied());
        names::check(outputs, &inputs.filter(|_| !args.overwrite).collect::<Vec<_>>())?;
        let janitor = Janitor::new()?;
        let engine = Engine::builder()
            .backend(args.backend)
            .device(args.device)
            .lzw(args.lzw)
            .limits(args.limits.limits())
            .build()?;
        // The system takes the GPU back at exit faster than the engine can give it back.
        std::mem::forget(engine.clone());
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {elapsed}")?;
        let bar = ProgressBar::new(TICKS * args.inputs.len() as u64).with_style(style);
        Ok(Self { engine, args, background, bar, _janitor: janitor })
    }

    fn work(&self, index: usize, work: &impl Fn(usize, &mut Item<'_>) -> Result<()>) -> Result<()> {
        let (path, ticks) = (&self.args.inputs[index], Mutex::new(0));
        let result = files::read(path, &self.args.limits.limits()).and_then(|bytes| {
            let mut item = Item {
                runner: self,
                path,
                bytes: &bytes,
                outputs: Outputs::default(),
                ticks: &ticks,
                said: Vec::new(),
            };
            work(index, &mut item)?;
            item.outputs.commit()
        });
        self.bar.inc(TICKS - ticks.into_inner());
        result.with_context(|| files::label(path))
    }

    /// Works on every input, and gives whether all succeeded. A bad input does not stop the rest,
    /// but a full disk or a lost GPU does.
    pub fn each(&self, work: impl Fn(usize, &mut Item<'_>) -> Result<()> + Sync) -> bool {
        let (next, failed, count) =
            (AtomicUsize::new(0), AtomicBool::new(false), self.args.inputs.len());
        let worker = || {
            while let index = next.fetch_add(1, Relaxed)
                && index < count
            {
                let Err(error) = self.work(index, &work) else { continue };
                failed.store(true, Relaxed);
                if error.chain().any(ends_the_run) {
                    next.store(count, Relaxed);
                }
                let is_limit = error
                    .downcast_ref::<frameseam::Error>()
                    .is_some_and(|error| error.kind() == ErrorKind::Limit);
                self.bar.suspend(|| {
                    say(format_args!(
                        "{}{}",
                        crate::describe_error(&error),
                        if is_limit { " (see the --max flags)" } else { "" }
                    ))
                });
            }
        };
        std::thread::scope(|scope| {
            (1..count.min(rayon::current_num_threads()).min(MOST_WORKERS))
                .for_each(|_| drop(scope.spawn(worker)));
            worker();
        });
        self.bar.finish_and_clear();
        !failed.into_inner()
    }

    pub fn encoding(&self, format: Format) -> Encoding {
        let encoding = Encoding::new(format).lossy(self.args.lossy).dither(!self.args.no_dither);
        let encoding = with(encoding, self.args.quality, Encoding::quality);
        with(
            with(encoding, self.args.fps, Encoding::frame_rate),
            self.background,
            Encoding::background,
        )
    }
}

fn name_the_output(error: frameseam::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::Io(_) => anyhow!(error).context("cannot write the output"),
        _ => error.into(),
    }
}

fn ends_the_run(error: &(dyn std::error::Error + 'static)) -> bool {
    use std::io::ErrorKind::{BrokenPipe, QuotaExceeded, StorageFull};
    let own = error.downcast_ref::<frameseam::Error>().map(frameseam::Error::kind);
    let kind = own.or_else(|| {
        error.downcast_ref::<std::io::Error>().map(|error| ErrorKind::Io(error.kind()))
    });
    matches!(
        kind,
        Some(ErrorKind::DeviceLost | ErrorKind::Io(StorageFull | QuotaExceeded | BrokenPipe))
    )
}

/// Applies a builder's setter, if there is a value for it.
pub fn with<B, T>(builder: B, value: Option<T>, set: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => set(builder, value),
        None => builder,
    }
}

impl<'a> Item<'a> {
    /// Runs a job with the common flags, and prints its warnings and timings.
    pub fn run<T>(
        &mut self,
        job: Job<'a>,
        finish: impl FnOnce(Job<'a>, &mut Outputs) -> Result<Outcome<T>>,
    ) -> Result<Outcome<T>> {
        let (Runner { args, bar, .. }, ticks, start) = (self.runner, self.ticks, Instant::now());
        let job = with(
            job,
            args.frames.clone().or(args.frame.map(|frame| frame..frame.saturating_add(1))),
            Job::range,
        );
        let mut job = with(job, args.timeout, Job::timeout)
            .step(args.step as usize)
            .strict(args.strict)
            .timed(args.timings);
        if !bar.is_hidden() {
            job = job.on_progress(move |share| {
                let (mut ticks, now) = (ticks.lock(), (share * TICKS as f32) as u64);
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

    /// Runs a job into one file, or into numbered ones.
    pub fn write(&mut self, job: Job<'a>, target: &Target, format: Format) -> Result<()> {
        let encoding = self.runner.encoding(format);
        let finish = |job: Job<'a>, outputs: &mut Outputs| {
            Ok(match target.is_numbered() {
                true => job
                    .for_each(encoding, |frame, file| {
                        outputs.create(&target.frame(frame), true)?.write_all(file)
                    })
                    .map_err(name_the_output)?,
                false => job.write(encoding, create(outputs, target)?)?,
            })
        };
        self.run(job, finish).map(drop)
    }

    pub fn save(&mut self, target: &Target, bytes: &[u8]) -> Result<()> {
        create(&mut self.outputs, target)?
            .write_all(bytes)
            .with_context(|| format!("cannot write {}", target.path.display()))
    }
}

pub fn create(outputs: &mut Outputs, target: &Target) -> Result<Box<dyn std::io::Write>> {
    outputs
        .create(&target.path, target.make_folders)
        .map_err(|error| anyhow!(error).context("cannot write the output"))
}
