//! The nearest palette colour to a pixel.

use super::pixel::{OPAQUE, channel};

/// A palette laid out for SIMD. With each colour c stored as `(|c|² << 8 | index)` and `-512 c`, the
/// key of a pixel p is one multiply-add a channel, and differs from the distance only by `|p|²`.
pub(crate) struct Nearest {
    groups: Vec<Group>,
}

/// Eight colours.
#[derive(Clone)]
struct Group {
    bases: [i32; 8],
    factors: [[i32; 8]; 4],
}

impl Nearest {
    /// `palette` holds 1 to 256 colours.
    pub fn new(palette: &[u32]) -> Self {
        let empty = Group { bases: [i32::MAX; 8], factors: [[0; 8]; 4] };
        let mut groups = vec![empty; palette.len().div_ceil(8)];
        for (index, &colour) in palette.iter().enumerate() {
            let group = &mut groups[index / 8];
            (0..4).for_each(|c| group.factors[c][index % 8] = -512 * levels(colour)[c] as i32);
            group.bases[index % 8] = norm(colour) << 8 | index as i32;
        }
        Self { groups }
    }

    /// The squared distance << 8 | the index. Ties go to the lowest index.
    pub fn find(&self, pixel: u32) -> u32 {
        (least_key(&self.groups, pixel) + (norm(pixel) << 8)) as u32
    }
}

/// A colour's channels as a `Cluster` has them. The last is 0 if it is opaque.
#[inline(always)]
pub(super) fn levels(colour: u32) -> [u32; 4] {
    [0, 1, 2, 3].map(|c| channel(colour ^ OPAQUE, c))
}

fn norm(colour: u32) -> i32 {
    levels(colour).into_iter().map(|level| level.pow(2) as i32).sum()
}

simd! {
    fn least_key(groups: &[Group], pixel: u32) -> i32 {
        if pixel >= OPAQUE { least_key_in::<3>(groups, pixel) } else { least_key_in::<4>(groups, pixel) }
    }
}

#[inline(always)]
fn least_key_in<const CHANNELS: usize>(groups: &[Group], pixel: u32) -> i32 {
    let levels = levels(pixel);
    let mut best = [i32::MAX; 8];
    for Group { bases, factors } in groups {
        for i in 0..8 {
            let add =
                |key: i32, c: usize| key.wrapping_add(factors[c][i].wrapping_mul(levels[c] as i32));
            best[i] = best[i].min((0..CHANNELS).fold(bases[i], add));
        }
    }
    best.into_iter().fold(i32::MAX, i32::min)
}
