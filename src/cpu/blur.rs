//! The twin of `kernels/blur.cu`. Both passes run along rows, so the frames are transposed between them.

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

/// The means at each place. The sums are whole numbers below 2^53, so doubles hold them exactly.
#[inline(always)]
fn blurred(line: &[[i32; 4]], boxes: Boxes) -> Vec<[f32; 4]> {
    let [width, odd_width, reach] = [boxes.width, boxes.odd_width, boxes.reach].map(|n| n as usize);
    let last = line.len() - 1;
    let total = (width * width * odd_width) as f64;
    let mut once = [0.0f64; 4];
    let mut twice = [0.0f64; 4];
    let mut thrice = line[0].map(|first| f64::from(first) * total);
    let mut means = vec![[0.0; 4]; line.len()];
    for front in 0..line.len() + reach {
        let behind = |places: usize| line[front.saturating_sub(places).min(last)];
        let added = [behind(0), behind(width), behind(2 * width)];
        let taken = [behind(odd_width), behind(odd_width + width), behind(odd_width + 2 * width)];
        for c in 0..4 {
            let change = |tap: usize| added[tap][c] - taken[tap][c];
            once[c] += f64::from(change(0) - 2 * change(1) + change(2));
            twice[c] += once[c];
            thrice[c] += twice[c];
        }
        means[front.saturating_sub(reach)] = thrice.map(|sum| sum as f32 * boxes.scale);
    }
    means
}
