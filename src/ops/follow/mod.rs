//! A crop that follows the subject along one axis, as a camera operator would.
//!
//! Every frame gets a glance, which tells a cut. Ten times a second there is a closer look, for what
//! moves, for faces and for what stands out. Frames wait while the camera sees what is to come.

mod camera;
mod framing;
mod glance;
mod oddness;
mod scanner;

use std::collections::VecDeque;
use std::rc::Rc;

use camera::Camera;
use framing::Framing;
use glance::{Change, Glance};
use scanner::{Look, Scan, Scanner};

use super::importance::{Grid, Surveyor};
use super::retarget::Scene;
use super::step::{self, Step};
use super::{Context, Stage};
use crate::backend::{Backend, Frames};
use crate::options::Subjects;
use crate::pixels::{Curves, Delay, Depth, Edge, Filtering, Layout, Resize, Shape};
use crate::runtime::{MIB, Need, Result, Task};
use crate::stream::{Batch, Boxed, Header, Stream};

/// The frames from one look to the next, in a usual video.
const USUAL_STRIDE: usize = 3;
/// How far ahead the camera sees, in seconds, unless that would take more than these frames or bytes.
const FORESIGHT: f64 = 1.3;
const MAX_WAITING: usize = 160;
const WAITING_BYTES: usize = 512 << 20;
const MIN_WAITING: usize = 4;

/// How many frames may wait, and about how long they last.
fn waiting_room(input: &Header) -> (usize, f64) {
    let mean_delay = input.length() as f64 * 1e-9 / input.shape().count as f64;
    let in_sight =
        input.rate().map_or(MAX_WAITING, |rate| (FORESIGHT * rate.per_second()).ceil() as usize);
    let frames = (WAITING_BYTES / input.size.bytes()).min(in_sight).clamp(MIN_WAITING, MAX_WAITING);
    (frames, FORESIGHT.min(frames as f64 * mean_delay))
}

/// Adds what following takes, besides a survey's memory and the output's.
pub(super) fn plan(stage: &mut Stage, subjects: Subjects) {
    stage.add_survey_cost(subjects, stage.frames().div_ceil(USUAL_STRIDE));
    let input = &stage.header;
    // A frame keeps its whole batch alive, and the scanner has one more.
    let frames = waiting_room(input).0 + 3 * input.batch_frames();
    let frames = input.count().map_or(frames, |count| count.min(frames));
    let glances = 2 * glance::BYTES * input.batch_frames() as u64;
    stage.need += Need::frames(input.size.times(frames), Depth::Eight) + Need::host(glances + MIB);
}

/// How the crop is resized.
pub(super) struct Scaling {
    pub filtering: Filtering,
    pub edge: Edge,
    /// The frames', if it is in linear light.
    pub curves: Option<Curves>,
}

impl Scaling {
    fn resize(&self, layout: Layout, input: Shape) -> Option<Resize> {
        Some(layout.resize(input, self.filtering, self.edge)?.in_light(self.curves.as_ref()))
    }
}

/// `layout` says all but where the crop lies.
pub(super) fn open<'a, B: Backend + 'a>(
    context: &Context<B>,
    input: Boxed<'a, B>,
    layout: Layout,
    subjects: Subjects,
    scaling: Scaling,
) -> Result<Boxed<'a, B>> {
    context.refuse_to_trace()?;
    let backend = context.backend.clone();
    let size = input.header().size;
    let Some(mut resize) = scaling.resize(layout, size) else { return Ok(input) };
    if !layout.crops() {
        return Ok(step::attach(&backend, input, vec![Step::Resize(resize)]));
    }
    let has_steady_outline = input.header().needs_steady_outline();
    if has_steady_outline {
        resize.steady_outline();
    }
    let (max_waiting, foresight) = waiting_room(input.header());
    Ok(Box::new(Following {
        header: input.header().resized(layout.output(size), resize.blends),
        surveyor: Surveyor::new(context, subjects, None),
        crop: Crop { layout, scaling, has_steady_outline, place: 0.5, resize },
        progress: Progress::default(),
        max_waiting,
        foresight,
        backend,
        input,
    }))
}

