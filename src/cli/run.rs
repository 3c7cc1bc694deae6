//! What both commands share: one engine, several inputs at a time, progress and reports.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use frameseam::{Encoding, Engine, ErrorKind, Format, Operation, Outcome};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::args::CommonArgs;
use crate::files::{self, CleanUp, Outputs};
use crate::input::{Input, InputJob};
use crate::names::{self, Target};
use crate::say;

/// Inputs in hand at once. More would only take memory.
const MOST_WORKERS: usize = 8;
/// The bar's length for each input.
const TICKS: u64 = 1000;

pub struct Runner<'a> {
    engine: Engine,
    args: &'a CommonArgs,
    bar: ProgressBar,
    _clean_up: CleanUp,
}

/// One input while it is worked on.
pub struct Item<'a> {
    runner: &'a Runner<'a>,
    path: &'a Path,
    input: Input,
    outputs: Outputs,
    ticks: &'a Mutex<u64>,
    said: Vec<String>,
}

impl<'a> Runner<'a> {
    /// `outputs` holds each output and its input; `others` are files read besides the inputs.
    pub fn new(
        args: &'a CommonArgs,
        outputs: &[(&Path, &Target)],
        others: &[&Path],
    ) -> Result<Self> {
        let inputs = args.inputs.iter().map(AsRef::as_ref).chain(others.iter().copied());
        names::check(outputs, &inputs.filter(|_| !args.overwrite).collect::<Vec<_>>())?;
        let clean_up = CleanUp::new()?;
        let engine = Engine::builder()
            .backend(args.backend)
            .expected_jobs(args.inputs.len(), workers(args))
            .device(args.device)
            .lzw(args.lzw)
            .limits(args.limits.limits())
            .build()?;
        // The system takes the GPU back at exit faster than the engine can give it back.
        std::mem::forget(engine.clone());
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {elapsed}")?;
        let bar = ProgressBar::new(TICKS * args.inputs.len() as u64).with_style(style);
        Ok(Self { engine, args, bar, _clean_up: clean_up })
    }

    fn work(
        &self,
        index: usize,
        jobs: usize,
        work: &impl Fn(usize, &mut Item<'_>) -> Result<()>,
    ) -> Result<()> {
        let path = &self.args.inputs[index];
        let ticks = Mutex::new(0);
        let result = Input::open(path, jobs).and_then(|input| {
            let mut item = Item {
                runner: self,
                path,
                input,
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

    /// Works on every input, with up to `jobs` jobs each, and gives whether all succeeded. A bad
    /// input does not stop the rest, but a full disk or a lost GPU does.
    pub fn each(
        &self,
        jobs: usize,
        work: impl Fn(usize, &mut Item<'_>) -> Result<()> + Sync,
    ) -> bool {
        let next = AtomicUsize::new(0);
        let failed = AtomicBool::new(false);
        let count = self.args.inputs.len();
        let worker = || {
            while let index = next.fetch_add(1, Relaxed)
                && index < count
            {
                let Err(error) = self.work(index, jobs, &work) else { continue };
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
            (1..workers(self.args)).for_each(|_| drop(scope.spawn(worker)));
            worker();
        });
        self.bar.finish_and_clear();
        !failed.into_inner()
    }

    pub fn encoding(&self, format: Format) -> Encoding {
        self.args.encoding.0.format(format)
    }
}

fn workers(args: &CommonArgs) -> usize {
    args.inputs.len().min(rayon::current_num_threads()).min(MOST_WORKERS)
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

impl Item<'_> {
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

    /// Runs an operation into one file, or into numbered ones.
    pub fn write(
        &mut self,
        operation: impl Into<Operation>,
        target: &Target,
        format: Format,
    ) -> Result<()> {
        let encoding = self.runner.encoding(format);
        let finish = |job: InputJob<'_>, outputs: &mut Outputs| match target.is_numbered() {
            true => job.try_for_each(encoding, |frame, file| {
                let written = outputs
                    .create(&target.frame(frame), true)
                    .and_then(|mut out| out.write_all(file));
                written.context("cannot write the output")
            }),
            false => Ok(job.write(encoding, create(outputs, target)?)?),
        };
        self.run(operation, finish).map(drop)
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
