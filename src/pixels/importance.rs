//! What matters in a picture.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::pixels::{Picture, Rect, Shape};
use crate::runtime::{Error, Result};

/// How much each part of a picture matters. It steers [`Method::Smart`](crate::Method::Smart),
/// [`Gravity::Smart`](crate::Gravity::Smart) and seams. Clones are cheap.
///
/// It is stretched over the picture, so it may have any size. Make one from your own weights by
/// [`Self::from_levels`] or [`Job::weights`](crate::Job::weights), or keep the one that a job finds
/// by [`Job::importance`](crate::Job::importance).
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Written", into = "Written")]
#[schemars(description = "How much each part of a picture matters, from 0 to 255")]
pub struct Importance {
    pub(crate) weights: Arc<Picture<u8>>,
    pub(crate) faces: Arc<[Face]>,
}

impl Importance {
    /// One byte a pixel, row by row. 0 may be cropped or stretched freely, and the highest level
    /// there is matters most.
    ///
    /// # Errors
    /// `BadOptions` unless there is one level for each pixel, and at least one pixel.
    pub fn from_levels(width: u32, height: u32, levels: &[u8]) -> Result<Self> {
        Written { width, height, levels: levels.into(), faces: Vec::new() }.try_into()
    }

    /// The number of levels in a row.
    pub fn width(&self) -> u32 {
        self.weights.shape.width
    }

    /// The number of rows.
    pub fn height(&self) -> u32 {
        self.weights.shape.height
    }

    /// The weights, row by row.
    pub fn levels(&self) -> &[u8] {
        &self.weights.pixels
    }
}

impl fmt::Debug for Importance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Importance({}, {} faces)", self.weights.shape, self.faces.len())
    }
}

/// A face, from brow to chin, in shares of the picture's width and height.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Face {
    pub centre: [f32; 2],
    pub size: [f32; 2],
}

/// A box, by its extent across and its extent down.
pub(crate) type Extents = [Range<f32>; 2];

impl Face {
    pub fn extents(&self) -> Extents {
        self.part([-0.5..0.5, -0.5..0.5])
    }

    /// With hair and ears.
    pub fn head(&self) -> Extents {
        self.part([-0.68..0.68, -1.0..0.58])
    }

    /// The head, and the space that a photographer would leave round it.
    pub fn room(&self) -> Extents {
        self.part([-0.9..0.9, -1.3..0.8])
    }

    /// Where an upright body would be.
    pub fn body(&self) -> Extents {
        self.part([-1.5..1.5, 0.5..6.5])
    }

    /// The same face, in shares of a part of `picture`.
    pub fn within(&self, part: Rect, picture: Shape) -> Self {
        let sides = [picture.width, picture.height].map(|side| side as f32);
        let corner = [part.left, part.top].map(|at| at as f32);
        let size = [part.width(), part.height()].map(|side| side as f32);
        Self {
            centre: [0, 1]
                .map(|axis| (self.centre[axis] * sides[axis] - corner[axis]) / size[axis]),
            size: [0, 1].map(|axis| self.size[axis] * sides[axis] / size[axis]),
        }
    }

    /// As much as the picture holds of a box that is given in faces from the centre.
    fn part(&self, reach: Extents) -> Extents {
        let at =
            |axis: usize, faces: f32| (self.centre[axis] + faces * self.size[axis]).clamp(0.0, 1.0);
        [0, 1].map(|axis| at(axis, reach[axis].start)..at(axis, reach[axis].end))
    }
}

/// Each face adds to a plan's work. No analysis finds more.
const MAX_FACES: usize = 256;

/// An importance as it is written down.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Written {
    width: u32,
    height: u32,
    levels: Vec<u8>,
    #[serde(default)]
    faces: Vec<Face>,
}

impl From<Importance> for Written {
    fn from(importance: Importance) -> Self {
        let Shape { width, height, .. } = importance.weights.shape;
        Self { width, height, levels: importance.levels().into(), faces: importance.faces.to_vec() }
    }
}

impl TryFrom<Written> for Importance {
    type Error = Error;

    fn try_from(Written { width, height, levels, faces }: Written) -> Result<Self> {
        let shape = Shape::still(width, height);
        if levels.is_empty() || levels.len() != shape.pixels() {
            let given = levels.len();
            return Err(Error::options(format!("{given} levels are not a {shape} importance map")));
        }
        let is_sound = |face: &Face| {
            face.centre.iter().all(|at| at.is_finite())
                && face.size.iter().all(|side| side.is_normal() && *side > 0.0)
        };
        if faces.len() > MAX_FACES || !faces.iter().all(is_sound) {
            return Err(Error::options(format!(
                "an importance map takes up to {MAX_FACES} faces, each with a centre and a size over 0"
            )));
        }
        Ok(Self { weights: Arc::new(Picture::new(shape, levels)), faces: faces.into() })
    }
}
