//! Which of an input's frames a job keeps.

use std::ops::Range;

use crate::model::{Delay, Error, Result};

/// Every `step`th frame from `start` up to `end`.
#[derive(Clone, Copy)]
pub(crate) struct Selection {
    pub start: usize,
    pub end: usize,
    pub step: usize,
    /// The job named its frames, and did not just take all that there are.
    pub is_named: bool,
}

impl Selection {
    pub const FIRST: Self = Self { start: 0, end: 1, step: 1, is_named: true };
    pub const ALL: Self = Self { start: 0, end: usize::MAX, step: 1, is_named: false };

    pub fn new(Range { start, end }: Range<usize>, step: usize, is_named: bool) -> Result<Self> {
        if step == 0 {
            return Err(Error::options("the step must be at least 1"));
        }
        if start >= end {
            return Err(Error::options(format!("the range {start}..{end} holds no frame")));
        }
        Ok(Self { start, end, step, is_named })
    }

    /// The selection among frames with these delays, ending just after the last that it keeps,
    /// and the delays of those kept. Each takes over the time of those dropped after it.
    pub fn among(self, delays: &[Delay]) -> Result<(Self, Vec<Delay>)> {
        let Self { start, end, step, is_named } = self;
        let count = delays.len();
        if start >= count {
            return Err(self.starts_past(count));
        }
        let kept: Vec<Delay> = delays[start..end.min(count)].chunks(step).map(Delay::sum).collect();
        let end = start + (kept.len() - 1) * step + 1;
        Ok((Self { start, end, step: step.min(count), is_named }, kept))
    }

    /// Whether it ranges over several of `count` frames, however few of them its step keeps.
    pub fn spans_several(self, count: usize) -> bool {
        self.end.min(count).saturating_sub(self.start) > 1
    }

    /// The error for an input of only `count` frames.
    pub fn starts_past(self, count: usize) -> Error {
        Error::options(format!("there is no frame {}: the last is {}", self.start, count - 1))
    }

    pub fn numbers(self) -> impl Iterator<Item = usize> {
        (self.start..self.end).step_by(self.step)
    }
}
