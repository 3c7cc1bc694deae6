//! A carve that goes further with each frame. Each is scaled back to the input's size.

use std::rc::Rc;

use super::auto;
use super::carver::Carver;
use super::route::Route;
use super::subject::{self, Subject};
use crate::backend::{Backend, Frames};
use crate::ops::importance::Surveyor;
use crate::ops::{Context, fit, step};
use crate::options::Seamcarve;
use crate::pixels::{Rate, Shape, Shrink, whole};
use crate::runtime::Result;
use crate::stream::{Batch, Boxed, Header, Player, Stream, Timing, counted};

/// What a still becomes: a second and a half.
const STILL_FRAMES: usize = 30;
const STILL_RATE: Rate = Rate { frames: 20, seconds: 1 };

/// The header of a ramp on `input`.
pub(super) fn header(input: &Header) -> Header {
    let mut header = input.resized(input.size, true);
    if input.is_still() {
        header.timing = Timing::Even(STILL_RATE, STILL_FRAMES);
        header.plays = 0;
    }
    header
}

pub(super) fn open<'a, B: Backend + 'a>(
    context: &Context<B>,
    input: Boxed<'a, B>,
    options: &Seamcarve,
) -> Result<Boxed<'a, B>> {
    let backend = context.backend.clone();
    let mut input = fit::narrow_for_animation(context, input);
    let original = counted(&mut *input, backend.runtime())?;
    let subject = Subject::read(context, &mut *input, options)?;
    let (start, route) = Carver::start(&*backend, options, &subject, original.shape())?;
    let options = Seamcarve { importance: start.given_importance()?, ..options.clone() };
    let Carver { steps, guide, .. } = start;
    Ok(Box::new(Ramp {
        input: Player::new(step::attach(&backend, subject.resume(input)?, steps)),
        is_still: original.is_still(),
        header: header(&original),
        surveyor: subject::surveyor(context, &options),
        backend,
        options,
        route,
        guide,
        partway: None,
        given: 0,
    }))
}

/// A picture, and the marks that have gone through the same steps.
struct Marked<F> {
    frames: F,
    guide: Option<F>,
    steering: Option<F>,
}

struct Ramp<'a, B: Backend> {
    backend: Rc<B>,
    header: Header,
    input: Player<'a, B>,
    is_still: bool,
    options: Seamcarve,
    /// Of the last frame.
    route: Route,
    guide: Option<B::Frames>,
    surveyor: Option<Surveyor<B>>,
    /// A still, with its first side carved as far as the last frame had it. The next frame's seams
    /// along that side begin with the same ones.
    partway: Option<Marked<B::Frames>>,
    given: usize,
}

impl<B: Backend> Ramp<'_, B> {
    /// The size that frame `number` is carved to.
    fn size_at(&self, number: usize) -> Shape {
        let Route { scaled, carved, .. } = self.route;
        let share = number as f64 / (self.header.shape().count - 1) as f64;
        let side =
            |from: u32, to: u32| whole(f64::from(from) + (f64::from(to) - f64::from(from)) * share);
        Shape::still(side(scaled.width, carved.width), side(scaled.height, carved.height))
    }

    fn read(&mut self, number: usize) -> Result<Marked<B::Frames>> {
        let frames = self.input.frame(if self.is_still { 0 } else { number })?;
        let steering =
            self.surveyor.as_ref().map(|surveyor| auto::steering_of_each(surveyor, &frames));
        Ok(Marked { steering: steering.transpose()?, guide: self.guide.clone(), frames })
    }

    fn make(&mut self, number: usize) -> Result<B::Frames> {
        let scaled = self.route.scaled.times(1);
        let (marked, from) = match self.partway.take() {
            Some(partway) => {
                let size = partway.frames.shape();
                (partway, size)
            }
            None => (self.read(number)?, scaled),
        };
        let Marked { frames, guide, steering } = marked;
        let start = frames.shape();
        let carved = self.size_at(number);
        let changes_width = self.route.carved.width != scaled.width;
        let first_side =
            if changes_width { carved.sized(carved.width, scaled.height) } else { carved };

        let mut carver = Carver::new(&*self.backend, &self.options, frames, guide, steering);
        let leg = |start: Shape, scaled: Shape, carved: Shape, output: Shape| Route {
            start,
            shrink: Shrink::NONE,
            scaled,
            carved,
            output,
        };
        carver.carve(&leg(start, from, first_side, first_side))?;
        carver.turn(false)?;
        let shrinks = first_side.pixels() <= scaled.pixels();
        if self.is_still && shrinks && self.options.use_map.is_none() {
            let Carver { frames, guide, steering, .. } = carver.for_trial();
            self.partway = Some(Marked { frames, guide, steering });
        }
        carver.run(&leg(first_side, first_side, carved, self.header.size))?;
        Ok(carver.frames)
    }
}

impl<B: Backend> Stream<B> for Ramp<'_, B> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        let numbers = self.given..self.header.shape().count.min(self.given + max);
        if numbers.is_empty() {
            return Ok(None);
        }
        let backend = self.backend.clone();
        let make = |number: usize| backend.runtime().memory.scoped(|| self.make(number));
        let frames = numbers.clone().map(make).collect::<Result<_>>()?;
        self.given = numbers.end;
        let frames = backend.concatenate(frames)?;
        Ok(Some(Batch { frames, delays: self.header.delays(numbers) }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.given = 0;
        self.partway = None;
        Ok(())
    }
}
