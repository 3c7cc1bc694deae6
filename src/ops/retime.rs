//! The `retime` operation: speed, direction, a number of frames, and plays.

use std::time::Duration;

use super::{Context, Operation, Operator, Stage, fit};
use crate::backend::{Backend, Transfer};
use crate::options::{Overlay, Retime};
use crate::pixels::{Delay, Pace, Rate};
use crate::runtime::{Error, Result};
use crate::stream::{
    Batch, Boxed, Direction, Header, Output, Timing, chosen, counted, map_batches, record,
    recording_need,
};

impl Operator for Retime {
    fn plan(&self, stage: &mut Stage) -> Result<()> {
        let mut timed = with_speed_and_plays(self, &stage.header)?;
        if self.reverse {
            stage.need += recording_need(&stage.header);
        }
        if let Some(count) = self.sample {
            if count == 0 {
                return Err(Error::options("`sample` must be 1 or more"));
            }
            stage.conditions.limits.check_retimed("the sample", timed.size.times(count))?;
            timed.timing = Timing::Even(sample_rate(&timed, count), count);
        }
        stage.set_timing(timed);
        Ok(())
    }

    fn open<'a, B: Backend + 'a>(
        &self,
        context: &mut Context<B>,
        mut input: Boxed<'a, B>,
    ) -> Result<Boxed<'a, B>> {
        let backend = &context.backend;
        if self.sample.is_some_and(|count| count > 1) {
            input = fit::narrow_for_animation(context, input);
        }
        let header = with_speed_and_plays(self, input.header())?;
        if self.speed.0 != 1.0 || header.plays != input.header().plays {
            input = retimed(input, header, self.speed.0);
        }
        if self.reverse && !input.header().is_still() {
            backend.runtime().report.expect(input.header().shape().count as u64);
            let mut forwards = Output::new(input, backend.clone());
            input = record(&mut forwards, Direction::Backwards)?;
        }
        match self.sample {
            Some(count) => sample(context, input, count),
            None => Ok(input),
        }
    }

    fn reads_twice(&self) -> bool {
        self.sample.is_some()
    }
}

impl Retime {
    /// This and some overlays, in the order that the program applies its flags: an overlay keeps its
    /// own speed and direction, but is sampled with the rest.
    pub fn around(self, overlays: impl IntoIterator<Item = Overlay>) -> Vec<Operation> {
        let [before, after] = self.halves();
        let overlays = overlays.into_iter().map(Operation::Overlay);
        before.into_iter().chain(overlays).chain(after).collect()
    }

    /// What comes before overlays, and what comes after them. A half that changes nothing is `None`.
    pub(crate) fn halves(self) -> [Option<Operation>; 2] {
        let before = Self { speed: self.speed, reverse: self.reverse, ..Self::new() };
        let after = Self { sample: self.sample, plays: self.plays, ..Self::new() };
        [before, after].map(|half| (half != Self::new()).then_some(half.into()))
    }
}

fn sped(delay: Delay, speed: f64) -> Delay {
    if speed == 1.0 {
        return delay;
    }
    Delay::from_nanos((delay.played.as_nanos() as f64 / speed).round() as u128)
}

fn with_speed_and_plays(options: &Retime, input: &Header) -> Result<Header> {
    let speed = options.speed.checked()?.0;
    let faster = |rate: Rate| if speed == 1.0 { rate } else { Rate::of(rate.per_second() * speed) };
    let faster_delays = |delays: &[Delay]| delays.iter().map(|&delay| sped(delay, speed)).collect();
    let mut header = input.with_timing(match &input.timing {
        Timing::Listed(delays) => Timing::Listed(faster_delays(delays)),
        Timing::Even(rate, count) => Timing::Even(faster(*rate), *count),
        Timing::Steady(rate) => Timing::Steady(faster(*rate)),
        Timing::Counted(rate, delays) => Timing::Counted(faster(*rate), faster_delays(delays)),
    });
    // Like any frames that come with no timing, those of a still loop.
    let becomes_animation = input.is_timeless() && options.sample.is_some_and(|count| count > 1);
    header.plays = options.plays.map_or(if becomes_animation { 0 } else { input.plays }, u32::from);
    Ok(header)
}

/// The same frames, with other delays or plays.
fn retimed<'a, B: Transfer + 'a>(input: Boxed<'a, B>, header: Header, speed: f64) -> Boxed<'a, B> {
    map_batches(input, header.clone(), move |numbers, Batch { frames, delays }| {
        // The last frame of a video may be shorter than its rate says, if it is stepped through.
        let delays = match header.is_live() {
            true => delays.into_iter().map(|delay| sped(delay, speed)).collect(),
            false => header.delays(numbers),
        };
        Ok(Batch { frames, delays })
    })
}

/// The rate at which `count` frames last as long as all of `input`. Of a still, each lasts that long.
fn sample_rate(input: &Header, count: usize) -> Rate {
    let frames = if input.is_timeless() { 1 } else { count };
    Rate::of(frames as f64 * 1e9 / input.length() as f64)
}

/// The frame that shows at `time`, or else the last. `ends` says when each ends.
pub(super) fn frame_at(ends: &[u128], time: u128) -> usize {
    ends.partition_point(|&end| end <= time).min(ends.len() - 1)
}

fn sample<'a, B: Backend + 'a>(
    context: &Context<B>,
    mut input: Boxed<'a, B>,
    count: usize,
) -> Result<Boxed<'a, B>> {
    /// Delays are whole nanoseconds, so a frame's start may be this much later than it should be.
    const ROUNDING: u128 = 1000;
    let header = counted(&mut *input, context.backend.runtime())?;
    let ends = Delay::ends(&header.delays(0..header.shape().count));
    let length = ends[ends.len() - 1];
    let showing =
        |sample: usize| frame_at(&ends, length * sample as u128 / count as u128 + ROUNDING);
    let mut rate = sample_rate(&header, count);
    // A frame rate overrules the number of frames, so then there is no reason to slow them.
    let pace = context.capacity.pace.filter(|_| context.capacity.rate.is_none());
    let shortest = pace.map_or(Duration::ZERO, Pace::shortest);
    if count > 1 && rate.delay_of(0..1).played < shortest {
        rate = Rate::of(1.0 / shortest.as_secs_f64());
        let message = format!(
            "this format shows no frame for under {shortest:?}, so {count} frames last longer than the input"
        );
        context.backend.runtime().report.ignored(message);
    }
    let header = header.with_timing(Timing::Even(rate, count));
    Ok(chosen(&context.backend, input, (0..count).map(showing).collect(), header))
}
