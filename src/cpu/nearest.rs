//! The nearest palette colour to a pixel.

use super::pixel::channel;

/// A palette laid out for SIMD. With each colour c stored as `(|c|² << 8 | index)` and `-512 c`, the
/// key of a pixel p is one multiply-add a channel, and differs from the distance only by `|p|²`.
pub(crate) struct Nearest {
    groups: Vec<[[i32; 8]; 4]>,
}

impl Nearest {
    /// `palette` holds 1 to 256 opaque colours.
    pub fn new(palette: &[u32]) -> Self {
        let mut groups = vec![[[0; 8], [0; 8], [0; 8], [i32::MAX; 8]]; palette.len().div_ceil(8)];
        for (index, &colour) in palette.iter().enumerate() {
            let group = &mut groups[index / 8];
            (0..3).for_each(|c| group[c][index % 8] = -512 * channel(colour, c as u32) as i32);
            group[3][index % 8] = norm(colour) << 8 | index as i32;
        }
        Self { groups }
    }

    /// The squared distance << 8 | the index. Ties go to the lowest index.
    pub fn find(&self, pixel: u32) -> u32 {
        (least_key(&self.groups, pixel) + (norm(pixel) << 8)) as u32
    }
}

fn norm(colour: u32) -> i32 {
    (0..3).map(|c| channel(colour, c).pow(2) as i32).sum()
}

simd! {
    fn least_key(groups: &[[[i32; 8]; 4]], pixel: u32) -> i32 {
        let [r, g, b] = [0, 1, 2].map(|c| channel(pixel, c) as i32);
        let mut best = [i32::MAX; 8];
        for [reds, greens, blues, bases] in groups {
            for i in 0..8 {
                let key = bases[i].wrapping_add(reds[i].wrapping_mul(r)).wrapping_add(greens[i].wrapping_mul(g));
                best[i] = best[i].min(key.wrapping_add(blues[i].wrapping_mul(b)));
            }
        }
        best.into_iter().fold(i32::MAX, i32::min)
    }
}
