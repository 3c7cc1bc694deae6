//! The service's log, on standard error.
//!
//! A thread of its own writes it, so that a pipe which nobody reads holds up no request.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use tracing::level_filters::LevelFilter;

use super::message::say;

/// Lines that may wait to be written. Any more are left out, and counted.
const BACKLOG: usize = 4096;
/// A line may have a request's whole query.
const LONGEST_LINE: usize = 4096;
/// How long the program's end waits for the last lines.
const LAST_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Counts {
    waiting: AtomicU64,
    left_out: AtomicU64,
}

/// Dropping it waits briefly for what is yet to be written.
pub struct Log(Arc<Counts>);

#[derive(Clone)]
struct Lines(SyncSender<Vec<u8>>, Arc<Counts>);

/// It is given one line at a time.
impl Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let Self(lines, counts) = self;
        let kept = match line.len() {
            ..=LONGEST_LINE => line.to_vec(),
            _ => [&line[..LONGEST_LINE], b"...\n"].concat(),
        };
        counts.waiting.fetch_add(1, Relaxed);
        if lines.try_send(kept).is_err() {
            counts.waiting.fetch_sub(1, Relaxed);
            counts.left_out.fetch_add(1, Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_all(lines: &Receiver<Vec<u8>>, counts: &Counts) {
    for line in lines {
        _ = io::stderr().write_all(&line);
        if let count @ 1.. = counts.left_out.swap(0, Relaxed) {
            say(format_args!("{count} lines were left out, since the log was not read"));
        }
        counts.waiting.fetch_sub(1, Relaxed);
    }
}

impl Log {
    pub fn start(level: LevelFilter) -> io::Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(BACKLOG);
        let counts = Arc::<Counts>::default();
        let (lines, own) = (Lines(sender, counts.clone()), counts.clone());
        std::thread::Builder::new().name("log".into()).spawn(move || write_all(&receiver, &own))?;
        let log = tracing_subscriber::fmt().with_max_level(level).with_target(false);
        log.with_writer(move || lines.clone()).try_init().map_err(io::Error::other)?;
        Ok(Self(counts))
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let start = Instant::now();
        while self.0.waiting.load(Relaxed) > 0 && start.elapsed() < LAST_WAIT {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
