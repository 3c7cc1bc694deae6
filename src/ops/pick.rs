//! Keeps the frames that a clip is to have. The engine adds this operation, and no front end names it.

use std::time::Duration;

use super::retime::frame_at;
use super::{Context, Operator, Stage, fit};
use crate::backend::Backend;
use crate::options::Picks;
use crate::pixels::{Delay, Rate};
use crate::runtime::{Error, Result};
use crate::stream::{Boxed, Header, Timing, chosen, counted};

/// A file may round its frames' times to a millisecond, so a time is taken to be this much later. It
/// is in nanoseconds.
const SLACK: u128 = 600_000;

#[derive(Clone)]
pub(crate) struct Pick(pub Picks);

impl Pick {
    /// A tensor has no timing, so any rate will do.
    fn timed(&self, input: &Header) -> Header {
        input.with_timing(Timing::Even(Rate::of(1.0), self.0.count()))
    }

    /// `input` knows its length.
    fn numbers(&self, input: &Header) -> Result<Vec<usize>> {
        let count = input.shape().count;
        match &self.0 {
            _ if input.is_timeless() => Ok(vec![0; self.0.count()]),
            Picks::Numbers(numbers) => match numbers.iter().find(|&&number| number >= count) {
                Some(number) => Err(Error::options(format!(
                    "there is no frame {number}: the last is {}",
                    count - 1
                ))),
                None => Ok(numbers.clone()),
            },
            Picks::Times(times) => frames_at(times, input),
        }
    }
}

fn frames_at(times: &[Duration], input: &Header) -> Result<Vec<usize>> {
    let length = input.length();
    if let Some(time) = times.iter().find(|time| time.as_nanos() > length + SLACK) {
        return Err(Error::options(format!(
            "there is no frame at {} s: the last ends at {:.3} s",
            time.as_secs_f64(),
            length as f64 / 1e9
        )));
    }
    let ends = Delay::ends(&input.delays(0..input.shape().count));
    Ok(times.iter().map(|time| frame_at(&ends, time.as_nanos() + SLACK)).collect())
}

impl Operator for Pick {
    fn plan(&self, stage: &mut Stage) -> Result<()> {
        stage.set_timing(self.timed(&stage.header));
        Ok(())
    }

    fn open<'a, B: Backend + 'a>(
        &self,
        context: &mut Context<B>,
        input: Boxed<'a, B>,
    ) -> Result<Boxed<'a, B>> {
        let mut input = fit::narrow_for_animation(context, input);
        let header = counted(&mut *input, context.backend.runtime())?;
        Ok(chosen(&context.backend, input, self.numbers(&header)?, self.timed(&header)))
    }

    fn reads_twice(&self) -> bool {
        true
    }
}