/// The resize that shows the crop at its latest place.
struct Crop {
    layout: Layout,
    scaling: Scaling,
    has_steady_outline: bool,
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
            && let Some(resize) = self.scaling.resize(self.layout.placed([place; 2]), frame.shape())
        {
            self.place = place;
            self.resize = resize;
            if self.has_steady_outline {
                self.resize.steady_outline();
            }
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

/// A batch that the scanner is going through, while the one before it is worked on.
struct Coming<F> {
    batch: Batch<F>,
    sighted: Task<(Scanner, Vec<Scan>)>,
}

struct Progress<F> {
    /// Until it has the first batch.
    scanner: Option<Scanner>,
    coming: Option<Coming<F>>,
    /// Frames that have been sighted, but have not yet joined those that wait.
    sighted: VecDeque<(F, Delay, Scan)>,
    waiting: VecDeque<Waiting<F>>,
    /// One for each shot among those that wait.
    cameras: VecDeque<Camera>,
    /// At the last look.
    framing: Option<Framing>,
    /// When the last of the frames that wait ends.
    time: f64,
    /// Of the last frame that was given.
    place: Option<f64>,
}

impl<F> Default for Progress<F> {
    fn default() -> Self {
        Self {
            scanner: Some(Scanner::default()),
            coming: None,
            sighted: VecDeque::new(),
            waiting: VecDeque::new(),
            cameras: VecDeque::new(),
            framing: None,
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
    max_waiting: usize,
    /// In seconds.
    foresight: f64,
    progress: Progress<B::Frames>,
}

impl<B: Backend> Following<'_, B> {
    /// Reads a batch, if there is one, and sets the scanner to work on it.
    fn send_out(&mut self, mut scanner: Scanner) -> Result<()> {
        let backend = &*self.backend;
        let Some(batch) = self.input.next(self.input.header().batch_frames())? else {
            return Ok(());
        };
        let glances = backend
            .stage("glance", || Glance::at(backend, &batch.frames, self.crop.layout.crop))?;
        let each = glances.into_iter().zip(batch.delays.clone());
        let detached = backend.runtime().detached();
        let sighted = backend.runtime().workers.threads.start(move || {
            let scans = each
                .map(|(glance, delay)| detached.stop.check().map(|()| scanner.scan(glance, delay)))
                .collect::<Result<_>>()?;
            Ok((scanner, scans))
        });
        self.progress.coming = Some(Coming { batch, sighted });
        Ok(())
    }

    /// Takes the scanner's batch, and gives it the next.
    fn take_in(&mut self) -> Result<()> {
        if let Some(scanner) = self.progress.scanner.take() {
            self.send_out(scanner)?;
        }
        let Some(Coming { batch, sighted }) = self.progress.coming.take() else { return Ok(()) };
        let runtime = self.backend.runtime();
        let (scanner, scans) = runtime.stage("motion", || runtime.workers.wait(sighted))?;
        for (at, (delay, scan)) in batch.delays.into_iter().zip(scans).enumerate() {
            self.progress.sighted.push_back((batch.frames.slice(at..at + 1), delay, scan));
        }
        self.send_out(scanner)
    }

    /// Lets one more frame wait, and says whether there was one. Frames come in one at a time, so
    /// that the result does not depend on the size of a batch.
    fn admit(&mut self) -> Result<bool> {
        if self.progress.sighted.is_empty() {
            self.take_in()?;
        }
        let Some((frame, delay, scan)) = self.progress.sighted.pop_front() else {
            return Ok(false);
        };
        let Scan { time, end, is_cut, look } = scan;
        if is_cut || self.progress.cameras.is_empty() {
            self.progress.cameras.push_back(Camera::new(self.foresight));
        }
        if let Some(Look::Fresh { oddness, change }) = &look {
            self.progress.framing = Some(self.framing(&frame, oddness, change.as_ref())?);
        }
        let Progress { cameras, framing, .. } = &mut self.progress;
        if let (Some(_), Some(camera), Some(framing)) = (look, cameras.back_mut(), framing) {
            camera.see(time, framing.losses());
        }
        self.progress.time = end;
        self.progress.waiting.push_back(Waiting { frame, delay, time, is_cut });
        Ok(true)
    }

    fn framing(
        &self,
        frame: &B::Frames,
        oddness: &Grid,
        change: Option<&Change>,
    ) -> Result<Framing> {
        let importance = self.surveyor.importance(frame)?;
        let Scene { weights, faces, .. } =
            Scene::within(&importance, self.crop.layout.crop, frame.shape());
        let mut framing = Framing::new(self.crop.axis(), self.crop.shown(), &weights, oddness);
        if let Some((change, last)) = change.zip(self.progress.framing.as_ref()) {
            framing.add_motion(change, &weights, last);
        }
        Ok(framing.with_faces(&faces))
    }

    /// Whether the first of the frames that wait has seen enough of what follows it.
    fn is_ready(&self) -> bool {
        let Progress { waiting, time, .. } = &self.progress;
        waiting.len() >= self.max_waiting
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
        let now = self.backend.runtime().stage("plan", || Ok(cameras[0].place_at(time, *place)))?;
        *place = Some(now);
        Ok(Some((self.crop.apply(&*self.backend, &frame, now)?, delay)))
    }
}

impl<B: Backend> Stream<B> for Following<'_, B> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        let each = std::iter::from_fn(|| self.next_frame().transpose()).take(max);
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
