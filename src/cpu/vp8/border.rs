//! What a macroblock knows of its neighbours, and the predictions that follow from that by
//! section 12 of RFC 6386. The twin of `kernels/vp8/border.cuh`.

use crate::backend::params::{
    VP8_BLOCK_MODES, VP8_BORDER_MEAN, VP8_GRADIENTS, VP8_HORIZONTAL, VP8_MEAN, VP8_MEANS_OF_THREE,
    VP8_MEANS_OF_TWO, VP8_PREDICTORS, VP8_VERTICAL,
};

/// The last row or the last column of a macroblock: of luma, then of U, then of V.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub samples: [u8; 32],
    /// For each block along it.
    pub has_levels: [bool; 8],
    pub block_modes: [u8; 4],
    /// Of the nearest macroblock on that side that has a block of DC values.
    pub has_dc_levels: bool,
}

impl Edge {
    pub const ABOVE_PICTURE: Self = Self::outside(127);
    pub const LEFT_OF_PICTURE: Self = Self::outside(129);

    const fn outside(sample: u8) -> Self {
        Self {
            samples: [sample; 32],
            has_levels: [false; 8],
            block_modes: [0; 4],
            has_dc_levels: false,
        }
    }
}

/// Where a block lies.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub plane: usize,
    /// The blocks along a side of that plane.
    pub side: usize,
    pub x: usize,
    pub y: usize,
    /// The plane's first block along an edge.
    pub on_edge: usize,
}

impl Place {
    #[inline(always)]
    pub fn of(block: usize) -> Self {
        match block.checked_sub(16) {
            None => Self { plane: 0, side: 4, x: block % 4, y: block / 4, on_edge: 0 },
            Some(chroma) => {
                let plane = 1 + chroma / 4;
                Self { plane, side: 2, x: chroma % 2, y: chroma / 2 % 2, on_edge: 2 + 2 * plane }
            }
        }
    }
}

pub(super) struct Border {
    pub above: Edge,
    pub left: Edge,
    /// For each plane.
    pub corners: [u8; 3],
    pub has_above: bool,
    pub has_left: bool,
}

impl Border {
    /// How many of the blocks above `block` and to its left have levels.
    #[inline(always)]
    pub fn context(&self, block: usize, has_levels: impl Fn(usize) -> bool) -> u8 {
        let Place { side, x, y, on_edge, .. } = Place::of(block);
        let above =
            if y > 0 { has_levels(block - side) } else { self.above.has_levels[on_edge + x] };
        let left = if x > 0 { has_levels(block - 1) } else { self.left.has_levels[on_edge + y] };
        u8::from(above) + u8::from(left)
    }

    pub fn dc_context(&self) -> u8 {
        u8::from(self.above.has_dc_levels) + u8::from(self.left.has_dc_levels)
    }

    #[inline(always)]
    pub fn mode_context(&self, block: usize, modes: &[u8; 16]) -> u8 {
        let Place { x, y, .. } = Place::of(block);
        let above = if y > 0 { modes[block - 4] } else { self.above.block_modes[x] };
        let left = if x > 0 { modes[block - 1] } else { self.left.block_modes[y] };
        VP8_BLOCK_MODES as u8 * above + left
    }

    /// For each plane, the mean of its border's samples that lie inside the picture.
    #[inline(always)]
    pub fn means(&self) -> [i32; 3] {
        [0..16, 16..24, 24..32].map(|plane| {
            let sum = |edge: &Edge, is_inside: bool| {
                let samples = edge.samples[plane.clone()].iter().map(|&sample| i32::from(sample));
                samples.sum::<i32>() * i32::from(is_inside)
            };
            let count = plane.len() as i32 * (i32::from(self.has_above) + i32::from(self.has_left));
            let total = sum(&self.above, self.has_above) + sum(&self.left, self.has_left);
            (total + count / 2).checked_div(count).unwrap_or(128)
        })
    }

