//! What it costs to step into a pixel.

use crate::backend::params::{BARRED, UNREACHABLE, WEIGHT_MOST, WEIGHT_UNIT};
use crate::cpu::pixel::{difference, sobel};
use crate::options::Energy;

/// A pixel's costs in one word, from its 3x3 neighbourhood `at(row, column)`. Forward energy takes
/// ten bits each for the step from above and the extras from the upper left and right.
#[inline(always)]
pub(super) fn cell(energy: Energy, at: impl Fn(usize, usize) -> u32) -> u32 {
    match energy {
        Energy::Forward => {
            let (left, right, up) = (at(1, 0), at(1, 2), at(0, 1));
            difference(left, right) | difference(up, left) << 10 | difference(up, right) << 20
        }
        Energy::Backward => sobel([
            [at(0, 0), at(0, 1), at(0, 2)],
            [at(1, 0), at(1, 1), at(1, 2)],
            [at(2, 0), at(2, 1), at(2, 2)],
        ]),
    }
}

/// Unpacks cells of either energy without a branch.
#[derive(Clone, Copy)]
pub(super) struct Masks {
    above: u32,
    corner: u32,
    /// What any step from a corner costs besides.
    turn: u32,
}

impl Masks {
    pub fn of(energy: Energy, turn: u32) -> Self {
        match energy {
            Energy::Forward => Self { above: 0x3ff, corner: 0x3ff, turn },
            Energy::Backward => Self { above: 0xffff, corner: 0, turn },
        }
    }

    /// The same masks, if turns are free, in a form that lets the compiler leave their cost out.
    #[inline(always)]
    pub fn with_free_turns(self) -> Option<Self> {
        (self.turn == 0).then_some(Self { turn: 0, ..self })
    }

    #[inline(always)]
    pub fn above(self, cell: u32) -> u32 {
        cell & self.above
    }

    #[inline(always)]
    pub fn left(self, cell: u32) -> u32 {
        (cell >> 10 & self.corner).wrapping_add(self.turn)
    }

    #[inline(always)]
    pub fn right(self, cell: u32) -> u32 {
        (cell >> 20).wrapping_add(self.turn)
    }
}

#[inline(always)]
pub(super) fn weight_cost(weight: u8, hard: bool) -> u32 {
    let barred = hard && u32::from(weight) & BARRED != 0;
    if barred { UNREACHABLE } else { (u32::from(weight) & WEIGHT_MOST) * WEIGHT_UNIT }
}
