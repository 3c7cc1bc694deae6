//! Makes a block's samples from its levels, exactly as section 14 of RFC 6386 has a decoder do.
//! The twin of `kernels/vp8/decode.cuh`.

use super::trial::{ZIGZAG, walsh};
use crate::backend::params::Vp8Steps;

/// The coefficients, row by row.
#[inline(always)]
pub(super) fn dequantise(levels: &[i16; 16], steps: &Vp8Steps) -> [i32; 16] {
    let mut coefficients = [0; 16];
    for (position, &level) in levels.iter().enumerate() {
        coefficients[ZIGZAG[position]] = i32::from(level) * steps.steps[position.min(1)];
    }
    coefficients
}

#[inline(always)]
fn inverse_cosines([a, b, c, d]: [i32; 4]) -> [i32; 4] {
    let cosine = |value: i32| value + ((value * 20_091) >> 16);
    let sine = |value: i32| (value * 35_468) >> 16;
    let outer = cosine(b) + sine(d);
    let inner = sine(b) - cosine(d);
    [a + c + outer, a - c + inner, a - c - inner, a + c - outer]
}

/// Down the columns, and then along the rows.
#[inline(always)]
fn separable(values: &[i32; 16], transform: impl Fn([i32; 4]) -> [i32; 4]) -> [i32; 16] {
    let column = |x: usize| transform([values[x], values[4 + x], values[8 + x], values[12 + x]]);
    let columns = [column(0), column(1), column(2), column(3)];
    let row = |y: usize| transform([columns[0][y], columns[1][y], columns[2][y], columns[3][y]]);
    bytemuck::cast([row(0), row(1), row(2), row(3)])
}

/// The DC value of each block of luma.
#[inline(always)]
pub(super) fn inverse_walsh(coefficients: &[i32; 16]) -> [i32; 16] {
    separable(coefficients, walsh).map(|sum| (sum + 3) >> 3)
}

#[inline(always)]
pub(super) fn add_residual(prediction: &[u8; 16], coefficients: &[i32; 16]) -> [u8; 16] {
    let mut samples = *prediction;
    if *coefficients != [0; 16] {
        for (sample, sum) in samples.iter_mut().zip(separable(coefficients, inverse_cosines)) {
            *sample = (i32::from(*sample) + ((sum + 4) >> 3)).clamp(0, 255) as u8;
        }
    }
    samples
}
