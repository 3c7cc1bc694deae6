//! The inverse transforms of section 7.13, which a decoder's result depends on to the bit. The twin
//! of `kernels/av1/inverse.cuh`. Each step works on whole rows.

use super::predict::transposed;
use super::{UNIT, size_of_side};
use crate::backend::params::AV1_IDENTITY;
use crate::cpu::intra::samples::Square;

/// 4,096 times the cosine, for every second 128th of a half turn.
const COSINES: [i32; 33] = [
    4096, 4091, 4076, 4052, 4017, 3973, 3920, 3857, 3784, 3703, 3612, 3513, 3406, 3290, 3166, 3035,
    2896, 2751, 2598, 2440, 2276, 2106, 1931, 1751, 1567, 1380, 1189, 995, 799, 601, 401, 201, 0,
];
const SMALLEST_ADST: Square<i32, 4> = [
    [1321, 3344, 3803, 2482],
    [2482, 3344, -1321, -3803],
    [3344, 0, -3344, 3344],
    [3803, -3344, 2482, -1321],
];

#[inline(always)]
fn cosine(angle: usize) -> i32 {
    if angle <= 64 { COSINES[angle / 2] } else { -COSINES[(128 - angle) / 2] }
}

#[inline(always)]
fn reversed(number: usize, bits: u32) -> usize {
    number.reverse_bits() >> (usize::BITS - bits)
}

struct Rows<const N: usize> {
    values: Square<i32, N>,
    /// A sum is kept below this, and from minus this up.
    limit: i32,
}

impl<const N: usize> Rows<N> {
    /// The specification's B.
    #[inline(always)]
    fn rotate(&mut self, a: usize, b: usize, angle: usize, is_swapped: bool) {
        let (cos, sin) = (cosine(angle), cosine(angle.abs_diff(64)));
        let [to_a, to_b] = if is_swapped { [b, a] } else { [a, b] };
        let [p, q] = [self.values[a], self.values[b]];
        for at in 0..N {
            let [p, q] = [p[at], q[at]];
            self.values[to_a][at] =
                (p.wrapping_mul(cos).wrapping_sub(q.wrapping_mul(sin)).wrapping_add(2048)) >> 12;
            self.values[to_b][at] =
                (p.wrapping_mul(sin).wrapping_add(q.wrapping_mul(cos)).wrapping_add(2048)) >> 12;
        }
    }

    /// The specification's H. Its last argument counts only by whether it is odd.
    #[inline(always)]
    fn add(&mut self, a: usize, b: usize, swaps: usize) {
        let [a, b] = if swaps % 2 == 1 { [b, a] } else { [a, b] };
        let [p, q] = [self.values[a], self.values[b]];
        for at in 0..N {
            self.values[a][at] = p[at].wrapping_add(q[at]).max(-self.limit).min(self.limit - 1);
            self.values[b][at] = p[at].wrapping_sub(q[at]).max(-self.limit).min(self.limit - 1);
        }
    }

