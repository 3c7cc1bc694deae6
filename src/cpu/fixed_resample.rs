//! The twin of `kernels/fixed_resample.cu`.

use std::ops::Range;

use super::frames::{HostFrames, Sequence, new_row};
use super::pixel::{OPAQUE, Pixel, are_opaque};
use crate::pixels::{Depth, FixedPass, WEIGHT_BITS};
use crate::runtime::Result;

const HALF: i32 = 1 << (WEIGHT_BITS - 1);

pub(super) fn filter<P: Pixel>(input: Sequence<'_>, pass: &FixedPass) -> Result<HostFrames> {
    let frames = input.frames;
    let shape = pass.output(frames.shape);
    input.build_lightly(shape, P::DEPTH, pass.taps, |frame, y, before| {
        let mut rows = rows_read(pass, y);
        match before {
            Some(row) if rows.all(|v| input.repeats(frame, v)) => row.clone(),
            _ => new_row(shape.width as usize, |out: &mut [P]| match pass.is_across {
                true => across(frames.pixels(frame, pass.lines.start as usize + y), pass, out),
                false => {
                    let columns = pass.lines.start as usize..pass.lines.end as usize;
                    let part = |v: usize| &frames.pixels::<P>(frame, v)[columns.clone()];
                    let rows: Vec<&[P]> = rows_read(pass, y).map(part).collect();
                    down(&rows, &pass.weights[y * pass.taps..][..pass.taps], out);
                }
            }),
        }
    })
}

/// Those of the input, for the output's row `y`.
fn rows_read(pass: &FixedPass, y: usize) -> Range<usize> {
    match pass.is_across {
        true => pass.lines.start as usize + y..pass.lines.start as usize + y + 1,
        false => pass.first[y] as usize..pass.first[y] as usize + pass.taps,
    }
}

fn is_plain<P: Pixel>(pixels: &[P]) -> bool {
    P::DEPTH == Depth::Eight && are_opaque(bytemuck::cast_slice(pixels))
}

fn across<P: Pixel>(row: &[P], pass: &FixedPass, out: &mut [P]) {
    let (start, last) = (pass.first[0] as usize, pass.first[out.len() - 1] as usize);
    if is_plain(&row[start..last + pass.taps]) {
        return opaque_across(bytemuck::cast_slice(row), pass, bytemuck::cast_slice_mut(out));
    }
    for ((out, &first), weights) in
        out.iter_mut().zip(&pass.first).zip(pass.weights.chunks(pass.taps))
    {
        *out = blend(row[first as usize..].iter().copied().zip(weights.iter().copied()));
    }
}

fn down<P: Pixel>(rows: &[&[P]], weights: &[i32], out: &mut [P]) {
    if rows.iter().all(|row| is_plain(row)) {
        let rows: Vec<&[u8]> = rows.iter().map(|row| bytemuck::cast_slice(row)).collect();
        return opaque_down(&rows, weights, bytemuck::cast_slice_mut(out));
    }
    for (x, out) in out.iter_mut().enumerate() {
        *out = blend(rows.iter().map(|row| row[x]).zip(weights.iter().copied()));
    }
}

/// Any pixels, each with its weight.
fn blend<P: Pixel>(taps: impl Iterator<Item = (P, i32)>) -> P {
    let mut colour = [0i64; 3];
    let mut coverage = 0i64;
    let mut is_opaque = P::DEPTH == Depth::Eight;
    for (pixel, weight) in taps {
        let share = i64::from(weight) * i64::from(pixel.level(3));
        for (c, sum) in (0..).zip(&mut colour) {
            *sum += share * i64::from(pixel.level(c));
        }
        coverage += share;
        is_opaque &= pixel.level(3) == P::HIGHEST;
    }
    let level =
        |sum: i64, whole: i64| ((sum + whole / 2) / whole).clamp(0, P::HIGHEST.into()) as u32;
    if is_opaque {
        return P::of(|c| level(colour[c as usize], 255 << WEIGHT_BITS), P::HIGHEST);
    }
    match level(coverage, 1 << WEIGHT_BITS) {
        0 => P::zeroed(),
        alpha => P::of(|c| level(colour[c as usize], coverage), alpha),
    }
}

/// `sum` began at [`HALF`].
#[inline(always)]
fn level(sum: i32) -> u8 {
    (sum >> WEIGHT_BITS).clamp(0, 255) as u8
}

#[inline(always)]
fn add(sum: i32, level: u8, weight: i32) -> i32 {
    sum.wrapping_add(weight.wrapping_mul(level.into()))
}

#[inline(always)]
fn finish(sums: &[i32], out: &mut [u32]) {
    let levels: &mut [u8] = bytemuck::cast_slice_mut(out);
    levels.iter_mut().zip(sums).for_each(|(out, &sum)| *out = level(sum));
    out.iter_mut().for_each(|pixel| *pixel |= OPAQUE);
}

#[inline(always)]
fn sum_across(row: &[[u8; 4]], pass: &FixedPass, taps: usize, sums: &mut [[i32; 4]]) {
    for ((sum, &first), weights) in
        sums.iter_mut().zip(&pass.first).zip(pass.weights.chunks_exact(taps))
    {
        let pixels = row[first as usize..][..taps].iter().zip(weights);
        *sum = pixels.fold([HALF; 4], |sum, (pixel, &weight)| {
            std::array::from_fn(|c| add(sum[c], pixel[c], weight))
        });
    }
}

simd! {
    fn opaque_across(row: &[[u8; 4]], pass: &FixedPass, out: &mut [u32]) {
        let mut sums = vec![[0; 4]; out.len()];
        // A short loop is twice as quick if the compiler knows its length.
        match pass.taps {
            2 => sum_across(row, pass, 2, &mut sums),
            3 => sum_across(row, pass, 3, &mut sums),
            4 => sum_across(row, pass, 4, &mut sums),
            5 => sum_across(row, pass, 5, &mut sums),
            6 => sum_across(row, pass, 6, &mut sums),
            taps => sum_across(row, pass, taps, &mut sums),
        }
        finish(sums.as_flattened(), out);
    }
}

simd! {
    fn opaque_down(rows: &[&[u8]], weights: &[i32], out: &mut [u32]) {
        let mut sums = vec![HALF; 4 * out.len()];
        for (row, &weight) in rows.iter().zip(weights) {
            sums.iter_mut().zip(*row).for_each(|(sum, &level)| *sum = add(*sum, level, weight));
        }
        finish(&sums, out);
    }
}
