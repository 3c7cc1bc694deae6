//! Fits an animation's delays to a format. Frames that come too quickly are dropped, and one that
//! lasts too long is repeated, so that the total holds.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use crate::backend::{Frames, Transfer};
use crate::model::{Clock, Delay, Limits, Pace, Result, Timeline, WarningKind, within};
use crate::stream::{Batch, Boxed, Header, Stream, Timing};

pub(super) fn open<'a, B: Transfer + 'a>(
    backend: &Rc<B>,
    input: Boxed<'a, B>,
    pace: Pace,
    limits: Limits,
) -> Result<Boxed<'a, B>> {
    let mut header = input.header().clone();
    if suits(&header, pace) {
        return Ok(input);
    }
    let pacer = Pacer::new(&header, pace, limits);
    if let Timing::Listed(delays) = &header.timing {
        let mut trial = pacer.clone();
        let mut timeline = Timeline { delays: Vec::new(), plays: header.plays };
        for &delay in delays.iter() {
            timeline.delays.extend(trial.showings(delay)?);
        }
        header = header.retimed(timeline);
    }
    let backend = backend.clone();
    Ok(Box::new(Paced { backend, input, header, pacer, waiting: VecDeque::new() }))
}

/// Whether a delay goes into a file as it is. A GIF's own does, whatever browsers make of it, and
/// so does a caller's zero, which says that the frames have no timing.
fn passes(delay: Delay) -> bool {
    delay.hundredths.is_some() || delay.played.is_zero()
}

fn suits(header: &Header, pace: Pace) -> bool {
    let held = pace.tick * pace.least_ticks() as u32..=pace.tick * pace.most_ticks as u32;
    let delays = header.delays(0..header.count().unwrap_or(1));
    header.is_still() || delays.iter().all(|&delay| passes(delay) || held.contains(&delay.played))
}

/// Says how each frame in turn is shown. Times are in ticks.
#[derive(Clone)]
struct Pacer {
    pace: Pace,
    limits: Limits,
    input: Header,
    clock: Clock,
    /// When the last frame ends, if that is known.
    end: Option<u64>,
    /// The time of the frames so far, as they came and as they are shown.
    due: u64,
    shown: u64,
    frames_seen: usize,
    frames_shown: u64,
}

impl Pacer {
    fn new(input: &Header, pace: Pace, limits: Limits) -> Self {
        let clock = Clock::new(1.0 / pace.tick.as_secs_f64());
        let end = input.count().map(|count| {
            let mut clock = clock.clone();
            let delays = input.delays(0..count).into_iter().filter(|&delay| !passes(delay));
            delays.map(|delay| clock.ticks(delay)).fold(0, u64::saturating_add)
        });
        let input = input.clone();
        Self { pace, limits, input, clock, end, due: 0, shown: 0, frames_seen: 0, frames_shown: 0 }
    }

    /// The delays with which the next frame is written: none, one or several.
    fn showings(&mut self, delay: Delay) -> Result<Vec<Delay>> {
        self.frames_seen += 1;
        if passes(delay) {
            self.count(1)?;
            return Ok(vec![delay]);
        }
        self.due = self.due.saturating_add(self.clock.ticks(delay));
        let length = self.length();
        self.shown = self.shown.saturating_add(length);
        let parts = length.div_ceil(self.pace.most_ticks);
        self.count(parts)?;
        let ticks = |part: u64| length / parts + u64::from(part < length % parts);
        let time = |part: u64| -> Duration { self.pace.tick * ticks(part) as u32 };
        Ok((0..parts).map(|part| Delay::new(time(part))).collect())
    }

    /// For how long the frame just seen is shown. The first and the last always are.
    fn length(&self) -> u64 {
        let least = self.pace.least_ticks();
        let owed = self.due.saturating_sub(self.shown);
        if Some(self.frames_seen) == self.input.count() {
            return owed.max(least);
        }
        let before_last = self.end.map_or(u64::MAX, |end| end.saturating_sub(self.shown + least));
        let length = owed.max(least).min(before_last);
        match self.frames_seen {
            1 => length.max(least),
            _ if owed > 0 && length >= least => length,
            _ => 0,
        }
    }

    fn count(&mut self, frames: u64) -> Result<()> {
        self.frames_shown = self.frames_shown.saturating_add(frames);
        let subject = || "with its long frames split, the output has at least".into();
        within(self.frames_shown, self.limits.frames, "frames", subject)?;
        self.limits.check_output("the output", self.input.size.times(self.frames_shown as usize))
    }
}

struct Paced<'a, B: Transfer> {
    backend: Rc<B>,
    input: Boxed<'a, B>,
    header: Header,
    pacer: Pacer,
    /// Single frames that are yet to be given.
    waiting: VecDeque<(B::Frames, Delay)>,
}

impl<B: Transfer> Paced<'_, B> {
    fn take(&mut self, Batch { frames, delays }: Batch<B::Frames>) -> Result<()> {
        for (at, delay) in delays.into_iter().enumerate() {
            let showings = self.pacer.showings(delay)?;
            if showings.is_empty() {
                self.report_drop();
            }
            self.waiting
                .extend(showings.into_iter().map(|delay| (frames.slice(at..at + 1), delay)));
        }
        Ok(())
    }

    fn report_drop(&self) {
        let pace = self.pacer.pace;
        let least = pace.tick * pace.least_ticks() as u32;
        let message = format!(
            "this format shows no frame for under {least:?}, so some were dropped to keep the pace"
        );
        self.backend.watch().warn(WarningKind::FramesDropped, message);
        self.backend.watch().advance(1);
    }
}

impl<B: Transfer> Stream<B> for Paced<'_, B> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn next(&mut self, most: usize) -> Result<Option<Batch<B::Frames>>> {
        while self.waiting.is_empty() {
            let Some(batch) = self.input.next(self.input.header().batch_frames())? else {
                return Ok(None);
            };
            self.take(batch)?;
        }
        let (parts, delays): (Vec<B::Frames>, Vec<Delay>) =
            self.waiting.drain(..most.min(self.waiting.len())).unzip();
        let frames = self.backend.stage("pace", || self.backend.join(&parts))?;
        Ok(Some(Batch { frames, delays }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.pacer = Pacer::new(self.input.header(), self.pacer.pace, self.pacer.limits);
        self.waiting.clear();
        self.input.rewind()
    }
}
