//! Reads a transform block's coefficients, and scales them. Sections 7.3.8.11, 8.6.3, 9.3.3.11 and
//! 9.3.4.2.

use super::block::Block;
use super::cabac::{
    Cabac, Contexts, GROUP_CODED, LAST_X, LAST_Y, OVER_ONE, OVER_TWO, SIGNIFICANT, TRANSFORM_SKIP,
};
use super::predict::{HORIZONTAL, VERTICAL};
use super::reader::{BAD_CODE, Reader};
use super::scan::Scan;
use super::transform::{Coefficient, Route};
use crate::backend::hevc::{ChromaFormat, ScalingLists};

/// Only this many coefficients of a group have a bin that says whether they are over 1.
const FLAGGED: usize = 8;
/// The weight of a coefficient where there is no list.
const FLAT: [u8; 32 * 32] = [16; 32 * 32];

/// For each size and plane, each coefficient's weight, row by row.
pub struct Weights([[Vec<u8>; 3]; 4]);

impl Weights {
    pub fn new(lists: &ScalingLists) -> Self {
        let of = |size: usize, plane: usize| {
            let side = 4 << size;
            let steps = &Scan::Diagonal.tables().orders[2 + size.min(1)].steps;
            let shift = size.saturating_sub(1);
            let weight = |at: usize| match at {
                0 if size >= 2 => lists.dc[size][plane],
                _ => {
                    let step = steps[(at / side) >> shift][(at % side) >> shift];
                    lists.weights[size][plane][usize::from(step)]
                }
            };
            (0..side * side).map(weight).collect()
        };
        Self(std::array::from_fn(|size| std::array::from_fn(|plane| of(size, plane))))
    }
}

/// How a block's levels are coded.
struct Syntax {
    log2_side: u32,
    is_luma: bool,
    scan: Scan,
    hides_signs: bool,
    /// The one context of every coefficient's significance, if they share one.
    shared_context: Option<usize>,
    /// Which statistic gives its Rice parameters, if they adapt from block to block.
    rice_kind: Option<usize>,
}

impl Reader<'_> {
    /// Leaves them in the list of `Residuals`, and says how they become samples.
    pub fn read_coefficients(&mut self, block: Block) -> Route {
        let Block { plane, log2_side, mode, is_lossless, .. } = block;
        let tools = &self.sequence.tools;
        let is_luma = plane == 0;
        let skips_transform = is_lossless
            || self.settings.has_transform_skip
                && log2_side <= 2 + self.settings.extra_log2_skipped_side
                && self.bin(TRANSFORM_SKIP + usize::from(!is_luma));
        let adds_up =
            tools.has_implicit_rdpcm && skips_transform && matches!(mode, HORIZONTAL | VERTICAL);
        let has_full_size = is_luma || self.sequence.chroma == ChromaFormat::Yuv444;
        let syntax = Syntax {
            log2_side,
            is_luma,
            scan: match mode {
                _ if log2_side > 2 + u32::from(has_full_size) => Scan::Diagonal,
                6..=14 => Scan::Vertical,
                22..=30 => Scan::Horizontal,
                _ => Scan::Diagonal,
            },
            hides_signs: self.settings.hides_signs && !is_lossless && !adds_up,
            shared_context: (tools.has_skip_contexts && skips_transform)
                .then_some(SIGNIFICANT + 42 + usize::from(!is_luma)),
            rice_kind: (tools.keeps_rice_statistics)
                .then_some(2 * usize::from(is_luma) + usize::from(skips_transform)),
        };
        let list = &mut self.carried.residuals.coefficients;
        if read_levels(&mut self.cabac, &mut self.carried.contexts, &syntax, list).is_none() {
            self.fault = Some(BAD_CODE);
        }
        if !is_lossless {
            self.scale(block, skips_transform);
        }
        match skips_transform {
            true => {
                Route::Skipped { rotates: tools.rotates_skipped_blocks && log2_side == 2, adds_up }
            }
            false => Route::Transformed,
        }
    }

    fn scale(&mut self, Block { plane, log2_side, .. }: Block, skips_transform: bool) {
        const STEPS: [i64; 6] = [40, 45, 51, 57, 64, 72];
        let qp = self.qp_of(plane);
        let step = STEPS[qp as usize % 6] << (qp / 6);
        let shift = self.sequence.bits + log2_side - 5;
        let weights = match &self.carried.weights {
            Some(Weights(all)) if !skips_transform || log2_side == 2 => {
                &all[log2_side as usize - 2][plane][..]
            }
            _ => &FLAT,
        };
        for Coefficient { x, y, value } in &mut self.carried.residuals.coefficients {
            let weight = weights[(usize::from(*y) << log2_side) + usize::from(*x)];
            let scaled =
                (i64::from(*value) * i64::from(weight) * step + (1 << (shift - 1))) >> shift;
            *value = scaled.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        }
    }
}

