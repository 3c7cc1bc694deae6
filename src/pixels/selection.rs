//! Which of an input's frames a job keeps.

use std::ops::Range;

use crate::pixels::Delay;
use crate::runtime::{Error, Result};

/// A cut that lies within this many nanoseconds of a frame's edge moves to that edge. Times that
/// people type are rounded, and a sliver of a frame is of no use.
const CUT_TOLERANCE: u128 = 2_000_000;

/// A stretch of an input's time, in nanoseconds from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub start: u128,
    pub end: u128,
}

impl Interval {
    pub const ALL: Self = Self { start: 0, end: u128::MAX };

    /// The numbers of the frames that show during it. `frame_at` gives the frame at a time.
    fn frames(self, frame_at: impl Fn(u128) -> usize) -> Range<usize> {
        let first = if self.start == 0 { 0 } else { frame_at(self.start + CUT_TOLERANCE) };
        let last = frame_at(self.end.saturating_sub(CUT_TOLERANCE));
        first..last.max(first).saturating_add(1)
    }

    /// What it leaves of `shown`, which is the time of some of its frames.
    pub fn clip(self, shown: Range<u128>) -> Self {
        let cuts_start = self.start > shown.start + CUT_TOLERANCE;
        let start = if cuts_start { self.start } else { shown.start };
        let cuts_end = self.end < shown.end.saturating_sub(CUT_TOLERANCE);
        let end = if cuts_end { self.end.max(start + CUT_TOLERANCE) } else { shown.end };
        Self { start, end }
    }

    pub fn length(self) -> u128 {
        self.end - self.start
    }
}

/// Every `step`th frame from `start` up to `end`, of those that show during `interval`.
#[derive(Clone, Copy)]
pub(crate) struct Selection {
    /// The frames are counted from the one that shows as the interval starts.
    pub start: usize,
    pub end: usize,
    pub step: usize,
    pub interval: Interval,
    /// The job named its frames, and did not just take all that there are.
    pub is_named: bool,
}

/// What a selection keeps of frames whose delays are all known.
pub(crate) struct Excerpt {
    /// It counts from the input's first frame, and ends just after the last that it keeps.
    pub selection: Selection,
    /// Each kept frame takes over the time of those dropped after it.
    pub delays: Vec<Delay>,
    /// The frames whose time is kept, whatever the step, and that time.
    pub frames: Range<usize>,
    pub time: Interval,
}

impl Selection {
    pub const FIRST: Self = Self { end: 1, is_named: true, ..Self::ALL };
    pub const ALL: Self =
        Self { start: 0, end: usize::MAX, step: 1, interval: Interval::ALL, is_named: false };

    pub fn checked(self) -> Result<Self> {
        let Self { start, end, step, .. } = self;
        if step == 0 {
            return Err(Error::options("`step` must be 1 or more"));
        }
        if start >= end {
            return Err(Error::options(format!("the range {start}..{end} holds no frame")));
        }
        Ok(self)
    }

    /// Whether it goes on for as long as the input does.
    pub fn has_no_end(self) -> bool {
        self.end == usize::MAX && self.interval.end == u128::MAX
    }

    /// The frames that it ranges over, counted from the input's first. `frame_at` gives the frame
    /// that shows at a time. The range may reach past the input's end, and may be empty.
    pub fn frames(self, frame_at: impl Fn(u128) -> usize) -> Range<usize> {
        let shown = self.interval.frames(frame_at);
        shown.start.saturating_add(self.start)..shown.end.min(shown.start.saturating_add(self.end))
    }

    pub fn among(self, delays: &[Delay]) -> Result<Excerpt> {
        let ends = Delay::ends(delays);
        let frame_at = |time: u128| ends.partition_point(|&end| end <= time);
        let frames = self.frames(frame_at);
        let frames = frames.start..frames.end.min(delays.len());
        if frames.is_empty() {
            return Err(self.keeps_nothing(delays.len(), ends[ends.len() - 1], frame_at));
        }

        let time_of = |frame: usize| ends[frame] - delays[frame].nanos()..ends[frame];
        let delay_of = |frame: usize| match self.interval.clip(time_of(frame)).length() {
            whole if whole == delays[frame].nanos() => delays[frame],
            part => Delay::from_nanos(part),
        };
        let step = self.step.min(frames.len());
        let run = |first: usize| Delay::sum((first..frames.end).take(step).map(delay_of));
        let kept: Vec<Delay> = frames.clone().step_by(step).map(run).collect();
        let end = frames.start + (kept.len() - 1) * step + 1;
        Ok(Excerpt {
            selection: Self { start: frames.start, end, step, interval: Interval::ALL, ..self },
            delays: kept,
            time: self.interval.clip(time_of(frames.start).start..ends[frames.end - 1]),
            frames,
        })
    }

    /// The error for an input that has `count` frames and lasts `length`, of which it keeps none.
    pub fn keeps_nothing(
        self,
        count: usize,
        length: u128,
        frame_at: impl Fn(u128) -> usize,
    ) -> Error {
        let shown = self.interval.frames(frame_at);
        let Some(last) = shown.end.min(count).checked_sub(shown.start.saturating_add(1)) else {
            let [start, length] = [self.interval.start, length].map(|nanos| nanos as f64 / 1e9);
            return Error::options(format!(
                "there is no frame at {start} seconds: the input lasts {length:.3}"
            ));
        };
        let during = if self.interval == Interval::ALL { "" } else { " in the time that is kept" };
        Error::options(format!("there is no frame {}{during}: the last is {last}", self.start))
    }

    pub fn numbers(self) -> impl Iterator<Item = usize> {
        (self.start..self.end).step_by(self.step)
    }
}
