//! What a quality comes to: each segment's steps, what an error costs in bits, and the decoder's filters.
//!
//! The constants were fitted on photos and artwork, for small files at equal SSIMULACRA2 and at equal
//! PSNR together. Steps here are those of 8 bits, in eighths of a level.

use super::normative::steps::{FIRST_STEPS, MATRICES_7, MATRICES_10, OTHER_STEPS};
use crate::backend::av1_sides;
use crate::backend::params::{ACTIVITIES, AV1_POSITIONS, AV1_SEGMENTS, Av1Quality};
use crate::encode::steps::{LUMA_MASKING, masking, nearest, at_quality};

/// Qualities, and the step of an ordinary block that looks as libavif's of that quality does.
const STEPS: [(u8, f32); 10] = [
    (1, 1100.0),
    (10, 800.0),
    (20, 550.0),
    (35, 300.0),
    (50, 180.0),
    (65, 110.0),
    (80, 70.0),
    (90, 45.0),
    (97, 20.0),
    (100, 8.0),
];
/// Errors in alpha show as halos and as holes. So its step is this share of colour's, and no more
/// than the limit.
const ALPHA_SHARE: f32 = 0.25;
const MAX_ALPHA_STEP: f32 = 64.0;

/// Each segment's step, over that of an ordinary block.
const SEGMENT_SCALES: [f32; AV1_SEGMENTS as usize] = [0.69, 0.88, 1.13, 1.45];
/// For each plane, the step of its first coefficient and of the others, over that of luma's others.
const PLANE_SCALES: [f32; 6] = [0.9, 1.0, 0.5, 0.7, 0.75, 0.8];
/// What an error of one step costs.
const ERROR_BITS: f32 = 12.0;

/// From these steps up, fine detail has coarser steps: by a gentle matrix, and by a steep one.
const GENTLE_MATRIX_STEP: f32 = 20.0;
const STEEP_MATRIX_STEP: f32 = 110.0;

/// The decoder's filters grow with the step, by these shares of it. They only show a finished picture,
/// so the encoder need not run them. Deblocking is for luma and for chroma, and starts a little late.
const DEBLOCKING_SHARES: [f32; 2] = [0.065, 0.05];
const DEBLOCKING_DELAY: f32 = 2.0;
/// The filter against ringing, CDEF, has a strength along edges and one across them, for luma and
/// then for chroma.
const RINGING_SHARES: [f32; 4] = [0.015, 0.004, 0.005, 0.0];
const DAMPING_SHARE: f32 = 0.007;

pub(super) struct Quality {
    /// Into the tables of steps.
    pub index: i32,
    /// Each segment's, unless there is only one.
    pub segment_indices: Option<[i32; AV1_SEGMENTS as usize]>,
    /// What is added to an index for the steps of [`PLANE_SCALES`].
    pub offsets: [i32; 6],
    pub matrix_level: Option<u32>,
    pub deblocking: [u32; 2],
    pub ringing: [u32; 4],
    pub damping: u32,
    pub for_backend: Av1Quality,
}

/// The matrices of all sizes, from their halves.
fn unfolded(halves: &[[u8; 710]; 2]) -> [u8; 2 * AV1_POSITIONS as usize] {
    let mut matrices = [0; 2 * AV1_POSITIONS as usize];
    let mut out = matrices.iter_mut();
    for mut rest in halves.iter().map(|half| &half[..]) {
        for side in av1_sides() {
            for (at, out) in (0..side * side).zip(&mut out) {
                let (row, column) = ((at / side).max(at % side), (at / side).min(at % side));
                *out = rest[row * (row + 1) / 2 + column];
            }
            rest = &rest[side * (side + 1) / 2..];
        }
    }
    matrices
}

/// The tables of steps for one depth.
struct Steps {
    tables: [&'static [u16; 256]; 2],
    /// How much larger they are than those of 8 bits.
    gain: f32,
}

impl Steps {
    fn new(bits: u32) -> Self {
        let depth = usize::from(bits > 8);
        Self { tables: [&FIRST_STEPS[depth], &OTHER_STEPS[depth]], gain: (1 << (bits - 8)) as f32 }
    }

    /// It is never 0, which would be the format's lossless mode.
    fn index(&self, step: f32, table: usize) -> i32 {
        1 + nearest(step * self.gain, self.tables[table][1..].iter().map(|&it| f32::from(it))) as i32
    }

    fn at(&self, index: i32, table: usize) -> i32 {
        self.tables[table][index.min(255) as usize].into()
    }

    /// For `Av1Quality::steps`.
    fn of_segments(&self, indices: [i32; AV1_SEGMENTS as usize], offsets: [i32; 6]) -> [i32; 24] {
        std::array::from_fn(|at| self.at(indices[at / 6] + offsets[at % 6], at % 2))
    }
}

impl Quality {
    /// From 1 to 100.
    pub fn of_colour(quality: u8, bits: u32) -> Self {
        let step = at_quality(&STEPS, quality);
        let steps = Steps::new(bits);
        let index = steps.index(step, 1);
        let indices = SEGMENT_SCALES.map(|scale| steps.index(scale * step, 1));
        // With an index of 0, a level might not fit in 16 bits.
        let least_offset = (1 - indices[0]).max(-64);
        let offsets = std::array::from_fn(|at| {
            (steps.index(PLANE_SCALES[at] * step, at % 2) - index).clamp(least_offset, 63)
        });
        let (matrix_level, matrices) = match step {
            STEEP_MATRIX_STEP.. => (Some(7), unfolded(&MATRICES_7)),
            GENTLE_MATRIX_STEP.. => (Some(10), unfolded(&MATRICES_10)),
            _ => (None, [32; 2 * AV1_POSITIONS as usize]),
        };
        let maskings: [f32; ACTIVITIES as usize] =
            std::array::from_fn(|activity| masking(activity, LUMA_MASKING));
        let weights = std::array::from_fn(|at| {
            let real = steps.at(indices[at / maskings.len()], 1) as f32 / steps.gain;
            ERROR_BITS * (real / (step * maskings[at % maskings.len()])).powi(2)
        });
        let segments = maskings.map(|masking| nearest(masking, SEGMENT_SCALES.into_iter()) as u8);
        let strength = |share: f32, max: u32| ((share * step).round() as u32).min(max);
        Self {
            index,
            segment_indices: Some(indices),
            offsets,
            matrix_level,
            deblocking: DEBLOCKING_SHARES.map(|share| (share * step - DEBLOCKING_DELAY).min(63.0) as u32),
            ringing: std::array::from_fn(|at| strength(RINGING_SHARES[at], [15, 3][at % 2])),
            damping: strength(DAMPING_SHARE, 3),
            for_backend: Av1Quality { steps: steps.of_segments(indices, offsets), weights, segments, matrices },
        }
    }

    /// All its errors count alike, and no filter softens its edges.
    pub fn of_alpha(quality: u8, bits: u32) -> Self {
        let steps = Steps::new(bits);
        let index = steps.index((ALPHA_SHARE * at_quality(&STEPS, quality)).min(MAX_ALPHA_STEP), 1);
        Self {
            index,
            segment_indices: None,
            offsets: [0; 6],
            matrix_level: None,
            deblocking: [0; 2],
            ringing: [0; 4],
            damping: 0,
            for_backend: Av1Quality {
                steps: steps.of_segments([index; AV1_SEGMENTS as usize], [0; 6]),
                weights: [ERROR_BITS; (AV1_SEGMENTS * ACTIVITIES) as usize],
                segments: [0; ACTIVITIES as usize],
                matrices: [32; 2 * AV1_POSITIONS as usize],
            },
        }
    }
}
