//! Files that take several passes: those that must fit a byte budget, and animations with one palette.
//!
//! The frames are made once and recorded. Each trial then encodes the recording.

mod ladder;

use std::io::{self, Seek, Write};
use std::rc::Rc;

use ladder::{COLOURS, Ladder, QUALITY, Rung};
pub(super) use ladder::{lossier_gifs, lower_qualities_and_chroma, lower_webp_qualities};

use super::{gif, png, spool, write_once};
use crate::backend::{Backend, Frames};
use crate::encode::Encoding;
use crate::ops::{keep_pace, scaled};
use crate::pixels::{Delay, Shape, Timeline};
use crate::runtime::{
    ByteSize, Error, ErrorKind, Result, Runtime, Warning, WarningKind, told_apart,
};
use crate::stream::{Boxed, Direction, Header, Output, Temporary, chosen, held, record};

/// A file that leaves more than this share of its budget gets back some of what it gave up.
const SPARE: f64 = 0.1;
/// About how many a search takes.
const TRIALS: u64 = 10;
/// Rounding seldom divides a lossless file's size by more, and to try it is slow.
const MAX_ROUNDING_GAIN: u64 = 4;

pub(super) fn write<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let backend = output.backend.clone();
    let runtime = backend.runtime();
    let passes = if encoding.max_bytes.is_some() { TRIALS } else { 2 };
    runtime.report.expect(passes * output.header().shape().count as u64);
    let frames = record(output, Direction::Forwards)?;
    let Some(max) = encoding.max_bytes else {
        let mut recorded = Output::new(frames, backend.clone());
        write_once(&mut recorded, encoding, out)?;
        output.count_as(recorded.made().count);
        return Ok(());
    };
    let ladder = Ladder::new(*encoding, frames.header().shape());
    let mut search = Search { backend: backend.clone(), frames, ladder, max, smallest: u64::MAX };
    let as_asked = search.attempt(Rung::default())?;
    let to_beat = search.smallest.min(max);
    if gif::write_original(output, encoding, to_beat, out)?
        || png::write_original(output, encoding, to_beat, out)?
    {
        return Ok(());
    }
    let Trial { rung, mut file, bytes, frames, warnings } =
        as_asked.map_or_else(|| search.best(), Ok)?;
    warnings.into_iter().for_each(|warning| runtime.report.warn(warning.kind, warning.message));
    if rung != Rung::default() {
        warn_of_reduction(&search.ladder.describe(rung), bytes, max, runtime);
    }
    output.report_as(frames);
    file.rewind()?;
    io::copy(&mut file, out)?;
    Ok(())
}

pub(crate) fn warn_of_reduction(given_up: &str, bytes: u64, max_bytes: u64, runtime: &Runtime<'_>) {
    // The two may print in different units, and 20.3 kB looks like more than 20 KiB.
    let percent = bytes * 100 / max_bytes.max(1);
    let [bytes, max_bytes] = [bytes, max_bytes].map(ByteSize);
    let message =
        format!("to fit in {max_bytes}, it has {given_up}; it takes {bytes} ({percent}%)");
    runtime.report.warn(WarningKind::QualityReduced, message);
}

/// The size that it names would do as a budget.
pub(crate) fn cannot_fit(smallest: u64, max_bytes: u64, advice: &str) -> Error {
    let [smallest, max_bytes] = told_apart(ByteSize(smallest).rounded_up(), ByteSize(max_bytes));
    Error::new(
        ErrorKind::CannotFit,
        format!(
            "the output cannot be made to fit in {max_bytes} (`max_bytes`): the smallest that was reached is {smallest}; try {advice}"
        ),
    )
}

/// The file of one picture that has been made of the frames of `output`.
pub(super) fn still<B: Backend>(
    output: &Output<'_, B>,
    picture: B::Frames,
    encoding: &Encoding,
) -> Result<Vec<u8>> {
    let size = picture.shape();
    let header = output.header().resized(size, false).retimed(Timeline::still());
    let mut file = Vec::new();
    write(&mut Output::new(held(header, picture), output.backend.clone()), encoding, &mut file)?;
    Ok(file)
}

/// A file that fits.
struct Trial {
    rung: Rung,
    file: Temporary,
    bytes: u64,
    frames: Shape,
    warnings: Vec<Warning>,
}

struct Search<'a, B: Backend> {
    backend: Rc<B>,
    frames: Boxed<'a, B>,
    ladder: Ladder,
    /// In bytes: the budget, and the smallest file so far.
    max: u64,
    smallest: u64,
}

