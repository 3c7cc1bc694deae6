//! Predicts a block from the samples on its left and above it. Section 8.4.4.2.

use super::block::Block;
use super::canvas::Plane;

pub const PLANAR: u8 = 0;
pub const DC: u8 = 1;
pub const HORIZONTAL: u8 = 10;
pub const VERTICAL: u8 = 26;
/// The modes from here on predict from above.
const FIRST_FROM_ABOVE: u8 = 18;

/// Table 8-5: 32nds of a sample for each step, by how far a mode is from horizontal or vertical.
const SLOPES: [i32; 9] = [0, 2, 5, 9, 13, 17, 21, 26, 32];
/// Table 8-6: 8192 over each slope.
const INVERSE_SLOPES: [usize; 9] = [0, 4096, 1638, 910, 630, 482, 390, 315, 256];

pub struct Prediction {
    /// Whether there are samples at the lower left, the left, the corner, the top and the upper right.
    pub available: [bool; 5],
    pub bits: u32,
    pub may_smooth: bool,
    pub may_smooth_strongly: bool,
    /// Horizontal and vertical predictions are not blended into their other neighbour.
    pub keeps_straight_edges: bool,
}

/// The corner, and then twice a block's side of samples along one of its edges. One more is spare.
type Edge = [u16; 2 * 32 + 2];

simd! {
    pub fn predict(plane: &mut Plane, block: Block, how: &Prediction) {
        match block.log2_side {
            2 => predict_square::<4>(plane, block, how),
            3 => predict_square::<8>(plane, block, how),
            4 => predict_square::<16>(plane, block, how),
            _ => predict_square::<32>(plane, block, how),
        }
    }
}

#[inline(always)]
fn predict_square<const N: usize>(plane: &mut Plane, block: Block, how: &Prediction) {
    let (mut left, mut top) = edges::<N>(plane, block, how);
    let mode = block.mode;
    let off_axis = mode.abs_diff(HORIZONTAL).min(mode.abs_diff(VERTICAL));
    let is_smoothed = match N {
        4 => false,
        8 => off_axis > 7,
        16 => off_axis > 1,
        _ => off_axis > 0,
    };
    if is_smoothed && how.may_smooth && mode != DC {
        smooth::<N>(&mut left, &mut top, how);
    }
    let blends_edges = block.plane == 0 && N < 32;
    let highest = (blends_edges && !how.keeps_straight_edges).then_some((1 << how.bits) - 1);
    let mut square = [[0; N]; N];
    match mode {
        PLANAR => planar(&left, &top, &mut square),
        DC => flat(&left, &top, blends_edges, &mut square),
        FIRST_FROM_ABOVE.. => {
            angular(&top, &left, i32::from(mode) - i32::from(VERTICAL), highest, &mut square);
        }
        _ => {
            let mut turned = [[0; N]; N];
            angular(&left, &top, i32::from(HORIZONTAL) - i32::from(mode), highest, &mut turned);
            for (y, row) in square.iter_mut().enumerate() {
                *row = std::array::from_fn(|x| turned[x][y]);
            }
        }
    }
    let corner = block.y * plane.width + block.x;
    for (y, row) in square.iter().enumerate() {
        plane.samples[corner + y * plane.width..][..N].copy_from_slice(row);
    }
}

/// The left one and the top one. Going up the left and then along the top, a sample that is missing
/// repeats the one before it.
#[inline(always)]
fn edges<const N: usize>(
    plane: &Plane,
    Block { x, y, .. }: Block,
    how: &Prediction,
) -> (Edge, Edge) {
    let [has_lower_left, has_left, has_corner, has_top, has_upper_right] = how.available;
    let at = |x: usize, y: usize| plane.samples[y * plane.width + x];
    let mut left: Edge = [0; _];
    let mut top: Edge = [0; _];
    // With no left there is no lower left either.
    let corner = match (has_corner, has_left, has_top, has_upper_right) {
        (true, ..) => at(x - 1, y - 1),
        (_, true, ..) => at(x - 1, y),
        (_, _, true, _) => at(x, y - 1),
        (.., true) => at(x + N, y - 1),
        _ => 1 << (how.bits - 1),
    };
    left[0] = corner;
    top[0] = corner;

    let lower = if has_lower_left { N.min(plane.height - y - N) } else { 0 };
    let known = if has_left { N + lower } else { 0 };
    for row in 0..known {
        left[1 + row] = at(x - 1, y + row);
    }
    let last = left[known];
    left[1 + known..=2 * N].fill(last);

    let above = || &plane.samples[(y - 1) * plane.width..][x..plane.width];
    match has_top {
        true => top[1..=N].copy_from_slice(&above()[..N]),
        false => top[1..=N].fill(corner),
    }
    let last = top[N];
    let upper_right = &mut top[1 + N..=2 * N];
    match has_upper_right.then(|| &above()[N..]) {
        Some(samples) if samples.len() >= N => upper_right.copy_from_slice(&samples[..N]),
        Some(samples) => {
            upper_right.fill(samples[samples.len() - 1]);
            upper_right[..samples.len()].copy_from_slice(samples);
        }
        None => upper_right.fill(last),
    }
    (left, top)
}

