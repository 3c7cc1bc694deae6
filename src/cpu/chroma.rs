//! The twin of `kernels/planes/chroma.cuh`.

use std::ops::{Add, Mul, Sub};

use crate::backend::params::{ChromaAxis, PlaneFormat};

/// A level of a plane, as it is stored.
pub(super) trait Sample: bytemuck::Pod {
    /// Holds sixteen times a level. The narrower it is, the more of them fit a vector.
    type Sum: Copy
        + From<i16>
        + Into<i32>
        + Add<Output = Self::Sum>
        + Sub<Output = Self::Sum>
        + Mul<Output = Self::Sum>;

    fn level(self) -> Self::Sum;
}

impl Sample for u8 {
    type Sum = i16;

    #[inline(always)]
    fn level(self) -> i16 {
        self.into()
    }
}

/// Its bytes may lie at any address.
pub(super) type DeepSample = [u8; 2];

impl Sample for DeepSample {
    type Sum = i32;

    #[inline(always)]
    fn level(self) -> i32 {
        u16::from_le_bytes(self).into()
    }
}

/// The two samples round a pixel, and the second's share in quarters.
#[derive(Clone, Copy)]
struct Between {
    first: usize,
    second: usize,
    share: i16,
}

fn locate(axis: ChromaAxis, pixel: usize) -> Between {
    let at = (pixel * axis.step as usize).saturating_sub(axis.lag as usize);
    let last = axis.size as usize - 1;
    Between { first: last.min(at / 4), second: last.min(at / 4 + 1), share: (at % 4) as i16 }
}

/// One plane's chroma for each pixel of row `y`, and perhaps for one more. It is in 16ths of a
/// level, where 0 is no colour.
#[inline(always)]
pub(super) fn chroma<S: Sample>(format: &PlaneFormat, plane: &[S], y: usize) -> Vec<S::Sum> {
    let sum = S::Sum::from;
    if plane.is_empty() {
        return vec![sum(0); format.width as usize];
    }
    let width = format.x.size as usize;
    let Between { first, second, share } = locate(format.y, y);
    let rows = plane[first * width..][..width].iter().zip(&plane[second * width..][..width]);
    // The first and last samples stand again beyond the edges.
    let mut down = vec![sum(0); width + 2];
    for (both, (&above, &below)) in down[1..].iter_mut().zip(rows) {
        *both = above.level() * sum(4 - share) + below.level() * sum(share);
    }
    down[0] = down[1];
    down[width + 1] = down[width];

    let neutral = sum(16 * 128) * sum(1 << (format.bits - 8));
    if format.x.step == 4 {
        return down[1..].iter().map(|&both| sum(4) * both - neutral).collect();
    }
    // Each sample serves two pixels: one `lag` quarters before it, and one two quarters later.
    let lag = format.x.lag as i16;
    let mut pairs = vec![[sum(0); 2]; width];
    let neighbours = down.iter().zip(&down[1..]).zip(&down[2..]);
    for (pair, ((&left, &own), &right)) in pairs.iter_mut().zip(neighbours) {
        pair[0] = left * sum(lag) + own * sum(4 - lag) - neutral;
        pair[1] = own * sum(2 + lag) + right * sum(2 - lag) - neutral;
    }
    pairs.into_flattened()
}
