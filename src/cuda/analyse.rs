//! Launches `kernels/analyse.cu`.

use super::Frames;
use super::driver::{Buffer, Lane, Launch};
use crate::model::Result;
use crate::params::{PixelHistory, SaliencyParams, SummariseParams};

pub(crate) struct History {
    pixels: Buffer,
    frames: u32,
    pub(super) summary: [Frames; 2],
}

pub(super) fn add_to_history(
    lane: &Lane<'_>,
    history: &mut Option<History>,
    frames: &Frames,
) -> Result<()> {
    let (shape, count) = (frames.shape.times(1), frames.shape.count as u32);
    let history = match history {
        Some(history) => history,
        None => history.insert(History {
            pixels: lane.buffer(shape.pixels() * size_of::<PixelHistory>())?,
            frames: 0,
            summary: [Frames::new(lane, shape)?, Frames::new(lane, shape)?],
        }),
    };
    let params = SummariseParams {
        source: frames.address(),
        history: history.pixels.address(),
        mean: history.summary[0].address(),
        motion: history.summary[1].address(),
        pixels: shape.pixels() as u32,
        count,
        earlier: history.frames,
        unused: 0,
    };
    history.frames += count;
    // SAFETY: every buffer has an item for each pixel of a frame.
    unsafe { lane.launch(kernel!("analyse", "summarise"), Launch::flat(shape.pixels()), params) }
}

pub(super) fn saliency(lane: &Lane<'_>, thumbnail: &Frames) -> Result<Vec<u32>> {
    let shape = thumbnail.shape.times(1);
    let scores = lane.buffer(shape.bytes())?;
    let params = SaliencyParams {
        thumbnail: thumbnail.address(),
        scores: scores.address(),
        width: shape.width,
        height: shape.height,
    };
    // SAFETY: there is a score for each pixel.
    unsafe { lane.launch(kernel!("analyse", "saliency"), Launch::tiles(shape), params)? };
    Ok(lane.download(&scores, shape.pixels())?.to_vec())
}
