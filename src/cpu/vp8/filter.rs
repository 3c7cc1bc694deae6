//! Measures what the loop filter of RFC 6386, section 15, would do to a macroblock's luma. The twin
//! of `kernels/vp8/filter.cuh`, which describes the method.

use super::Coded;
use crate::backend::params::{VP8_FILTER_TRIALS, VP8_SPLIT, Vp8Samples};

const TRIALS: usize = VP8_FILTER_TRIALS as usize;

/// A sample from each of the 16 rows, and then from each of the 16 columns.
type Lines = [i16; 32];

/// Each line starts with four samples of the macroblock before.
#[inline(always)]
fn lines(own: &Vp8Samples, left: &Vp8Samples, above: &Vp8Samples) -> [Lines; 20] {
    let at = |samples: &Vp8Samples, x: usize, y: usize| {
        i16::from(samples.blocks[y / 4 * 64 + x / 4 * 16 + y % 4 * 4 + x % 4])
    };
    let mut lines = [[0; 32]; 20];
    for (along, samples) in lines.iter_mut().enumerate() {
        let (in_row, in_column) = if along < 4 { (left, above) } else { (own, own) };
        for line in 0..16 {
            samples[line] = at(in_row, (along + 12) % 16, line);
            samples[16 + line] = at(in_column, line, (along + 12) % 16);
        }
    }
    lines
}

/// Filters across the middle of eight samples, in each line whose limit for an edge is not negative.
#[inline(always)]
fn filter_edge<const IS_OUTER: bool>(lines: &mut [Lines; 8], level: i16, edge_limits: &Lines) {
    let variance_limit = i16::from(level >= 15) + i16::from(level >= 40);
    let signed = |value: i16| value.clamp(-128, 127);
    for line in 0..32 {
        let [p3, p2, p1, p0] = [lines[0][line], lines[1][line], lines[2][line], lines[3][line]];
        let [q0, q1, q2, q3] = [lines[4][line], lines[5][line], lines[6][line], lines[7][line]];
        let near = (p1 - p0).abs().max((q1 - q0).abs());
        let far = (p3 - p2).abs().max((p2 - p1).abs()).max((q3 - q2).abs()).max((q2 - q1).abs());
        let step = 2 * (p0 - q0).abs() + ((p1 - q1).abs() >> 1);
        let applies = (step <= edge_limits[line]) & (near.max(far) <= level);
        let varies = near > variance_limit;
        let outer = if varies || IS_OUTER { signed(p1 - q1) } else { 0 };
        let force = if applies { signed(outer + 3 * (q0 - p0)) } else { 0 };
        let up = signed(force + 3) >> 3;
        let down = signed(force + 4) >> 3;
        let share = |parts: i16| (parts * force + 63) >> 7;
        let is_wide = IS_OUTER && !varies;
        let second = if IS_OUTER { share(18) } else { (down + 1) >> 1 };
        let second = if varies { 0 } else { second };
        let third = if is_wide { share(9) } else { 0 };
        lines[1][line] = (p2 + third).clamp(0, 255);
        lines[2][line] = (p1 + second).clamp(0, 255);
        lines[3][line] = (p0 + if is_wide { share(27) } else { up }).clamp(0, 255);
        lines[4][line] = (q0 - if is_wide { share(27) } else { down }).clamp(0, 255);
        lines[5][line] = (q1 - second).clamp(0, 255);
        lines[6][line] = (q2 - third).clamp(0, 255);
    }
}

simd! {
    /// The squared error at each level. `neighbours` are the macroblocks to the left and above.
    pub(super) fn errors(own: &Coded, neighbours: [Option<&Coded>; 2], levels: &[u8; TRIALS]) -> [u32; TRIALS] {
        let [left, above] = neighbours.map(|neighbour| neighbour.unwrap_or(own));
        let wanted = lines(&own.samples, &left.samples, &above.samples);
        let decoded = lines(&own.decoded, &left.decoded, &above.decoded);
        let has_inner_edges =
            u32::from(own.macroblock.luma_mode) == VP8_SPLIT || own.macroblock.is_skipped == 0;
        let mut errors = [0; TRIALS];
        for (error, &level) in errors.iter_mut().zip(levels) {
            let level = i16::from(level);
            let mut lines = decoded;
            if level > 0 {
                let limits = neighbours.map(|it| [if it.is_some() { 3 * level + 4 } else { -1 }; 16]);
                filter_edge::<true>(&mut lines.as_chunks_mut().0[0], level, &bytemuck::cast(limits));
                for start in [4, 8, 12].into_iter().filter(|_| has_inner_edges) {
                    let across_edge = &mut lines[start..].as_chunks_mut().0[0];
                    filter_edge::<false>(across_edge, level, &[3 * level; 32]);
                }
            }
            let pairs = lines.as_flattened().iter().zip(wanted.as_flattened());
            *error = pairs.map(|(&got, &wanted)| i32::from(got - wanted).pow(2)).sum::<i32>() as u32;
        }
        errors
    }
}
