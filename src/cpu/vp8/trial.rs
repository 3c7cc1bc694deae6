//! Transforms, quantises and prices 16 candidates for blocks at once. The twin of
//! `kernels/vp8/trial.cuh`, where each is a thread. Every loop over lanes becomes vector code.

use super::syntax::first_position;
use crate::backend::params::{VP8_DOUBLING_BITS, Vp8Position, Vp8Steps, Vp8Tables};

pub(super) const LANES: usize = 16;
pub(super) type Lanes = [f32; LANES];
/// A lane for each candidate, at each of a block's 16 places.
pub(super) type Blocks = [Lanes; 16];

/// For each coefficient in the order of a file, its place when they lie row by row.
pub const ZIGZAG: [usize; 16] = [0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15];

/// The other way round.
const POSITIONS: [usize; 16] = [0, 1, 5, 6, 2, 4, 7, 12, 3, 8, 11, 13, 9, 10, 14, 15];

/// To add this and take it away again rounds a float to a whole number.
const ROUNDER: f32 = 12_582_912.0;

#[inline(always)]
fn cosines([a, b, c, d]: [f32; 4]) -> [f32; 4] {
    // The square root of 2, times the cosine and the sine of an eighth of pi.
    const COSINE: f32 = 1.306_563;
    const SINE: f32 = 0.541_196_1;
    let outer = a - d;
    let inner = b - c;
    [
        (a + d) + (b + c),
        COSINE * outer + SINE * inner,
        (a + d) - (b + c),
        SINE * outer - COSINE * inner,
    ]
}

/// The Walsh-Hadamard transform, which is its own inverse but for a factor.
#[inline(always)]
pub(super) fn walsh<T>([a, b, c, d]: [T; 4]) -> [T; 4]
where
    T: Copy + std::ops::Add<Output = T> + std::ops::Sub<Output = T>,
{
    [(a + b) + (c + d), (a + b) - (c + d), (a - b) - (c - d), (a - b) + (c - d)]
}

/// Along the rows, and then down the columns. The result is in the order of a file.
#[inline(always)]
fn separable(blocks: &Blocks, transform: impl Fn([f32; 4]) -> [f32; 4]) -> Blocks {
    let mut out = [[0.0; LANES]; 16];
    for lane in 0..LANES {
        let row = |y: usize| transform([0, 1, 2, 3].map(|x| blocks[4 * y + x][lane]));
        let rows = [row(0), row(1), row(2), row(3)];
        for x in 0..4 {
            let column = transform([rows[0][x], rows[1][x], rows[2][x], rows[3][x]]);
            for y in 0..4 {
                out[POSITIONS[4 * y + x]][lane] = column[y];
            }
        }
    }
    out
}

/// Its values are twice those of the format.
#[inline(always)]
pub(super) fn forward_dct(residuals: &Blocks) -> Blocks {
    separable(residuals, cosines)
}

/// Of the DC values from [`forward_dct`]. Its values are four times those of the format.
#[inline(always)]
pub(super) fn forward_walsh(dc_values: &Blocks) -> Blocks {
    separable(dc_values, walsh)
}

/// How blocks of one kind are quantised and priced in a macroblock.
#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    pub tables: &'a Vp8Tables,
    pub kind: u32,
    pub steps: &'a Vp8Steps,
    pub bias: f32,
    /// Of a squared error.
    pub weight: f32,
}

pub(super) struct Trial {
    /// In steps, in the order of a file.
    values: Blocks,
    /// Their rounded sizes.
    sizes: Blocks,
    /// The position after the last level that is not 0.
    ends: [u32; LANES],
    pub costs: Lanes,
    /// Before they are quantised.
    pub dc_values: Lanes,
}

impl Trial {
    pub const NONE: Self = Self {
        values: [[0.0; LANES]; 16],
        sizes: [[0.0; LANES]; 16],
        ends: [0; LANES],
        costs: [0.0; LANES],
        dc_values: [0.0; LANES],
    };

