//! What all operations of one job share.

use std::rc::Rc;
use std::sync::Arc;

use super::Conditions;
use super::importance::Dinov2;
use super::step::Step;
use super::uv::Uv;
use crate::backend::Backend;
use crate::pixels::{Shape, Shrink};
use crate::runtime::{Error, Limits, Result};
use crate::stream::Capacity;

pub(crate) struct Context<B: Backend> {
    pub backend: Rc<B>,
    pub limits: Limits,
    pub dinov2: Arc<Dinov2>,
    /// Of the job's destination.
    pub capacity: Capacity,
    /// For an operation that must plan again, once it has seen the frames.
    pub(super) conditions: Conditions,
    /// If the job wants a UV map.
    uv: Option<Uv<B>>,
}

impl<B: Backend> Context<B> {
    /// For a job whose input has the size `source`.
    pub fn new(backend: Rc<B>, conditions: Conditions, dinov2: Arc<Dinov2>, source: Shape) -> Self {
        let Conditions { limits, capacity, wants_uv, .. } = conditions;
        Self {
            backend,
            limits,
            dinov2,
            capacity,
            conditions,
            uv: wants_uv.then(|| Uv::new(source)),
        }
    }

    pub(super) fn is_tracing(&self) -> bool {
        self.uv.is_some()
    }

    /// Notes that an operation takes every frame through `steps`. The frames have `size`, and their
    /// decoder has put them through `shrink`.
    pub(super) fn trace(&mut self, size: Shape, shrink: Shrink, steps: &[Step<B>]) -> Result<()> {
        self.uv.as_mut().map_or(Ok(()), |uv| uv.apply(&self.backend, size, shrink, steps))
    }

    /// For an operation that has no such steps to tell of.
    pub(super) fn refuse_to_trace(&self) -> Result<()> {
        match self.uv {
            Some(_) => Err(Error::options(
                "a UV map needs frames that share their seams or their crop, and no view",
            )),
            None => Ok(()),
        }
    }

    /// Once every operation is open, gives the UV map if the job wants one.
    pub fn finish(self) -> Result<Option<image::DynamicImage>> {
        self.uv.map(|uv| uv.finish(&self.backend)).transpose()
    }
}
