//! Checks the size and the number of frames against a job's limits.

use super::Shape;
use crate::runtime::{Error, Limit, Limits, Result};

/// The longest side of a frame. It keeps coordinates exact in floats, and grids within bounds.
const LONGEST_SIDE: u64 = 1 << 18;
/// Kernels index one frame with 32 bits, whatever the limits say.
const MAX_PIXELS: u64 = 1 << 31;

fn check_frame(what: &str, size: Shape, max_pixels: u64, option: &'static str) -> Result<()> {
    let subject = format_args!("{what} is {size}, which is");
    let pixels = size.pixels() as u64;
    Limit::new(max_pixels, "pixels").set_by(option).check(pixels, subject)?;
    Limit::new(MAX_PIXELS, "pixels").check(pixels, subject)?;
    Limit::new(LONGEST_SIDE, "pixels on a side").check(size.width.max(size.height).into(), subject)
}

impl Limits {
    pub(crate) fn check_input(&self, shape: Shape) -> Result<()> {
        if shape.pixels() == 0 {
            return Err(Error::input(format!("the picture is {shape} and has no area")));
        }
        check_frame("the picture", shape, self.frame_pixels, "max_frame_pixels")?;
        self.check_frames("the input", shape.count as u64)?;
        self.check_total("the input", shape.at(1))
    }

    pub(crate) fn check_output(&self, what: &str, shape: Shape) -> Result<()> {
        check_frame(what, shape, self.output_pixels, "max_output_pixels")?;
        self.check_total(what, shape.at(1))
    }

    /// For an output whose number of frames is not the input's. `subject` begins the sentence.
    pub(crate) fn check_retimed(&self, subject: &str, shape: Shape) -> Result<()> {
        self.check_frames(subject, shape.count as u64)?;
        self.check_output("the output", shape)
    }
}