    /// A block's part in a prediction of its whole plane.
    #[inline(always)]
    pub fn terms(&self, block: usize, mode: u32, means: [i32; 3]) -> Terms {
        let Place { plane, x, y, on_edge, .. } = Place::of(block);
        let above = self.above.samples.as_chunks::<4>().0[on_edge + x].map(i32::from);
        let left = self.left.samples.as_chunks::<4>().0[on_edge + y].map(i32::from);
        let corner = i32::from(self.corners[plane]);
        match mode {
            VP8_MEAN => Terms { across: [means[plane]; 4], down: [0; 4] },
            VP8_VERTICAL => Terms { across: above, down: [0; 4] },
            VP8_HORIZONTAL => Terms { across: [0; 4], down: left },
            _ => Terms { across: above, down: left.map(|sample| sample - corner) },
        }
    }
}

/// A sample is predicted as the sum of a term for its column and a term for its row.
pub(super) struct Terms {
    pub across: [i32; 4],
    pub down: [i32; 4],
}

impl Terms {
    #[inline(always)]
    pub fn prediction(&self) -> [u8; 16] {
        let mut samples = [0; 16];
        for (at, sample) in samples.iter_mut().enumerate() {
            *sample = (self.across[at % 4] + self.down[at / 4]).clamp(0, 255) as u8;
        }
        samples
    }
}

/// Every value that a block mode can give a sample. `border` goes up the block's left side, through
/// its corner and along eight samples above, with each end twice.
#[inline(always)]
pub(super) fn predictors(border: &[i32; 18]) -> [u8; 64] {
    // With a power of two, an index needs no check.
    let mut values = [0; VP8_PREDICTORS.next_power_of_two() as usize];
    for at in 0..16 {
        let before = border[at];
        let sample = border[at + 1];
        let after = border[at + 2];
        values[VP8_MEANS_OF_THREE as usize + at] = ((before + 2 * sample + after + 2) >> 2) as u8;
        values[VP8_MEANS_OF_TWO as usize + at] = ((before + sample + 1) >> 1) as u8;
        values[VP8_GRADIENTS as usize + at] =
            (border[6 + at % 4] + border[4 - at / 4] - border[5]).clamp(0, 255) as u8;
    }
    let sides: i32 = border[1..5].iter().chain(&border[6..10]).sum();
    values[VP8_BORDER_MEAN as usize] = ((sides + 4) >> 3) as u8;
    values
}

/// Which predictor each sample is, for each block mode in the order of section 11.2.
#[rustfmt::skip]
pub const PREDICTORS: [[u8; 16]; VP8_BLOCK_MODES as usize] = [
    [15, 15, 15, 15,  15, 15, 15, 15,  15, 15, 15, 15,  15, 15, 15, 15], // mean
    [32, 33, 34, 35,  36, 37, 38, 39,  40, 41, 42, 43,  44, 45, 46, 47], // gradient
    [ 5,  6,  7,  8,   5,  6,  7,  8,   5,  6,  7,  8,   5,  6,  7,  8], // vertical
    [ 3,  3,  3,  3,   2,  2,  2,  2,   1,  1,  1,  1,   0,  0,  0,  0], // horizontal
    [ 6,  7,  8,  9,   7,  8,  9, 10,   8,  9, 10, 11,   9, 10, 11, 12], // left and down
    [ 4,  5,  6,  7,   3,  4,  5,  6,   2,  3,  4,  5,   1,  2,  3,  4], // right and down
    [21, 22, 23, 24,   4,  5,  6,  7,   3, 21, 22, 23,   2,  4,  5,  6], // steeply right
    [22, 23, 24, 25,   6,  7,  8,  9,  23, 24, 25, 10,   7,  8,  9, 11], // steeply left
    [20,  4,  5,  6,  19,  3, 20,  4,  18,  2, 19,  3,  17,  1, 18,  2], // gently down
    [19,  2, 18,  1,  18,  1, 17,  0,  17,  0, 16, 16,  16, 16, 16, 16], // gently up
];
