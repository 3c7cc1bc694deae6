//! How closely a picture's pixels lie, and what shape that gives them.

use crate::pixels::{Orientation, Shape, whole};

/// Pixels whose sides differ by less than this share count as square.
const SQUARE_ENOUGH: f64 = 0.01;
/// A fax's pixels are at most about four times as long as they are wide. Beyond that, a file's
/// figures are taken for a mistake.
const MAX_ELONGATION: f64 = 5.0;

/// The pixels in one unit of length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Density {
    across: f64,
    down: f64,
    /// If not, the unit is unknown, and only the ratio has a meaning.
    is_per_inch: bool,
}

impl Density {
    pub const CENTIMETRE: f64 = 1.0 / 2.54;
    pub const INCH: f64 = 1.0;
    pub const METRE: f64 = 100.0 / 2.54;

    /// From the pixels across and down in a length of `inches`. `None` if the figures make no sense.
    pub fn new([across, down]: [f64; 2], inches: Option<f64>) -> Option<Self> {
        let is_sound =
            across.min(down) > 0.0 && across.max(down) <= MAX_ELONGATION * across.min(down);
        let unit = inches.unwrap_or(1.0);
        is_sound.then(|| Self {
            across: across / unit,
            down: down / unit,
            is_per_inch: inches.is_some(),
        })
    }

    pub fn upright(self, orientation: Orientation) -> Self {
        match orientation.transposes {
            true => Self { across: self.down, down: self.across, ..self },
            false => self,
        }
    }

    pub fn is_square(self) -> bool {
        (self.across / self.down - 1.0).abs() < SQUARE_ENOUGH
    }

    /// The size of a picture once its pixels are square. The coarser side grows, so no detail is lost.
    pub fn squared(self, size: Shape) -> Shape {
        if self.is_square() {
            return size;
        }
        let finest = self.across.max(self.down);
        let width = whole(f64::from(size.width) * finest / self.across);
        let height = whole(f64::from(size.height) * finest / self.down);
        size.sized(width, height)
    }

    /// Pixels to the inch, once they are square.
    pub fn dpi(self) -> Option<f64> {
        self.is_per_inch.then(|| self.across.max(self.down))
    }
}
