//! A crop that follows the subject along one axis, as a camera operator would.
//!
//! Every frame gets a glance, which tells a cut. Ten times a second there is a closer look, for what
//! moves, for faces and for what stands out. Frames wait while the camera sees what is to come.

mod camera;
mod framing;
mod glance;
mod oddness;

use std::collections::VecDeque;
use std::rc::Rc;

use camera::Camera;
use framing::Framing;
use glance::{Cuts, Glance};

use super::importance::Surveyor;
use super::step::{self, Step};
use super::{Context, retarget};
use crate::backend::{Backend, Frames};
use crate::model::{Delay, Depth, Edge, Filter, Layout, MIB, Need, Resize, Result, Subjects};
use crate::stream::{Batch, Boxed, Header, Stream};

/// Seconds from one look to the next, at least. It is a little under a tenth, so that rounding does
/// not put a look off by a frame.
const LOOK_INTERVAL: f64 = 0.095;
/// The frames from one look to the next, in a usual video.
pub(super) const USUAL_STRIDE: usize = 3;
/// How far ahead the camera sees, in seconds, unless that would take more than these frames or bytes.
const FORESIGHT: f64 = 1.3;
const MOST_WAITING: usize = 160;
const WAITING_BYTES: usize = 512 << 20;
const FEWEST_WAITING: usize = 4;

fn seconds(delay: Delay) -> f64 {
    delay.nanos() as f64 * 1e-9
}

/// How many frames may wait, and about how long they last.
fn waiting_room(input: &Header) -> (usize, f64) {
    let mean_delay = input.length() as f64 * 1e-9 / input.shape().count as f64;
    let in_sight =
        input.rate().map_or(MOST_WAITING, |rate| (FORESIGHT * rate.per_second()).ceil() as usize);
    let frames =
        (WAITING_BYTES / input.size.bytes()).min(in_sight).clamp(FEWEST_WAITING, MOST_WAITING);
    (frames, FORESIGHT.min(frames as f64 * mean_delay))
}

/// Besides a survey's, and its output's.
pub(super) fn need(input: &Header) -> Need {
    // A frame keeps its whole batch alive.
    let frames = waiting_room(input).0 + 2 * input.batch_frames();
    let frames = input.count().map_or(frames, |count| count.min(frames));
    let glances = glance::BYTES * input.batch_frames() as u64;
    Need::frames(input.size.times(frames), Depth::Eight) + Need::host(glances + MIB)
}

/// `layout` says all but where the crop lies.
pub(super) fn open<'a, B: Backend + 'a>(
    context: &Context<B>,
    input: Boxed<'a, B>,
    layout: Layout,
    subjects: Subjects,
    filter: Filter,
    edge: Edge,
) -> Result<Boxed<'a, B>> {
    context.refuse_to_trace()?;
    let backend = context.backend.clone();
    let size = input.header().size;
    let Some(resize) = layout.resize(size, filter, edge) else { return Ok(input) };
    if !layout.crops() {
        return Ok(step::follow(&backend, input, vec![Step::Resize(resize)]));
    }
    let (most_waiting, foresight) = waiting_room(input.header());
    Ok(Box::new(Following {
        header: input.header().resized(layout.output(size), resize.blends),
        surveyor: Surveyor::new(context, subjects, None),
        crop: Crop { layout, filter, edge, place: 0.5, resize },
        progress: Progress::default(),
        most_waiting,
        foresight,
        backend,
        input,
    }))
}

/// The resize that shows the crop at its latest place.
struct Crop {
    layout: Layout,
    filter: Filter,
    edge: Edge,
    /// From 0 to 1, along the axis that is cropped.
    place: f64,
    resize: Resize,
}

impl Crop {
    fn axis(&self) -> usize {
        usize::from(self.layout.y.shown() < self.layout.x.shown())
    }

    /// The share of that axis that it shows.
    fn shown(&self) -> f64 {
        self.layout.x.shown().min(self.layout.y.shown())
    }

    fn apply<B: Backend>(
        &mut self,
        backend: &B,
        frame: &B::Frames,
        place: f64,
    ) -> Result<B::Frames> {
        if place != self.place
            && let Some(resize) =
                self.layout.placed([place; 2]).resize(frame.shape(), self.filter, self.edge)
        {
            self.place = place;
            self.resize = resize;
        }
        backend.stage("resize", || backend.resize(frame, &self.resize))
    }
}

struct Waiting<F> {
    frame: F,
    delay: Delay,
    /// When it begins, in seconds.
    time: f64,
    /// Whether it is the first after a cut.
    is_cut: bool,
}

/// The last look.
struct Looked {
    time: f64,
    /// Of the last frame in which anything had changed.
    glance: Glance,
    framing: Framing,
}

struct Progress<F> {
    /// Frames that have had their glance, but have not yet joined those that wait.
    unseen: VecDeque<(F, Delay, Glance)>,
    waiting: VecDeque<Waiting<F>>,
    /// One for each shot among those that wait.
    cameras: VecDeque<Camera>,
    cuts: Cuts,
    looked: Option<Looked>,
    /// When the next frame begins.
    time: f64,
    /// Of the last frame that was given.
    place: Option<f64>,
}

