//! Merges the timelines of some frames and of the animation that is laid on them.

use std::time::Duration;

use crate::pixels::{Delay, Timeline};
use crate::runtime::{Limits, Result};
use crate::stream::Header;

/// An overlay moves smoothly on frames that last this long.
const SMOOTH_NANOS: u128 = 40_000_000;

/// Which frame of an animation shows when. Times are in nanoseconds.
pub(super) struct Track {
    ends: Vec<u128>,
    /// If not, its last frame stays.
    loops: bool,
}

impl Track {
    /// The header has a length.
    pub fn of(header: &Header) -> Self {
        let ends = Delay::ends(&header.delays(0..header.shape().count));
        Self { loops: header.plays != 1 && ends.len() > 1, ends }
    }

    fn length(&self) -> u128 {
        self.ends[self.ends.len() - 1]
    }

    /// The frame that shows at `time`, and until when it does.
    pub fn at(&self, time: u128) -> (usize, u128) {
        let last = self.ends.len() - 1;
        let start = if self.loops { time - time % self.length() } else { 0 };
        match self.ends.partition_point(|&end| start + end <= time).min(last) {
            frame if frame == last && !self.loops => (frame, u128::MAX),
            frame => (frame, start + self.ends[frame]),
        }
    }
}

/// A frame for each change on either side.
pub(super) struct Merged {
    pub timeline: Timeline,
    /// For each, the frame that lies below.
    pub below: Vec<usize>,
}

/// `None` if the frames keep their own timing: under a still, or if they have a steady rate. A video
/// with pauses keeps its length, and gains frames only in those. A change in the overlay waits, if it
/// would make a frame of under `shortest`.
pub(super) fn merge(
    frames: &Header,
    overlay: &Header,
    shortest: Duration,
    limits: &Limits,
) -> Result<Option<Merged>> {
    if overlay.is_still() || frames.is_steady() && !frames.is_still() {
        return Ok(None);
    }
    let [below, above] = [frames, overlay].map(Track::of);
    let video_rate = frames.rate().filter(|_| !frames.is_still());
    let (length, plays) = match video_rate {
        Some(_) => (below.length(), frames.plays),
        None if frames.is_timeless() => (above.length(), overlay.plays),
        None => (below.length().max(above.length()), frames.plays),
    };
    let mut merged = Merged { timeline: Timeline { delays: Vec::new(), plays }, below: Vec::new() };
    let video_frame = video_rate.map_or(0, |rate| rate.time_of(1).min(SMOOTH_NANOS));
    let shortest = shortest.as_nanos().max(video_frame);
    let mut time = 0;
    while time < length {
        let (frame, below_ends) = below.at(time);
        // Frames that have been shown once do not start again for a moment.
        let is_last = below_ends >= below.length() && below_ends.saturating_add(shortest) > length;
        let below_ends = if is_last { length } else { below_ends };
        let above_ends = above.at(time).1.max(time + shortest);
        let is_quick = above_ends.saturating_add(shortest) > below_ends;
        let end = if is_quick { below_ends } else { above_ends };
        merged.below.push(frame);
        merged.timeline.delays.push(Delay::from_nanos(end - time));
        let shape = frames.size.times(merged.below.len());
        limits.check_retimed("with the overlay's frames among its own, the output", shape)?;
        time = end;
    }
    Ok(Some(merged))
}
