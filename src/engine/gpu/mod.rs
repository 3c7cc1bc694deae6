//! The engine's side of the CUDA backend. `no_gpu.rs` stands in for it in a build without one.

mod choice;
#[cfg(test)]
mod fault_tests;
mod head_start;
mod output;

use std::rc::Rc;
use std::sync::Arc;

pub(super) use choice::Choice;
pub(super) use head_start::{HeadStart, decode_together};

use super::Outcome;
use super::destination::Destination;
use super::input::{Data, Input};
use super::run::{Chain, Feed, Opened};
use crate::backend::Transfer;
use crate::cuda::{Cuda, Gpu};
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
    let listing =
        Listing::new("rgba", frames.shape, frames.timeline.clone().unwrap_or_else(steady));
    listing.check(limits).map(|()| listing)
}

/// Runs a job on the GPU if it should finish sooner there, and on the CPU if not.
pub(super) fn run<'a, D: Destination<'a>>(
    job: Opened<'a>,
    plan: &Plan,
    destination: D,
) -> Result<Outcome<D::Value>> {
    match job.engine.0.choice.choose(&job, plan, destination.downloads())?.cloned() {
        Some(gpu) => run_on(&gpu, job, plan, |chain| destination.deliver(chain)),
        None => job.run_on_cpu(destination),
    }
}

fn run_on<'a, T>(
    gpu: &Arc<Gpu>,
    job: Opened<'a>,
    plan: &Plan,
    deliver: impl FnOnce(Chain<'a, Cuda<'a>>) -> Result<(T, Shape)>,
) -> Result<Outcome<T>> {
    let Opened { engine, feed, operations, watch, head_start } = job;
    let limits = engine.0.limits;
    let mut cuda = Cuda::new(gpu, watch.clone())?;
    if !plan.searches.is_empty() {
        cuda.expect_carve();
    }
    let _entered = cuda.enter()?;
    let backend = Rc::new(cuda);
    let source = match feed {
        Feed::Host(selected) => selected.stream(backend.clone(), limits, head_start),
        Feed::Device(frames, header, selection) => {
            let cuda = backend.clone();
            let import = move |wanted: &[usize]| frames.import(&cuda, wanted);
            Box::new(Picked::new(header, selection, import))
        }
    };
    let delivered = deliver(Chain { backend, source, operations, limits })?;
    Ok(Outcome::new(delivered, super::Backend::Cuda, &watch))
}
