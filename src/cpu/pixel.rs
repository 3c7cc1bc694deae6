//! Pixel arithmetic. The twin of `kernels/pixel.cuh`.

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

#[inline(always)]
pub fn premultiply(pixel: u32) -> u32 {
    compose(|c| (channel(pixel, c) * (pixel >> 24) + 127) / 255, pixel >> 24)
}

#[inline(always)]
fn mix(p: u32, q: u32, p_share: u32, q_share: u32, alpha: u32) -> u32 {
    match p_share + q_share {
        0 => 0,
        total => compose(
            |c| (channel(p, c) * p_share + channel(q, c) * q_share + total / 2) / total,
            alpha,
        ),
    }
}

/// The alpha-weighted mean of two pixels.
pub fn mean(p: u32, q: u32) -> u32 {
    mix(p, q, p >> 24, q >> 24, ((p >> 24) + (q >> 24)).div_ceil(2))
}

/// One pixel laid over another.
#[inline(always)]
pub fn over(above: u32, below: u32) -> u32 {
    if above >= OPAQUE {
        return above;
    }
    let (over, under) = ((above >> 24) * 255, (below >> 24) * (255 - (above >> 24)));
    mix(above, below, over, under, (over + under + 127) / 255)
}

#[inline(always)]
pub fn difference(p: u32, q: u32) -> u32 {
    (0..4).map(|c| channel(p, c).abs_diff(channel(q, c))).sum()
}

#[inline(always)]
pub fn squared_distance(p: u32, q: u32) -> u32 {
    (0..4).map(|c| channel(p, c).abs_diff(channel(q, c)).pow(2)).sum()
}

#[inline(always)]
pub fn sobel(p: [[u32; 3]; 3]) -> u32 {
    let of_channel = |c: u32| {
        let at = |y: usize, x: usize| channel(p[y][x], c) as i32;
        let (falling, rising) = (at(2, 2) - at(0, 0), at(0, 2) - at(2, 0));
        (falling + rising + 2 * (at(1, 2) - at(1, 0))).unsigned_abs()
            + (falling - rising + 2 * (at(2, 1) - at(0, 1))).unsigned_abs()
    };
    (0..4).map(of_channel).sum()
}
