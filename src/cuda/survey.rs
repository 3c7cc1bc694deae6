//! Launches `kernels/survey.cu`.

use super::driver::kernels::survey::{SURVEY_DEEP_PIXELS, SURVEY_PIXELS as SURVEY};
use super::driver::{Launch, Queue};
use super::{GpuFrames, at_depth};
use crate::backend::params::{PixelSurvey, PixelSurveyParams, SURVEY_PIXELS};
use crate::backend::{Colours, Survey};
use crate::pixels::Depth;
use crate::runtime::Result;

pub(super) fn survey_pixels(queue: &Queue<'_>, frames: &GpuFrames) -> Result<Survey> {
    let pixels = frames.shape.pixels() * frames.shape.count;
    let survey = queue.zeroed(1)?;
    let params = PixelSurveyParams {
        frames: frames.address(),
        survey: survey.address(),
        pixels: pixels as u64,
    };
    let kernel = at_depth(frames.depth, [&SURVEY, &SURVEY_DEEP_PIXELS]);
    // SAFETY: the kernel clamps to the frames' pixels.
    unsafe { queue.launch(kernel, Launch::flat(pixels.div_ceil(SURVEY_PIXELS as usize)), params)? };
    let PixelSurvey { set, seen } = queue.download(&survey)?[0];
    let colours = Colours::new(set.colours as usize, &set.slots, 0).exact;
    Ok(Survey::new(seen, colours.filter(|_| frames.depth == Depth::Eight)))
}
