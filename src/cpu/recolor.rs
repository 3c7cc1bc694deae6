//! The twin of `kernels/recolor.cu`.

use super::frames::{HostFrames, Sequence};
use super::pixel::{Pixel, truncated};
use crate::backend::params::Recoloring;
use crate::runtime::Result;

/// Pixels that go through each matrix together, a channel at a time, which vectorises.
const RUN: usize = 64;

pub(super) fn recolor<P: Pixel>(
    input: Sequence<'_>,
    matrices: &[Recoloring],
) -> Result<HostFrames> {
    input.map_rows(|row: &[P], out| recolor_row(row, matrices, out))
}

simd! {
    fn recolor_row<P: Pixel>(row: &[P], matrices: &[Recoloring], out: &mut [P]) {
        let highest = P::HIGHEST as f32;
        let mut levels = [[0.0f32; RUN]; 3];
        for (run, out) in row.chunks(RUN).zip(out.chunks_mut(RUN)) {
            for (c, levels) in (0..).zip(&mut levels) {
                levels.iter_mut().zip(run).for_each(|(level, pixel)| *level = pixel.level(c) as f32);
            }
            for matrix in matrices {
                let [red, green, blue] = levels;
                for (levels, &[r, g, b, offset]) in levels.iter_mut().zip(matrix.rows.as_chunks().0) {
                    for (at, level) in levels.iter_mut().enumerate() {
                        let sum = r * red[at] + g * green[at] + b * blue[at] + offset * highest;
                        *level = sum.clamp(0.0, highest);
                    }
                }
            }
            for (at, (out, pixel)) in (0..RUN).zip(out.iter_mut().zip(run)) {
                let made = P::of(|c| truncated(levels[c as usize][at] + 0.5), pixel.level(3));
                *out = if pixel.level(3) == 0 { P::zeroed() } else { made };
            }
        }
    }
}