impl<B: Backend> Search<'_, B> {
    fn best(&mut self) -> Result<Trial> {
        let rungs = self.ladder.rungs();
        // Artwork may be smaller rounded than lossy, so one bisection cannot cover both.
        let (rounded, others) =
            rungs.split_at(rungs.partition_point(|&rung| self.ladder.is_rounded(rung)));
        if self.smallest / MAX_ROUNDING_GAIN <= self.max
            && let Some((&coarsest, finer)) = rounded.split_last()
            && let Some(trial) = self.attempt(coarsest)?
        {
            return Ok(self.first_that_fits(finer)?.unwrap_or(trial));
        }
        let Some(mut best) = self.first_that_fits(others)? else { return self.shrunk() };
        // One frame fewer, of only a few, can save much more than was needed.
        for dial in [COLOURS, QUALITY] {
            if (best.bytes as f64) < (1.0 - SPARE) * self.max as f64 {
                let turned_to = |notch: usize| {
                    let mut rung = best.rung;
                    rung[dial] = notch;
                    rung
                };
                let better: Vec<Rung> = (0..best.rung[dial]).map(turned_to).collect();
                best = self.first_that_fits(&better)?.unwrap_or(best);
            }
        }
        Ok(best)
    }

    /// For when nothing fits at the full size.
    fn shrunk(&mut self) -> Result<Trial> {
        for rungs in self.ladder.shrunk_rungs() {
            if let Some(trial) = self.first_that_fits(&rungs)? {
                return Ok(trial);
            }
        }
        let (asked, _) = self.ladder.at(Rung::default());
        let advice = match asked.shrink_to_fit {
            true => "a larger budget",
            false => "a smaller `width`, or `shrink_to_fit`",
        };
        Err(cannot_fit(self.smallest, self.max, advice))
    }

    /// By bisection, since files mostly shrink from one rung to the next.
    fn first_that_fits(&mut self, mut rungs: &[Rung]) -> Result<Option<Trial>> {
        let mut best = None;
        while !rungs.is_empty() {
            let middle = rungs.len() / 2;
            match self.attempt(rungs[middle])? {
                Some(trial) => {
                    best = Some(trial);
                    rungs = &rungs[..middle];
                }
                None => rungs = &rungs[middle + 1..],
            }
        }
        Ok(best)
    }

    /// `None` if the file is too large.
    fn attempt(&mut self, rung: Rung) -> Result<Option<Trial>> {
        let (encoding, shape) = self.ladder.at(rung);
        let runtime = self.backend.runtime();
        self.frames.rewind()?;
        let header = self.frames.header().clone();
        let mut frames: Boxed<'_, B> = Box::new(&mut *self.frames);
        if shape.count < header.shape().count {
            let (numbers, thinner) = thinned(&header, shape.count);
            frames = chosen(&self.backend, frames, numbers, thinner);
            if let Some(pace) = encoding.capacity().pace {
                frames = keep_pace(&self.backend, frames, pace)?;
            }
        }
        let mut output =
            Output::new(scaled(&self.backend, frames, shape.times(1)), self.backend.clone());
        let mut file = Counted { file: spool(&header, runtime), bytes: 0, max: self.max };
        // A trial may not be used, so it keeps no memory and its warnings are set aside.
        let write = || runtime.memory.scoped(|| write_once(&mut output, &encoding, &mut file));
        let (written, warnings) = runtime.report.collect_warnings(write);
        written?;
        let Counted { file, bytes, .. } = file;
        self.smallest = self.smallest.min(bytes);
        let frames = output.made();
        Ok((bytes <= self.max).then_some(Trial { rung, file, bytes, frames, warnings }))
    }
}

/// Which frames are left if there are to be `count`, and their header. Each stands for a run of
/// frames, and is the one among them that was shown longest.
fn thinned(header: &Header, count: usize) -> (Vec<usize>, Header) {
    let all = header.shape().count;
    let keep = |run: usize| {
        let first = run * all / count;
        let delays = header.delays(first..(run + 1) * all / count);
        // A steady rate's delays differ by their rounding.
        let longest = (0..delays.len())
            .rev()
            .max_by_key(|&at| (delays[at].played.as_secs_f64() * 1e3).round() as u64);
        (first + longest.unwrap_or(0), Delay::sum(delays))
    };
    let (numbers, delays) = (0..count).map(keep).unzip();
    (numbers, header.clone().retimed(Timeline { delays, plays: header.plays }))
}

/// Counts a file's bytes, and keeps them for as long as they fit.
struct Counted {
    file: Temporary,
    bytes: u64,
    max: u64,
}

impl Write for Counted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes += bytes.len() as u64;
        if self.bytes <= self.max {
            self.file.write_all(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
