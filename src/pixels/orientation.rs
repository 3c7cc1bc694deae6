//! Which way up a picture is stored.

use crate::pixels::{Rect, Shape};

/// What brings a stored picture upright: flips, and then a transposition.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Orientation {
    pub flips_x: bool,
    pub flips_y: bool,
    pub transposes: bool,
}

impl Orientation {
    /// By its number in EXIF and TIFF. One that has no meaning leaves the picture as it is.
    pub fn numbered(number: u64) -> Self {
        Self {
            flips_x: matches!(number, 2 | 3 | 7 | 8),
            flips_y: matches!(number, 3 | 4 | 6 | 7),
            transposes: matches!(number, 5..=8),
        }
    }

    /// This, and then `next`.
    pub fn then(self, next: Self) -> Self {
        let [flips_x, flips_y] = match self.transposes {
            true => [next.flips_y, next.flips_x],
            false => [next.flips_x, next.flips_y],
        };
        Self {
            flips_x: self.flips_x != flips_x,
            flips_y: self.flips_y != flips_y,
            transposes: self.transposes != next.transposes,
        }
    }

    pub fn flips(self) -> bool {
        self.flips_x || self.flips_y
    }

    /// Where a part of the upright picture is stored, if the whole is stored in `whole`.
    pub fn stored_part(self, part: Rect, whole: Rect) -> Rect {
        let Rect { left, top, .. } = part;
        let [x, y] = if self.transposes { [top, left] } else { [left, top] };
        let Shape { width, height, .. } = self.upright(Shape::still(part.width(), part.height()));
        let left = if self.flips_x { whole.right - x - width } else { whole.left + x };
        let top = if self.flips_y { whole.bottom - y - height } else { whole.top + y };
        Rect::at(left, top, width, height)
    }

    /// The orientation that undoes this one.
    pub fn inverse(self) -> Self {
        match self.transposes {
            true => Self { flips_x: self.flips_y, flips_y: self.flips_x, ..self },
            false => self,
        }
    }

    /// This also gives the stored size of an upright one.
    pub fn upright(self, stored: Shape) -> Shape {
        if self.transposes { stored.transposed() } else { stored }
    }
}
