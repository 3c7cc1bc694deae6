//! Transforms, quantises and prices what a prediction leaves. The twin of `kernels/av1/trial.cuh`.
//!
//! Coefficients lie column by column, and every sum of floats is made in the kernel's order.

use super::UNIT;
use crate::backend::av1_positions;
use crate::backend::params::{
    AV1_BIT, AV1_DOUBLING_BITS, AV1_IDENTITY, AV1_IDENTITY_STEPS, AV1_ROUNDING_POINT, Av1Quality,
    Av1Steps, Av1Tables,
};
use crate::cpu::intra::samples::Square;

const HALF: usize = UNIT / 2;

#[inline(always)]
pub(super) fn steps_of(
    quality: &Av1Quality,
    segment: usize,
    plane: usize,
    transform: u32,
) -> &Av1Steps {
    let own = if transform == AV1_IDENTITY { AV1_IDENTITY_STEPS as usize } else { plane };
    &quality.steps[4 * segment + own]
}

/// The sum of `rows`, each times its factor.
#[inline(always)]
fn combined<const COUNT: usize, const N: usize>(
    factor: impl Fn(usize) -> f32,
    rows: impl Fn(usize) -> [f32; N],
) -> [f32; N] {
    let mut sum = rows(0);
    sum.iter_mut().for_each(|it| *it *= factor(0));
    for k in 1..COUNT {
        let (factor, row) = (factor(k), rows(k));
        for at in 0..N {
            sum[at] += factor * row[at];
        }
    }
    sum
}

/// The sums and the differences of rows that mirror each other. The first give a DCT's even
/// coefficients, and the second its odd ones.
#[inline(always)]
fn folded<const N: usize>(rows: &Square<f32, N>) -> [[[f32; N]; HALF]; 2] {
    let mut halves = [[[0.0; N]; HALF]; 2];
    for k in 0..HALF {
        for at in 0..N {
            halves[0][k][at] = rows[k][at] + rows[N - 1 - k][at];
            halves[1][k][at] = rows[k][at] - rows[N - 1 - k][at];
        }
    }
    halves
}

#[inline(always)]
fn largest_dct<const N: usize>(residual: &Square<f32, N>, tables: &Av1Tables) -> Square<f32, N> {
    let first = 3 * av1_positions(N).start;
    let basis: &[[f32; HALF]] = tables.bases[first..][..N * HALF].as_chunks().0;
    let transposed: &[[f32; HALF]] = tables.transposed_bases[first..][..N * HALF].as_chunks().0;
    let mut columns = [[0.0; N]; N];
    let halves = folded(residual);
    for (x, column) in columns.iter_mut().enumerate() {
        let even = combined::<HALF, HALF>(|k| halves[0][k][x], |k| transposed[2 * k]);
        let odd = combined::<HALF, HALF>(|k| halves[1][k][x], |k| transposed[2 * k + 1]);
        for (at, pair) in column.as_chunks_mut().0.iter_mut().enumerate() {
            *pair = [even[at], odd[at]];
        }
    }
    let halves = folded(&columns);
    for (u, column) in columns.iter_mut().enumerate() {
        *column = combined::<HALF, N>(|k| basis[u][k], |k| halves[u % 2][k]);
    }
    columns
}

/// The coefficients of `samples` less `prediction`. The transform keeps their sum of squares.
#[inline(always)]
pub(super) fn transform<const N: usize>(
    samples: &Square<i16, N>,
    prediction: &Square<i16, N>,
    kind: u32,
    tables: &Av1Tables,
) -> Square<f32, N> {
    let mut residual = [[0.0; N]; N];
    for (at, out) in residual.as_flattened_mut().iter_mut().enumerate() {
        *out = f32::from(samples.as_flattened()[at] - prediction.as_flattened()[at]);
    }
    if N == UNIT {
        return largest_dct(&residual, tables);
    }
    if kind == AV1_IDENTITY {
        return super::predict::transposed(&residual);
    }
    let start = |is_adst: u32| 3 * av1_positions(N).start + is_adst as usize * N * N;
    let down: &[[f32; N]] = tables.transposed_bases[start(kind % 2)..][..N * N].as_chunks().0;
    let across: &[[f32; N]] = tables.bases[start(kind / 2)..][..N * N].as_chunks().0;
    let mut columns = [[0.0; N]; N];
    for (x, column) in columns.iter_mut().enumerate() {
        *column = combined::<N, N>(|k| residual[k][x], |k| down[k]);
    }
    let mut coefficients = [[0.0; N]; N];
    for (u, column) in coefficients.iter_mut().enumerate() {
        *column = combined::<N, N>(|k| across[u][k], |k| columns[k]);
    }
    coefficients
}

/// The logarithm of a number from 1 up, roughly, in 2^23rds of a doubling.
#[inline(always)]
fn doublings(number: f32) -> i32 {
    (number.to_bits() as i32).wrapping_sub(1.0_f32.to_bits() as i32)
}

/// What the plan takes coefficients to cost.
#[inline(always)]
pub(super) fn rough_cost<const N: usize>(
    coefficients: &Square<f32, N>,
    steps: &Av1Steps,
    weight: f32,
) -> i32 {
    let cost = |(coefficient, scale): (&f32, &f32)| {
        let in_steps = coefficient * scale;
        doublings(1.0 + 0.5 * weight * in_steps * in_steps) >> (23 - AV1_BIT.ilog2())
    };
    let scales = &steps.scales[av1_positions(N)];
    coefficients.as_flattened().iter().zip(scales).map(cost).fold(0, i32::wrapping_add)
}

/// A number that is not negative, in the parts of which it takes so many to make 1.
#[inline(always)]
fn in_parts(number: f32, parts: i32) -> i32 {
    // From here up, a float's last bit is worth one part.
    let whole = ((1 << 23) / parts) as f32;
    ((number + whole).to_bits() as i32).wrapping_sub(whole.to_bits() as i32)
}

/// Each is the nearest level, or 0 if that costs less. It also gives their cost, errors included.
#[inline(always)]
pub(super) fn quantise<const N: usize>(
    coefficients: &Square<f32, N>,
    steps: &Av1Steps,
    weight: f32,
    tables: &Av1Tables,
) -> (Square<i16, N>, i32) {
    let scales = &steps.scales[av1_positions(N)];
    let level_bits = &tables.level_bits[av1_positions(N)];
    let mut levels = [[0; N]; N];
    let mut cost = 0_i32;
    for (at, out) in levels.as_flattened_mut().iter_mut().enumerate() {
        let in_steps = coefficients.as_flattened()[at] * scales[at];
        let magnitude = in_steps.abs();
        let rounded = (magnitude + (1.0 - AV1_ROUNDING_POINT)).floor();
        let level = if rounded > 1.0 { rounded } else { 1.0 };
        let bits =
            level_bits[at] + doublings(level) as f32 * (AV1_DOUBLING_BITS / (1 << 23) as f32);
        let kept = weight * (magnitude - level) * (magnitude - level) + bits;
        let dropped = weight * magnitude * magnitude;
        cost = cost.wrapping_add(in_parts(if kept < dropped { kept } else { dropped }, AV1_BIT));
        let level = in_parts(if kept < dropped { level } else { 0.0 }, 1);
        *out = (if in_steps < 0.0 { level.wrapping_neg() } else { level }) as i16;
    }
    (levels, cost)
}
