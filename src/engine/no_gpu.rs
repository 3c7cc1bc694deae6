//! Stands in for `gpu/` in a build without the CUDA backend.

use super::destination::Destination;
use super::run::Opened;
use super::{Backend, Engine, Job, Outcome};
use crate::decode::Listing;
use crate::ops::Plan;
use crate::options::Images;
use crate::pixels::{Delay, Transform};
use crate::runtime::{Device, Error, ErrorKind, GpuSettings, GpuState, Kernels, Limits, Result};

pub(super) enum DeviceFrames {}

pub(super) enum HeadStart {}

pub(super) struct Choice;

impl Choice {
    pub fn new(_: Backend, _: GpuSettings) -> Self {
        Self
    }

    pub fn start(&self) -> Result<()> {
        devices().map(drop)
    }

    pub fn warm_up(&self, _: Kernels) -> Result<()> {
        Ok(())
    }

    #[cfg(feature = "cli")]
    pub fn load_remaining_kernels(&self) {}

    pub fn note_failure(&self, _: u32, _: &Error) {}

    pub fn working(&self) -> usize {
        0
    }

    pub fn health(&self) -> Result<()> {
        Ok(())
    }

    pub fn states(&self) -> Vec<GpuState> {
        Vec::new()
    }

    pub fn trim(&self) {}
}

#[cfg(feature = "cli")]
pub(super) fn describe_decoders(_: u32) -> Result<Vec<String>> {
    devices().map(|_| Vec::new())
}

pub(super) fn devices() -> Result<Vec<Device>> {
    Err(Error::new(
        ErrorKind::NoDevice,
        "this build has no CUDA backend; build with the `cuda` feature, or use the CPU backend",
    ))
}

pub(super) fn list(frames: &DeviceFrames, _: Delay, _: &Limits) -> Result<Listing> {
    match *frames {}
}

pub(super) fn decode_gifs_together(_: &Engine, _: &mut [Job<'_>]) -> usize {
    0
}

pub(super) fn leading_jpegs(_: &Engine, _: &[Job<'_>]) -> usize {
    0
}

pub(super) fn decode_jpegs_together(_: &Engine, _: &mut [Job<'_>]) {}

pub(super) fn images_to_host(
    _: &Engine,
    jobs: &[Job<'_>],
    _: &Images,
    _: &(dyn Fn(usize, &[u8]) + Sync),
) -> Vec<Option<Outcome<Transform>>> {
    vec![None; jobs.len()]
}

pub(super) fn run<'a, D: Destination<'a>>(
    job: Opened<'a>,
    plan: &Plan,
    mut destination: D,
) -> Result<Outcome<D::Value>> {
    job.run_on_cpu(plan, &mut destination)
}
