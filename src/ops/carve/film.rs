//! A film of a carve: the picture at stages of it, each in the corner of a canvas that holds all.

use std::rc::Rc;
use std::time::Duration;

use super::route::Route;
use crate::backend::{Backend, Frames};
use crate::ops::step::Step;
use crate::pixels::{Delay, Picture, Shape, Timeline};
use crate::runtime::Result;
use crate::stream::{Batch, Boxed, Header, Stream};

/// A film has about this many frames.
pub(super) const FRAMES: u32 = 48;
const DELAY: Delay = Delay::new(Duration::from_millis(60));
/// For its first frame and its last.
const LONG_DELAY: Delay = Delay::new(Duration::from_millis(800));

/// The fewest frames that a film of this route has. Each further round of seams may add one.
pub(super) fn frames_for(route: &Route) -> usize {
    let stride = route.seams().div_ceil(FRAMES.into()).max(1);
    let scalings =
        [route.start.size() != route.scaled.size(), route.carved.size() != route.output.size()];
    1 + route.seams().div_ceil(stride) as usize + scalings.into_iter().filter(|&is| is).count()
}

/// What one frame shows: the steps that are done, and how many seams of the next.
#[derive(Clone, Copy, Default)]
struct Moment {
    steps: usize,
    seams: u32,
}

/// How far a film has got.
struct Progress<F> {
    frame: usize,
    /// The picture after `steps` steps, and whether it then lies transposed.
    picture: F,
    steps: usize,
    turned: bool,
}

impl<F> Progress<F> {
    fn start(picture: F) -> Self {
        Self { frame: 0, picture, steps: 0, turned: false }
    }
}

struct Film<B: Backend> {
    backend: Rc<B>,
    header: Header,
    original: B::Frames,
    steps: Vec<Step<B>>,
    moments: Vec<Moment>,
    progress: Progress<B::Frames>,
}

pub(super) fn open<'a, B: Backend + 'a>(
    backend: &Rc<B>,
    input: &Header,
    original: B::Frames,
    steps: Vec<Step<B>>,
) -> Result<Boxed<'a, B>> {
    let (moments, canvas) = moments(original.shape(), &steps);
    let count = moments.len();
    backend.runtime().limits.check_output("the film", canvas.times(count))?;
    let delay = |frame: usize| if frame == 0 || frame + 1 == count { LONG_DELAY } else { DELAY };
    let timeline = Timeline { delays: (0..count).map(delay).collect(), plays: 0 };
    Ok(Box::new(Film {
        backend: backend.clone(),
        header: input.resized(canvas, true).retimed(timeline),
        progress: Progress::start(original.clone()),
        original,
        steps,
        moments,
    }))
}

/// The moments to show, and the size that holds the picture at each.
fn moments<B: Backend>(mut size: Shape, steps: &[Step<B>]) -> (Vec<Moment>, Shape) {
    let seams = |step: &Step<B>| if let Step::Seams { count, .. } = step { *count } else { 0 };
    let stride = steps.iter().map(seams).sum::<u32>().div_ceil(FRAMES).max(1) as usize;
    let mut moments = vec![Moment::default()];
    let mut canvas = size;
    let mut turned = false;
    for (done, step) in steps.iter().enumerate() {
        size = step.output(size);
        if matches!(step, Step::Transpose) {
            turned = !turned;
            continue;
        }
        let partway = (0..seams(step)).step_by(stride).skip(1);
        moments.extend(partway.map(|seams| Moment { steps: done, seams }));
        moments.push(Moment { steps: done + 1, seams: 0 });
        let upright = if turned { size.transposed() } else { size };
        canvas = canvas.sized(canvas.width.max(upright.width), canvas.height.max(upright.height));
    }
    (moments, canvas)
}

impl<B: Backend> Film<B> {
    /// Moments must be asked for in order.
    fn picture_at(&mut self, moment: Moment) -> Result<B::Frames> {
        let backend = &*self.backend;
        let progress = &mut self.progress;
        for step in &self.steps[progress.steps..moment.steps] {
            progress.picture = step.apply(backend, &progress.picture)?;
            progress.turned ^= matches!(step, Step::Transpose);
        }
        progress.steps = moment.steps;
        let picture = match self.steps.get(moment.steps) {
            Some(Step::Seams { map, insert, .. }) => {
                backend.apply_seams(&progress.picture, map, moment.seams, *insert)?
            }
            _ => progress.picture.clone(),
        };
        if progress.turned { backend.transpose(&picture) } else { Ok(picture) }
    }
}

impl<B: Backend> Stream<B> for Film<B> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn next(&mut self, _: usize) -> Result<Option<Batch<B::Frames>>> {
        let frame = self.progress.frame;
        let Some(&moment) = self.moments.get(frame) else { return Ok(None) };
        let picture = self.picture_at(moment)?;
        let mut canvas = Picture::blank(self.header.size);
        canvas.paste(&self.backend.download_picture(&picture)?, 0, 0, 0);
        self.progress.frame += 1;
        let delays = self.header.delays(frame..frame + 1);
        Ok(Some(Batch { frames: self.backend.upload_picture(&canvas)?, delays }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.progress = Progress::start(self.original.clone());
        Ok(())
    }
}
