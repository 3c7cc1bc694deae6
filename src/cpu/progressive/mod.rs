//! Reads the scans of a progressive JPEG side by side, for both backends. Annex G of ITU-T T.81.
//!
//! A later scan refines what an earlier one has said of a block, and no scan can be entered midway. So
//! the picture goes through the scans as a pipeline, in bands: while one thread takes a band through
//! the last scan, another takes the next band through the first. A band stays in its thread's cache.
//!
//! As the kernels do, this takes only what is flawless and ordinary. libjpeg reads any other file.

mod codes;
mod markers;
mod scan;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use markers::{Frame, Scan};
use parking_lot::{Condvar, Mutex};
use scan::{Band, Position};

use super::libjpeg::Block;
use crate::runtime::{MIB, Result, Runtime};

/// A band fits a core's cache, unless one row of MCUs is larger.
const BAND_BYTES: usize = 512 << 10;
/// The longest scan takes over a third of the time, so more threads would only wait for it.
const THREADS: usize = 3;

pub(crate) struct Progressive {
    frame: Frame,
    scans: Vec<Scan>,
    /// The end marker is the file's last two bytes.
    pub fills_file: bool,
}

/// How far one scan has been read.
#[derive(Default)]
struct Turn {
    /// The next band, and where its data begins.
    next: Mutex<(usize, Position)>,
    passed: Condvar,
}

impl Progressive {
    /// The most memory that it takes, for a file of this length and width.
    pub fn bytes(file_bytes: usize, width: u32) -> u64 {
        let row_bytes = 3 * 32 * 2 * u64::from(width + 32);
        5 * file_bytes as u64 + 2 * MIB + THREADS as u64 * 2 * row_bytes
    }

    pub fn parse(file: &[u8]) -> Option<Self> {
        let (frame, scans, rest) = markers::parse(file)?;
        Some(Self { frame, scans, fills_file: rest.is_empty() })
    }

    /// In a row of MCUs.
    pub fn row_blocks(&self) -> usize {
        self.frame.mcus_across * self.frame.mcu_blocks
    }

    /// The rows of MCUs in each band but the last.
    pub fn band_rows(&self) -> usize {
        (BAND_BYTES / size_of::<Block>() / self.row_blocks()).max(1)
    }

    /// Has `store` put each band in one of `places`. Its blocks are in the order of an interleaved
    /// scan, and their coefficients in zigzag order. Says whether the data was flawless.
    pub fn read<P>(
        &self,
        places: impl Iterator<Item = P> + Send,
        store: impl Fn(P, &[Block]) + Sync,
        runtime: &Runtime<'_>,
    ) -> Result<bool> {
        let turns: Vec<Turn> = self.scans.iter().map(|_| Turn::default()).collect();
        let has_failed = AtomicBool::new(false);
        let spare_bands = Mutex::new(Vec::<Band>::new());
        let band_rows = self.band_rows();
        let read_band = |(number, place): (usize, P)| {
            let first = number * band_rows;
            let mut band = spare_bands.lock().pop().unwrap_or_default();
            band.start(&self.frame, first..self.frame.mcus_down.min(first + band_rows));
            // Bands are taken in order, so the one before is always in some thread's hands.
            for (scan, Turn { next, passed }) in self.scans.iter().zip(&turns) {
                let mut turn = next.lock();
                passed.wait_while(&mut turn, |(band, _)| *band < number);
                let goes_on = !has_failed.load(Relaxed) && runtime.stop.check().is_ok();
                if !goes_on || scan::read(&self.frame, scan, &mut turn.1, &mut band).is_none() {
                    has_failed.store(true, Relaxed);
                }
                turn.0 += 1;
                passed.notify_all();
            }
            store(place, &band.blocks);
            spare_bands.lock().push(band);
        };
        let bands = self.frame.mcus_down.div_ceil(band_rows);
        let places = places.take(bands).take_while(|_| !has_failed.load(Relaxed));
        runtime.workers.share_out(places.enumerate(), bands.min(THREADS) - 1, read_band)?;
        runtime.stop.check()?;
        let is_read = |(scan, turn): (&Scan, &Turn)| turn.next.lock().1.is_at_end_of(scan);
        Ok(!has_failed.into_inner() && self.scans.iter().zip(&turns).all(is_read))
    }
}
