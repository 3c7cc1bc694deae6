//! The `seamcarve` operation: sizes, masks, enlarging, animations and views.

mod auto;
mod carver;
#[cfg_attr(not(feature = "faces"), path = "no_faces.rs")]
mod faces;
mod film;
mod guide;
mod map;
mod route;
mod subject;
mod views;

use std::rc::Rc;

use carver::Carver;
pub(crate) use route::Search;
use subject::Subject;

use super::Context;
use super::step::{self, Step};
use crate::backend::{Backend, Frames, Transfer};
use crate::model::{
    Depth, Error, Limits, Result, SeamMap, Seamcarve, Selection, Shape, Timeline, View,
};
use crate::stream::{Boxed, Header, Picked, Stream};

pub(super) fn reads_twice(options: &Seamcarve) -> bool {
    let animation = Shape::still(1, 1).times(2);
    subject::needs_every_frame(options, animation) && options.view.is_none()
}

pub(super) fn open<'a, B: Backend + 'a>(
    context: &mut Context<B>,
    mut input: Boxed<'a, B>,
    options: &Seamcarve,
) -> Result<Boxed<'a, B>> {
    let backend = &context.backend.clone();
    let limits = &context.limits.clone();
    let header = input.header().clone();
    if options.view.is_some() || options.is_per_frame(header.shape()) {
        context.refuse_to_trace()?;
    }
    let subject = Subject::read(&**backend, &mut *input, options, limits)?;
    if let Some(view) = options.view {
        return show(backend, view, &mut *input, &header, &subject, options, limits);
    }
    let (mut carver, route) = Carver::start(&**backend, options, &subject, header.shape(), limits)?;
    if options.is_per_frame(header.shape()) {
        // An object is removed from all frames alike. From there on, each goes its own way.
        let Carver { steps, guide, .. } = carver;
        let input = step::follow(backend, subject.resume(input)?, steps);
        let header = input.header().resized(route.output, route.blends()).with_large_batches();
        let backend = backend.clone();
        let options = options.clone();
        return Ok(step::map_frames(input, header, move |frames| {
            let mut carver = Carver::new(&*backend, &options, frames, guide.clone());
            carver.follow(&route)?;
            Ok(carver.frames)
        }));
    }
    carver.follow(&route)?;
    context.trace(subject.picture.shape().times(1), subject.shrink, &carver.steps)?;
    if header.is_still() {
        return Ok(still(step::header_after(&header, &carver.steps), carver.frames));
    }
    Ok(step::follow(backend, subject.resume(input)?, carver.steps))
}

/// The carve must be of one set of seams for all frames.
pub(super) fn seam_map<B: Backend>(
    context: &Context<B>,
    mut input: Boxed<'_, B>,
    options: &Seamcarve,
) -> Result<(SeamMap, Shape)> {
    let backend = &*context.backend;
    let limits = &context.limits;
    let shape = input.header().shape();
    let subject = Subject::read(backend, &mut *input, options, limits)?;
    let (mut carver, route) = Carver::start(backend, options, &subject, shape, limits)?;
    carver.follow(&route)?;
    let count = input.header().count().unwrap_or(subject.frames_read);
    Ok((SeamMap::of(backend, &carver.steps)?, route.output.times(count)))
}

/// The stream of a view. It has 8 bits a channel, whatever the input has.
fn show<'a, B: Backend + 'a>(
    backend: &Rc<B>,
    view: View,
    stream: &mut dyn Stream<B>,
    input: &Header,
    subject: &Subject<B::Frames>,
    options: &Seamcarve,
    limits: &Limits,
) -> Result<Boxed<'a, B>> {
    let mut header = input.clone();
    header.depth = Depth::Eight;
    let steps = || {
        let (mut carver, route) =
            Carver::start(&**backend, options, subject, input.shape(), limits)?;
        carver.follow(&route).map(|()| carver.steps)
    };
    let first = || backend.narrow(&subject.first.frames);
    let picture = match view {
        View::Energy => {
            let picture = backend.narrow(&subject.picture)?;
            views::energy(&**backend, &picture, subject.guide.as_ref(), options.energy)?
        }
        View::Seams => views::seams(&**backend, first()?, &steps()?)?,
        View::Carving if subject.shrink.factor > 1 => {
            let mut steps = steps()?;
            let original = unshrink(stream, &mut steps)?;
            return film::open(backend, &header, original, steps, limits);
        }
        View::Carving => return film::open(backend, &header, first()?, steps()?, limits),
    };
    Ok(still(header.resized(picture.shape(), false).retimed(Timeline::still()), picture))
}

/// Reads a shrunk still again at its own size, and makes `steps` start from there.
fn unshrink<B: Backend>(input: &mut dyn Stream<B>, steps: &mut Vec<Step<B>>) -> Result<B::Frames> {
    input.rewind()?;
    let shrink = input.shrink(1);
    let size = input.header().size;
    steps.splice(..1, carver::scaling(size, shrink, steps[0].output(size)));
    Ok(input.next(1)?.ok_or_else(|| Error::internal("no frame was read"))?.frames)
}

/// The stream of a picture that is already made.
fn still<'a, B: Transfer + 'a>(header: Header, picture: B::Frames) -> Boxed<'a, B> {
    Box::new(Picked::new(header, Selection::FIRST, move |_: &[usize]| Ok(picture.clone())))
}
