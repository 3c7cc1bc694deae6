//! What VP8 and AV1 do alike to make samples of pixels. The twin of `kernels/intra/samples.cuh`, which
//! describes the method.

use crate::backend::params::{ACTIVITIES, FAINT_ALPHA, FLAT_VARIANCE};

pub(in crate::cpu) type Square<T, const SIDE: usize> = [[T; SIDE]; SIDE];

const SHARP_TAPS: [i32; 4] = [-3, 11, 11, -3];
const SOFT_TAPS: [i32; 4] = [1, 3, 3, 1];

/// Joins the 4x4 values round each sample of chroma. `WINDOW` is twice `HALF`, and one more on each side.
#[inline(always)]
fn halve<const WINDOW: usize, const HALF: usize>(
    values: &Square<i32, WINDOW>,
    join: impl Fn([i32; 4]) -> i32,
) -> Square<i32, HALF> {
    let mut halved = [[0; HALF]; HALF];
    for (y, out) in halved.iter_mut().enumerate() {
        let [a, b, c, d] = &values[2 * y..].as_chunks().0[0];
        let mut columns = [0; WINDOW];
        for (x, column) in columns.iter_mut().enumerate() {
            *column = join([a[x], b[x], c[x], d[x]]);
        }
        for (x, out) in out.iter_mut().enumerate() {
            *out =
                join([columns[2 * x], columns[2 * x + 1], columns[2 * x + 2], columns[2 * x + 3]]);
        }
    }
    halved
}

#[inline(always)]
fn filtered<const WINDOW: usize, const HALF: usize>(
    values: &Square<i32, WINDOW>,
    taps: [i32; 4],
) -> Square<i32, HALF> {
    halve(values, |[a, b, c, d]| taps[0] * a + taps[1] * b + taps[2] * c + taps[3] * d)
}

/// Of the 4x4 values round each sample of chroma.
#[inline(always)]
pub(in crate::cpu) fn greatest<const WINDOW: usize, const HALF: usize>(
    values: &Square<i32, WINDOW>,
) -> Square<i32, HALF> {
    halve(values, |[a, b, c, d]| a.max(b).max(c.max(d)))
}

/// Samples of 4:2:0 chroma, from each pixel's in 64ths of a level. Opaque pixels need no `alpha`.
#[inline(always)]
pub(in crate::cpu) fn halved_chroma<const WINDOW: usize, const HALF: usize>(
    fine: &Square<i32, WINDOW>,
    alpha: Option<&Square<i32, WINDOW>>,
) -> Square<i32, HALF> {
    let mut samples = filtered(fine, SHARP_TAPS);
    let least: Square<i32, HALF> = halve(fine, |[a, b, c, d]| a.min(b).min(c.min(d)));
    let greatest: Square<i32, HALF> = greatest(fine);
    for (at, sample) in samples.as_flattened_mut().iter_mut().enumerate() {
        *sample = (*sample >> 8).max(least.as_flattened()[at]).min(greatest.as_flattened()[at]);
    }
    if let Some(alpha) = alpha {
        weigh_by_alpha(&mut samples, fine, alpha);
    }
    samples.as_flattened_mut().iter_mut().for_each(|sample| *sample = (*sample + 32) >> 6);
    samples
}

/// Replaces each sample that covers a pixel that is not opaque.
fn weigh_by_alpha<const WINDOW: usize, const HALF: usize>(
    samples: &mut Square<i32, HALF>,
    fine: &Square<i32, WINDOW>,
    alpha: &Square<i32, WINDOW>,
) {
    let mut products = *fine;
    products.as_flattened_mut().iter_mut().zip(alpha.as_flattened()).for_each(|(it, a)| *it *= a);
    let sums: Square<i32, HALF> = filtered(&products, SOFT_TAPS);
    let weights: Square<i32, HALF> = filtered(alpha, SOFT_TAPS);
    for (at, sample) in samples.as_flattened_mut().iter_mut().enumerate() {
        let weight = weights.as_flattened()[at];
        if weight < 64 * 255 {
            *sample = sums.as_flattened()[at] / weight.max(1);
        }
    }
}

#[inline(always)]
pub(in crate::cpu) fn weight_of(alpha: i32) -> i32 {
    alpha.min(FAINT_ALPHA as i32)
}

#[inline(always)]
pub(in crate::cpu) fn weighted_mean(sum: i32, weight: i32) -> i32 {
    (sum + weight / 2) / weight.max(1)
}

#[inline(always)]
pub(in crate::cpu) fn faded(value: i32, alpha: i32, mean: i32) -> i32 {
    const FULL: i32 = FAINT_ALPHA as i32;
    (value * weight_of(alpha) + mean * (FULL - weight_of(alpha)) + FULL / 2) / FULL
}

#[inline(always)]
pub(in crate::cpu) fn activity_of(variance: u32) -> u8 {
    let quarter_octaves =
        ((variance as f32 + FLAT_VARIANCE).to_bits() >> 21) - (FLAT_VARIANCE.to_bits() >> 21);
    quarter_octaves.min(ACTIVITIES - 1) as u8
}
