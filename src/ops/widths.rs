//! Several widths of one picture. The seams for the narrowest hold those for every other.

use crate::options::{Method, Seamcarve};
use crate::pixels::Shape;

/// Of `widths`, the one that lies furthest from the input's.
pub(crate) fn furthest(widths: &[u32], input: Shape) -> Option<u32> {
    widths.iter().copied().max_by_key(|width| width.abs_diff(input.width))
}

/// Whether one search gives each of `widths` the result that a search of its own would.
pub(crate) fn share_one_search(options: &Seamcarve, widths: &[u32], input: Shape) -> bool {
    let only_width_changes = options.height.is_none()
        && options.aspect.is_none()
        && !options.scale_first
        && options.remove.is_empty();
    let shrinks = widths.iter().all(|&width| width <= input.width)
        && widths.iter().any(|&width| width < input.width);
    let one_set_of_seams = options.method != Method::Smart
        && options.amount.0 > 0.0
        && options.view.is_none()
        && !options.is_per_frame(input);
    // Automatic protection chooses between two searches, by what each does at its width.
    let one_search = !options.protects_automatically();
    widths.len() > 1 && one_search && only_width_changes && shrinks && one_set_of_seams
}
