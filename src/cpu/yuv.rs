//! The twin of `kernels/yuv.cu`.

use super::chroma::{DeepSample, Sample, chroma};
use super::frames::{HostFrames, new_row};
use super::pixel::{DeepPixel, OPAQUE, Pixel, truncated};
use crate::backend::params::YuvFormat;
use crate::pixels::{Depth, Row};
use crate::runtime::{Result, Runtime};

/// One row of a frame.
struct Samples<'a, S: Sample> {
    lumas: &'a [S],
    u: Vec<S::Sum>,
    v: Vec<S::Sum>,
    /// Empty if the frame is opaque.
    alphas: &'a [S],
}

#[inline(always)]
fn samples_at<'a, S: Sample>(format: &YuvFormat, frame: &'a [u8], y: usize) -> Samples<'a, S> {
    let width = format.width as usize;
    let row = y * width..(y + 1) * width;
    let (lumas, rest) = bytemuck::cast_slice(frame).split_at(format.size().pixels());
    let (u, rest) = rest.split_at(format.chroma_samples());
    let (v, alphas) = rest.split_at(format.chroma_samples());
    Samples {
        lumas: &lumas[row.clone()],
        u: chroma(&format.planes(), u, y),
        v: chroma(&format.planes(), v, y),
        alphas: alphas.get(row).unwrap_or_default(),
    }
}

pub(super) fn convert_yuv(
    format: &YuvFormat,
    frames: &[&[u8]],
    runtime: &Runtime<'_>,
) -> Result<HostFrames> {
    let shape = format.size().times(frames.len());
    let width = shape.width as usize;
    HostFrames::build(shape, format.depth(), runtime, |frame, y, before| {
        let row: Row = match format.depth() {
            Depth::Eight => new_row(width, |out| convert_row(format, frames[frame], y, out)),
            Depth::Sixteen => new_row(width, |out| convert_row_16(format, frames[frame], y, out)),
        };
        // Later stages skip a row that is shared with the frame before.
        before.filter(|before| before[..] == row[..]).map_or(row, Clone::clone)
    })
}

/// From 16ths of a level, times a gain.
#[inline(always)]
fn to_level(sum: i32) -> u32 {
    ((sum + (1 << 19)) >> 20).clamp(0, 255) as u32
}

#[inline(always)]
fn to_deep_level(sum: f32) -> u32 {
    truncated((sum * (1.0 / (1 << 20) as f32) + 0.5).clamp(0.0, 65_535.0))
}

simd! {
    fn convert_row(format: &YuvFormat, frame: &[u8], y: usize, out: &mut [u32]) {
        let YuvFormat { black, luma_gain, red_by_v, green_by_u, green_by_v, blue_by_u, .. } = *format;
        let Samples { lumas, u, v, alphas } = samples_at::<u8>(format, frame, y);
        for (((pixel, &luma), &u), &v) in out.iter_mut().zip(lumas).zip(&u).zip(&v) {
            let grey = 16 * (i32::from(luma) - black) * luma_gain;
            let red = to_level(grey + red_by_v * i32::from(v));
            let green = to_level(grey + green_by_u * i32::from(u) + green_by_v * i32::from(v));
            let blue = to_level(grey + blue_by_u * i32::from(u));
            *pixel = red | green << 8 | blue << 16 | OPAQUE;
        }
        for (pixel, &alpha) in out.iter_mut().zip(alphas) {
            *pixel = *pixel & !OPAQUE | u32::from(alpha) << 24;
        }
    }
}

simd! {
    fn convert_row_16(format: &YuvFormat, frame: &[u8], y: usize, out: &mut [DeepPixel]) {
        let YuvFormat { bits, black, luma_gain, red_by_v, green_by_u, green_by_v, blue_by_u, .. } = *format;
        let Samples { lumas, u, v, alphas } = samples_at::<DeepSample>(format, frame, y);
        for (((pixel, &luma), &u), &v) in out.iter_mut().zip(lumas).zip(&u).zip(&v) {
            let grey = (16 * (luma.level() - black)) as f32 * luma_gain as f32;
            let red = to_deep_level(grey + red_by_v as f32 * v as f32);
            let green = to_deep_level(grey + green_by_u as f32 * u as f32 + green_by_v as f32 * v as f32);
            let blue = to_deep_level(grey + blue_by_u as f32 * u as f32);
            *pixel = DeepPixel::of(|c| [red, green, blue][c as usize], DeepPixel::HIGHEST);
        }
        for (pixel, &alpha) in out.iter_mut().zip(alphas) {
            let alpha = (alpha.level() as u32).min((1 << bits) - 1);
            *pixel = DeepPixel::of(|c| pixel.level(c), alpha << (16 - bits) | alpha >> (2 * bits - 16));
        }
    }
}
