//! A job's chain of streams on one backend.

use std::cell::Cell;
use std::rc::Rc;

use image::DynamicImage;

use super::ending::Ending;
use super::run::{Feed, Opened};
use super::{Engine, Outcome};
use crate::backend::Backend;
use crate::ops::{self, Conditions, Context, Plan, Prepared};
use crate::pixels::{Importance, SeamMap, Shape};
use crate::runtime::Result;
use crate::stream::{Boxed, Output};

/// A source on a backend, and the operations that are to follow it.
pub(super) struct Chain<'a, B: Backend> {
    pub backend: Rc<B>,
    engine: Engine,
    source: Boxed<'a, B>,
    operations: Vec<Prepared>,
    /// For each operation, the size of its output if the plan could only guess that.
    guessed: Vec<Option<Shape>>,
    conditions: Conditions,
    ending: Ending,
    /// It is filled in as the chain is opened.
    uv_map: Rc<Cell<Option<DynamicImage>>>,
}

impl<'a, B: Backend + 'a> Chain<'a, B> {
    pub fn new(
        job: Opened<'a>,
        plan: &Plan,
        backend: Rc<B>,
        open_source: impl FnOnce(Feed<'a>) -> Result<Boxed<'a, B>>,
    ) -> Result<Self> {
        Ok(Self {
            backend,
            conditions: job.conditions(),
            engine: job.engine,
            source: open_source(job.feed)?,
            operations: job.operations,
            guessed: plan
                .stages
                .iter()
                .map(|stage| stage.is_size_guessed.then_some(stage.header.size))
                .collect(),
            ending: job.ending,
            uv_map: Rc::default(),
        })
    }

    /// `deliver` gives the result and the shape of its frames. `device` is `None` for the CPU.
    pub fn run<T>(
        self,
        device: Option<u32>,
        deliver: impl FnOnce(Self) -> Result<(T, Shape)>,
    ) -> Result<Outcome<T>> {
        let backend = self.backend.clone();
        let uv_map = self.uv_map.clone();
        let outcome = Outcome::new(deliver(self)?, device, backend.runtime());
        Ok(Outcome { uv: uv_map.take(), ..outcome })
    }

    /// Opens every operation.
    pub fn open(self) -> Result<Output<'a, B>> {
        let uv_map = self.uv_map.clone();
        let (stream, context) = self.open_all()?;
        let stream = ops::fit(&context, stream)?;
        let output = Output::new(stream, context.backend.clone());
        uv_map.set(context.finish()?);
        Ok(output)
    }

    /// The seams of the last operation, and the shape of its output.
    pub fn seam_map(self) -> Result<(SeamMap, Shape)> {
        let last = self.operations.last().cloned();
        let earlier = self.operations.len().saturating_sub(1);
        let (stream, context) = self.open_first(earlier)?;
        ops::seam_map(&context, stream, last.as_ref())
    }

    /// What the last operation would find to matter.
    pub fn importance(self) -> Result<(Importance, Shape)> {
        let last = self.operations.last().cloned();
        let earlier = self.operations.len().saturating_sub(1);
        let (stream, mut context) = self.open_first(earlier)?;
        let shape = stream.header().shape();
        Ok((ops::importance(&mut context, stream, last.as_ref())?, shape))
    }

    /// The first frame of the result, as weights.
    pub fn weights(self) -> Result<(Importance, Shape)> {
        let (stream, context) = self.open_all()?;
        let size = stream.header().size;
        Ok((ops::weights(&*context.backend, stream)?, size))
    }

    /// The stream after every operation, before it is fitted to an output.
    pub fn open_all(self) -> Result<(Boxed<'a, B>, Context<B>)> {
        let count = self.operations.len();
        self.open_first(count)
    }

    /// The stream after the first `count` operations.
    fn open_first(self, count: usize) -> Result<(Boxed<'a, B>, Context<B>)> {
        let Self { backend, source: mut stream, operations, conditions, .. } = self;
        if stream.header().is_live() {
            stream = ops::check_as_frames_arrive(stream, operations.clone(), conditions);
        }
        let dinov2 = self.engine.0.dinov2.clone();
        let mut context = Context::new(backend, conditions, dinov2, stream.header().size);
        stream = ops::narrow_early(&context, stream);
        for (number, operation) in operations[..count].iter().enumerate() {
            stream = operation.open(&mut context, stream)?;
            let rest = &operations[number + 1..];
            let size = stream.header().size;
            let is_misjudged = |guess: Shape| match rest.is_empty() {
                true => size.pixels() > guess.pixels(),
                false => size != guess,
            };
            if self.guessed[number].is_some_and(is_misjudged) {
                let plan = Plan::new(rest, stream.header(), conditions)?;
                context.backend.reserve(plan.need() + self.ending.need(&plan, stream.header())?)?;
            }
        }
        Ok((stream, context))
    }
}
