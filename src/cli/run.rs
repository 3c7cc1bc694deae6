//! Works on several inputs at a time, and reports those that fail.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::item::Item;
use super::message::{describe_error, say};
use super::place::label;
use super::session::{Session, TICKS};
use crate::ErrorKind;

/// How the work on an input ended, if it did not fail.
enum Turn {
    Done,
    /// It lacked memory, which others may have held. It is tried again once they are done.
    Crowded,
}

impl Session<'_> {
    /// `has_company` says that other inputs are being worked on meanwhile.
    fn work(
        &self,
        index: usize,
        jobs: usize,
        has_company: bool,
        work: &impl Fn(usize, &mut Item<'_>) -> Result<()>,
    ) -> Result<Turn> {
        let path = &self.options.items()[index];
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
        if self.options.join.is_some() { result } else { result.with_context(|| label(path)) }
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
                        self.bar.suspend(|| say(describe_error(&error)));
                    }
                }
            }
        };
        let all = Mutex::new(Vec::from_iter(0..self.options.items().len()).into_iter());
        std::thread::scope(|scope| {
            (1..self.workers).for_each(|_| drop(scope.spawn(|| worker(&all, true))));
            worker(&all, self.workers > 1);
        });
        let again = std::mem::take(&mut *crowded.lock());
        worker(&Mutex::new(again.into_iter()), false);
        self.bar.finish_and_clear();
        !failed.into_inner()
    }
}

fn kind(error: &anyhow::Error) -> Option<ErrorKind> {
    error.downcast_ref::<crate::Error>().map(crate::Error::kind)
}

fn has_nowhere_to_write(error: &(dyn std::error::Error + 'static)) -> bool {
    use std::io::ErrorKind::{BrokenPipe, QuotaExceeded, StorageFull};
    let own = error.downcast_ref::<crate::Error>().map(crate::Error::kind);
    let kind = own.or_else(|| {
        error.downcast_ref::<std::io::Error>().map(|error| ErrorKind::Io(error.kind()))
    });
    matches!(kind, Some(ErrorKind::Io(StorageFull | QuotaExceeded | BrokenPipe)))
}
