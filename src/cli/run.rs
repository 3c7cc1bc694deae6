//! What both commands share: one engine, several inputs at a time, progress and reports.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result};
use frameseam::{Encoding, Engine, EngineBuilder, ErrorKind, Format};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::args::{CommonArgs, ImportanceArgs};
use crate::files::{self, CleanUp};
use crate::input::Input;
use crate::item::Item;
use crate::names::{Claims, Target};
use crate::say;

/// Inputs in hand at once. More would only take memory.
const MOST_WORKERS: usize = 8;
/// The bar's length for each input.
pub const TICKS: u64 = 1000;

pub struct Runner<'a> {
    pub engine: Engine,
    pub args: &'a CommonArgs,
    pub bar: ProgressBar,
    pub claims: Claims,
    _clean_up: CleanUp,
}

impl<'a> Runner<'a> {
    /// `outputs` holds each output and its input; `others` are files read besides the inputs.
    pub fn new(
        args: &'a CommonArgs,
        outputs: &[(&Path, &Target)],
        others: &[&Path],
        importance: &ImportanceArgs,
    ) -> Result<Self> {
        let inputs = args
            .inputs
            .iter()
            .map(AsRef::as_ref)
            .chain(others.iter().copied())
            .chain(importance.map.as_deref());
        let claims = Claims::new(inputs.filter(|_| !args.overwrite));
        for (input, target) in outputs.iter().filter(|(_, target)| !target.awaits_size()) {
            claims.claim(input, target)?;
        }
        let clean_up = CleanUp::new()?;
        let builder = importance.model_dir.iter().fold(Engine::builder(), EngineBuilder::model_dir);
        let engine = builder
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
        Ok(Self { engine, args, bar, claims, _clean_up: clean_up })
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
            let mut item = Item::new(self, path, input, &ticks);
            work(index, &mut item)?;
            item.commit()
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
