//! Random crops and flips. They follow from a seed and a key alone, so threads and batches do not matter.

use std::hash::{BuildHasher, RandomState};

use crate::pixels::{Rect, Shape};

/// These three are torchvision's.
const USUAL_SCALES: [f64; 2] = [0.08, 1.0];
const USUAL_RATIOS: [f64; 2] = [3.0 / 4.0, 4.0 / 3.0];
const TRIES: usize = 10;

pub(super) fn new_seed() -> u64 {
    RandomState::new().hash_one(())
}

/// The key of a file, or of some pixels.
pub(crate) fn key_of(bytes: &[u8]) -> u64 {
    (bytes.len() as u64) << 32 | u64::from(crc32fast::hash(bytes))
}

/// The generator SplitMix64. A library's numbers could change with its version, and users' crops with them.
pub(super) struct Random(u64);

impl Random {
    pub fn new(seed: u64, key: u64) -> Self {
        let of_seed = Self(seed).next();
        Self(Self(of_seed ^ key).next())
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// From 0 up to, but not including, 1.
    pub fn share(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }

    fn between(&mut self, [low, high]: [f64; 2]) -> f64 {
        low + (high - low) * self.share()
    }

    fn up_to(&mut self, highest: u32) -> u32 {
        (self.share() * (f64::from(highest) + 1.0)) as u32
    }

    /// Its share of the area and the logarithm of its ratio are both evenly spread. If several
    /// such crops in turn do not fit, it is the largest central one whose ratio is allowed.
    pub fn crop(
        &mut self,
        picture: Shape,
        scales: Option<[f64; 2]>,
        ratios: Option<[f64; 2]>,
    ) -> Rect {
        let ratios = ratios.unwrap_or(USUAL_RATIOS);
        let pixels = |side: f64| side.round_ties_even() as u32;
        for _ in 0..TRIES {
            let area = picture.pixels() as f64 * self.between(scales.unwrap_or(USUAL_SCALES));
            let ratio = self.between(ratios.map(f64::ln)).exp();
            let width = pixels((area * ratio).sqrt());
            let height = pixels((area / ratio).sqrt());
            if (1..=picture.width).contains(&width) && (1..=picture.height).contains(&height) {
                let left = self.up_to(picture.width - width);
                return Rect::at(left, self.up_to(picture.height - height), width, height);
            }
        }
        let width = pixels(f64::from(picture.height) * ratios[1]).clamp(1, picture.width);
        let height = pixels(f64::from(picture.width) / ratios[0]).clamp(1, picture.height);
        Rect::at((picture.width - width) / 2, (picture.height - height) / 2, width, height)
    }
}
