//! The filters that stand for a blur's or a sharpening's sigma.

use std::f64::consts::TAU;

use moxcms::Matrix3d;

use crate::backend::params::{Boxes, FULL_LIGHT, MAX_SHARPEN_TAPS, Sharpening};

/// A sharpening's Gaussian ends where it falls below this share of its peak, and its weights are
/// rounded to whole numbers with this at the peak. Both are libvips's.
const FAINTEST_WEIGHT: f64 = 0.1;
const PEAK_WEIGHT: f64 = 20.0;
/// From sRGB's linear red, green and blue, by IEC 61966-2-1.
const XYZ: [[f64; 3]; 3] =
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]];

/// The three boxes that the W3C's Filter Effects Module gives for a Gaussian. `None` if they are one
/// pixel wide.
pub(super) fn boxes(sigma: f64) -> Option<Boxes> {
    let width = (sigma * 3.0 * TAU.sqrt() / 4.0).round() as u32;
    let odd_width = width | 1;
    (width > 1).then(|| Boxes {
        width,
        odd_width,
        reach: (2 * width + odd_width - 3) / 2,
        scale: (1.0 / (f64::from(width * width) * f64::from(odd_width))) as f32,
    })
}

/// `None` if its Gaussian reaches no neighbour.
pub(super) fn sharpening(sigma: f64) -> Option<Sharpening> {
    let reach = (sigma * (-2.0 * FAINTEST_WEIGHT.ln()).sqrt()) as u32;
    let mut weights = [0.0; MAX_SHARPEN_TAPS as usize];
    for (tap, weight) in (0..=2 * reach).zip(&mut weights) {
        let deviations = f64::from(tap.abs_diff(reach)) / sigma;
        *weight = (PEAK_WEIGHT * (-deviations * deviations / 2.0).exp()).round() as f32;
    }
    let of_white = |row: [f64; 3]| row.iter().sum::<f64>() * f64::from(FULL_LIGHT);
    let to_xyz = XYZ.map(|row| row.map(|weight| weight / of_white(row)));
    let unscaled = Matrix3d { v: XYZ }.inverse().v;
    let from_xyz = unscaled.map(|row| [0, 1, 2].map(|axis| row[axis] * of_white(XYZ[axis])));
    let flat = |matrix: [[f64; 3]; 3]| std::array::from_fn(|at| matrix[at / 3][at % 3] as f32);
    (reach > 0).then(|| Sharpening {
        weights,
        reach,
        to_xyz: flat(to_xyz),
        from_xyz: flat(from_xyz),
    })
}
