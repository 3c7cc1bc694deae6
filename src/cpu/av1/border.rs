//! The samples round a block that it is predicted from. The twin of `kernels/av1/border.cuh` and
//! `kernels/av1/reach.cuh`.

use super::UNIT;
use crate::backend::params::{AV1_ANGLES, AV1_HORIZONTAL, AV1_VERTICAL};
use crate::pixels::Rect;

/// Where a side has its first sample. The corner comes before it. A row of a prediction is made in one
/// piece, so it may read room before the corner, for samples that it then takes from the other side.
pub(super) const FIRST: usize = UNIT + 2;
/// The lowest angles read two and a half times a block's side.
const LENGTH: usize = FIRST + 3 * UNIT;

#[derive(Clone)]
pub(super) struct Border {
    /// The row above, and the column to the left.
    pub sides: [[i16; LENGTH]; 2],
    /// Whether each is in the tile.
    pub is_real: [bool; 2],
}

impl Border {
    pub const BLANK: Self = Self { sides: [[0; LENGTH]; 2], is_real: [true; 2] };

    /// Gives a side its corner and `count` samples. The last repeats.
    #[inline(always)]
    pub fn fill<const N: usize>(
        &mut self,
        side: usize,
        corner: i16,
        count: usize,
        at: impl Fn(usize) -> i16,
    ) {
        let out = &mut self.sides[side];
        out[FIRST - 1] = corner;
        out[FIRST..][..3 * N].fill(at(count - 1));
        out[FIRST..][..count].iter_mut().enumerate().for_each(|(i, out)| *out = at(i));
    }
}

/// How much of a block's border a decoder has, by section 5.11.35.
pub(super) struct Reach {
    /// The samples of the row above and of the left column. It is 0 at the edge of a tile.
    pub counts: [usize; 2],
    /// Whether a decoder has more, from a unit that is not waited for.
    are_cut: [bool; 2],
}

impl Reach {
    /// For a block at `x` and `y` of a plane whose sides are shorter than luma's by `shift` bits.
    #[inline(always)]
    pub fn new(x: usize, y: usize, side: usize, tile: Rect, shift: usize) -> Self {
        let [left, top, right, bottom] =
            [tile.left, tile.top, tile.right, tile.bottom].map(|edge| edge as usize >> shift);
        let unit = UNIT >> shift;
        // The larger the block that an edge belongs to, the more it counts in the order of a file.
        let rank = |edge: usize| (edge | (2 * unit)).trailing_zeros();
        let has_right = rank(y) >= rank(x + side);
        let has_below = rank(x) > rank(y + side);
        let are_cut =
            [has_right && rank(x + side) >= rank(unit), has_below && rank(y + side) >= rank(unit)];
        let across = (side << usize::from(has_right && !are_cut[0])).min(right - x);
        let down = (side << usize::from(has_below && !are_cut[1])).min(bottom - y);
        Self {
            counts: [if y > top { across } else { 0 }, if x > left { down } else { 0 }],
            are_cut,
        }
    }

    #[inline(always)]
    pub fn allows(&self, mode: u32) -> bool {
        match mode {
            ..AV1_VERTICAL => !self.are_cut[0],
            AV1_VERTICAL..=AV1_HORIZONTAL | AV1_ANGLES.. => true,
            _ => !self.are_cut[1],
        }
    }

    /// By section 7.11.2. `decoded` counts columns and rows from the corner.
    #[inline(always)]
    pub fn load<const N: usize>(
        &self,
        border: &mut Border,
        grey: i16,
        decoded: impl Fn(usize, usize) -> i16,
    ) {
        let [across, down] = self.counts;
        border.is_real = [across > 0, down > 0];
        let (corner, spread) = match border.is_real {
            [false, false] => (grey, 1),
            [has_above, has_left] => (decoded(usize::from(!has_left), usize::from(!has_above)), 0),
        };
        match across {
            0 => border.fill::<N>(0, corner, 1, |_| corner - spread),
            _ => border.fill::<N>(0, corner, across, |i| decoded(1 + i, 0)),
        }
        match down {
            0 => border.fill::<N>(1, corner, 1, |_| corner + spread),
            _ => border.fill::<N>(1, corner, down, |i| decoded(0, 1 + i)),
        }
    }
}