    /// The odd coefficients of each length go their own way, and are then added to the shorter ones.
    #[inline(always)]
    fn dct(&mut self) {
        self.values = std::array::from_fn(|i| self.values[reversed(i, N.ilog2())]);
        if N >= 32 {
            (0..8).for_each(|i| self.rotate(16 + i, 31 - i, 6 + 8 * reversed(7 - i, 3), false));
            (0..8).for_each(|i| self.add(16 + 2 * i, 17 + 2 * i, i));
            for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                self.rotate(30 - 4 * i - j, 17 + 4 * i + j, 56 - 32 * i + 64 * j, true);
            }
            (0..8).for_each(|i| self.add(16 + i / 2 * 4 + i % 2, 19 + i / 2 * 4 - i % 2, i / 2));
            (0..4).for_each(|i| self.rotate(29 - i, 18 + i, 48 + i / 2 * 64, true));
            (0..8).for_each(|i| self.add(16 + i / 4 * 8 + i % 4, 23 + i / 4 * 8 - i % 4, i / 4));
            (0..4).for_each(|i| self.rotate(27 - i, 20 + i, 32, true));
        }
        if N >= 16 {
            (0..4).for_each(|i| self.rotate(8 + i, 15 - i, 12 + 16 * reversed(3 - i, 2), false));
            (0..4).for_each(|i| self.add(8 + 2 * i, 9 + 2 * i, i));
            (0..2).for_each(|i| self.rotate(14 - i, 9 + i, 48 + 64 * i, true));
            (0..4).for_each(|i| self.add(8 + i / 2 * 4 + i % 2, 11 + i / 2 * 4 - i % 2, i / 2));
            (0..2).for_each(|i| self.rotate(13 - i, 10 + i, 32, true));
        }
        if N >= 8 {
            (0..2).for_each(|i| self.rotate(4 + i, 7 - i, 56 - 32 * i, false));
            (0..2).for_each(|i| self.add(4 + 2 * i, 5 + 2 * i, i));
            self.rotate(6, 5, 32, true);
        }
        self.rotate(0, 1, 32, true);
        self.rotate(2, 3, 48, false);
        for length in (2..=N.ilog2()).map(|bits| 1 << bits) {
            (0..length / 2).for_each(|i| self.add(i, length - 1 - i, 0));
        }
    }

    #[inline(always)]
    fn adst(&mut self) {
        let given = self.values;
        if N == 4 {
            for (row, factors) in self.values.iter_mut().zip(SMALLEST_ADST) {
                let sum = |at: usize| (0..4).map(|k| factors[k] * given[k][at]).sum::<i32>();
                *row = std::array::from_fn(|at| (sum(at) + 2048) >> 12);
            }
            return;
        }
        self.values = std::array::from_fn(|i| given[if i % 2 == 1 { i - 1 } else { N - 1 - i }]);
        (0..N / 2).for_each(|i| self.rotate(2 * i, 2 * i + 1, 64 - (32 + 128 * i) / N, true));
        (0..N / 2).for_each(|i| self.add(i, N / 2 + i, 0));
        if N == 16 {
            (0..2).for_each(|i| self.rotate(8 + 2 * i, 9 + 2 * i, 56 - 32 * i, true));
            (0..2).for_each(|i| self.rotate(13 + 2 * i, 12 + 2 * i, 8 + 32 * i, true));
            (0..8).for_each(|i| self.add(i / 4 * 8 + i % 4, i / 4 * 8 + i % 4 + 4, 0));
        }
        for first in (0..N).step_by(8) {
            self.rotate(first + 4, first + 5, 48, true);
            self.rotate(first + 7, first + 6, 16, true);
        }
        (0..N / 2).for_each(|i| self.add(i / 2 * 4 + i % 2, i / 2 * 4 + i % 2 + 2, 0));
        (0..N / 4).for_each(|i| self.rotate(4 * i + 2, 4 * i + 3, 32, true));
        self.values = std::array::from_fn(|i| {
            let row = self.values[reversed(i ^ (i >> 1), N.ilog2())];
            if i % 2 == 1 { row.map(i32::wrapping_neg) } else { row }
        });
    }

    #[inline(always)]
    fn identity(&mut self) {
        let factor = [5793, 8192, 11_586][size_of_side(N)];
        self.values.as_flattened_mut().iter_mut().for_each(|it| *it = (*it * factor + 2048) >> 12);
    }
}

/// What `levels` add to a prediction. They and their `steps` lie column by column.
#[inline(always)]
pub(super) fn residual<const N: usize>(
    levels: &Square<i16, N>,
    steps: &[u16],
    kind: u32,
    bits: u32,
) -> Square<i32, N> {
    let limit = 1 << (bits + 7);
    let mut rows = Rows { values: [[0; N]; N], limit };
    for (at, out) in rows.values.as_flattened_mut().iter_mut().enumerate() {
        let value = i32::from(levels.as_flattened()[at]) * i32::from(steps[at]);
        *out = (if N == UNIT { value / 2 } else { value }).max(-limit).min(limit - 1);
    }
    for is_across in [true, false] {
        let is_adst = if is_across { kind / 2 == 1 } else { kind % 2 == 1 };
        match kind {
            AV1_IDENTITY if N < UNIT => rows.identity(),
            _ if is_adst && N < UNIT => rows.adst(),
            _ => rows.dct(),
        }
        let shift = if is_across { size_of_side(N).min(2) } else { 4 };
        for value in rows.values.as_flattened_mut() {
            *value =
                ((*value + (1 << shift >> 1)) >> shift).clamp(i16::MIN.into(), i16::MAX.into());
        }
        if is_across {
            rows = Rows { values: transposed(&rows.values), limit: 1 << 15 };
        }
    }
    rows.values
}
