//! The boxes that crop, turn and mirror a picture.

use heic_rs::props::simple::Clap;
use heic_rs::{Mirror, Rotation, Transform};

use super::broken;
use crate::pixels::{Orientation, Rect, Shape};
use crate::runtime::Result;

/// What the boxes do to the stored picture: a crop, and then a turn.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub kept: Rect,
    pub orientation: Orientation,
}

impl Placement {
    pub fn new(stored: Shape, transforms: &[Transform]) -> Result<Self> {
        let mut placement = Self { kept: stored.rect(), orientation: Orientation::default() };
        for transform in transforms {
            let as_in_exif = match *transform {
                Transform::Crop(aperture) => {
                    placement.crop(aperture)?;
                    1
                }
                Transform::Rotate(Rotation::None) => 1,
                Transform::Rotate(Rotation::Ccw90) => 8,
                Transform::Rotate(Rotation::Ccw180) => 3,
                Transform::Rotate(Rotation::Ccw270) => 6,
                // The crate's names follow the standard's first edition. It has since been
                // corrected, and libheif and libavif mirror the other way.
                Transform::Mirror(Mirror::LeftRight) => 4,
                Transform::Mirror(Mirror::TopBottom) => 2,
            };
            placement.orientation = placement.orientation.then(Orientation::numbered(as_in_exif));
        }
        Ok(placement)
    }

    /// Of the picture as it is shown.
    pub fn size(self) -> Shape {
        self.orientation.upright(Shape::still(self.kept.width(), self.kept.height()))
    }

    /// The aperture is of the picture as it has been turned so far.
    fn crop(&mut self, aperture: Clap) -> Result<()> {
        let turned = self.size();
        let (x, y, width, height) =
            heic_rs::transform::crop_rect(turned.width, turned.height, aperture).map_err(broken)?;
        self.kept = self.orientation.stored_part(Rect::at(x, y, width, height), self.kept);
        Ok(())
    }
}
