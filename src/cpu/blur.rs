//! The twin of `kernels/blur.cu`. Both passes run along rows, so the frames are transposed between them.

use std::array::from_fn;

use super::frames::{HostFrames, Sequence};
use super::pixel::{DeepPixel, Pixel, truncated};
use crate::backend::params::Boxes;
use crate::runtime::Result;

/// The highest alpha of a premultiplied pixel.
#[inline(always)]
fn opaque<P: Pixel>() -> u32 {
    (P::HIGHEST * P::HIGHEST).min(DeepPixel::HIGHEST)
}

/// Gives premultiplied pixels.
pub(super) fn first_pass<P: Pixel>(input: Sequence<'_>, boxes: Boxes) -> Result<HostFrames> {
    input.map_rows(|row: &[P], out| blur_straight(row, boxes, out))
}

/// Takes premultiplied pixels.
pub(super) fn second_pass<P: Pixel>(input: Sequence<'_>, boxes: Boxes) -> Result<HostFrames> {
    input.map_rows(|row, out: &mut [P]| blur_premultiplied(row, boxes, out))
}

simd! {
    fn blur_straight<P: Pixel>(row: &[P], boxes: Boxes, out: &mut [DeepPixel]) {
        let excess = P::HIGHEST * P::HIGHEST / opaque::<P>();
        let premultiplied = |pixel: &P| {
            [pixel.level(0), pixel.level(1), pixel.level(2), P::HIGHEST]
                .map(|own| ((own * pixel.level(3) + excess / 2) / excess) as i32)
        };
        let line: Vec<[i32; 4]> = row.iter().map(premultiplied).collect();
        for (out, means) in out.iter_mut().zip(blurred(&line, boxes)) {
            *out = bytemuck::cast(means.map(|mean| truncated(mean + 0.5) as u16));
        }
    }
}

simd! {
    fn blur_premultiplied<P: Pixel>(row: &[DeepPixel], boxes: Boxes, out: &mut [P]) {
        let highest = P::HIGHEST as f32;
        let levels: &[[u16; 4]] = bytemuck::cast_slice(row);
        let line: Vec<[i32; 4]> = levels.iter().map(|pixel| pixel.map(i32::from)).collect();
        for (out, means) in out.iter_mut().zip(blurred(&line, boxes)) {
            let alpha = truncated(means[3] * (highest / opaque::<P>() as f32) + 0.5);
            let scale = highest / means[3].max(0.5);
            let pixel = P::of(|c| truncated(means[c as usize] * scale + 0.5), alpha);
            *out = if alpha == 0 { P::zeroed() } else { pixel };
        }
    }
}

/// For each channel: a sum of some values, the sum of that sum, and the sum of that. They are whole
/// numbers below 2^53, so doubles hold them exactly.
#[derive(Clone, Copy, Default)]
struct Sums {
    once: [f64; 4],
    twice: [f64; 4],
    thrice: [f64; 4],
}

impl Sums {
    #[inline(always)]
    fn add(&mut self, values: [i32; 4]) {
        for (c, value) in values.into_iter().enumerate() {
            self.once[c] += f64::from(value);
            self.twice[c] += self.once[c];
            self.thrice[c] += self.twice[c];
        }
    }

    /// What they would be after `values` had been added so many times.
    fn repeated(self, values: [i32; 4], times: usize) -> Self {
        let Self { once, twice, thrice } = self;
        let values = values.map(f64::from);
        let times = times as f64;
        let triangle = times * (times + 1.0) / 2.0;
        let pyramid = triangle * (times + 2.0) / 3.0;
        Self {
            once: from_fn(|c| once[c] + times * values[c]),
            twice: from_fn(|c| twice[c] + times * once[c] + triangle * values[c]),
            thrice: from_fn(|c| {
                thrice[c] + times * twice[c] + triangle * once[c] + pyramid * values[c]
            }),
        }
    }
}

/// The sums just before a line's first result.
#[inline(always)]
fn lead_in(line: &[[i32; 4]], boxes: Boxes) -> Sums {
    let first = line[0];
    let above_first = |pixel: [i32; 4]| from_fn(|c| pixel[c] - first[c]);
    let mut plain = Sums::default();
    let mut done = 0;
    let mut taps = [plain; 3];
    for (tap, behind) in taps.iter_mut().zip([boxes.odd_width, boxes.width, 0]) {
        let end = boxes.reach.saturating_sub(behind) as usize;
        for &pixel in &line[done..end.min(line.len())] {
            plain.add(above_first(pixel));
        }
        done = end.min(line.len());
        *tap = plain.repeated(above_first(line[line.len() - 1]), end - done);
    }
    let [far, near, front] = taps;
    let total = f64::from(boxes.width * boxes.width) * f64::from(boxes.odd_width);
    Sums {
        once: from_fn(|c| front.once[c] - 2.0 * near.once[c] - far.once[c]),
        twice: from_fn(|c| front.twice[c] - 2.0 * near.twice[c] - far.twice[c]),
        thrice: from_fn(|c| {
            front.thrice[c] - 2.0 * near.thrice[c] - far.thrice[c] + f64::from(first[c]) * total
        }),
    }
}

/// The means at each place.
#[inline(always)]
fn blurred(line: &[[i32; 4]], boxes: Boxes) -> Vec<[f32; 4]> {
    let [width, odd_width] = [boxes.width, boxes.odd_width].map(|side| side as usize);
    let last = line.len() - 1;
    let mut sums = lead_in(line, boxes);
    let mut means = vec![[0.0; 4]; line.len()];
    for (front, means) in (boxes.reach as usize..).zip(&mut means) {
        let behind = |places: usize| line[front.saturating_sub(places).min(last)];
        let added = [behind(0), behind(width), behind(2 * width)];
        let taken = [behind(odd_width), behind(odd_width + width), behind(odd_width + 2 * width)];
        let change = |tap: usize, c: usize| added[tap][c] - taken[tap][c];
        sums.add(from_fn(|c| change(0, c) - 2 * change(1, c) + change(2, c)));
        *means = sums.thrice.map(|sum| sum as f32 * boxes.scale);
    }
    means
}
