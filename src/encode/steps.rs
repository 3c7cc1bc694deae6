//! How the VP8 and AV1 writers get from a quality to the steps of their quantisers.

use crate::backend::params::FLAT_VARIANCE;

/// Of the luma in an ordinary part of a photo.
const USUAL_VARIANCE: f32 = 180.0;
/// Detail hides errors, so luma's step may grow with this power of its variance.
pub(super) const LUMA_MASKING: f32 = 0.14;

/// `knots` are rising qualities from 1 to 100, each with a value such as its step. Straight lines join them.
pub(super) fn at_quality(knots: &[(u8, f32)], quality: u8) -> f32 {
    let after = knots.partition_point(|&(knot, _)| knot < quality).clamp(1, knots.len() - 1);
    let [(low, first), (high, second)] = [knots[after - 1], knots[after]];
    first + (second - first) * f32::from(quality - low) / f32::from(high - low)
}

/// The position of the nearest, by ratio.
pub(super) fn nearest(wanted: f32, values: impl Iterator<Item = f32>) -> usize {
    let ratios = values.map(|value| (value / wanted).max(wanted / value)).enumerate();
    ratios.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(at, _)| at)
}

/// How many times an ordinary step suits this activity, if steps grow with that `power` of variance.
pub(super) fn masking(activity: usize, power: f32) -> f32 {
    let variance = FLAT_VARIANCE * ((activity as f32 + 0.5) / 4.0).exp2();
    (variance / USUAL_VARIANCE).powf(power)
}
