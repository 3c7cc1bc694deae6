//! What a quality comes to: each segment's steps, what an error costs in bits, and the decoder's filters.
//!
//! The constants were fitted on photos and artwork, for small files at equal SSIMULACRA2 and at equal
//! PSNR together. Steps here are those of 8 bits, in eighths of a level.

use super::normative::steps::{FIRST_STEPS, MATRICES_7, MATRICES_10, OTHER_STEPS};
use crate::backend::params::{
    ACTIVITIES, AV1_IDENTITY_STEPS, AV1_POSITIONS, AV1_SEGMENTS, Av1Quality, Av1Steps,
};
use crate::backend::{av1_positions, av1_sides};
use crate::encode::steps::{LUMA_MASKING, at_quality, masking, nearest};

/// Qualities, and the step of an ordinary block that looks as libavif's of that quality does.
/// It rises once, where the matrix changes.
const STEPS: [(u8, f32); 15] = [
    (1, 1230.0),
    (10, 860.0),
    (20, 588.0),
    (30, 410.0),
    (40, 272.0),
    (50, 171.0),
    (60, 114.0),
    (64, 99.0),
    (65, 110.0),
    (70, 90.0),
    (80, 64.0),
    (90, 44.0),
    (95, 32.0),
    (98, 18.0),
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

/// Below these qualities, fine detail has coarser steps: by a steep matrix, and then by a gentle one.
const GENTLE_MATRIX_QUALITY: u8 = 65;
const NO_MATRIX_QUALITY: u8 = 99;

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
    pub for_backend: Box<Av1Quality>,
}

/// What each position's step is multiplied by, in 32nds.
type Matrix = [u8; AV1_POSITIONS as usize];
const FLAT: Matrix = [32; AV1_POSITIONS as usize];

/// From the half that is stored.
fn unfolded(half: &[u8; 710]) -> Matrix {
    let mut matrix = FLAT;
    let mut stored = half.iter();
    for side in av1_sides() {
        let square = &mut matrix[av1_positions(side)];
        let places = (0..side).flat_map(|row| (0..=row).map(move |column| (row, column)));
        for ((row, column), &value) in places.zip(&mut stored) {
            square[row * side + column] = value;
            square[column * side + row] = value;
        }
    }
    matrix
}

fn fill_steps(out: &mut Av1Steps, [first, other]: [u32; 2], matrix: &Matrix) {
    let weighted = |step: u32, weight: u8| ((step * u32::from(weight) + 16) >> 5) as u16;
    out.steps.iter_mut().zip(matrix).for_each(|(out, &weight)| *out = weighted(other, weight));
    for at in av1_sides().map(|side| av1_positions(side).start) {
        out.steps[at] = weighted(first, matrix[at]);
    }
    out.scales.iter_mut().zip(out.steps).for_each(|(out, step)| *out = 8.0 / f32::from(step));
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
        1 + nearest(step * self.gain, self.tables[table][1..].iter().map(|&it| f32::from(it)))
            as i32
    }

    fn at(&self, index: i32, table: usize) -> u32 {
        self.tables[table][index.min(255) as usize].into()
    }

    /// With the steps of the segments that have these indices, and nothing else.
    fn for_backend(
        &self,
        indices: &[i32],
        offsets: [i32; 6],
        matrices: &[Matrix; 2],
    ) -> Box<Av1Quality> {
        let mut quality: Box<Av1Quality> = bytemuck::zeroed_box();
        for (segment, index) in quality.steps.chunks_mut(4).zip(indices) {
            let steps = |plane: usize| {
                [0, 1].map(|table| self.at(index + offsets[2 * plane + table], table))
            };
            for plane in 0..3 {
                fill_steps(&mut segment[plane], steps(plane), &matrices[plane.min(1)]);
            }
            fill_steps(&mut segment[AV1_IDENTITY_STEPS as usize], steps(0), &FLAT);
        }
        quality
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
        let (matrix_level, matrices) = match quality {
            ..GENTLE_MATRIX_QUALITY => (Some(7), MATRICES_7.each_ref().map(unfolded)),
            GENTLE_MATRIX_QUALITY..NO_MATRIX_QUALITY => {
                (Some(10), MATRICES_10.each_ref().map(unfolded))
            }
            _ => (None, [FLAT; 2]),
        };
        let maskings: [f32; ACTIVITIES as usize] =
            std::array::from_fn(|activity| masking(activity, LUMA_MASKING));
        let mut for_backend = steps.for_backend(&indices, offsets, &matrices);
        for_backend.weights = std::array::from_fn(|at| {
            let real = steps.at(indices[at / maskings.len()], 1) as f32 / steps.gain;
            ERROR_BITS * (real / (step * maskings[at % maskings.len()])).powi(2)
        });
        for_backend.segments =
            maskings.map(|masking| nearest(masking, SEGMENT_SCALES.into_iter()) as u8);
        let strength = |share: f32, max: u32| ((share * step).round() as u32).min(max);
        Self {
            index,
            segment_indices: Some(indices),
            offsets,
            matrix_level,
            deblocking: DEBLOCKING_SHARES
                .map(|share| (share * step - DEBLOCKING_DELAY).min(63.0) as u32),
            ringing: std::array::from_fn(|at| strength(RINGING_SHARES[at], [15, 3][at % 2])),
            damping: strength(DAMPING_SHARE, 3),
            for_backend,
        }
    }

    /// All its errors count alike, and no filter softens its edges.
    pub fn of_alpha(quality: u8, bits: u32) -> Self {
        let steps = Steps::new(bits);
        let index = steps.index((ALPHA_SHARE * at_quality(&STEPS, quality)).min(MAX_ALPHA_STEP), 1);
        let mut for_backend = steps.for_backend(&[index], [0; 6], &[FLAT; 2]);
        for_backend.weights.fill(ERROR_BITS);
        Self {
            index,
            segment_indices: None,
            offsets: [0; 6],
            matrix_level: None,
            deblocking: [0; 2],
            ringing: [0; 4],
            damping: 0,
            for_backend,
        }
    }
}
