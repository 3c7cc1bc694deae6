//! Which of an input's frames a job keeps.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::frame::{Delay, Timeline};

#[derive(Clone, Copy)]
pub(crate) struct Selection {
    pub start: usize,
    pub end: usize,
    pub step: usize,
}

impl Selection {
    pub const ALL: Self = Self { start: 0, end: usize::MAX, step: 1 };

    /// The selection within an input of `count` frames, ending just after its last kept frame, and
    /// the timing of what it keeps.
    pub fn resolve(self, timeline: &Timeline) -> Result<(Self, Timeline)> {
        let (count, Self { start, end, step }) = (timeline.delays.len(), self);
        if step == 0 {
            return Err(Error::options("the step must be at least 1"));
        }
        if start >= count {
            return Err(Error::options(format!(
                "there is no frame {start}: the last is {}",
                count - 1
            )));
        }
        if start >= end {
            return Err(Error::options(format!("the range {start}..{end} holds no frame")));
        }
        let merge = |delays: &[Delay]| match delays {
            [only] => *only,
            _ => Delay::new(
                delays
                    .iter()
                    .map(|delay| delay.played)
                    .fold(Duration::ZERO, Duration::saturating_add),
            ),
        };
        let delays: Vec<Delay> =
            timeline.delays[start..end.min(count)].chunks(step).map(merge).collect();
        let end = start + (delays.len() - 1) * step + 1;
        Ok((Self { start, end, step: step.min(count) }, Timeline { delays, plays: timeline.plays }))
    }

    pub fn count(self) -> usize {
        (self.end - self.start).div_ceil(self.step)
    }

    pub fn keeps(self, frame: usize) -> bool {
        frame >= self.start && (frame - self.start).is_multiple_of(self.step)
    }
}
