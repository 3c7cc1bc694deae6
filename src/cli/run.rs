//! What both commands share: one engine, several inputs at a time, progress and reports.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result};
use frameseam::{Engine, EngineBuilder, ErrorKind, Format, Operation};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::args::{CommonArgs, ImportanceArgs};
use crate::claims::Claims;
use crate::item::Item;
use crate::names::{Kind, Target};
use crate::place::label;
use crate::{effects, say, signals};

/// Inputs in hand at once, for each GPU. More would only take memory.
const MOST_WORKERS: usize = 8;
/// The bar's length for each input.
pub const TICKS: u64 = 1000;

/// How the work on an input ended, if it did not fail.
enum Turn {
    Done,
    /// It lacked memory, which others may have held. It is tried again once they are done.
    Crowded,
}

pub struct Runner<'a> {
    pub engine: Engine,
    pub args: &'a CommonArgs,
    pub bar: ProgressBar,
    pub claims: Claims,
    /// What follows the command's own operation.
    pub effects: Vec<Operation>,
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
            .chain(args.overlays.0.iter().map(|(path, _)| path.as_path()))
            .chain(importance.map.as_deref());
        let claims = Claims::new(inputs.filter(|_| !args.overwrite));
        claims.foresee(outputs)?;
        signals::handle()?;
        let builder =
            importance.model_dir.iter().fold(args.limits.engine(), EngineBuilder::model_dir);
        let builder = builder.expected_jobs(args.items().len(), workers(args));
        let engine = args.backend.build(builder)?;
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {elapsed}")?;
        let bar = ProgressBar::new(TICKS * args.items().len() as u64).with_style(style);
        let effects = effects::operations(args, &engine)?;
        Ok(Self { engine, args, bar, claims, effects })
    }

    /// Warns of each flag that no output heeds, unless it is `heeded_elsewhere`. `are_stills` says
    /// that none can be an animation in one file.
    pub fn check_flags(&self, kinds: &[Kind], are_stills: bool, heeded_elsewhere: &[&str]) {
        let CommonArgs { encoding, timing, .. } = self.args;
        if are_stills && encoding.is_changed("fps") {
            say(
                "warning: --fps has no effect on numbered stills or a sheet; --sample and --step do",
            );
        }
        let loops = |kind: &Kind| {
            matches!(kind, Kind::Own(Format::Gif | Format::Png | Format::Apng | Format::WebP))
        };
        if timing.is_changed("plays") && (are_stills || !kinds.iter().any(loops)) {
            say("warning: --plays has no effect here; it is for an animated GIF, PNG or WebP");
        }
        encoding.warn_of_idle(kinds, heeded_elsewhere);
    }

    /// `has_company` says that other inputs are being worked on meanwhile.
    fn work(
        &self,
        index: usize,
        jobs: usize,
        has_company: bool,
        work: &impl Fn(usize, &mut Item<'_>) -> Result<()>,
    ) -> Result<Turn> {
        let path = &self.args.items()[index];
        let ticks = Mutex::new(0);
        let attempt = |mut item: Item<'_>| {
            let Err(error) = work(index, &mut item) else {
                return item.commit().map(|()| Turn::Done);
            };
            let is_crowded = has_company && kind(&error) == Some(ErrorKind::OutOfMemory);
            if is_crowded && item.can_start_again() { Ok(Turn::Crowded) } else { Err(error) }
        };
        let result = Item::open(self, path, jobs, &ticks).and_then(attempt);
        let ticks = ticks.into_inner();
        match result {
            Ok(Turn::Crowded) => self.bar.dec(ticks),
            _ => self.bar.inc(TICKS - ticks),
        }
        // The error of a file that is joined names that file.
        if self.args.join { result } else { result.with_context(|| label(path)) }
    }

    fn report(&self, error: &anyhow::Error) {
        let advice = match kind(error) {
            Some(ErrorKind::Limit) => " (see the --max flags)",
            Some(ErrorKind::OutOfMemory) if error.root_cause().to_string().contains("budget") => {
                " (see --max-memory)"
            }
            _ => "",
        };
        self.bar.suspend(|| say(format_args!("{}{advice}", crate::describe_error(error))));
    }

    fn ends_the_run(&self, error: &anyhow::Error) -> bool {
        let has_no_gpu_left =
            kind(error) == Some(ErrorKind::DeviceLost) && self.engine.health().is_err();
        has_no_gpu_left || error.chain().any(has_nowhere_to_write)
    }

    /// Works on every input, with up to `jobs` jobs each, and gives whether all succeeded. A bad
    /// input does not stop the rest, but a full disk or the loss of every GPU does.
    pub fn each(
        &self,
        jobs: usize,
        work: impl Fn(usize, &mut Item<'_>) -> Result<()> + Sync,
    ) -> bool {
        let failed = AtomicBool::new(false);
        let has_ended = AtomicBool::new(false);
        let crowded = Mutex::new(Vec::new());
        let worker = |queue: &Mutex<std::vec::IntoIter<usize>>, has_company: bool| {
            let next = || queue.lock().next().filter(|_| !has_ended.load(Relaxed));
            while let Some(index) = next() {
                match self.work(index, jobs, has_company, &work) {
                    Ok(Turn::Done) => {}
                    Ok(Turn::Crowded) => crowded.lock().push(index),
                    Err(error) => {
                        failed.store(true, Relaxed);
                        has_ended.fetch_or(self.ends_the_run(&error), Relaxed);
                        self.report(&error);
                    }
                }
            }
        };
        let all = Mutex::new(Vec::from_iter(0..self.args.items().len()).into_iter());
        let workers = workers(self.args);
        std::thread::scope(|scope| {
            (1..workers).for_each(|_| drop(scope.spawn(|| worker(&all, true))));
            worker(&all, workers > 1);
        });
        let again = std::mem::take(&mut *crowded.lock());
        worker(&Mutex::new(again.into_iter()), false);
        self.bar.finish_and_clear();
        !failed.into_inner()
    }
}

fn workers(args: &CommonArgs) -> usize {
    let most = MOST_WORKERS.saturating_mul(args.backend.device.most());
    args.items().len().min(rayon::current_num_threads()).min(most)
}

fn kind(error: &anyhow::Error) -> Option<ErrorKind> {
    error.downcast_ref::<frameseam::Error>().map(frameseam::Error::kind)
}

fn has_nowhere_to_write(error: &(dyn std::error::Error + 'static)) -> bool {
    use std::io::ErrorKind::{BrokenPipe, QuotaExceeded, StorageFull};
    let own = error.downcast_ref::<frameseam::Error>().map(frameseam::Error::kind);
    let kind = own.or_else(|| {
        error.downcast_ref::<std::io::Error>().map(|error| ErrorKind::Io(error.kind()))
    });
    matches!(kind, Some(ErrorKind::Io(StorageFull | QuotaExceeded | BrokenPipe)))
}
