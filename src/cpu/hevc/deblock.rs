//! Smooths the edges between transform blocks. Section 8.7.2.
//!
//! All upright edges come first, and then all level ones. Eight lines across an edge are filtered
//! together, with a vector lane for each. Every block is intra, so every edge has a strength of 2.

use std::array::from_fn;

use super::canvas::{Canvas, Plane, filters_across};
use super::tree::chroma_qp;
use crate::backend::hevc::{CodedPicture, Deblocking};

/// Table 8-12, from a quantisation parameter of 18 on. It is 0 before that.
const TC_FROM_18: [i32; 36] = [
    1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6, 6, 7, 8, 9, 10, 11, 13,
    14, 16, 18, 20, 22, 24,
];

/// A sample from each of eight lines.
type Lanes = [i32; 8];

/// The left or the top of a cell.
struct Edge {
    /// The mean of its two sides.
    qp: i32,
    settings: Deblocking,
    /// Whether the side before it may be changed, and the side after it.
    may_change: [bool; 2],
    bits: u32,
}

impl Edge {
    /// How much a side may bend and still count as flat.
    #[inline(always)]
    fn beta(&self) -> i32 {
        let beta = match (self.qp + 2 * self.settings.beta_offset).min(51) {
            ..16 => 0,
            index @ ..29 => index - 10,
            index => 2 * index - 38,
        };
        beta << (self.bits - 8)
    }

    /// How far a sample may move.
    #[inline(always)]
    fn tc(&self, qp: i32) -> i32 {
        let index = (qp + 2 + 2 * self.settings.tc_offset).min(53) - 18;
        usize::try_from(index).map_or(0, |index| TC_FROM_18[index]) << (self.bits - 8)
    }

    #[inline(always)]
    fn clip(&self, level: i32) -> i32 {
        level.max(0).min((1 << self.bits) - 1)
    }
}

#[inline(always)]
fn within(value: i32, limit: i32) -> i32 {
    value.max(-limit).min(limit)
}

simd! {
    pub fn filter(picture: &CodedPicture<'_>, canvas: &mut Canvas) {
        filter_edges::<true>(picture, canvas);
        filter_edges::<false>(picture, canvas);
    }
}

#[inline(always)]
fn filter_edges<const UPRIGHT: bool>(picture: &CodedPicture<'_>, canvas: &mut Canvas) {
    let sequence = &picture.sequence;
    let axis = usize::from(!UPRIGHT);
    let shifts = sequence.chroma.shifts();
    for y in (8 * axis..sequence.height as usize).step_by(8) {
        for x in (8 - 8 * axis..sequence.width as usize).step_by(8) {
            let Some(edge) = edge_at::<UPRIGHT>(picture, canvas, x, y) else { continue };
            filter_luma::<UPRIGHT>(&mut canvas.planes[0], x, y, &edge);
            // Chroma has a grid of 8 of its own samples.
            if !([x, y][axis] >> shifts[axis]).is_multiple_of(8) {
                continue;
            }
            let offsets = picture.settings.chroma_qp_offsets;
            for (plane, offset) in canvas.planes[1..].iter_mut().zip(offsets) {
                let tc = edge.tc(chroma_qp(edge.qp + offset, sequence.chroma));
                let corner = (y >> shifts[1]) * plane.width + (x >> shifts[0]);
                filter_chroma::<UPRIGHT>(plane, corner, 8 >> shifts[1 - axis], tc, &edge);
            }
        }
    }
}

/// `None` if it is not to be filtered.
#[inline(always)]
fn edge_at<const UPRIGHT: bool>(
    picture: &CodedPicture<'_>,
    canvas: &Canvas,
    x: usize,
    y: usize,
) -> Option<Edge> {
    let after = canvas.cells.at(x, y);
    if !after.has_edge[usize::from(!UPRIGHT)] {
        return None;
    }
    let (other_x, other_y) = if UPRIGHT { (x - 1, y) } else { (x, y - 1) };
    let before = canvas.cells.at(other_x, other_y);
    let ctb = canvas.ctbs.at(x, y);
    let settings = picture.slices[ctb.slice? as usize].deblocking;
    let is_filtered =
        !settings.is_off && filters_across(picture, ctb, canvas.ctbs.at(other_x, other_y));
    is_filtered.then_some(Edge {
        qp: (i32::from(before.qp) + i32::from(after.qp) + 1) >> 1,
        settings,
        may_change: [!before.is_exact, !after.is_exact],
        bits: picture.sequence.bits,
    })
}

#[inline(always)]
fn transposed(square: &[[u16; 8]; 8]) -> [[u16; 8]; 8] {
    let mut turned = [[0; 8]; 8];
    for (y, row) in turned.iter_mut().enumerate() {
        *row = from_fn(|x| square[x][y]);
    }
    turned
}

#[inline(always)]
fn filter_luma<const UPRIGHT: bool>(plane: &mut Plane, x: usize, y: usize, edge: &Edge) {
    if edge.tc(edge.qp) == 0 {
        return;
    }
    let width = plane.width;
    let corner = if UPRIGHT { y * width + x - 4 } else { (y - 4) * width + x };
    let samples = &mut plane.samples[corner..][..7 * width + 8];
    let mut square = [[0; 8]; 8];
    for (y, row) in square.iter_mut().enumerate() {
        row.copy_from_slice(&samples[y * width..][..8]);
    }
    if UPRIGHT {
        square = transposed(&square);
    }
    // Each side runs from the edge outwards.
    const ROWS: [[usize; 4]; 2] = [[3, 2, 1, 0], [4, 5, 6, 7]];
    let mut sides = [[[0; 8]; 4]; 2];
    for (lanes, &row) in sides.as_flattened_mut().iter_mut().zip(ROWS.as_flattened()) {
        *lanes = from_fn(|line| square[row][line].into());
    }
    let Some(choice) = Choice::of(&sides, edge) else { return };
    for side in [0, 1] {
        if edge.may_change[side] {
            let filtered = choice.apply(&sides, side, edge);
            for (lanes, row) in filtered.iter().zip(ROWS[side]) {
                square[row] = from_fn(|line| lanes[line] as u16);
            }
        }
    }
    if UPRIGHT {
        square = transposed(&square);
    }
    for (y, row) in square.iter().enumerate() {
        samples[y * width..][..8].copy_from_slice(row);
    }
}

