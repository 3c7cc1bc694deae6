//! The modes that chroma tries. The twin of `kernels/av1/chroma.cuh`.

use super::border::Reach;
use super::modes::Canvas;
use crate::backend::params::{
    AV1_CHROMA_MEAN_COST, AV1_CHROMA_OTHER_COST, AV1_CHROMA_SMOOTH_COST, AV1_EIGHTH_COST,
    AV1_FROM_LUMA, AV1_MEAN, AV1_SHARE_COST, AV1_SMOOTH,
};
use crate::cpu::intra::samples::Square;

simd! {
    /// Luma less its mean, in eighths of a level, for a block of chroma at `x` and `y` of its unit. It
    /// also gives the share of that which fits each of `chroma` best.
    pub(super) fn fit_luma<const N: usize>(
        luma: &Canvas,
        x: usize,
        y: usize,
        shift: usize,
        chroma: [&Square<i16, N>; 2],
    ) -> (Square<i16, N>, [i8; 2]) {
        let mut detail = [[0; N]; N];
        for (row, y) in detail.iter_mut().zip(y..) {
            let [upper, lower] =
                [0, shift].map(|down| &luma[1 + (y << shift) + down][1 + (x << shift)..]);
            if shift == 0 {
                row.iter_mut().zip(upper).for_each(|(out, sample)| *out = 8 * sample);
            } else {
                let pairs = upper.as_chunks::<2>().0.iter().zip(lower.as_chunks::<2>().0);
                row.iter_mut()
                    .zip(pairs)
                    .for_each(|(out, ([a, b], [c, d]))| *out = 2 * (a + b + c + d));
            }
        }
        let count = (N * N) as i64;
        let sum = |values: &Square<i16, N>| {
            i64::from(values.as_flattened().iter().map(|&it| i32::from(it)).sum::<i32>())
        };
        let covariance = |values: &Square<i16, N>| {
            let pairs = detail.as_flattened().iter().zip(values.as_flattened());
            let products: i64 = pairs.map(|(&a, &b)| i64::from(i32::from(a) * i32::from(b))).sum();
            (count * products - sum(&detail) * sum(values)) as f32
        };
        let variance = covariance(&detail) + 1.0;
        let shares = chroma.map(|plane| {
            (64.0 * covariance(plane) / variance + 0.5).floor().clamp(-16.0, 16.0) as i8
        });
        let mean = ((sum(&detail) + count / 2) / count) as i16;
        detail.as_flattened_mut().iter_mut().for_each(|it| *it -= mean);
        (detail, shares)
    }
}

pub(super) fn modes(luma_mode: u32) -> [u32; 4] {
    [AV1_MEAN, AV1_FROM_LUMA, AV1_SMOOTH, luma_mode]
}

/// `None` if the block cannot have that mode.
pub(super) fn mode_cost(mode: u32, shares: [i8; 2], reach: &Reach) -> Option<i32> {
    let share_cost = |share: i8| match share {
        0 => 0,
        _ => AV1_SHARE_COST + AV1_EIGHTH_COST * i32::from(share.abs()),
    };
    match mode {
        AV1_MEAN => Some(AV1_CHROMA_MEAN_COST),
        AV1_SMOOTH => Some(AV1_CHROMA_SMOOTH_COST),
        AV1_FROM_LUMA if shares == [0, 0] => None,
        AV1_FROM_LUMA => {
            Some(AV1_CHROMA_OTHER_COST + share_cost(shares[0]) + share_cost(shares[1]))
        }
        _ => reach.allows(mode).then_some(AV1_CHROMA_OTHER_COST),
    }
}
