//! Turns a macroblock's pixels into samples of YUV. The twin of `kernels/vp8_samples.cu`, which
//! describes the method.

use super::Coded;
use super::border::Place;
use crate::backend::params::{VP8_SQUARE, Vp8Layout};
use crate::backend::squares_in;
use crate::cpu::frames::HostFrames;
use crate::cpu::intra::samples::{
    Square, activity_of, faded, greatest, halved_chroma, weight_of, weighted_mean,
};
use crate::cpu::pixel::{OPAQUE, are_opaque, channel};

/// A macroblock's pixels, and one more on each side.
type Window<T> = Square<T, 18>;

/// The pixels of one patch.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub frames: &'a HostFrames,
    pub frame: usize,
    /// That frame's squares. It is empty if there are no holes.
    pub changed: &'a [u8],
    pub layout: &'a Vp8Layout,
}

impl Source<'_> {
    /// Row `y` of the patch from column `left` on. Outside the patch its edge repeats.
    #[inline(always)]
    pub fn read(&self, left: i32, y: i32, out: &mut [u32]) {
        let rect = self.layout.rect;
        let y = (rect.top as i32 + y).clamp(rect.top as i32, rect.bottom as i32 - 1) as usize;
        let row: &[u32] = self.frames.pixels(self.frame, y);
        let first = rect.left as i32 + left;
        let column =
            |at: usize| (first + at as i32).clamp(rect.left as i32, rect.right as i32 - 1) as usize;
        if left >= 0 && first as usize + out.len() <= rect.right as usize {
            out.copy_from_slice(&row[first as usize..][..out.len()]);
        } else {
            out.iter_mut().enumerate().for_each(|(at, out)| *out = row[column(at)]);
        }
        if self.layout.has_holes != 0 {
            let side = VP8_SQUARE as usize;
            let changed = &self.changed[y / side * squares_in(self.frames.shape).width as usize..];
            for (at, pixel) in out.iter_mut().enumerate() {
                *pixel =
                    if *pixel >= OPAQUE && changed[column(at) / side] != 0 { *pixel } else { 0 };
            }
        }
    }
}

/// By BT.601, in the limited range, as decoders of WebP expect. The weights are in 65536ths.
#[inline(always)]
fn weighted(pixel: u32, [red, green, blue]: [i32; 3]) -> i32 {
    let level = |c: u32| channel(pixel, c) as i32;
    red * level(0) + green * level(1) + blue * level(2)
}

#[inline(always)]
fn luma(pixel: u32) -> u8 {
    ((weighted(pixel, [16_829, 33_039, 6_416]) + (33 << 15)) >> 16) as u8
}

/// U or V of each pixel, in 64ths of a level.
#[inline(always)]
fn fine_chroma(pixels: &Window<u32>, plane: usize) -> Window<i32> {
    let weights = [[-9_714, -19_070, 28_784], [28_784, -24_103, -4_681]][plane - 1];
    let mut fine = [[0; 18]; 18];
    for (fine, &pixel) in fine.as_flattened_mut().iter_mut().zip(pixels.as_flattened()) {
        *fine = (weighted(pixel, weights) + (128 << 16)) >> 10;
    }
    fine
}

/// Moves faint samples towards the mean of their block. Says whether any of it shows.
fn smooth_faint(samples: &mut [u8; 16], alpha: [i32; 16]) -> bool {
    let weights = alpha.map(weight_of);
    let total: i32 = weights.iter().sum();
    let sum: i32 = samples.iter().zip(weights).map(|(&it, weight)| i32::from(it) * weight).sum();
    let mean = weighted_mean(sum, total);
    for (sample, alpha) in samples.iter_mut().zip(alpha) {
        *sample = faded((*sample).into(), alpha, mean) as u8;
    }
    total > 0
}

/// From the variance of luma in each quarter, where it shows.
#[inline(always)]
fn activity(coded: &Coded) -> u8 {
    let mut deviation = 0;
    let mut shown = 0;
    for first in [0, 2, 8, 10] {
        let mut count = 0;
        let mut sum = 0;
        let mut squares = 0;
        for block in [first, first + 1, first + 4, first + 5] {
            if !coded.is_hidden(block) {
                count += 16;
                sum += coded.block(block).iter().map(|&it| u32::from(it)).sum::<u32>();
                squares += coded.block(block).iter().map(|&it| u32::from(it).pow(2)).sum::<u32>();
            }
        }
        deviation += squares - sum * sum / count.max(1);
        shown += count;
    }
    activity_of(deviation / shown.max(1))
}

simd! {
    /// Fills in the samples of the macroblock at `x` and `y`, its hidden blocks and its activity.
    /// Says whether any of its pixels is not opaque.
    pub(super) fn convert(source: &Source<'_>, x: u32, y: u32, coded: &mut Coded) -> bool {
        let mut pixels: Window<u32> = [[0; 18]; 18];
        for (row, y) in pixels.iter_mut().zip(16 * y as i32 - 1..) {
            source.read(16 * x as i32 - 1, y, row);
        }
        let has_alpha = !are_opaque(pixels.as_flattened());
        let alpha = has_alpha.then(|| pixels.map(|row| row.map(|pixel| (pixel >> 24) as i32)));

        // Four samples of a row at a time.
        let quads = coded.samples.blocks.as_chunks_mut::<4>().0;
        for y in 0..16 {
            let mut row = [0; 16];
            row.iter_mut().zip(&pixels[1 + y][1..]).for_each(|(out, &pixel)| *out = luma(pixel));
            for (x, &quad) in row.as_chunks().0.iter().enumerate() {
                quads[y / 4 * 16 + 4 * x + y % 4] = quad;
            }
        }
        for plane in [1, 2] {
            let samples: Square<i32, 8> = halved_chroma(&fine_chroma(&pixels, plane), alpha.as_ref());
            for (y, row) in samples.iter().enumerate() {
                for (x, quad) in row.as_chunks::<4>().0.iter().enumerate() {
                    let at = 48 + 16 * plane + y / 4 * 8 + 4 * x + y % 4;
                    quads[at] = quad.map(|sample| sample as u8);
                }
            }
        }

        let chroma_alpha: Option<Square<i32, 8>> = alpha.as_ref().map(greatest);
        let rect = source.layout.rect;
        for (block, samples) in coded.samples.blocks.as_chunks_mut().0.iter_mut().enumerate() {
            let place = Place::of(block);
            let pixels_along = 16 / place.side as u32;
            let mut shows = 16 * x + place.x as u32 * pixels_along < rect.width()
                && 16 * y + place.y as u32 * pixels_along < rect.height();
            if let (Some(alpha), Some(chroma_alpha)) = (&alpha, &chroma_alpha) {
                let alpha = std::array::from_fn(|at| {
                    let x = 4 * place.x + at % 4;
                    let y = 4 * place.y + at / 4;
                    if place.plane == 0 { alpha[1 + y][1 + x] } else { chroma_alpha[y][x] }
                });
                shows &= smooth_faint(samples, alpha);
            }
            coded.macroblock.hidden |= u32::from(!shows) << block;
        }
        coded.macroblock.activity = activity(coded);
        has_alpha
    }
}
