//! What a finished job gives.

use std::time::Duration;

use super::Backend;
use crate::pixels::Shape;
use crate::runtime::{Runtime, Warning};

/// A finished job's result, and what there is to know about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome<T> {
    /// The result itself.
    pub value: T,
    /// The width of the output's frames.
    pub width: u32,
    /// The height of the output's frames.
    pub height: u32,
    /// The number of output frames. For a file it is the number that the file holds.
    pub frames: usize,
    /// Where the job ran: `Cuda` or `Cpu`.
    pub backend: Backend,
    /// The GPU that it ran on, by its place in [`devices`](crate::devices).
    pub device: Option<u32>,
    /// What went less than perfectly; at most twenty of each kind.
    pub warnings: Vec<Warning>,
    /// Each stage and its time, if [`Job::timed`](crate::Job::timed) asked for them. The names are for people.
    pub timings: Vec<(&'static str, Duration)>,
    /// Where each output pixel came from, if [`Job::uv`](crate::Job::uv) asked for it.
    pub uv: Option<image::DynamicImage>,
}

impl<T> Outcome<T> {
    /// The outcome of a job that gave `value`, and frames of that shape, on a GPU or else the CPU.
    pub(super) fn new(
        (value, shape): (T, Shape),
        device: Option<u32>,
        runtime: &Runtime<'_>,
    ) -> Self {
        Self {
            value,
            width: shape.width,
            height: shape.height,
            frames: shape.count,
            backend: if device.is_some() { Backend::Cuda } else { Backend::Cpu },
            device,
            warnings: runtime.report.warnings.lock().clone(),
            timings: runtime.report.timings.iter().flat_map(|all| all.lock().clone()).collect(),
            uv: None,
        }
    }

    /// The same outcome with another value, and the value that it had.
    pub(crate) fn replace<U>(self, new: U) -> (Outcome<U>, T) {
        let Self { value, width, height, frames, backend, device, warnings, timings, uv } = self;
        let outcome =
            Outcome { value: new, width, height, frames, backend, device, warnings, timings, uv };
        (outcome, value)
    }
}
