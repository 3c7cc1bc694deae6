//! Runs the arithmetic coder of section 8.2 over a tile, one symbol after another. The twin of
//! `kernels/av1_adapt.cu` and `kernels/av1_code.cu`.

use super::{Blocks, syntax};
use crate::backend::params::{
    AV1_BOTTOM_VALUES, AV1_RIGHT_VALUES, AV1_SPLIT_AT_BOTTOM, AV1_WHOLE_SHARE, Av1Distribution,
    Av1Tables,
};
use crate::backend::{AV1_FIRST_RANGE, Digits};
use crate::pixels::Rect;
use crate::runtime::{Result, Runtime};

const CERTAIN: u16 = 1 << 15;

struct Coder {
    digits: Digits,
    range: u32,
    distributions: Vec<Av1Distribution>,
}

impl Coder {
    /// The part of the range that is left to so many values, which have that chance together.
    #[inline(always)]
    fn bound(&self, chance: u16, values: u32) -> u32 {
        let share = u32::from(chance) / (u32::from(CERTAIN) / AV1_WHOLE_SHARE);
        (((self.range >> 8) * share) >> 1) + 4 * values
    }

    #[inline(always)]
    fn narrow(&mut self, upper: u32, lower: u32) {
        let shift = (upper - lower).leading_zeros() - 16;
        self.digits.add(self.range - upper, 15, shift);
        self.range = (upper - lower) << shift;
    }

    #[inline(always)]
    fn bit(&mut self, value: bool, chance: u16) {
        let bound = self.bound(chance, 1);
        let [upper, lower] =
            std::hint::select_unpredictable(value, [bound, 0], [self.range, bound]);
        self.narrow(upper, lower);
    }

    /// The context has no more than `MAX_VALUES`.
    #[inline(always)]
    fn adaptive<const MAX_VALUES: usize>(&mut self, context: u32, value: u32) {
        let Av1Distribution { later, values, uses } = &self.distributions[context as usize];
        let from_here = u32::from(*values) - value;
        let upper = self.bound(later[(value as usize + 15) % 16], from_here);
        let upper = std::hint::select_unpredictable(value == 0, self.range, upper);
        let lower = self.bound(later[value as usize % 16], from_here - 1);
        let rate = 4 + u16::from(*values > 3) + uses / 16;
        self.narrow(upper, lower);

        let Av1Distribution { later, uses, .. } = &mut self.distributions[context as usize];
        for (chance, other) in later[..MAX_VALUES].iter_mut().zip(0..) {
            let raised = chance.wrapping_add(CERTAIN.wrapping_sub(*chance) >> (rate % 16));
            let lowered = chance.wrapping_sub(*chance >> (rate % 16));
            *chance = std::hint::select_unpredictable(other < value as u16, raised, lowered);
        }
        *uses += u16::from(*uses < 32);
    }
}

impl syntax::Put for Coder {
    #[inline(always)]
    fn symbol(&mut self, context: u32, value: u32) {
        if value < AV1_SPLIT_AT_BOTTOM {
            return self.adaptive::<16>(context, value);
        }
        let counted =
            if value == AV1_SPLIT_AT_BOTTOM { AV1_BOTTOM_VALUES } else { AV1_RIGHT_VALUES };
        let later = &self.distributions[context as usize].later;
        let chances =
            (1..16).filter(|at| counted >> at & 1 == 1).map(|at| later[at - 1] - later[at]);
        self.bit(true, chances.sum());
    }

    #[inline(always)]
    fn small_symbol(&mut self, context: u32, value: u32) {
        self.adaptive::<4>(context, value);
    }

    #[inline(always)]
    fn bits(&mut self, number: u32, count: u32) {
        (0..count).rev().for_each(|bit| self.bit(number >> bit & 1 == 1, CERTAIN / 2));
    }
}

simd! {
    pub(super) fn tile(
        blocks: &Blocks,
        tile: Rect,
        distributions: &[Av1Distribution],
        tables: &Av1Tables,
        runtime: &Runtime<'_>,
    ) -> Result<Digits> {
        let mut coder = Coder {
            digits: Digits::default(),
            range: AV1_FIRST_RANGE,
            distributions: distributions.into(),
        };
        for unit in blocks.layout.units_in(tile) {
            runtime.stop.check()?;
            syntax::unit(blocks, tables, tile, unit as usize, &mut coder);
        }
        // As the zeros with which the kernels fill a tile's last run.
        coder.narrow(coder.bound(CERTAIN, 0), 0);
        Ok(coder.digits)
    }
}
