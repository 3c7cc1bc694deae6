//! The twin of `kernels/sharpen.cu`.

use super::frames::{HostFrames, Sequence, new_row};
use super::light::{level_of, light_of};
use super::pixel::{DeepPixel, Pixel, truncated};
use crate::backend::params::{
    FULL_LIGHT, MAX_BRIGHTENING, MAX_DARKENING, SHARPEN_GAIN, SHARPEN_THRESHOLD, Sharpening,
};
use crate::pixels::Curves;
use crate::runtime::Result;

const KNEE: f32 = 6.0 / 29.0;
const KNEE_SLOPE: f32 = 3.0 * KNEE * KNEE;
const CURVE_AT_ZERO: f32 = 4.0 / 29.0;
const LIGHTNESS_SCALE: f32 = 116.0;

pub(super) fn sharpen<P: Pixel>(
    input: Sequence<'_>,
    how: &Sharpening,
    curves: &Curves,
) -> Result<HostFrames> {
    let frames = input.frames;
    // Each pixel's two sums take the room of a pixel with 16 bits a channel.
    let across =
        Sequence::alone(frames, input.runtime).map_rows(|row: &[P], sums: &mut [DeepPixel]| {
            sum_across(row, how, curves, bytemuck::cast_slice_mut(sums))
        })?;
    let reach = how.reach as usize;
    let last = frames.shape.height as usize - 1;
    input.build(frames.shape, P::DEPTH, |frame, y, before| {
        let rows = (y..=y + 2 * reach).map(|row| row.saturating_sub(reach).min(last));
        match before {
            Some(row) if rows.clone().all(|from| input.repeats(frame, from)) => row.clone(),
            _ => new_row(frames.shape.width as usize, |out: &mut [P]| {
                let sums = rows.map(|from| bytemuck::cast_slice(across.shared(frame, from)));
                sum_down(frames.pixels(frame, y), &Vec::from_iter(sums), how, curves, out)
            }),
        }
    })
}

#[inline(always)]
fn cube_root(number: f32) -> f32 {
    let improved = |root: f32| (2.0 * root + number / (root * root)) / 3.0;
    improved(improved(f32::from_bits(number.to_bits() / 3 + 0x2a51_4067)))
}

#[inline(always)]
fn row_times(matrix: &[f32; 9], row: usize, of: [f32; 3]) -> f32 {
    matrix[3 * row] * of[0] + matrix[3 * row + 1] * of[1] + matrix[3 * row + 2] * of[2]
}

/// The pixel's X, Y or Z.
#[inline(always)]
fn share_of<P: Pixel>(pixel: P, axis: usize, how: &Sharpening, curves: &Curves) -> f32 {
    let light = |c: u32| light_of(curves, pixel, c) as f32;
    row_times(&how.to_xyz, axis, [light(0), light(1), light(2)])
}

#[inline(always)]
fn curved(share: f32) -> f32 {
    if share > KNEE * KNEE * KNEE { cube_root(share) } else { share / KNEE_SLOPE + CURVE_AT_ZERO }
}

#[inline(always)]
fn uncurved(value: f32) -> f32 {
    if value > KNEE { value * value * value } else { (value - CURVE_AT_ZERO) * KNEE_SLOPE }
}

/// Each pixel's curved Y. The roots have a loop of their own, which vectorises.
#[inline(always)]
fn lightnesses<P: Pixel>(row: &[P], how: &Sharpening, curves: &Curves) -> Vec<f32> {
    let mut values: Vec<f32> = row.iter().map(|&pixel| share_of(pixel, 1, how, curves)).collect();
    for value in &mut values {
        *value = curved(*value);
    }
    values
}

#[inline(always)]
fn add_weighted(sums: &mut [f32], values: &[f32], weight: f32) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value * weight;
    }
}

simd! {
    /// `sums` starts zeroed.
    fn sum_across<P: Pixel>(row: &[P], how: &Sharpening, curves: &Curves, sums: &mut [f32]) {
        let reach = how.reach as usize;
        let own = lightnesses(row, how, curves);
        let weighed = |place: usize| {
            let x = place.saturating_sub(reach).min(row.len() - 1);
            let alpha = row[x].level(3) as f32;
            [own[x] * alpha, alpha]
        };
        let with_margins: Vec<[f32; 2]> = (0..row.len() + 2 * reach).map(weighed).collect();
        for (tap, &weight) in how.weights[..=2 * reach].iter().enumerate() {
            add_weighted(sums, with_margins[tap..].as_flattened(), weight);
        }
    }
}

simd! {
    fn sum_down<P: Pixel>(
        row: &[P],
        across: &[&[f32]],
        how: &Sharpening,
        curves: &Curves,
        out: &mut [P],
    ) {
        let mut sums = vec![[0.0; 2]; row.len()];
        for (values, &weight) in across.iter().zip(&how.weights) {
            add_weighted(sums.as_flattened_mut(), values, weight);
        }
        let own = lightnesses(row, how, curves);
        for (x, (out, &pixel)) in out.iter_mut().zip(row).enumerate() {
            *out = match pixel.level(3) {
                0 => pixel,
                _ => sharpened(pixel, own[x], sums[x][0] / sums[x][1], how, curves),
            };
        }
    }
}

#[inline(always)]
fn sharpened<P: Pixel>(pixel: P, own: f32, around: f32, how: &Sharpening, curves: &Curves) -> P {
    let detail = (own - around) * LIGHTNESS_SCALE;
    let excess = detail - detail.clamp(-SHARPEN_THRESHOLD, SHARPEN_THRESHOLD);
    if excess == 0.0 {
        return pixel;
    }
    let wanted = (excess * SHARPEN_GAIN).clamp(-MAX_DARKENING, MAX_BRIGHTENING);
    let change = (own + wanted / LIGHTNESS_SCALE).clamp(CURVE_AT_ZERO, 1.0) - own;
    let moved = |axis: usize| uncurved(curved(share_of(pixel, axis, how, curves)) + change);
    let xyz = [moved(0), moved(1), moved(2)];
    let level = |c: u32| {
        let light = row_times(&how.from_xyz, c as usize, xyz).clamp(0.0, FULL_LIGHT as f32);
        level_of(curves, truncated(light + 0.5), c)
    };
    P::of(level, pixel.level(3))
}