    #[inline(always)]
    pub fn quantise(&mut self, coefficients: &Blocks, rules: Rules<'_>) {
        self.dc_values = coefficients[0];
        let [dc_reciprocal, reciprocal] = rules.steps.reciprocals;
        let dc_reciprocal = if first_position(rules.kind) == 0 { dc_reciprocal } else { 0.0 };
        let mut quantise = |positions: std::ops::Range<usize>, reciprocal: f32| {
            let values = self.values[positions.clone()].as_flattened_mut().iter_mut();
            let outputs = values.zip(self.sizes[positions.clone()].as_flattened_mut());
            for ((value, size), coefficient) in outputs.zip(coefficients[positions].as_flattened())
            {
                *value = coefficient * reciprocal;
                *size = value.abs() + rules.bias + ROUNDER - ROUNDER;
            }
        };
        quantise(0..1, dc_reciprocal);
        quantise(1..16, reciprocal);
        let mut ends = [0; LANES];
        for (position, sizes) in (1..).zip(&self.sizes) {
            // Unless it is kept from seeing the rows' order, the compiler works across them.
            for (end, &size) in ends.iter_mut().zip(std::hint::black_box(sizes)) {
                *end = if size > 0.0 { position } else { *end };
            }
        }
        self.ends = ends;
    }

    pub fn has_levels(&self, lane: usize) -> bool {
        self.ends[lane] > 0
    }

    /// Ends each block where that costs least, and notes the cost.
    #[inline(always)]
    pub fn price(&mut self, contexts: &Lanes, rules: Rules<'_>) {
        let kind = rules.kind as usize;
        let empty_bits = rules.tables.empty_bits.as_chunks().0[kind];
        let mut pricing = Pricing {
            previous: *contexts,
            going_on: [0.0; LANES],
            ended: [0.0; LANES],
            ends: [0; LANES],
        };
        for (ended, &context) in pricing.ended.iter_mut().zip(contexts) {
            *ended = by_size(context, empty_bits);
        }
        let last_end = self.ends.into_iter().fold(0, u32::max) as usize;
        for position in first_position(rules.kind)..16 {
            let prices = &rules.tables.positions[16 * kind + position];
            let step = rules.steps.steps[position.min(1)];
            let weight = rules.weight * (step * step) as f32 * prices.weight;
            let values = &self.values[position];
            for (ended, value) in pricing.ended.iter_mut().zip(values) {
                *ended += value * value * weight;
            }
            if position < last_end {
                pricing.add_tokens(position, values, &self.sizes[position], weight, prices);
            }
        }
        self.ends = pricing.ends;
        self.costs = pricing.ended;
    }

    #[inline(always)]
    pub fn levels(&self, lane: usize) -> [i16; 16] {
        let mut levels = [0; 16];
        for (position, level) in levels.iter_mut().enumerate().take(self.ends[lane] as usize) {
            let size = self.sizes[position][lane].copysign(self.values[position][lane]);
            *level = (size + ROUNDER).to_bits() as i16;
        }
        levels
    }
}

/// The costs of the positions so far.
struct Pricing {
    /// The size of the last level, which is the next token's context.
    previous: Lanes,
    /// If every level is kept.
    going_on: Lanes,
    /// If the block ends at the best place so far, which is in `ends`.
    ended: Lanes,
    ends: [u32; LANES],
}

impl Pricing {
    #[inline(always)]
    fn add_tokens(
        &mut self,
        position: usize,
        values: &Lanes,
        sizes: &Lanes,
        weight: f32,
        prices: &Vp8Position,
    ) {
        let Vp8Position { token_bits: bits, end_bits, .. } = *prices;
        for lane in 0..LANES {
            let size = sizes[lane];
            let in_context = |at: usize| by_size(size, [bits[at], bits[at + 1], bits[at + 2]]);
            let token = by_size(self.previous[lane], [in_context(0), in_context(3), in_context(6)]);
            // A float's bits are close to its logarithm.
            let doublings = (size.to_bits() as i32).wrapping_sub(2.0_f32.to_bits() as i32).max(0);
            let extra = doublings as f32 * (VP8_DOUBLING_BITS / (1 << 23) as f32);
            let error = values[lane].abs() - size;
            let going_on = self.going_on[lane] + (error * error * weight + (token + extra));
            let ended = going_on + by_size(size, end_bits);
            let is_better = ended < self.ended[lane];
            self.ended[lane] = if is_better { ended } else { self.ended[lane] };
            self.ends[lane] = if is_better { position as u32 + 1 } else { self.ends[lane] };
            self.going_on[lane] = going_on;
            self.previous[lane] = size;
        }
    }
}

#[inline(always)]
fn by_size(size: f32, [zero, one, more]: [f32; 3]) -> f32 {
    let some = if size > 1.0 { more } else { one };
    if size > 0.0 { some } else { zero }
}
