//! Fits an animation's delays to a format, or to a steady rate. Frames that come too quickly are
//! dropped, and one that lasts too long is repeated, so that the total holds.

use std::rc::Rc;
use std::time::Duration;

use super::repeat::{self, Schedule};
use crate::backend::Transfer;
use crate::pixels::{Clock, Delay, Pace, Rate, Shape, Timeline};
use crate::runtime::{Limits, Result, Runtime, WarningKind};
use crate::stream::{Boxed, Header, Timing};

pub(crate) fn keep_pace<'a, B: Transfer + 'a>(
    backend: &Rc<B>,
    input: Boxed<'a, B>,
    pace: Pace,
) -> Result<Boxed<'a, B>> {
    let mut header = input.header().clone();
    if suits(&header, pace) {
        return Ok(input);
    }
    let pacer = Pacer::new(&header, pace, backend.runtime().limits);
    if let Some(delays) = header.all_delays() {
        let mut trial = pacer.clone();
        let mut timeline = Timeline { delays: Vec::new(), plays: header.plays };
        for delay in delays {
            timeline.delays.extend(trial.showings(delay)?);
        }
        header = header.retimed(timeline);
    }
    Ok(repeat::open(backend, input, header, pacer))
}

/// Each frame of the result is the one that was showing halfway through its time.
pub(super) fn keep_rate<'a, B: Transfer + 'a>(
    backend: &Rc<B>,
    input: Boxed<'a, B>,
    rate: Rate,
) -> Result<Boxed<'a, B>> {
    if input.header().is_still() {
        return Ok(input);
    }
    let limits = backend.runtime().limits;
    let header = at_rate(input.header(), rate, limits)?;
    let fixed_rate = FixedRate::new(header.size, rate, limits);
    Ok(repeat::open(backend, input, header, fixed_rate))
}

/// The header that [`keep_rate`] gives.
pub(super) fn at_rate(input: &Header, rate: Rate, limits: Limits) -> Result<Header> {
    let timing = match input.all_delays() {
        Some(_) if input.is_still() => input.timing.clone(),
        Some(delays) => {
            let mut trial = FixedRate::new(input.size, rate, limits);
            delays.into_iter().try_for_each(|delay| trial.showings(delay).map(drop))?;
            Timing::Even(rate, trial.shown)
        }
        None => Timing::Steady(rate),
    };
    Ok(input.with_timing(timing))
}

#[derive(Clone)]
struct FixedRate {
    size: Shape,
    rate: Rate,
    limits: Limits,
    clock: Clock,
    /// The frames that the time so far calls for, and those that have been shown.
    due: usize,
    shown: usize,
}

impl FixedRate {
    fn new(size: Shape, rate: Rate, limits: Limits) -> Self {
        Self { size, rate, limits, clock: Clock::new(rate.per_second()), due: 0, shown: 0 }
    }
}

impl Schedule for FixedRate {
    fn showings(&mut self, delay: Delay) -> Result<Vec<Delay>> {
        let ticks = self.clock.ticks(Delay::from_nanos(delay.nanos()));
        self.due = self.due.saturating_add(ticks as usize);
        let frames = self.shown..self.due.max(1);
        self.limits.check_retimed("at that rate, the output", self.size.times(frames.end))?;
        self.shown = frames.end;
        Ok(frames.map(|frame| self.rate.delay_of(frame..frame + 1)).collect())
    }
}

/// Whether a delay goes into a file as it is. A GIF's own does, whatever browsers make of it, and
/// so does a caller's zero, which says that the frames have no timing.
fn passes(delay: Delay) -> bool {
    delay.hundredths.is_some() || delay.played.is_zero()
}

fn suits(header: &Header, pace: Pace) -> bool {
    let held = pace.shortest()..=pace.tick * pace.max_ticks as u32;
    // Those of a stream whose length is unknown show only as they come.
    let Some(delays) = header.all_delays() else { return false };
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

    /// For how long the frame just seen is shown. The first and the last always are.
    fn length(&self) -> u64 {
        let min = self.pace.min_ticks();
        let owed = self.due.saturating_sub(self.shown);
        if Some(self.frames_seen) == self.input.count() {
            return owed.max(min);
        }
        let before_last = self.end.map_or(u64::MAX, |end| end.saturating_sub(self.shown + min));
        let length = owed.max(min).min(before_last);
        match self.frames_seen {
            1 => length.max(min),
            _ if owed > 0 && length >= min => length,
            _ => 0,
        }
    }

    fn count(&mut self, frames: u64) -> Result<()> {
        self.frames_shown = self.frames_shown.saturating_add(frames);
        let shape = self.input.size.times(self.frames_shown as usize);
        self.limits.check_retimed("with its long frames split, the output", shape)
    }
}

impl Schedule for Pacer {
    fn showings(&mut self, delay: Delay) -> Result<Vec<Delay>> {
        self.frames_seen += 1;
        if passes(delay) {
            self.count(1)?;
            return Ok(vec![delay]);
        }
        self.due = self.due.saturating_add(self.clock.ticks(delay));
        let length = self.length();
        self.shown = self.shown.saturating_add(length);
        let parts = length.div_ceil(self.pace.max_ticks);
        self.count(parts)?;
        let ticks = |part: u64| length / parts + u64::from(part < length % parts);
        let time = |part: u64| -> Duration { self.pace.tick * ticks(part) as u32 };
        Ok((0..parts).map(|part| Delay::new(time(part))).collect())
    }

    fn report_drop(&self, runtime: &Runtime<'_>) {
        let min = self.pace.shortest();
        let message = format!(
            "this format shows no frame for under {min:?}, so some were dropped to keep the pace"
        );
        runtime.report.warn(WarningKind::FramesDropped, message);
    }
}
