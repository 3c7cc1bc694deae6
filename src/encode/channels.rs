//! The channels that a still keeps: those that its input had, unless the job has filled others.

use crate::model::ColorInfo;

/// A channel's level, of 8 bits or 16.
pub(super) trait Sample: image::Primitive + bytemuck::Pod {}

impl Sample for u8 {}
impl Sample for u16 {}

pub(super) fn has_alpha<T: Sample>(rgba: &[T], color: &ColorInfo) -> bool {
    !color.no_alpha || rgba.as_chunks().0.iter().any(|&[_, _, _, a]| a != T::DEFAULT_MAX_VALUE)
}

pub(super) fn is_grey<T: Sample>(rgba: &[T], color: &ColorInfo) -> bool {
    color.grey && rgba.as_chunks().0.iter().all(|&[r, g, b, _]| r == g && g == b)
}

pub(super) fn keep_channels<T: Sample>(rgba: &[T], grey: bool, alpha: bool) -> Vec<T> {
    let pixels = rgba.as_chunks().0.iter();
    match (grey, alpha) {
        (true, false) => pixels.map(|&[level, _, _, _]| level).collect(),
        (true, true) => pixels.flat_map(|&[level, _, _, a]| [level, a]).collect(),
        (false, false) => pixels.flat_map(|&[r, g, b, _]| [r, g, b]).collect(),
        (false, true) => rgba.to_vec(),
    }
}