simd! {
    /// Lists those that are not 0. `None` if one is too large.
    fn read_levels(
        shared: &mut Cabac<'_>,
        contexts: &mut Contexts,
        syntax: &Syntax,
        list: &mut Vec<Coefficient>,
    ) -> Option<()> {
        list.clear();
        // A copy stays in registers.
        let mut levels = Levels { cabac: *shared, contexts, syntax, last_group_was_large: false };
        let outcome = levels.read_block(list);
        *shared = levels.cabac;
        outcome
    }
}

struct Levels<'a, 'b> {
    cabac: Cabac<'a>,
    contexts: &'b mut Contexts,
    syntax: &'b Syntax,
    last_group_was_large: bool,
}

/// The steps of a group whose coefficients are not 0, from the last to the first.
#[derive(Default)]
struct Significant {
    steps: [u8; 16],
    count: usize,
}

impl Significant {
    /// It has no branch, since none could be predicted.
    #[inline(always)]
    fn push_if(&mut self, step: usize, is_significant: bool) {
        self.steps[self.count % 16] = step as u8;
        self.count += usize::from(is_significant);
    }
}

impl Levels<'_, '_> {
    #[inline(always)]
    fn bin(&mut self, context: usize) -> bool {
        self.cabac.bin(self.contexts, context)
    }

    /// Takes its groups of 4x4, from that of the last coefficient back to the first.
    #[inline(always)]
    fn read_block(&mut self, list: &mut Vec<Coefficient>) -> Option<()> {
        let Syntax { log2_side, is_luma, scan, .. } = *self.syntax;
        let orders = &scan.tables().orders;
        let groups = &orders[log2_side as usize - 2];
        let [last_x, last_y] = self.read_last_place();
        let last_group = usize::from(groups.steps[last_y / 4][last_x / 4]);
        // A bit for each group that has coefficients, with a spare row and column.
        let mut coded_rows = [0_u32; 9];
        for group in (0..=last_group).rev() {
            let [column, row] = groups.places[group];
            let right = coded_rows[usize::from(row)] >> (column + 1) & 1;
            let below = coded_rows[usize::from(row) + 1] >> column & 1;
            let is_optional = group != 0 && group != last_group;
            let context = GROUP_CODED + (right | below) as usize + if is_luma { 0 } else { 2 };
            if is_optional && !self.bin(context) {
                continue;
            }
            coded_rows[usize::from(row)] |= 1 << column;
            let mut significant = Significant::default();
            let mut steps = 16;
            if group == last_group {
                steps = usize::from(orders[2].steps[last_y % 4][last_x % 4]);
                significant.push_if(steps, true);
            }
            let neighbours = (right + 2 * below) as usize;
            self.read_significance(group, neighbours, steps, is_optional, &mut significant);
            if significant.count == 0 {
                continue;
            }
            let values = self.read_values(group, &significant)?;
            list.extend(significant.steps.iter().zip(values).take(significant.count).map(
                |(&step, value)| {
                    let [x, y] = orders[2].places[usize::from(step) % 16];
                    Coefficient { x: 4 * column + x, y: 4 * row + y, value }
                },
            ));
        }
        Some(())
    }

    #[inline(always)]
    fn read_last_place(&mut self) -> [usize; 2] {
        let log2_side = self.syntax.log2_side as usize;
        let (offset, shift) = match self.syntax.is_luma {
            true => (3 * (log2_side - 2) + (log2_side - 1) / 4, (log2_side + 1) / 4),
            false => (15, log2_side - 2),
        };
        let mut place = [0; 2];
        for (prefix, first) in place.iter_mut().zip([LAST_X, LAST_Y]) {
            while *prefix < 2 * log2_side - 1 && self.bin(first + offset + (*prefix >> shift)) {
                *prefix += 1;
            }
        }
        for prefix in place.iter_mut().filter(|prefix| **prefix > 3) {
            let bits = *prefix / 2 - 1;
            *prefix = ((2 + *prefix % 2) << bits) + self.cabac.bits(bits as u32) as usize;
        }
        if self.syntax.scan == Scan::Vertical { [place[1], place[0]] } else { place }
    }

