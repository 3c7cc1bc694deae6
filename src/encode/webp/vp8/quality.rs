//! What a quality comes to: the steps of each segment, and what an error costs in bits.
//!
//! The constants were fitted on photos and artwork, for small files at equal SSIMULACRA2 and at equal
//! PSNR together. By SSIMULACRA2 alone files would be a tenth smaller, but they look blocky.

use crate::backend::params::{
    VP8_CHROMA, VP8_FILTER_TRIALS, VP8_LUMA_DC, VP8_SQUARE, Vp8Activity, Vp8Quality, Vp8Quantiser,
    Vp8Steps, Vp8Tolerance,
};
use crate::backend::vp8_tables::{AC_STEPS, DC_STEPS};
use crate::encode::steps::{LUMA_MASKING, at_quality, masking, nearest};

/// Qualities, and the step of an ordinary macroblock that looks as libwebp's of that quality does.
const STEPS: [(u8, f32); 12] = [
    (1, 160.0),
    (5, 116.0),
    (10, 94.0),
    (20, 71.0),
    (35, 54.0),
    (50, 44.0),
    (75, 31.0),
    (85, 20.0),
    (95, 8.8),
    (98, 6.2),
    (99, 4.8),
    (100, 2.0),
];

/// As `LUMA_MASKING`.
const CHROMA_MASKING: f32 = 0.085;
/// Each segment's step, over that of an ordinary macroblock.
const SEGMENT_SCALES: [f32; 4] = [0.78, 0.95, 1.14, 1.38];

/// What an error of one step costs, in bits.
const LUMA_ERROR_BITS: f32 = 14.0;
const CHROMA_ERROR_BITS: f32 = 48.0;
/// A coefficient goes up to the next level from this share of the way there.
const ROUNDING_POINT: f32 = 0.55;

/// By what share of the step the other quantisers are finer, in the order of a header: luma's DC
/// value, the first and the other values of the DC block, and chroma's DC and other values.
const FINER: [f32; 5] = [0.1, 0.15, 0.15, 0.35, 0.3];
/// The loop filter's levels that are tried, as shares of a segment's step.
const FILTER_SHARES: [f32; VP8_FILTER_TRIALS as usize] = [0.0, 0.07, 0.13, 0.2, 0.3, 0.5];

/// How far an animation's square may change unseen, as shares of the step: in one channel of one
/// pixel, and as the root mean square of noise. With more, a moving sky shows its squares.
const UNSEEN_DIFFERENCE: f32 = 0.3;
const UNSEEN_DEVIATION: f32 = 0.1;
/// The same root mean square, beside a square that has changed.
const FOLLOWING_DEVIATION: f32 = 0.03;

pub(crate) struct Quality {
    step: f32,
    /// Into the tables of steps, for each segment.
    pub(super) indices: [i32; 4],
    /// What is added to an index for the quantisers of [`FINER`].
    pub(super) offsets: [i32; 5],
    pub(super) for_backend: Vp8Quality,
}

/// By section 14.1 of RFC 6386.
fn quantiser(index: i32, offsets: [i32; 5]) -> Vp8Quantiser {
    let step =
        |table: &[u16; 128], offset: i32| i32::from(table[(index + offset).clamp(0, 127) as usize]);
    // `gain` is how much larger our transform's values are than the format's.
    let steps = |steps: [i32; 2], gain: i32| Vp8Steps {
        steps,
        reciprocals: steps.map(|step| 1.0 / (gain * step) as f32),
    };
    let [luma_dc, first, others, chroma_dc, chroma] = offsets;
    let luma = steps([step(&DC_STEPS, luma_dc), step(&AC_STEPS, 0)], 2);
    let mut kinds = [luma; 4];
    kinds[VP8_LUMA_DC as usize] =
        steps([2 * step(&DC_STEPS, first), (step(&AC_STEPS, others) * 155 / 100).max(8)], 4);
    kinds[VP8_CHROMA as usize] =
        steps([step(&DC_STEPS, chroma_dc).min(132), step(&AC_STEPS, chroma)], 2);
    Vp8Quantiser { kinds }
}

fn activity(quarter_octaves: usize, step: f32) -> Vp8Activity {
    let [luma, chroma] =
        [LUMA_MASKING, CHROMA_MASKING].map(|power| masking(quarter_octaves, power));
    Vp8Activity {
        segment: nearest(luma, SEGMENT_SCALES.into_iter()) as u32,
        luma_weight: LUMA_ERROR_BITS / (luma * step).powi(2),
        chroma_weight: CHROMA_ERROR_BITS / (chroma * step).powi(2),
    }
}

impl Quality {
    /// From 1 to 100.
    pub fn new(quality: u8) -> Self {
        let step = at_quality(&STEPS, quality);
        let index_for = |scale: f32| nearest(scale * step, AC_STEPS.into_iter().map(f32::from));
        let indices = SEGMENT_SCALES.map(|scale| index_for(scale) as i32);
        let offsets = FINER.map(|share| -((share * step).round() as i32).min(15));
        let filter_levels = indices.map(|index| {
            FILTER_SHARES.map(|share| (share * f32::from(AC_STEPS[index as usize])).min(63.0) as u8)
        });
        let for_backend = Vp8Quality {
            quantisers: indices.map(|index| quantiser(index, offsets)),
            activities: std::array::from_fn(|quarter_octaves| activity(quarter_octaves, step)),
            filter_levels: bytemuck::cast(filter_levels),
            bias: 0.5 - ROUNDING_POINT,
            unused: 0,
        };
        Self { step, indices, offsets, for_backend }
    }

    /// It allows less than coding a square again would get wrong.
    pub fn tolerance(&self) -> Vp8Tolerance {
        let error =
            |deviation: f32| (3.0 * (VP8_SQUARE as f32 * deviation * self.step).powi(2)) as u32;
        Vp8Tolerance {
            difference: (UNSEEN_DIFFERENCE * self.step) as u32,
            error: error(UNSEEN_DEVIATION),
            following_error: error(FOLLOWING_DEVIATION),
            unused: 0,
        }
    }
}
