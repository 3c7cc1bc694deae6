//! Finds what matters in a picture or an animation, for every operation that asks.
//!
//! The backend does all work on pixels. What the host does with the resulting cells is written
//! once, so both backends find the same.

mod builtin;
mod detail;
#[cfg_attr(not(feature = "dinov2"), path = "no_dinov2.rs")]
mod dinov2;
#[cfg_attr(not(feature = "faces"), path = "no_faces.rs")]
mod faces;
mod grid;
mod sampling;

use std::rc::Rc;
use std::sync::Arc;

pub(super) use detail::{Detail, cells_of, thumbnail};
pub(crate) use dinov2::Dinov2;
pub(super) use grid::{Grid, mean, peak};
pub(super) use sampling::{SAMPLES, Sampler};

use super::{Context, Stage};
use crate::backend::{Backend, Frames};
use crate::options::{Subjects, grey_level};
use crate::pixels::{Depth, Face, Importance, Picture, Shape, whole};
use crate::runtime::{Error, MIB, Need, Result, WarningKind};
use crate::stream::Boxed;
use detail::Measured;

/// Scores below the first quantile count for nothing, and those over the second in full.
const QUANTILES: std::ops::Range<f32> = 0.2..0.95;
/// Scores that span less are those of a picture with no subject, and are not spread out fully.
const FAINT_SCORE: f32 = 0.25;
/// A face that takes this share of the picture's height is its subject, and the rest counts for less.
const PORTRAIT_FACE: f32 = 0.08;
const BESIDE_A_PORTRAIT: f32 = 0.75;
const BODY: f32 = 0.8;
/// A user's map is kept with up to this many pixels to a side, which is finer than any use of it.
const MAP_SIDE: u32 = 384;

/// All that is known of a picture.
pub(super) struct Survey {
    pub importance: Importance,
    pub detail: Detail,
}

/// Surveys frames, as an operation's options ask.
pub(super) struct Surveyor<B> {
    pub backend: Rc<B>,
    dinov2: Arc<Dinov2>,
    subjects: Subjects,
    given: Option<Importance>,
}

impl<B: Backend> Surveyor<B> {
    pub fn new(context: &Context<B>, subjects: Subjects, given: Option<&Importance>) -> Self {
        if given.is_some_and(|given| given.levels().iter().all(|&level| level == 0)) {
            let message = "the importance map is all black, so it marks nothing";
            context.backend.runtime().report.warn(WarningKind::EmptyMask, message);
        }
        Self {
            backend: context.backend.clone(),
            dinov2: context.dinov2.clone(),
            subjects,
            given: given.cloned(),
        }
    }

    /// The importance of one frame, or the one that was given.
    pub fn importance(&self, frame: &B::Frames) -> Result<Importance> {
        self.given.clone().map_or_else(|| Ok(self.survey(frame)?.importance), Ok)
    }

    pub fn survey(&self, frame: &B::Frames) -> Result<Survey> {
        let backend = &*self.backend;
        let picture = backend.stage("measure", || Measured::new(backend, frame))?;
        let importance = self.given.clone().map_or_else(|| self.find(&picture), Ok)?;
        Ok(Survey { importance, detail: Detail::of(&picture.cells) })
    }

    fn find(&self, picture: &Measured<B::Frames>) -> Result<Importance> {
        let backend = &*self.backend;
        let scores = backend.stage("subjects", || match self.subjects {
            Subjects::Builtin => Ok(builtin::scores(&picture.cells)),
            Subjects::Dinov2 => self.dinov2.scores(backend, picture),
        })?;
        let faces = backend.stage("faces", || faces::find(backend, picture))?;
        let weights = with_people(scores.spread(QUANTILES, FAINT_SCORE), &faces);
        Ok(Importance { weights: Arc::new(weights.levels()), faces: faces.into() })
    }
}

fn with_people(mut weights: Grid, faces: &[Face]) -> Grid {
    if faces.iter().any(|face| face.size[1] > PORTRAIT_FACE) {
        weights = weights.map(|weight| weight * BESIDE_A_PORTRAIT);
    }
    for face in faces {
        weights.raise(face.body(), BODY);
        weights.raise(face.head(), 1.0);
    }
    weights
}

impl Importance {
    /// Its weights in these cells, with the highest at 1.
    pub(super) fn grid(&self, cells: Shape) -> Grid {
        let grid = Grid::of_levels(&self.weights).regridded(self.weights.shape.rect(), cells);
        let highest = grid.pixels.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        grid.map(|weight| weight / highest)
    }
}

/// Takes the first frame of `input` for a map of weights. Only a small form of it leaves the backend.
pub(crate) fn weights<B: Backend>(backend: &B, mut input: Boxed<'_, B>) -> Result<Importance> {
    let frame = input.next(1)?.ok_or_else(|| Error::internal("no frame was read"))?.frames;
    let shape = frame.shape();
    let scale = (f64::from(MAP_SIDE) / f64::from(shape.width.max(shape.height))).min(1.0);
    let size =
        Shape::still(whole(f64::from(shape.width) * scale), whole(f64::from(shape.height) * scale));
    let small = backend.download_picture(&thumbnail(backend, &frame, shape.rect(), size)?)?;
    let levels = small.pixels.iter().map(|pixel| grey_level(&pixel.to_le_bytes())).collect();
    Ok(Importance { weights: Arc::new(Picture::new(size, levels)), faces: Arc::default() })
}

impl Stage {
    /// Adds the memory of a search for subjects in the present frames.
    pub(super) fn add_survey_need(&mut self, subjects: Subjects) {
        if self.header.depth == Depth::Sixteen {
            self.need += Need::frames(self.header.size, Depth::Eight);
        }
        self.add_taps(self.header.size, Shape::still(256, 256));
        self.need += match subjects {
            Subjects::Builtin => Need::host(8 * MIB) + Need::backend(16 * MIB),
            // The first job to use the model also reads it.
            Subjects::Dinov2 => Need::host(200 * MIB) + Need::backend(56 * MIB),
        };
    }

    /// Adds the time of that search.
    pub(super) fn add_survey_cost(&mut self, subjects: Subjects, pictures: usize) {
        let pictures = pictures as f64;
        let cost = &mut self.cost;
        match subjects {
            Subjects::Builtin => {
                cost.one_core += pictures * 12e-3;
                // The face detector's layers are too small to gain much from threads.
                cost.cpu_one_thread += pictures * 12e-3;
                cost.gpu += pictures * 1e-3;
            }
            Subjects::Dinov2 => {
                cost.one_core += pictures * 0.5;
                cost.cpu += pictures * 0.5 / self.conditions.threads.min(8) as f64;
                cost.gpu += pictures * 8e-3;
            }
        }
    }
}
