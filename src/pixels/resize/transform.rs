//! Where a picture lies in its image of a tensor.

use super::{Layout, Span};
use crate::pixels::{Rect, Shape};

/// What was done to one picture of a tensor: a crop, a resize, a move and perhaps a mirroring, in
/// that order. Sizes are widths and heights, and places are across and down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transform {
    /// The size of the picture, as it was read.
    pub source: [u32; 2],
    /// The part of it that was resized: its left, top, width and height.
    pub crop: [u32; 4],
    /// The size to which that was resized.
    pub scaled: [u32; 2],
    /// Where that then lies in the image. It is negative where some of it was cut off.
    pub offset: [i64; 2],
    /// Whether it is mirrored there, left for right.
    pub is_flipped: bool,
}

impl Transform {
    /// Takes a place in the picture to its place in the image: `x` becomes
    /// `m[0][0] * x + m[0][2]`, and `y` becomes `m[1][1] * y + m[1][2]`. Pixels' corners are whole numbers.
    pub fn matrix(&self) -> [[f64; 3]; 2] {
        let axis = |at: usize| {
            let scale = f64::from(self.scaled[at]) / f64::from(self.crop[at + 2]);
            (scale, self.offset[at] as f64 - scale * f64::from(self.crop[at]))
        };
        let (across, left) = axis(0);
        let (down, top) = axis(1);
        let both_edges = 2.0 * self.offset[0] as f64 + f64::from(self.scaled[0]);
        let x =
            if self.is_flipped { [-across, 0.0, both_edges - left] } else { [across, 0.0, left] };
        [x, [0.0, down, top]]
    }

    /// The same, for an image of `size` that is mirrored as a whole.
    pub(crate) fn mirrored_in(self, size: Shape) -> Self {
        let left = i64::from(size.width) - i64::from(self.scaled[0]) - self.offset[0];
        Self { offset: [left, self.offset[1]], is_flipped: !self.is_flipped, ..self }
    }

    /// For an image of `size`, before any mirroring of it.
    pub(crate) fn layout(self, size: Shape) -> Layout {
        let plain = if self.is_flipped { self.mirrored_in(size) } else { self };
        let [left, top, width, height] = self.crop;
        let crop = Rect::at(left, top, width, height);
        Layout {
            crop,
            x: Span::at(left..crop.right, self.scaled[0], size.width, plain.offset[0]),
            y: Span::at(top..crop.bottom, self.scaled[1], size.height, plain.offset[1]),
        }
    }
}