    /// For the first `steps` of a group. If the group `has_some`, one must be significant.
    #[inline(always)]
    fn read_significance(
        &mut self,
        group: usize,
        neighbours: usize,
        steps: usize,
        has_some: bool,
        significant: &mut Significant,
    ) {
        let Syntax { log2_side, is_luma, scan, shared_context, .. } = *self.syntax;
        let first = SIGNIFICANT + if is_luma { 0 } else { 27 };
        let for_size = match (is_luma, log2_side) {
            (_, 2) => 0,
            (true, 3) if scan != Scan::Diagonal => 15,
            (_, 3) => 9,
            (true, _) => 21,
            (false, _) => 12,
        };
        let for_group = if is_luma && group > 0 { 3 } else { 0 };
        let kind = if log2_side == 2 { 4 } else { neighbours };
        let (base, for_steps) = match shared_context {
            Some(context) => (context, &[0; 16]),
            None => (first + for_size + for_group, &scan.tables().contexts[kind]),
        };
        for step in (1..steps).rev() {
            let is_significant = self.bin(base + usize::from(for_steps[step % 16]));
            significant.push_if(step, is_significant);
        }
        if steps > 0 {
            let context = match group {
                0 => shared_context.unwrap_or(first),
                _ => base + usize::from(for_steps[0]),
            };
            let is_significant = has_some && significant.count == 0 || self.bin(context);
            significant.push_if(0, is_significant);
        }
    }

    #[inline(always)]
    fn read_values(&mut self, group: usize, significant: &Significant) -> Option<[i16; 16]> {
        let Syntax { is_luma, hides_signs, rice_kind, .. } = *self.syntax;
        let count = significant.count.min(16);
        let set = match is_luma {
            true => 2 * usize::from(group > 0),
            false => 4,
        } + usize::from(self.last_group_was_large);

        // A bit for each coefficient that is over 1.
        let mut over_one = 0_u32;
        for at in 0..count.min(FLAGGED) {
            let context = if over_one == 0 { (at + 1).min(3) } else { 0 };
            over_one |= u32::from(self.bin(OVER_ONE + 4 * set + context)) << at;
        }
        self.last_group_was_large = over_one != 0;
        let first_large = over_one & over_one.wrapping_neg();
        let over_two = if over_one != 0 && self.bin(OVER_TWO + set) { first_large } else { 0 };

        let hides_sign = hides_signs && significant.steps[0] - significant.steps[count - 1] > 3;
        let mut signs = self.cabac.bits(count as u32 - u32::from(hides_sign));

        let mut sizes: [i32; 16] =
            std::array::from_fn(|at| (1 + (over_one >> at & 1) + (over_two >> at & 1)) as i32);
        let unflagged = (1 << count) - (1 << count.min(FLAGGED));
        let mut with_remainder = over_one & !first_large | over_two | unflagged;
        let mut rice = rice_kind.map_or(0, |kind| self.contexts.rice_statistics[kind] / 4);
        let mut kind_to_update = rice_kind;
        while with_remainder != 0 {
            let size = &mut sizes[with_remainder.trailing_zeros() as usize % 16];
            with_remainder &= with_remainder - 1;
            let remainder = self.read_remainder(rice)?;
            if let Some(kind) = kind_to_update.take() {
                let statistic = &mut self.contexts.rice_statistics[kind];
                if remainder >= 3 << rice {
                    *statistic += 1;
                } else if 2 * remainder < 1 << rice {
                    *statistic = statistic.saturating_sub(1);
                }
            }
            *size += remainder;
            rice += u32::from(*size > 3 << rice && (rice < 4 || rice_kind.is_some()));
        }

        if hides_sign {
            signs = signs << 1 | sizes[..count].iter().sum::<i32>() as u32 & 1;
        }
        signs <<= 16 - count;
        Some(std::array::from_fn(|at| {
            let value = if signs & 0x8000 >> at == 0 { sizes[at] } else { -sizes[at] };
            value.clamp(i16::MIN.into(), i16::MAX.into()) as i16
        }))
    }

    #[inline(always)]
    fn read_remainder(&mut self, rice: u32) -> Option<i32> {
        let prefix = self.cabac.ones(Cabac::MAX_BITS + 4);
        let escape_bits = prefix.saturating_sub(3);
        if rice + escape_bits > Cabac::MAX_BITS {
            return None;
        }
        let base = (prefix.min(3) + (1 << escape_bits) - 1) << rice;
        Some((base + self.cabac.bits(rice + escape_bits)) as i32)
    }
}
