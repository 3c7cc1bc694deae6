//! The twin of `kernels/resample.cu`, with its sums in the same order.

use std::ops::Range;
use std::sync::Arc;

use super::frames::{HostFrames, Sequence, new_row};
use super::pixel::Pixel;
use crate::pixels::{Axis, Resampling, Row};
use crate::runtime::Result;

pub(super) fn resample<P: Pixel>(input: Sequence<'_>, how: &Resampling) -> Result<HostFrames> {
    let frames = input.frames;
    let shape = how.output(frames.shape);
    input.build(shape, P::DEPTH, |frame, y, before| {
        let (first, weights) = how.y.at(y);
        let rows = first..first + weights.len();
        let mut columns = 0..shape.width as usize;
        if let Some(row) = before {
            let change = |v: usize| changed::<P>(frames.shared(frame, v), input.earlier(frame, v)?);
            let changes = rows.clone().filter_map(change);
            match changes.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) {
                Some(changed) => columns = affected(&how.x, changed),
                None => return row.clone(),
            }
        }
        let mut row = before.map_or_else(|| new_row::<P>(columns.len(), |_| ()), Row::clone);
        if !columns.is_empty() {
            let sources: Vec<&[P]> = rows.map(|v| frames.pixels(frame, v)).collect();
            let out = bytemuck::cast_slice_mut(Arc::make_mut(&mut row));
            resample_row(&sources, weights, &how.x, columns, out);
        }
        row
    })
}

/// Columns that hold every difference between two rows.
fn changed<P: Pixel>(now: &Row, before: &Row) -> Option<Range<usize>> {
    const PIECE: usize = 64;
    if Arc::ptr_eq(now, before) {
        return None;
    }
    let words = PIECE * P::DEPTH.words();
    let differences = || now.chunks(words).zip(before.chunks(words));
    let first = differences().position(|(a, b)| a != b)?;
    Some(first * PIECE..(differences().rposition(|(a, b)| a != b)? + 1) * PIECE)
}

/// The output columns that read any of `source`.
fn affected(axis: &Axis, source: Range<usize>) -> Range<usize> {
    let reads =
        |&first: &u32| (first as usize) < source.end && first as usize + axis.taps > source.start;
    let start = axis.first.iter().position(reads).unwrap_or(0);
    start..axis.first.iter().rposition(reads).map_or(0, |last| last + 1)
}

/// A weighted sum as a pixel with straight alpha.
#[inline(always)]
fn unpremultiply<P: Pixel>([r, g, b, a]: [f32; 4]) -> P {
    // Flooring a level and adding 2^23 leaves it in the low bits, which vectorises where `as` does not.
    let level = |v: f32| {
        ((v + 0.5).clamp(0.0, P::HIGHEST as f32).floor() + 8_388_608.0).to_bits() & P::HIGHEST
    };
    let scale = 1.0 / a;
    let pixel = P::of(|c| level([r, g, b][c as usize] * scale), level(a));
    if a < 0.5 { P::zeroed() } else { pixel }
}

simd! {
    fn resample_row<P: Pixel>(
        sources: &[&[P]],
        weights: &[f32],
        x: &Axis,
        columns: Range<usize>,
        out: &mut [P],
    ) {
        let firsts = x.first[columns.clone()].iter().map(|&first| first as usize);
        let left = firsts.clone().min().unwrap_or(0);
        let right = firsts.max().unwrap_or(0) + x.taps;
        let mut down = vec![[0.0f32; 4]; right - left];
        for (source, &weight) in sources.iter().zip(weights) {
            for (sum, &pixel) in down.iter_mut().zip(&source[left..right]) {
                let alpha = pixel.level(3) as f32;
                for (c, sum) in (0..).zip(sum) {
                    *sum += if c < 3 { pixel.level(c) as f32 * alpha } else { alpha } * weight;
                }
            }
        }
        let across = |i: usize| {
            let (first, weights) = x.at(i);
            let add = |sum: [f32; 4], (column, weight): (&[f32; 4], &f32)| std::array::from_fn(|c| sum[c] + column[c] * weight);
            down[first - left..].iter().zip(weights).fold([0.0; 4], add)
        };
        let sums: Vec<[f32; 4]> = columns.clone().map(across).collect();
        for (pixel, &sum) in out[columns].iter_mut().zip(&sums) {
            *pixel = unpremultiply(sum);
        }
    }
}
