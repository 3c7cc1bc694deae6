//! The twin of `kernels/survey.cu`.

use rayon::prelude::*;

use super::changes::ColourSet;
use super::frames::{HostFrames, TASK_ROWS};
use super::pixel::{DeepPixel, Pixel};
use crate::backend::params::{SEEN_ALPHA, SEEN_CLEAR, SEEN_COLOUR, SEEN_OPAQUE, SEEN_ZERO};
use crate::backend::{Colours, Survey};
use crate::pixels::{Depth, Rows};
use crate::runtime::{Result, Runtime};

#[inline(always)]
fn seen_in<P: Pixel>(pixel: P) -> u32 {
    let [red, green, blue, alpha] = [0, 1, 2, 3].map(|c| pixel.level(c));
    let flag = |flag: u32, holds: bool| if holds { flag } else { 0 };
    flag(SEEN_COLOUR, (red != green) | (green != blue))
        | if alpha == P::HIGHEST { SEEN_OPAQUE } else { SEEN_ALPHA }
        | flag(SEEN_CLEAR, alpha == 0)
        | flag(SEEN_ZERO, red | green | blue | alpha == 0)
}

simd! {
    fn seen_in_row(row: &[u32], depth: Depth) -> u32 {
        match depth {
            Depth::Eight => row.iter().fold(0, |seen, &pixel| seen | seen_in(pixel)),
            Depth::Sixteen => {
                let pixels: &[DeepPixel] = bytemuck::cast_slice(row);
                pixels.iter().fold(0, |seen, &pixel| seen | seen_in(pixel))
            }
        }
    }
}

pub(super) fn survey_pixels(frames: &HostFrames, runtime: &Runtime<'_>) -> Result<Survey> {
    let is_shallow = frames.depth == Depth::Eight;
    let nothing = || (0, ColourSet::new());
    let add_row = |(mut seen, mut set): (u32, ColourSet), y: usize| -> Result<_> {
        runtime.stop.check()?;
        for frame in 0..frames.shape.count {
            let row = frames.row(frame, y);
            if frame > 0 && std::ptr::eq(row, frames.row(frame - 1, y)) {
                continue;
            }
            seen |= seen_in_row(row, frames.depth);
            if is_shallow && set.colours.len() <= 256 {
                row.iter().for_each(|&pixel| set.insert(pixel));
            }
        }
        Ok((seen, set))
    };
    let merge = |(seen, mut set): (u32, ColourSet), (more, other): (u32, ColourSet)| {
        other.colours.into_iter().for_each(|colour| set.insert(colour));
        Ok((seen | more, set))
    };
    let rows = (0..frames.shape.height as usize).into_par_iter().with_min_len(8 * TASK_ROWS);
    let (seen, set) = rows.try_fold(nothing, add_row).try_reduce(nothing, merge)?;
    let colours = Colours::new(set.colours.len(), &set.colours, 0).exact;
    Ok(Survey::new(seen, colours.filter(|_| is_shallow)))
}