/// Which filter each line gets. A lane has all its bits set for yes.
struct Choice {
    is_strong: Lanes,
    is_weak: Lanes,
    /// For each side, whether the weak filter changes its second sample too.
    is_flat: [Lanes; 2],
    /// What the weak filter adds before the edge, and takes away after it.
    delta: Lanes,
    tc: i32,
}

#[inline(always)]
fn mask(is_so: bool) -> i32 {
    -i32::from(is_so)
}

/// Four lines share a decision, which is made from the first and the last of them.
#[inline(always)]
fn of_four(lanes: Lanes, join: impl Fn(i32, i32) -> i32) -> Lanes {
    from_fn(|line| join(lanes[line & 4], lanes[line | 3]))
}

impl Choice {
    /// `None` if no line is filtered.
    #[inline(always)]
    fn of([p, q]: &[[Lanes; 4]; 2], edge: &Edge) -> Option<Self> {
        let beta = edge.beta();
        let tc = edge.tc(edge.qp);
        let p_bend: Lanes = from_fn(|i| (p[2][i] - 2 * p[1][i] + p[0][i]).abs());
        let q_bend: Lanes = from_fn(|i| (q[2][i] - 2 * q[1][i] + q[0][i]).abs());
        let bend: Lanes = from_fn(|i| p_bend[i] + q_bend[i]);
        let is_filtered = of_four(bend, |first, last| mask(first + last < beta));
        if is_filtered[0] | is_filtered[4] == 0 {
            return None;
        }
        let is_smooth = from_fn(|i| {
            let slopes = (p[3][i] - p[0][i]).abs() + (q[3][i] - q[0][i]).abs();
            let step = (p[0][i] - q[0][i]).abs();
            mask(2 * bend[i] < beta >> 2)
                & mask(slopes < beta >> 3)
                & mask(step < (5 * tc + 1) >> 1)
        });
        let is_smooth = of_four(is_smooth, |first, last| first & last);
        let delta: Lanes =
            from_fn(|i| (9 * (q[0][i] - p[0][i]) - 3 * (q[1][i] - p[1][i]) + 8) >> 4);
        let is_flat = |first: i32, last: i32| mask(first + last < (beta + (beta >> 1)) >> 3);
        Some(Self {
            is_strong: from_fn(|i| is_filtered[i] & is_smooth[i]),
            is_weak: from_fn(|i| is_filtered[i] & !is_smooth[i] & mask(delta[i].abs() < 10 * tc)),
            is_flat: [of_four(p_bend, is_flat), of_four(q_bend, is_flat)],
            delta: from_fn(|i| within(delta[i], tc)),
            tc,
        })
    }

    /// The three samples of one side that are nearest to the edge.
    #[inline(always)]
    fn apply(&self, sides: &[[Lanes; 4]; 2], side: usize, edge: &Edge) -> [Lanes; 3] {
        let own = &sides[side];
        let other = &sides[1 - side];
        let mut filtered = [[0; 8]; 3];
        for i in 0..8 {
            let [first, second, third, fourth] = [own[0][i], own[1][i], own[2][i], own[3][i]];
            let middle = second + first + other[0][i];
            let strong =
                |mean: i32, level: i32| within(mean - level, 2 * self.tc) & self.is_strong[i];
            let delta = if side == 0 { self.delta[i] } else { -self.delta[i] };
            let second_delta =
                within((((third + first + 1) >> 1) - second + delta) >> 1, self.tc >> 1);
            let changes = [
                strong((third + 2 * middle + other[1][i] + 4) >> 3, first)
                    | delta & self.is_weak[i],
                strong((third + middle + 2) >> 2, second)
                    | second_delta & self.is_weak[i] & self.is_flat[side][i],
                strong((2 * fourth + 3 * third + middle + 4) >> 3, third),
            ];
            for at in 0..3 {
                filtered[at][i] = edge.clip(own[at][i] + changes[at]);
            }
        }
        filtered
    }
}

/// `corner` is the first sample after the edge.
#[inline(always)]
fn filter_chroma<const UPRIGHT: bool>(
    plane: &mut Plane,
    corner: usize,
    lines: usize,
    tc: i32,
    edge: &Edge,
) {
    let (across, along) = if UPRIGHT { (1, plane.width) } else { (plane.width, 1) };
    for line in 0..lines {
        let samples = &mut plane.samples[corner + line * along - 2 * across..][..=3 * across];
        let [p1, p0, q0, q1] = from_fn(|at| i32::from(samples[at * across]));
        let delta = within((4 * (q0 - p0) + p1 - q1 + 4) >> 3, tc);
        if edge.may_change[0] {
            samples[across] = edge.clip(p0 + delta) as u16;
        }
        if edge.may_change[1] {
            samples[2 * across] = edge.clip(q0 - delta) as u16;
        }
    }
}
