//! The engine's side of the CUDA backend. `no_gpu.rs` stands in for it in a build without one.

mod cards;
mod choice;
mod clips;
mod head_start;
mod images;
mod output;
mod peek;
mod saving;

use std::rc::Rc;

pub(super) use choice::Choice;
use choice::Place;
pub(super) use head_start::{
    HeadStart, decode_gifs_together, decode_jpegs_together, leading_jpegs,
};
pub(super) use images::images_to_host;

use super::Outcome;
use super::chain::Chain;
use super::destination::Destination;
use super::fallback::Retry;
use super::input::{Data, Input};
use super::run::{Feed, Opened};
#[cfg(feature = "cli")]
pub(super) use crate::cuda::describe_decoders;
use crate::cuda::{Cuda, GpuPolicy};
pub(super) use crate::cuda::{DeviceFrames, list as devices};
use crate::decode::Listing;
use crate::ops::Plan;
use crate::pixels::{Delay, Shape, Timeline};
use crate::runtime::{Limits, Result};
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

/// Runs a job on a GPU if it should finish sooner there, and on the CPU if not.
pub(super) fn run<'a, D: Destination<'a>>(
    mut job: Opened<'a>,
    plan: &Plan,
    mut destination: D,
) -> Result<Outcome<D::Value>> {
    let delivery = job.ending.delivery(plan.output());
    while let Some(mut place) = job.engine.0.choice.choose(&job, plan, delivery)? {
        place.policy.exact &= job.ending.delivers_as_it_goes();
        let retry = place.prepare(&mut job);
        match (run_on(place, job, plan, |chain| destination.deliver(chain)), retry) {
            (Err(error), Some(retry)) => (job, _) = retry.take_over(error)?,
            (Ok(mut outcome), Some(retry)) => {
                D::keep(&mut outcome.value, retry);
                return Ok(outcome);
            }
            (result, None) => return result,
        }
    }
    job.run_on_cpu(plan, &mut destination)
}

impl Place {
    /// Fits the policy to the job, and gives a copy of the job if that could run elsewhere.
    fn prepare<'a>(&mut self, job: &mut Opened<'a>) -> Option<Retry<'a>> {
        // A video waits the full time, because it may be too far along to restart elsewhere.
        if job.input().is_live() {
            self.policy.patience = GpuPolicy::default().patience;
        }
        self.policy.exact = *job.failures.exact.get_or_insert(self.policy.exact);
        self.can_move.then(|| Retry::of(job, self.gpu.device())).flatten()
    }
}

fn run_on<'a, T>(
    Place { gpu, policy, .. }: Place,
    mut job: Opened<'a>,
    plan: &Plan,
    deliver: impl FnOnce(Chain<'a, Cuda<'a>>) -> Result<(T, Shape)>,
) -> Result<Outcome<T>> {
    job.reserve(job.need.on_gpu)?;
    let head_start = job.head_start.take();
    let device = gpu.device();
    let mut cuda = Cuda::new(gpu, job.runtime.clone(), policy)?;
    if plan.stages.iter().any(|stage| stage.carving.is_some()) {
        cuda.expect_carve();
    }
    if let Some(head_start) = &head_start {
        cuda.hold(head_start.owner());
    }
    let cuda = Rc::new(cuda);
    let chain = Chain::new(job, plan, cuda.clone(), |feed| {
        Ok(match feed {
            Feed::Host(selected) => selected.stream(cuda, head_start),
            Feed::Device(frames, header, selection) => {
                let import = move |wanted: &[usize]| frames.import(&cuda, wanted);
                Box::new(Picked::new(header, selection, import))
            }
        })
    });
    chain?.run(Some(device), deliver)
}
