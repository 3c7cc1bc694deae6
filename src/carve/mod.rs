//! Seam carving above the backends: sizes, masks, enlarging, animations and views.

mod auto;
mod carver;
mod guide;
mod map;
mod route;
mod views;

use carver::Carver;
use route::Route;
use views::Film;

use crate::backend::{Backend, Frames, Summary};
use crate::job::{Reader, Step, batch_frames};
use crate::model::{Error, Limits, Result, Seamcarve, Shape, Timeline, View};

/// What is left to do for each output frame once a carve is planned.
pub(crate) enum Carved<'a, B: Backend> {
    /// Nothing: this is the result.
    Still(B::Frames),
    /// Nothing: this shows the work in place of the result.
    View(B::Frames),
    Film(Film<B>),
    /// The plan's steps.
    Shared,
    /// The plan's steps, and then a carve of its own.
    PerFrame(PerFrame<'a, B>),
}

impl<B: Backend> Carved<'_, B> {
    /// Whether the frames have no original whose colours must be kept.
    pub fn blends(&self) -> bool {
        matches!(self, Self::PerFrame(rest) if rest.route.blends()) || matches!(self, Self::Film(_))
    }
}

pub(crate) struct PerFrame<'a, B: Backend> {
    options: &'a Seamcarve,
    route: Route,
    guide: Option<B::Frames>,
}

impl<B: Backend> PerFrame<'_, B> {
    pub fn carve(&self, backend: &B, frames: B::Frames) -> Result<B::Frames> {
        let mut carver = Carver::new(backend, self.options, frames, self.guide.clone());
        carver.follow(&self.route)?;
        Ok(carver.frames)
    }
}

/// Reads a whole animation into one picture and a map of its motion, and keeps its first frame.
fn summarise<B: Backend>(backend: &B, reader: &mut Reader<'_, B>) -> Result<[B::Frames; 3]> {
    let (shape, mut first) = (reader.shape(), None);
    let mut history = backend.new_history(shape.times(1))?;
    backend.watch().expect(shape.count as u64);
    while let Some(frames) = reader.read(batch_frames(shape, shape, false), None)? {
        backend.stage("summarise", || backend.add_to_history(&mut history, &frames))?;
        backend.watch().advance(frames.shape().count as u64);
        first.get_or_insert(frames.slice(0..1));
    }
    let first = first.ok_or_else(|| Error::internal("no frame was read"))?;
    let Summary { mean, motion } = backend.stage("summarise", || backend.summarise(history))?;
    Ok([mean, motion, first])
}

/// Finds the seams that all frames share. Gives the output's shape and the way to it.
pub(crate) fn plan<'a, B: Backend>(
    backend: &B,
    reader: &mut Reader<'_, B>,
    options: &'a Seamcarve,
    limits: &Limits,
    timeline: &mut Timeline,
) -> Result<(Shape, Vec<Step<B>>, Carved<'a, B>)> {
    let (input, watch) = (reader.shape(), backend.watch());
    let per_frame = options.is_per_frame(input);
    let pictures = if per_frame { input.count as u64 } else { 1 };
    let route = options.route(input, input, limits)?;
    let masks = guide::from_masks(options, input, watch)?;
    watch.expect(route.seams() * pictures);

    let (picture, motion, first) = if input.count > 1 && !per_frame && options.use_map.is_none() {
        let [mean, motion, first] = summarise(backend, reader)?;
        (mean, Some(motion), first)
    } else {
        let first = reader.read(1, None)?.ok_or_else(|| Error::internal("no frame was read"))?;
        (first.clone(), None, first)
    };
    if input.count > 1 {
        reader.rewind()?;
    }
    let guide = guide::complete(
        backend,
        masks,
        motion,
        options.protects_automatically().then_some(&first),
    )?;
    if options.view == Some(View::Energy) {
        *timeline = Timeline::still();
        let energy = views::energy(backend, &picture, guide.as_ref(), options.energy)?;
        return Ok((energy.shape(), Vec::new(), Carved::View(energy)));
    }

    let mut carver = Carver::new(backend, options, picture, guide);
    if !options.remove.is_empty() && options.use_map.is_none() {
        carver.remove_object(limits)?;
    }
    let route = options.route(input, carver.frames.shape().times(input.count), limits)?;
    if per_frame {
        return Ok((
            route.output,
            carver.steps,
            Carved::PerFrame(PerFrame { options, route, guide: carver.guide }),
        ));
    }
    carver.follow(&route)?;
    Ok(match options.view {
        Some(View::Carving) => {
            let film = Film::new(first, carver.steps, limits)?;
            *timeline = film.timeline();
            (film.shape, Vec::new(), Carved::Film(film))
        }
        Some(_) => {
            *timeline = Timeline::still();
            let seams = views::seams(backend, first, &carver.steps)?;
            (seams.shape(), Vec::new(), Carved::View(seams))
        }
        None if input.count == 1 => (route.output, carver.steps, Carved::Still(carver.frames)),
        None => (route.output, carver.steps, Carved::Shared),
    })
}
