//! Takes frames along a route, and notes each step so that other frames can follow.

use super::auto::Reading;
use super::plan::{MAP_BYTES, USUAL_ROUNDS};
use super::route::Route;
use super::subject::Subject;
use crate::backend::params::DEAREST_TURN;
use crate::backend::{Backend, Frames, SeamSearch};
use crate::ops::step::Step;
use crate::options::{Energy, Seamcarve};
use crate::pixels::{Depth, Edge, Filter, Importance, Layout, Resize, Shape, Shrink};
use crate::runtime::{Need, Result, WarningKind};

pub(super) struct Carver<'a, B: Backend> {
    pub backend: &'a B,
    pub options: &'a Seamcarve,
    pub frames: B::Frames,
    /// Goes through every step that the frames do.
    pub guide: Option<B::Frames>,
    /// So does this, which has a picture for each frame: see `auto.rs`.
    pub steering: Option<B::Frames>,
    /// Whether searches heed it.
    is_steered: bool,
    pub steps: Vec<Step<B>>,
    /// Seams always run down, so height is carved on the transposed picture.
    turned: bool,
}

/// What a seam of this length pays for a step aside. liblqr charges the rigidity over the length,
/// where a slope from black to white in one pixel has an energy of 1.
fn turn_cost(options: &Seamcarve, length: u32) -> u32 {
    let steepest_slope = match options.energy {
        Energy::Forward => 2.0 * 3.0 * 255.0,
        Energy::Backward => 8.0 * 3.0 * 255.0,
    };
    ((options.rigidity.0 * steepest_slope / f64::from(length)).ceil() as u32).min(DEAREST_TURN)
}

/// The step that scales frames of the size `from`, which have been through `shrink`, if any must.
pub(super) fn scaling<B: Backend>(from: Shape, shrink: Shrink, to: Shape) -> Option<Step<B>> {
    let layout = Layout::stretch(from, to).after(shrink);
    layout.resize(from, Filter::Auto, Edge::Clamp).map(Step::Resize)
}

/// Scales a guide or a steering picture. Lanczos's ripples would mark pixels beside a mask, and
/// unmark some inside.
pub(super) fn scale_marks<B: Backend>(
    backend: &B,
    marks: &B::Frames,
    to: Shape,
) -> Result<B::Frames> {
    let how = Resize::stretch(marks.shape(), to, Filter::Area);
    how.map_or(Ok(marks.clone()), |how| backend.resize(marks, &how))
}

impl<'a, B: Backend> Carver<'a, B> {
    pub fn new(
        backend: &'a B,
        options: &'a Seamcarve,
        frames: B::Frames,
        guide: Option<B::Frames>,
        steering: Option<B::Frames>,
    ) -> Self {
        let steps = Vec::new();
        Self { backend, options, frames, guide, steering, is_steered: true, steps, turned: false }
    }

    pub fn of_subject(
        backend: &'a B,
        options: &'a Seamcarve,
        subject: &Subject<B::Frames>,
    ) -> Self {
        let Subject { picture, guide, steering, .. } = subject;
        Self::new(backend, options, picture.clone(), guide.clone(), steering.clone())
    }

    /// A carver of the same frames, which has taken no step yet.
    pub fn for_trial(&self) -> Self {
        let Self { backend, options, frames, guide, steering, .. } = self;
        Self::new(backend, options, frames.clone(), guide.clone(), steering.clone())
    }

    /// A carver of the subject, with any object removed, and the route that is left for it.
    pub fn start(
        backend: &'a B,
        options: &'a Seamcarve,
        subject: &Subject<B::Frames>,
        input: Shape,
    ) -> Result<(Self, Route)> {
        let carver = Self::of_subject(backend, options, subject).without_object(options, input)?;
        let start = match options.remove.is_empty() {
            true => input,
            false => carver.frames.shape().times(input.count),
        };
        let route = options.route(input, start, &backend.runtime().limits)?;
        if start != input && options.scale_first {
            // What is left may have to be scaled up further than the plan could tell.
            let threads = backend.runtime().workers.count() as u64;
            backend.reserve(route.need(options, Depth::Sixteen, 1, threads))?;
        }
        Ok((carver, Route { shrink: subject.shrink, ..route }))
    }

    fn take(&mut self, step: Step<B>) -> Result<()> {
        self.frames = step.apply(self.backend, &self.frames)?;
        for marks in self.guide.iter_mut().chain(&mut self.steering) {
            *marks = match &step {
                Step::Resize(how) => scale_marks(self.backend, marks, how.output(marks.shape()))?,
                _ => step.apply(self.backend, marks)?,
            };
        }
        self.steps.push(step);
        Ok(())
    }

    pub fn turn(&mut self, turned: bool) -> Result<()> {
        if std::mem::replace(&mut self.turned, turned) == turned {
            Ok(())
        } else {
            self.take(Step::Transpose)
        }
    }

    /// The frames are of the size `from`, but for `shrink`.
    fn scale(&mut self, from: Shape, shrink: Shrink, to: Shape) -> Result<()> {
        scaling(from, shrink, to).map_or(Ok(()), |step| self.take(step))
    }

    /// The importance that the options give, if they do, less what the steps so far have taken.
    pub fn given_importance(&self) -> Result<Option<Importance>> {
        if self.steps.is_empty() || self.options.importance.is_none() {
            return Ok(self.options.importance.clone());
        }
        Ok(self.read_steering()?.map(|reading| reading.importance()))
    }

