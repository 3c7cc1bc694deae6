//! What a quality means: the quantisers' steps, and the dead zones in which values are dropped.
//!
//! The curves were fitted to photos, for the fewest bytes at equal SSIMULACRA2 and at equal PSNR.
//! They are much flatter than the tables that the standard suggests.

use std::f64::consts::PI;

use super::file::Samples;
use crate::backend::ZIGZAG;
use crate::backend::params::{JpegQuantiser, STEP_PARTS};
use crate::options::Subsampling;

/// From this quality to 100, dead zones shrink to plain rounding.
const FINE_QUALITY: u8 = 90;

/// How the steps and dead zones of luma or chroma grow with the frequency. Zones are in steps.
struct Curve {
    /// At a coarseness of 1: for DC, for the lowest AC frequency, and for the highest along a side.
    steps: [f64; 3],
    /// The power of the coarseness that each of those is multiplied by.
    powers: [f64; 3],
    /// Above 1, the steps stay small for longer before they rise.
    bend: f64,
    /// At the lowest frequency and the highest: the dead zone, and its slope. See `JpegQuantiser`.
    zones: [f64; 2],
    slopes: [f64; 2],
}

const LUMA: Curve = Curve {
    steps: [9.2, 12.7, 44.7],
    powers: [1.09, 1.0, 0.83],
    bend: 0.41,
    zones: [0.52, 0.58],
    slopes: [0.01, 0.31],
};
const CHROMA: Curve = Curve {
    steps: [6.4, 13.1, 65.5],
    powers: [0.94; 3],
    bend: 0.93,
    zones: [0.6, 0.62],
    slopes: [0.12; 2],
};
/// In steps. See `JpegQuantiser`.
const ZONE_AFTER_ZEROS: f64 = 0.03;
const ROUNDING: f64 = 0.46;
/// Chroma is boosted by at most the inverse of this. Any more could overflow in a reader.
const MIN_LEFT: f64 = 0.4;

/// How luma or chroma is quantised.
pub(super) struct Quantiser {
    /// In the order of a file.
    pub steps: [u8; 64],
    pub for_backend: JpegQuantiser,
}

impl Quantiser {
    /// Luma's and chroma's.
    pub fn both(quality: u8, samples: Samples) -> [Self; 2] {
        let is_halved = samples == Samples::Colour(Subsampling::Quarter);
        [LUMA.quantiser(quality, false), CHROMA.quantiser(quality, is_halved)]
    }
}

fn between([from, to]: [f64; 2], share: f64) -> f64 {
    from + (to - from) * share
}

/// It follows libjpeg's scale, but grows a little more slowly. Nearly every photo then scores at least
/// what it does with libjpeg at the same quality.
fn coarseness(quality: u8) -> f64 {
    let quality = f64::from(quality);
    let libjpegs = if quality < 50.0 { 50.0 / quality } else { 2.0 - quality / 50.0 };
    libjpegs * (1.0 + libjpegs).powf(-0.12)
}

/// Readers stretch halved chroma by blending neighbours, which leaves this share of a frequency.
fn left_by_stretching(frequency: f64) -> f64 {
    0.75 + 0.25 * (frequency * PI / 8.0).cos()
}

impl Curve {
    fn step(&self, x: f64, y: f64, coarseness: f64) -> u8 {
        let [dc, lowest, highest] = self.steps;
        let [dc_power, powers @ ..] = self.powers;
        // The eye is less keen along diagonals, so they count as further out.
        let out = ((x * x + y * y + x * y / 2.0).sqrt() - 1.0) / 7.0;
        let step = if out < 0.0 {
            dc * coarseness.powf(dc_power)
        } else {
            let rise = (highest / lowest).powf(out.powf(self.bend));
            lowest * rise * coarseness.powf(between(powers, out))
        };
        step.round().clamp(1.0, 255.0) as u8
    }

    fn quantiser(&self, quality: u8, is_halved: bool) -> Quantiser {
        let coarseness = coarseness(quality);
        let strength = (f64::from(100 - quality) / f64::from(100 - FINE_QUALITY)).min(1.0);
        let in_parts = |plain: f64, steps: f64| {
            (between([plain, steps], strength) * f64::from(STEP_PARTS)).round()
        };
        let mut steps = [0; 64];
        let mut for_backend = JpegQuantiser {
            scales: [0; 64],
            zones: [0; 64],
            slopes: [0; 64],
            zone_after_zeros: in_parts(0.0, ZONE_AFTER_ZEROS) as u32,
            rounding: in_parts(0.5, ROUNDING) as u32,
        };
        for (at, place) in ZIGZAG.into_iter().enumerate() {
            let [x, y] = [place % 8, place / 8].map(f64::from);
            steps[at] = self.step(x, y, coarseness);
            // What a reader's stretching will take away is added beforehand.
            let left = (left_by_stretching(x) * left_by_stretching(y)).max(MIN_LEFT);
            let left = if is_halved { left } else { 1.0 };
            for_backend.scales[at] = (65_536.0 / (left * f64::from(steps[at]))).round() as u32;
            let height = (x + y - 1.0) / 13.0;
            for_backend.zones[at] = in_parts(0.5, between(self.zones, height)) as i16;
            for_backend.slopes[at] = in_parts(0.0, between(self.slopes, height)) as i16;
        }
        Quantiser { steps, for_backend }
    }
}
