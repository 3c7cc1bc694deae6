//! Turns a frame into the planes of YUV video, in the limited range. Both backends leave this to the host.

use std::borrow::Cow;

use rayon::prelude::*;

use super::pixel::{are_opaque, channel, compose, mean, over};
use crate::options::ColorMatrix;
use crate::pixels::{Rows, Shape};
use crate::runtime::{Result, Runtime};

/// How a plane's samples follow from pixels.
#[derive(Clone, Copy)]
struct Plane {
    /// Of red, green and blue, in 65536ths.
    weights: [i32; 3],
    offset: i32,
}

impl Plane {
    fn all(matrix: ColorMatrix) -> [Self; 3] {
        let [red, blue] = matrix.shares();
        let weight = |share: f64, levels: f64| (share * levels / 255.0 * 65_536.0).round() as i32;
        let luma = [red, 1.0 - red - blue, blue].map(|share| weight(share, 219.0));
        // Grey has no chroma, so these weights add up to 0.
        let chroma = |red: f64, blue: f64| {
            let [red, blue] = [red, blue].map(|share| weight(share / 2.0, 224.0));
            Self { weights: [red, -red - blue, blue], offset: 128 }
        };
        [
            Self { weights: luma, offset: 16 },
            chroma(-red / (1.0 - blue), 1.0),
            chroma(1.0, -blue / (1.0 - red)),
        ]
    }
}

/// About the fewest pixels that are worth a thread.
const TASK_PIXELS: usize = 1 << 17;

/// How many samples of chroma there are.
#[derive(Clone, Copy, PartialEq)]
pub enum Chroma {
    Full,
    /// One for the mean of each 2x2 pixels.
    Halved,
    /// The same, for a codec that needs even sides. An odd side has its last pixels twice.
    HalvedEven,
}

#[derive(Clone, Copy)]
pub struct Conversion {
    pub matrix: ColorMatrix,
    pub chroma: Chroma,
    /// What shows through a frame. With `None`, its alpha is a fourth plane.
    pub below: Option<u32>,
}

impl Conversion {
    /// The size of the plane of luma, for frames of this size.
    pub fn size(self, frames: Shape) -> Shape {
        let unit = if self.chroma == Chroma::HalvedEven { 2 } else { 1 };
        Shape::still(frames.width.next_multiple_of(unit), frames.height.next_multiple_of(unit))
    }

    /// `prefix`, and then a frame's Y, U, V and any alpha.
    pub fn planes(
        self,
        prefix: &[u8],
        rows: &dyn Rows,
        frame: usize,
        runtime: &Runtime<'_>,
    ) -> Result<Vec<u8>> {
        let size = self.size(rows.shape());
        let (width, height) = (size.width as usize, size.height as usize);
        let step = if self.chroma == Chroma::Full { 1 } else { 2 };
        let chroma_width = width.div_ceil(step);
        let chroma_bytes = chroma_width * height.div_ceil(step);
        let alpha_bytes = if self.below.is_none() { size.pixels() } else { 0 };
        let mut out = vec![0; prefix.len() + size.pixels() + 2 * chroma_bytes + alpha_bytes];
        out[..prefix.len()].copy_from_slice(prefix);
        let (lumas, rest) = out[prefix.len()..].split_at_mut(size.pixels());
        let (blues, rest) = rest.split_at_mut(chroma_bytes);
        let (reds, alphas) = rest.split_at_mut(chroma_bytes);

        let last_row = rows.shape().height as usize - 1;
        let row = |y: usize| widened(rows.row(frame, y.min(last_row)), width);
        let colours_of = |y: usize| match self.below {
            Some(below) => flattened(row(y), below),
            None => row(y),
        };
        let [luma, blue, red] = Plane::all(self.matrix);
        let bands = (
            (0..height).into_par_iter().step_by(step),
            lumas.par_chunks_mut(step * width),
            blues.par_chunks_mut(chroma_width),
            reds.par_chunks_mut(chroma_width),
        );
        let bands = bands.into_par_iter().with_min_len(TASK_PIXELS.div_ceil(step * width));
        runtime.workers.parallel(|| {
            bands.for_each(|(top, lumas, blues, reds)| {
                let mut colours = colours_of(top);
                convert(luma, &colours, lumas);
                if step == 2 {
                    let lower = colours_of(top + 1);
                    convert(luma, &lower, &mut lumas[width..]);
                    colours = match self.below {
                        Some(_) => halved(&colours, &lower).into(),
                        None => halved_by_alpha(&colours, &lower).into(),
                    };
                }
                convert(blue, &colours, blues);
                convert(red, &colours, reds);
            });
            Ok(())
        })?;
        for (y, alphas) in alphas.chunks_mut(width).enumerate() {
            alphas.iter_mut().zip(&*row(y)).for_each(|(alpha, pixel)| *alpha = (pixel >> 24) as u8);
        }
        Ok(out)
    }
}

/// With its last pixel repeated up to `width`.
fn widened(row: &[u32], width: usize) -> Cow<'_, [u32]> {
    if row.len() == width {
        return row.into();
    }
    [row, &row[row.len() - 1..]].concat().into()
}

/// As [`halved`], where a pixel counts for as much as it shows. Hidden colours would tint an edge.
fn halved_by_alpha(upper: &[u32], lower: &[u32]) -> Vec<u32> {
    let across = |pair: &[u32]| mean(pair[0], pair[pair.len() - 1]);
    let squares = upper.chunks(2).zip(lower.chunks(2));
    squares.map(|(upper, lower)| mean(across(upper), across(lower))).collect()
}

fn flattened(row: Cow<'_, [u32]>, below: u32) -> Cow<'_, [u32]> {
    if are_opaque(&row) {
        return row;
    }
    row.iter().map(|&pixel| over(pixel, below)).collect()
}

simd! {
    fn convert(plane: Plane, pixels: &[u32], samples: &mut [u8]) {
        let Plane { weights, offset } = plane;
        for (sample, &pixel) in samples.iter_mut().zip(pixels) {
            let weighed = |c: u32| weights[c as usize] * channel(pixel, c) as i32;
            *sample = (offset + ((weighed(0) + weighed(1) + weighed(2) + 32_768) >> 16)) as u8;
        }
    }
}

simd! {
    /// An odd row's last pixel stands twice.
    fn halved(upper: &[u32], lower: &[u32]) -> Vec<u32> {
        let mut means = vec![0; upper.len().div_ceil(2)];
        let average = |[a, b]: [u32; 2], [c, d]: [u32; 2]| {
            compose(|i| (channel(a, i) + channel(b, i) + channel(c, i) + channel(d, i) + 2) / 4, 0)
        };
        let ((upper, upper_rest), (lower, lower_rest)) = (upper.as_chunks(), lower.as_chunks());
        for ((out, &upper), &lower) in means.iter_mut().zip(upper).zip(lower) {
            *out = average(upper, lower);
        }
        if let (&[above], &[under]) = (upper_rest, lower_rest) {
            means[upper.len()] = average([above; 2], [under; 2]);
        }
        means
    }
}
