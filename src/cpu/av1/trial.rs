//! Transforms, quantises and prices what a prediction leaves. The twin of `kernels/av1/trial.cuh`.
//!
//! Coefficients lie column by column, so a vector's lanes are what a warp's lanes are. Every sum of
//! floats is made in the kernel's order.

use super::{UNIT, size_of_side};
use crate::backend::av1_positions;
use crate::backend::params::{
    AV1_BESIDE_LEVEL_BITS, AV1_CLUSTER_SAVING, AV1_DOUBLING_BITS, AV1_IDENTITY, AV1_PLAN_BIT,
    AV1_POSITIONS, AV1_ROUNDING_POINT, Av1Quality, Av1Tables,
};
use crate::cpu::intra::samples::Square;
use crate::cpu::pixel::truncated;

const HALF: usize = UNIT / 2;
const ONE: i32 = 1.0_f32.to_bits() as i32;

/// The steps of one plane of one segment, at every position of every size.
pub(super) struct Steps {
    pub steps: [i32; AV1_POSITIONS as usize],
    /// What turns a coefficient into steps.
    scales: [f32; AV1_POSITIONS as usize],
}

impl Steps {
    /// By section 7.12.3. The identity has no matrix.
    pub fn new(quality: &Av1Quality, segment: usize, plane: usize, has_matrix: bool) -> Self {
        let [first, other] = quality.steps.as_chunks().0[3 * segment + plane];
        let matrix: &[u8; AV1_POSITIONS as usize] = &quality.matrices.as_chunks().0[plane.min(1)];
        let weighted = |step: i32, at: usize| match has_matrix {
            true => (step * i32::from(matrix[at]) + 16) >> 5,
            false => step,
        };
        let mut steps = std::array::from_fn(|at| weighted(other, at));
        for at in crate::backend::av1_sides().map(|side| av1_positions(side).start) {
            steps[at] = weighted(first, at);
        }
        Self { steps, scales: steps.map(|step| 8.0 / step as f32) }
    }

    #[inline(always)]
    pub fn scales<const N: usize>(&self) -> &[[f32; N]] {
        self.scales[av1_positions(N)].as_chunks().0
    }
}

/// The sum of `rows`, each times its factor.
#[inline(always)]
fn combined<const COUNT: usize, const N: usize>(factor: impl Fn(usize) -> f32, rows: impl Fn(usize) -> [f32; N]) -> [f32; N] {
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

/// What coefficients cost in the plan, in its parts of a bit.
#[inline(always)]
pub(super) fn rough_cost<const N: usize>(coefficients: &Square<f32, N>, steps: &Steps, weight: f32) -> i32 {
    let scales = steps.scales::<N>().as_flattened();
    let cost = |(coefficient, scale): (&f32, &f32)| {
        let in_steps = coefficient * scale;
        ((1.0 + 0.5 * weight * in_steps * in_steps).to_bits() as i32 - ONE) >> (23 - AV1_PLAN_BIT.ilog2())
    };
    coefficients.as_flattened().iter().zip(scales).map(cost).fold(0, i32::wrapping_add)
}

/// Gives `keep` each column of levels, without their signs. It returns their cost.
#[inline(always)]
fn quantise<const N: usize>(
    coefficients: &Square<f32, N>,
    steps: &Steps,
    weight: f32,
    tables: &Av1Tables,
    mut keep: impl FnMut(usize, &[f32; N]),
) -> f32 {
    let level_bits = &tables.level_bits[2 * UNIT * size_of_side(N)..][..2 * N];
    let scales = &steps.scales::<N>()[..N];
    let mut costs = [0.0; N];
    let mut levels = [0.0_f32; N];
    for u in 0..N {
        let level_bits = &level_bits[u..][..N];
        for v in 0..N {
            let is_beside_level = levels[v] > 0.0;
            let in_steps = coefficients[u][v].abs() * scales[u][v];
            let rounded = (in_steps + (1.0 - AV1_ROUNDING_POINT)).floor();
            let level = if rounded > 1.0 { rounded } else { 1.0 };
            let saving = if is_beside_level { AV1_CLUSTER_SAVING } else { 0.0 };
            let first_bits = if level_bits[v] > saving { level_bits[v] - saving } else { 0.0 };
            let doublings = (level.to_bits() as i32 - ONE) as f32;
            let bits = first_bits + doublings * (AV1_DOUBLING_BITS / (1 << 23) as f32);
            let kept = weight * (in_steps - level) * (in_steps - level) + bits;
            let dropped = weight * in_steps * in_steps;
            costs[v] += if is_beside_level { AV1_BESIDE_LEVEL_BITS } else { 0.0 };
            costs[v] += if kept < dropped { kept } else { dropped };
            levels[v] = if kept < dropped { level } else { 0.0 };
        }
        keep(u, &levels);
    }
    // As `sum_of_lanes`.
    for round in 1..=N.ilog2() {
        for at in 0..N >> round {
            costs[at] = costs[2 * at] + costs[2 * at + 1];
        }
    }
    costs[0]
}

/// In bits, errors included.
#[inline(always)]
pub(super) fn cost<const N: usize>(coefficients: &Square<f32, N>, steps: &Steps, weight: f32, tables: &Av1Tables) -> f32 {
    quantise(coefficients, steps, weight, tables, |_, _| ())
}

#[inline(always)]
pub(super) fn levels<const N: usize>(coefficients: &Square<f32, N>, steps: &Steps, weight: f32, tables: &Av1Tables) -> Square<i16, N> {
    let mut signed = [[0; N]; N];
    quantise(coefficients, steps, weight, tables, #[inline(always)] |u, levels| {
        for v in 0..N {
            let level = truncated(levels[v]) as i16;
            signed[u][v] = if coefficients[u][v] < 0.0 { -level } else { level };
        }
    });
    signed
}
