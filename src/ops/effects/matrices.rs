//! The colour matrices of the CSS filters, from the W3C's Filter Effects Module Level 1.

use crate::backend::params::Recoloring;

/// The luminance of red, green and blue in `saturate()` and `hue-rotate()`.
const LUMINANCE: [f64; 3] = [0.213, 0.715, 0.072];
/// The same in `grayscale()`, which has one more digit.
const GREY: [f64; 3] = [0.2126, 0.7152, 0.0722];
/// What the sine of its angle adds to `hue-rotate()`.
const QUARTER_TURN: [[f64; 3]; 3] =
    [[-0.213, -0.715, 0.928], [0.143, 0.140, -0.283], [-0.787, 0.715, 0.072]];

/// `weight` takes a row and a column. `offset` is a share of the highest level.
fn matrix(weight: impl Fn(usize, usize) -> f64, offset: f64) -> Recoloring {
    let entry = |at: usize| if at % 4 == 3 { offset } else { weight(at / 4, at % 4) } as f32;
    Recoloring { rows: std::array::from_fn(entry) }
}

fn identity(row: usize, column: usize) -> f64 {
    u8::from(row == column).into()
}

fn linear(slope: f64, offset: f64) -> Recoloring {
    matrix(|row, column| slope * identity(row, column), offset)
}

fn saturated(factor: f64, row: usize, column: usize) -> f64 {
    LUMINANCE[column] + factor * (identity(row, column) - LUMINANCE[column])
}

pub(super) fn brightness(factor: f64) -> Recoloring {
    linear(factor, 0.0)
}

pub(super) fn contrast(factor: f64) -> Recoloring {
    linear(factor, (1.0 - factor) / 2.0)
}

pub(super) fn saturate(factor: f64) -> Recoloring {
    matrix(|row, column| saturated(factor, row, column), 0.0)
}

pub(super) fn hue_rotate(degrees: f64) -> Recoloring {
    let (sin, cos) = degrees.to_radians().sin_cos();
    matrix(|row, column| saturated(cos, row, column) + sin * QUARTER_TURN[row][column], 0.0)
}

pub(super) fn grayscale() -> Recoloring {
    matrix(|_, column| GREY[column], 0.0)
}

pub(super) fn invert() -> Recoloring {
    linear(-1.0, 1.0)
}