#[inline(always)]
fn smooth<const N: usize>(left: &mut Edge, top: &mut Edge, how: &Prediction) {
    let is_straight = |edge: &Edge| {
        let bend = i32::from(edge[0]) + i32::from(edge[2 * N]) - 2 * i32::from(edge[N]);
        bend.abs() < 1 << (how.bits - 5)
    };
    if N == 32 && how.may_smooth_strongly && is_straight(left) && is_straight(top) {
        for edge in [left, top] {
            let [first, last] = [edge[0], edge[64]].map(u32::from);
            for (at, sample) in (0..).zip(&mut edge[..64]) {
                *sample = (((64 - at) * first + at * last + 32) >> 6) as u16;
            }
        }
        return;
    }
    let blend = |before: u16, own: u16, after: u16| {
        ((u32::from(before) + 2 * u32::from(own) + u32::from(after) + 2) >> 2) as u16
    };
    let corner = blend(left[1], left[0], top[1]);
    for edge in [left, top] {
        let rough = *edge;
        for at in 0..2 * N {
            edge[at + 1] = blend(rough[at], rough[at + 1], rough[at + 2]);
        }
        edge[0] = corner;
        edge[2 * N] = rough[2 * N];
    }
}

#[inline(always)]
fn planar<const N: usize>(left: &Edge, top: &Edge, square: &mut [[u16; N]; N]) {
    let side = N as i32;
    let upper_right = i32::from(top[N + 1]);
    let lower_left = i32::from(left[N + 1]);
    let steps: [i32; N] = std::array::from_fn(|x| lower_left - i32::from(top[x + 1]));
    let mut sums: [i32; N] =
        std::array::from_fn(|x| side * i32::from(top[x + 1]) + (x as i32 + 1) * upper_right + side);
    for (row, &left) in square.iter_mut().zip(&left[1..]) {
        sums = std::array::from_fn(|x| sums[x] + steps[x]);
        *row = std::array::from_fn(|x| {
            ((sums[x] + (side - 1 - x as i32) * i32::from(left)) >> (N.ilog2() + 1)) as u16
        });
    }
}

#[inline(always)]
fn flat<const N: usize>(left: &Edge, top: &Edge, blends_edges: bool, square: &mut [[u16; N]; N]) {
    let sum = |edge: &Edge| edge[1..=N].iter().map(|&sample| u32::from(sample)).sum::<u32>();
    let mean = (sum(left) + sum(top) + N as u32) / (2 * N as u32);
    square.fill([mean as u16; N]);
    if blends_edges {
        let blend = |sample: u16| ((u32::from(sample) + 3 * mean + 2) >> 2) as u16;
        for at in 1..N {
            square[0][at] = blend(top[at + 1]);
            square[at][0] = blend(left[at + 1]);
        }
        square[0][0] = ((u32::from(left[1]) + u32::from(top[1]) + 2 * mean + 2) >> 2) as u16;
    }
}

/// Carries the `main` edge down the square, `tilt` modes away from straight. A straight one is
/// blended into the `side` edge if the `highest` level is given.
#[inline(always)]
fn angular<const N: usize>(
    main: &Edge,
    side: &Edge,
    tilt: i32,
    highest: Option<i32>,
    square: &mut [[u16; N]; N],
) {
    let steepness = tilt.unsigned_abs() as usize;
    let slope = tilt.signum() * SLOPES[steepness];
    // The main edge begins at `N`. A line that leans back meets the side edge, which is projected before it.
    let mut line = [0; 3 * 32 + 2];
    line[N..3 * N + 2].copy_from_slice(&main[..2 * N + 2]);
    let reach = -((N as i32 * slope) >> 5);
    for back in 1..reach.max(0) as usize {
        line[N - back] = side[(back * INVERSE_SLOPES[steepness] + 128) >> 8];
    }
    for (y, row) in (1..).zip(square.iter_mut()) {
        let from = &line[(N as i32 + 1 + ((y * slope) >> 5)) as usize..][..N + 1];
        let share = (y * slope) as u32 % 32;
        *row = std::array::from_fn(|x| {
            (((32 - share) * u32::from(from[x]) + share * u32::from(from[x + 1]) + 16) >> 5) as u16
        });
    }
    if let (0, Some(highest)) = (tilt, highest) {
        for (row, &beside) in square.iter_mut().zip(&side[1..]) {
            let rise = (i32::from(beside) - i32::from(side[0])) >> 1;
            row[0] = (i32::from(main[1]) + rise).max(0).min(highest) as u16;
        }
    }
}
