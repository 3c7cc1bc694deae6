//! Turns a frame into the planes of YUV video, in the limited range. Both backends leave this to the host.

use std::borrow::Cow;

use rayon::prelude::*;

use super::pixel::{are_opaque, channel, compose, over};
use crate::model::{ColorMatrix, Result, Rows, Watch};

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

/// A thread takes at least about so many pixels.
const TASK_PIXELS: usize = 1 << 17;

#[derive(Clone, Copy)]
pub struct Conversion {
    pub matrix: ColorMatrix,
    /// Whether there is one sample of chroma for the mean of each 2x2 pixels.
    pub is_subsampled: bool,
    /// What shows through a frame.
    pub below: u32,
}

impl Conversion {
    /// `prefix`, and then a frame's Y, U and V.
    pub fn planes(
        self,
        prefix: &[u8],
        rows: &dyn Rows,
        frame: usize,
        watch: &Watch<'_>,
    ) -> Result<Vec<u8>> {
        let (width, height) = (rows.shape().width as usize, rows.shape().height as usize);
        let step = if self.is_subsampled { 2 } else { 1 };
        let chroma_width = width.div_ceil(step);
        let chroma_bytes = chroma_width * height.div_ceil(step);
        let mut out = vec![0; prefix.len() + width * height + 2 * chroma_bytes];
        out[..prefix.len()].copy_from_slice(prefix);
        let (lumas, chromas) = out[prefix.len()..].split_at_mut(width * height);
        let (blues, reds) = chromas.split_at_mut(chroma_bytes);

        let [luma, blue, red] = Plane::all(self.matrix);
        let bands = (
            (0..height).into_par_iter().step_by(step),
            lumas.par_chunks_mut(step * width),
            blues.par_chunks_mut(chroma_width),
            reds.par_chunks_mut(chroma_width),
        );
        let bands = bands.into_par_iter().with_min_len(TASK_PIXELS.div_ceil(step * width));
        watch.parallel(|| {
            bands.for_each(|(top, lumas, blues, reds)| {
                let mut colours = flattened(rows.row(frame, top), self.below);
                convert(luma, &colours, lumas);
                if self.is_subsampled {
                    let lower = flattened(rows.row(frame, (top + 1).min(height - 1)), self.below);
                    convert(luma, &lower, &mut lumas[width..]);
                    colours = halved(&colours, &lower).into();
                }
                convert(blue, &colours, blues);
                convert(red, &colours, reds);
            });
            Ok(())
        })?;
        Ok(out)
    }
}

fn flattened(row: &[u32], below: u32) -> Cow<'_, [u32]> {
    if are_opaque(row) {
        return row.into();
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
        let mean = |[a, b]: [u32; 2], [c, d]: [u32; 2]| {
            compose(|i| (channel(a, i) + channel(b, i) + channel(c, i) + channel(d, i) + 2) / 4, 0)
        };
        let ((upper, upper_rest), (lower, lower_rest)) = (upper.as_chunks(), lower.as_chunks());
        for ((out, &upper), &lower) in means.iter_mut().zip(upper).zip(lower) {
            *out = mean(upper, lower);
        }
        if let (&[above], &[under]) = (upper_rest, lower_rest) {
            means[upper.len()] = mean([above; 2], [under; 2]);
        }
        means
    }
}
