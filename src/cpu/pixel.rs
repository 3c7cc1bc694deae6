//! Pixel arithmetic. The twin of `kernels/pixel.cuh`.

use crate::backend::params::{BLUE_SCALE, RED_SCALE};
use crate::pixels::Depth;

pub const PERCEIVED_SCALES: [u32; 3] = [RED_SCALE, 16, BLUE_SCALE];
pub const OPAQUE: u32 = 0xff00_0000;

#[inline(always)]
pub fn channel(pixel: u32, c: u32) -> u32 {
    pixel >> (8 * c) & 255
}

/// The low three bytes of each word: a pixel's RGB, or a number of 24 bits.
pub fn triples(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(3)).collect()
}

/// A pixel from each of its colour channels and its alpha.
#[inline(always)]
pub fn compose(colour: impl Fn(u32) -> u32, alpha: u32) -> u32 {
    colour(0) | colour(1) << 8 | colour(2) << 16 | alpha << 24
}

/// See `ALPHA_PERCEIVED`.
#[inline(always)]
pub fn perceived(pixel: u32) -> u32 {
    let alpha = pixel >> 24;
    let on_grey = |c: u32| channel(pixel, c) * alpha + 128 * (255 - alpha);
    compose(|c| (on_grey(c) * PERCEIVED_SCALES[c as usize] + 8 * 255) / (16 * 255), alpha)
}

#[inline(always)]
pub fn premultiply(pixel: u32) -> u32 {
    compose(|c| (channel(pixel, c) * (pixel >> 24) + 127) / 255, pixel >> 24)
}

/// `number as u32`, for one from 0 to 2^23. That cast checks its range, and so does not become SIMD.
#[inline(always)]
pub fn truncated(number: f32) -> u32 {
    /// From here up a float's last bit is worth 1, so its low bits are the whole number.
    const WHOLE: u32 = 1 << 23;
    (number.floor() + WHOLE as f32).to_bits() % WHOLE
}

/// A pixel of either depth.
pub trait Pixel: bytemuck::Pod + Send + Sync {
    const DEPTH: Depth;
    /// The highest level of a channel.
    const HIGHEST: u32;

    fn level(self, c: u32) -> u32;
    fn of(colour: impl Fn(u32) -> u32, alpha: u32) -> Self;

    /// From the form in which a kernel's parameters hold a pixel of either depth.
    fn from_bits(bits: u64) -> Self {
        bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<Self>()])
    }
}

impl Pixel for u32 {
    const DEPTH: Depth = Depth::Eight;
    const HIGHEST: u32 = 0xff;

    #[inline(always)]
    fn level(self, c: u32) -> u32 {
        channel(self, c)
    }

    #[inline(always)]
    fn of(colour: impl Fn(u32) -> u32, alpha: u32) -> Self {
        compose(colour, alpha)
    }
}

/// A pixel with 16 bits a channel.
pub type DeepPixel = [u32; 2];

impl Pixel for DeepPixel {
    const DEPTH: Depth = Depth::Sixteen;
    const HIGHEST: u32 = 0xffff;

    #[inline(always)]
    fn level(self, c: u32) -> u32 {
        self[c as usize / 2] >> (16 * (c % 2)) & Self::HIGHEST
    }

    #[inline(always)]
    fn of(colour: impl Fn(u32) -> u32, alpha: u32) -> Self {
        [colour(0) | colour(1) << 16, colour(2) | alpha << 16]
    }
}

/// Two pixels' colours in the given proportions, with the given alpha.
#[inline(always)]
fn mix<P: Pixel>(p: P, q: P, p_share: u32, q_share: u32, alpha: u32) -> P {
    let total = u64::from(p_share + q_share);
    if total == 0 {
        return P::zeroed();
    }
    let part = |pixel: P, c: u32, share: u32| u64::from(pixel.level(c)) * u64::from(share);
    P::of(|c| ((part(p, c, p_share) + part(q, c, q_share) + total / 2) / total) as u32, alpha)
}

/// The alpha-weighted mean of two pixels.
pub fn mean<P: Pixel>(p: P, q: P) -> P {
    mix(p, q, p.level(3), q.level(3), (p.level(3) + q.level(3)).div_ceil(2))
}

/// It has no early exit, so that it becomes SIMD.
#[inline(always)]
pub fn are_opaque(pixels: &[u32]) -> bool {
    pixels.iter().fold(OPAQUE, |all, pixel| all & pixel) == OPAQUE
}

/// One pixel laid over another.
#[inline(always)]
pub fn over<P: Pixel>(above: P, below: P) -> P {
    if above.level(3) == P::HIGHEST {
        return above;
    }
    let covers = above.level(3) * P::HIGHEST;
    let shows = below.level(3) * (P::HIGHEST - above.level(3));
    mix(above, below, covers, shows, (covers + shows + P::HIGHEST / 2) / P::HIGHEST)
}

#[inline(always)]
pub fn difference(p: u32, q: u32) -> u32 {
    (0..4).map(|c| channel(p, c).abs_diff(channel(q, c))).sum()
}

simd! {
    /// Adds to each sum how much `pixel` differs from one of `others`, or `max` if that is less.
    pub fn add_differences(pixel: u32, others: &[u32], max: u32, sums: &mut [u32]) {
        for (sum, &other) in sums.iter_mut().zip(others) {
            *sum += difference(pixel, other).min(max);
        }
    }
}

#[inline(always)]
pub fn squared_distance(p: u32, q: u32) -> u32 {
    (0..4).map(|c| channel(p, c).abs_diff(channel(q, c)).pow(2)).sum()
}

/// Across and down.
#[inline(always)]
pub fn gradient(p: [[u32; 3]; 3], c: u32) -> [i32; 2] {
    let at = |y: usize, x: usize| channel(p[y][x], c) as i32;
    let falling = at(2, 2) - at(0, 0);
    let rising = at(0, 2) - at(2, 0);
    [falling + rising + 2 * (at(1, 2) - at(1, 0)), falling - rising + 2 * (at(2, 1) - at(0, 1))]
}

#[inline(always)]
pub fn sobel(p: [[u32; 3]; 3]) -> u32 {
    let of_channel = |c: u32| {
        let [across, down] = gradient(p, c);
        across.unsigned_abs() + down.unsigned_abs()
    };
    (0..4).map(of_channel).sum()
}
