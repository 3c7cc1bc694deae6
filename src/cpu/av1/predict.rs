//! Predicts a block from its border, by section 7.11.2. The twin of `kernels/av1/predict.cuh`.

use super::border::{Border, FIRST};
use crate::backend::params::{
    AV1_ANGLE_GROUP, AV1_ANGLES, AV1_HORIZONTAL, AV1_MEAN, AV1_SMOOTH, AV1_VERTICAL, Av1Cell,
    Av1Tables,
};
use crate::cpu::intra::samples::Square;

/// The plan's list of modes for a block. Sizes are planned with the first three.
#[inline(always)]
pub(super) fn listed_mode(number: u32, cell: &Av1Cell) -> u32 {
    let stride = if cell.size == 0 { AV1_ANGLE_GROUP } else { 1 };
    let turned = |turn: u32| (u32::from(cell.angle) + turn * stride) % AV1_ANGLES;
    match number {
        0 => AV1_MEAN,
        1 => AV1_SMOOTH,
        2..=4 => turned(number - 2),
        5 => turned(AV1_ANGLES - 1),
        6 => AV1_VERTICAL,
        _ => AV1_HORIZONTAL,
    }
}

#[inline(always)]
pub(super) fn transposed<T: Copy, const N: usize>(square: &Square<T, N>) -> Square<T, N> {
    let mut out = *square;
    for (y, row) in out.iter_mut().enumerate() {
        row.iter_mut().zip(square).for_each(|(out, column)| *out = column[y]);
    }
    out
}

/// Each row is `side`, moved along by `slope` 64ths more than the last.
#[inline(always)]
fn sheared<const N: usize>(side: &[i16], slope: i32) -> Square<i16, N> {
    let mut out = [[0; N]; N];
    for (row, y) in out.iter_mut().zip(1..) {
        let position = y * slope;
        let from = &side[(FIRST as i32 + (position >> 6)).max(0) as usize..][..N + 1];
        let share = (position >> 1 & 31) as i16;
        for x in 0..N {
            row[x] = (from[x] * (32 - share) + from[x + 1] * share + 16) >> 5;
        }
    }
    out
}

#[inline(always)]
fn along_angle<const N: usize>(border: &Border, across: i32, down: i32) -> Square<i16, N> {
    let [above, left] = &border.sides;
    if across >= 0 {
        return sheared(above, across);
    }
    let mut out = transposed(&sheared(left, down));
    if down < 0 {
        for ((row, from_above), y) in out.iter_mut().zip(sheared::<N>(above, across)).zip(1..) {
            let first = (-((y * across) >> 6) - 1) as i16;
            for x in 0..N {
                row[x] = if x as i16 >= first { from_above[x] } else { row[x] };
            }
        }
    }
    out
}

#[inline(always)]
fn smooth<const N: usize>(above: &[i16], left: &[i16], weights: &[u8]) -> Square<i16, N> {
    let [right, bottom] = [above[N - 1], left[N - 1]].map(i32::from);
    let mut out = [[0; N]; N];
    for (y, row) in out.iter_mut().enumerate() {
        for x in 0..N {
            let down = i32::from(weights[y]) * (i32::from(above[x]) - bottom);
            let across = i32::from(weights[x]) * (i32::from(left[y]) - right);
            row[x] = ((down + across + 256 * (right + bottom + 1)) >> 9) as i16;
        }
    }
    out
}

/// For `AV1_FROM_LUMA`, it is the mean that luma's detail is added to.
#[inline(always)]
pub(super) fn predict<const N: usize>(
    border: &Border,
    mode: u32,
    tables: &Av1Tables,
) -> Square<i16, N> {
    let above = &border.sides[0][FIRST..][..N];
    let left = &border.sides[1][FIRST..][..N];
    if mode < AV1_ANGLES {
        let angle = &tables.modes[mode as usize];
        return along_angle(border, angle.across.into(), angle.down.into());
    }
    if mode == AV1_SMOOTH {
        return smooth(above, left, &tables.smooth_weights[N..2 * N]);
    }
    let sides = match border.is_real {
        [true, false] => [above, above],
        [false, true] => [left, left],
        _ => [above, left],
    };
    let sum: usize = (0..N).map(|i| (sides[0][i] + sides[1][i]) as usize).sum();
    [[((sum + N) / (2 * N)) as i16; N]; N]
}

/// By section 7.11.5. `detail` is luma less its mean, in eighths of a level.
#[inline(always)]
pub(super) fn add_luma<const N: usize>(
    prediction: &mut Square<i16, N>,
    detail: &Square<i16, N>,
    share: i8,
    highest: i16,
) {
    for (sample, &detail) in prediction.as_flattened_mut().iter_mut().zip(detail.as_flattened()) {
        let product = i32::from(share) * i32::from(detail);
        let rounded = (product + 32 - i32::from(product < 0)) >> 6;
        *sample = (*sample + rounded as i16).max(0).min(highest);
    }
}
