//! The operations that a plan is made of.

use std::sync::Arc;

use crate::backend::Backend;
use crate::model::{Color, Resampling, Result};

pub(crate) enum Step<B: Backend> {
    Resample(Arc<Resampling>),
    Flatten(Color),
    Transpose,
    Seams { map: B::Map, count: u32, insert: bool },
}

impl<B: Backend> Step<B> {
    pub fn apply(&self, backend: &B, frames: &B::Frames) -> Result<B::Frames> {
        match self {
            Self::Resample(how) => backend.stage("resize", || backend.resample(frames, how)),
            Self::Flatten(colour) => backend.stage("flatten", || backend.flatten(frames, *colour)),
            Self::Transpose => backend.stage("transpose", || backend.transpose(frames)),
            Self::Seams { map, count, insert } => {
                backend.stage("apply seams", || backend.apply_seams(frames, map, *count, *insert))
            }
        }
    }

    pub fn apply_all(steps: &[Self], backend: &B, frames: B::Frames) -> Result<B::Frames> {
        steps.iter().try_fold(frames, |frames, step| step.apply(backend, &frames))
    }

    /// Whether it gives opaque pixels colours that the input lacks.
    pub fn blends(&self) -> bool {
        matches!(self, Self::Resample(how) if how.blends)
            || matches!(self, Self::Seams { insert: true, .. })
    }
}