    pub fn read_steering(&self) -> Result<Option<Reading>> {
        self.steering.as_ref().map(|steering| Reading::of(self.backend, steering)).transpose()
    }

    pub fn search(&self, seams: u32, anchor: Option<u32>) -> Result<(B::Map, bool)> {
        let Seamcarve { method, energy, .. } = *self.options;
        let reading = if self.is_steered { self.read_steering()? } else { None };
        let costs = reading.map(|reading| reading.column_costs());
        let guide = self.guide.as_ref();
        let turn = turn_cost(self.options, self.frames.shape().height);
        let search = SeamSearch {
            seams,
            method,
            energy,
            guide,
            column_costs: costs.as_deref(),
            anchor,
            turn,
            seams_per_pass: self.options.seams_per_pass.unwrap_or(1),
        };
        let backend = self.backend;
        backend.stage("find seams", || backend.find_seams(&backend.narrow(&self.frames)?, &search))
    }

    pub fn warn_of_crossing(&self) {
        let message = "the protected area leaves too little room, so some seams cross it";
        self.backend.runtime().report.warn(WarningKind::ProtectionCrossed, message);
    }

    pub fn take_seams(
        &mut self,
        (map, forced): (B::Map, bool),
        count: u32,
        insert: bool,
    ) -> Result<()> {
        if forced {
            self.warn_of_crossing();
        }
        let rounds = self.steps.iter().filter(|step| matches!(step, Step::Seams { .. })).count();
        if rounds >= USUAL_ROUNDS {
            // An animation's frames will follow, and leave their last with each step.
            self.backend.reserve(Need::backend(self.frames.shape().at(MAP_BYTES + 4)))?;
        }
        self.take(Step::Seams { map, count, insert })
    }

    /// Doubles the seams that would have been removed first. Taking over half of them would only
    /// stretch the picture, so larger changes go in rounds.
    fn widen(&mut self, width: u32) -> Result<()> {
        let mut blocked = false;
        while let now = self.frames.shape().width
            && now < width
        {
            let mut count = (width - now).min(now.div_ceil(2));
            let mut found = self.search(count, None)?;
            // Smaller rounds may fit beside a protected area.
            if found.1 && !blocked {
                blocked = self.search(1, None)?.1;
                while found.1 && !blocked && count > 1 {
                    count /= 2;
                    found = self.search(count, None)?;
                }
            }
            self.take_seams(found, count, true)?;
        }
        Ok(())
    }

    fn change_width(&mut self, width: u32) -> Result<()> {
        let shape = self.frames.shape();
        let count = shape.width.abs_diff(width);
        let insert = width > shape.width;
        match &self.options.use_map {
            Some(map) => {
                let map = self.backend.upload_map(&map.for_change(shape, self.turned, count)?)?;
                self.take_seams((map, false), count, insert)
            }
            None if insert => self.widen(width),
            None => self.take_seams(self.search(count, None)?, count, false),
        }
    }

    fn change_size(&mut self, route: &Route) -> Result<()> {
        if route.carved.width != route.scaled.width {
            self.change_width(route.carved.width)?;
        }
        if route.carved.height != route.scaled.height {
            self.turn(true)?;
            self.change_width(route.carved.height)?;
        }
        Ok(())
    }

    pub fn damage(&self, before: &Reading) -> Result<Option<&'static str>> {
        Ok(self.read_steering()?.and_then(|after| after.damage(before)))
    }

    /// Takes the seams that no importance would steer, and says so, if they spare what matters.
    /// Otherwise it changes nothing.
    fn try_plain_seams(&mut self, route: &Route, before: &Reading) -> Result<bool> {
        let mut plain = self.for_trial();
        plain.is_steered = false;
        plain.change_size(route)?;
        if plain.damage(before)?.is_some() {
            self.backend.runtime().report.expect(route.seams());
            return Ok(false);
        }
        plain.steps.splice(..0, self.steps.drain(..));
        *self = plain;
        Ok(true)
    }

    fn change_size_by_importance(&mut self, route: &Route, before: &Reading) -> Result<()> {
        // Frames that chose for themselves would jump between two kinds of result.
        let is_shared = !self.options.is_per_frame(route.start) && !self.options.ramps();
        if self.options.protects_automatically()
            && is_shared
            && self.try_plain_seams(route, before)?
        {
            return Ok(());
        }
        self.change_size(route)?;
        if let Some(part) = self.damage(before)? {
            let message =
                format!("seams had to cut through {part}; `method=smart` would keep its shape");
            self.backend.runtime().report.warn(WarningKind::SubjectDamaged, message);
        }
        Ok(())
    }

    /// Takes a route as far as its seams go. The frames may be left turned.
    pub fn carve(&mut self, route: &Route) -> Result<()> {
        self.scale(route.start, route.shrink, route.scaled)?;
        match self.read_steering()? {
            Some(before) => self.change_size_by_importance(route, &before),
            None => self.change_size(route),
        }
    }

    pub fn run(&mut self, route: &Route) -> Result<()> {
        self.carve(route)?;
        self.guide = None;
        self.steering = None;
        self.turn(false)?;
        self.scale(route.carved, Shrink::NONE, route.output)
    }
}