impl<F> Default for Progress<F> {
    fn default() -> Self {
        Self {
            unseen: VecDeque::new(),
            waiting: VecDeque::new(),
            cameras: VecDeque::new(),
            cuts: Cuts::default(),
            looked: None,
            time: 0.0,
            place: None,
        }
    }
}

struct Following<'a, B: Backend> {
    backend: Rc<B>,
    input: Boxed<'a, B>,
    header: Header,
    surveyor: Surveyor<B>,
    crop: Crop,
    most_waiting: usize,
    /// In seconds.
    foresight: f64,
    progress: Progress<B::Frames>,
}

impl<B: Backend> Following<'_, B> {
    /// Lets one more frame wait, and says whether there was one. Frames come in one at a time, so
    /// that the result does not depend on the size of a batch.
    fn admit(&mut self) -> Result<bool> {
        let backend = &*self.backend;
        if self.progress.unseen.is_empty()
            && let Some(Batch { frames, delays }) =
                self.input.next(self.input.header().batch_frames())?
        {
            let glances =
                backend.stage("glance", || Glance::at(backend, &frames, self.crop.layout.crop))?;
            let each = delays.into_iter().zip(glances).enumerate();
            self.progress.unseen.extend(
                each.map(|(at, (delay, glance))| (frames.slice(at..at + 1), delay, glance)),
            );
        }
        let Some((frame, delay, glance)) = self.progress.unseen.pop_front() else {
            return Ok(false);
        };
        let time = self.progress.time;
        let is_cut = self.progress.cuts.precedes(&glance);
        if is_cut || self.progress.cameras.is_empty() {
            self.progress.cameras.push_back(Camera::new(self.foresight));
            self.progress.looked = None;
        }
        if self.progress.looked.as_ref().is_none_or(|looked| time >= looked.time + LOOK_INTERVAL) {
            self.look(&frame, glance, time)?;
        }
        self.progress.time += seconds(delay);
        self.progress.waiting.push_back(Waiting { frame, delay, time, is_cut });
        Ok(true)
    }

    fn look(&mut self, frame: &B::Frames, glance: Glance, time: f64) -> Result<()> {
        let watch = self.backend.watch();
        let last = self.progress.looked.take();
        let change =
            watch.stage("motion", || Ok(last.as_ref().map(|last| glance.since(&last.glance))))?;
        let looked = match last {
            // Noise alone must not sway what is found, or a still scene could drift.
            Some(last) if change.as_ref().is_some_and(|change| change.is_nothing()) => {
                Looked { time, ..last }
            }
            _ => {
                let importance = self.surveyor.importance(frame)?;
                let (weights, faces) =
                    retarget::part_of(&importance, self.crop.layout.crop, frame.shape());
                let oddness = oddness::oddness(&glance.0);
                let mut framing =
                    Framing::new(self.crop.axis(), self.crop.shown(), &weights, &oddness);
                if let Some((change, last)) = change.zip(last) {
                    framing.add_motion(&change, &weights, &last.framing);
                }
                Looked { time, glance, framing: framing.with_faces(&faces) }
            }
        };
        if let Some(camera) = self.progress.cameras.back_mut() {
            camera.see(time, looked.framing.losses());
        }
        self.progress.looked = Some(looked);
        Ok(())
    }

    /// Whether the first of the frames that wait has seen enough of what follows it.
    fn is_ready(&self) -> bool {
        let Progress { waiting, time, .. } = &self.progress;
        waiting.len() >= self.most_waiting
            || waiting.front().is_some_and(|first| *time > first.time + FORESIGHT)
    }

    fn next_frame(&mut self) -> Result<Option<(B::Frames, Delay)>> {
        while !self.is_ready() && self.admit()? {}
        let Progress { waiting, cameras, place, .. } = &mut self.progress;
        let Some(Waiting { frame, delay, time, is_cut }) = waiting.pop_front() else {
            return Ok(None);
        };
        if is_cut {
            cameras.pop_front();
        }
        let now = self.backend.watch().stage("plan", || Ok(cameras[0].place_at(time, *place)))?;
        *place = Some(now);
        Ok(Some((self.crop.apply(&*self.backend, &frame, now)?, delay)))
    }
}

impl<B: Backend> Stream<B> for Following<'_, B> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn next(&mut self, most: usize) -> Result<Option<Batch<B::Frames>>> {
        let each = std::iter::from_fn(|| self.next_frame().transpose()).take(most);
        let (parts, delays): (Vec<B::Frames>, Vec<Delay>) = each.collect::<Result<_>>()?;
        if parts.is_empty() {
            return Ok(None);
        }
        Ok(Some(Batch { frames: self.backend.concatenate(parts)?, delays }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.progress = Progress::default();
        self.input.rewind()
    }
}
