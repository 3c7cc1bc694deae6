//! The engine's side of the CUDA backend. `no_gpu.rs` stands in for it in a build without one.

mod choice;
mod clips;
mod head_start;
mod output;
mod saving;

use std::rc::Rc;
use std::sync::Arc;

pub(super) use choice::Choice;
use choice::Place;
pub(super) use head_start::{HeadStart, decode_together};

use super::Outcome;
use super::destination::Destination;
use super::fallback::Spare;
use super::input::{Data, Input};
use super::need::Ending;
use super::run::{Chain, Feed, Opened};
use crate::cuda::{Cuda, Gpu, Terms};
pub(super) use crate::cuda::{DeviceFrames, list as devices};
use crate::decode::Listing;
use crate::model::{Delay, Limits, Result, Shape, Timeline};
use crate::ops::Plan;
use crate::stream::Picked;

impl<'a> From<&'a DeviceFrames> for Input<'a> {
    fn from(frames: &'a DeviceFrames) -> Self {
        Self::of(Data::Device(frames))
    }
}

/// `delay` is for frames that bring none.
pub(super) fn list(frames: &DeviceFrames, delay: Delay, limits: &Limits) -> Result<Listing> {
    limits.check_input(frames.shape)?;
    let steady = || Timeline::looping(vec![delay; frames.shape.count]);
    let timeline = frames.timeline.clone().unwrap_or_else(steady);
    let listing = Listing::of_pixels(frames.shape, frames.format(), timeline);
    listing.check(limits).map(|()| listing)
}

/// Runs a job on the GPU if it should finish sooner there, and on the CPU if not.
pub(super) fn run<'a, D: Destination<'a>>(
    mut job: Opened<'a>,
    plan: &Plan,
    mut destination: D,
) -> Result<Outcome<D::Value>> {
    let engine = job.engine.clone();
    let mut terms = Terms::default();
    let (gpu, spare) = match engine.0.choice.choose(&job, plan, destination.delivery())? {
        Place::Cpu => return job.run_on_cpu(&mut destination),
        Place::Gpu(gpu) => (gpu, None),
        Place::GpuIfItWorks(gpu, saving) => {
            // To wait longer than the GPU saves is to lose, but a video may be past starting again.
            if !job.input().is_live() {
                terms.patience = terms.patience.min(saving);
            }
            terms.exact = destination.delivers_as_it_goes();
            (gpu, Spare::of(&mut job))
        }
    };
    match (
        run_on(gpu, job, plan, destination.ending(), terms, |chain| destination.deliver(chain)),
        spare,
    ) {
        (Err(error), Some(spare)) => spare.take_over(error)?.run_on_cpu(&mut destination),
        (Ok(mut outcome), Some(spare)) => {
            D::keep(&mut outcome.value, spare);
            Ok(outcome)
        }
        (result, None) => result,
    }
}

fn run_on<'a, T>(
    gpu: &Arc<Gpu>,
    job: Opened<'a>,
    plan: &Plan,
    ending: Ending,
    terms: Terms,
    deliver: impl FnOnce(Chain<'a, Cuda<'a>>) -> Result<(T, Shape)>,
) -> Result<Outcome<T>> {
    job.reserve(job.need.on_gpu)?;
    let Opened { engine, feed, operations, watch, head_start, .. } = job;
    let limits = engine.0.limits;
    let mut cuda = Cuda::new(gpu, watch.clone(), terms)?;
    if !plan.searches.is_empty() {
        cuda.expect_carve();
    }
    let backend = Rc::new(cuda);
    let source = match feed {
        Feed::Host(selected) => selected.stream(backend.clone(), limits, head_start),
        Feed::Device(frames, header, selection) => {
            let cuda = backend.clone();
            let import = move |wanted: &[usize]| frames.import(&cuda, wanted);
            Box::new(Picked::new(header, selection, import))
        }
    };
    let delivered = deliver(Chain { backend, source, operations, ending, engine })?;
    Ok(Outcome::new(delivered, super::Backend::Cuda, &watch))
}
