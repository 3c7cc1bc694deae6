//! Seam maps: which seam took each pixel.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::pixels::{Picture, Shape};
use crate::runtime::{Error, Result};

/// For each pixel of a picture, the number of the seam that takes it (from 1), or 0 if it is kept.
/// One search then serves every size up to its own. Clones are cheap.
///
/// ```
/// use frameseam::{Engine, Seamcarve};
///
/// let engine = Engine::new();
/// let photo = std::fs::read("samples/rocket.jpg")?;
/// let map = engine.seamcarve(&photo, &Seamcarve::new().width(400)).seam_map()?.value;
/// for width in [560, 480, 400] {
///     let options = Seamcarve::new().width(width).reuse(&map);
///     assert_eq!(engine.seamcarve(&photo, &options).frames()?.width, width);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Written", into = "Written")]
#[schemars(description = "For each pixel, row by row, the number of the seam that takes it, or 0")]
pub struct SeamMap(pub(crate) Arc<Picture<u16>>);

impl SeamMap {
    /// Width in pixels.
    pub fn width(&self) -> u32 {
        self.0.shape.width
    }

    /// Height in pixels.
    pub fn height(&self) -> u32 {
        self.0.shape.height
    }

    /// Each pixel's number, row by row.
    pub fn numbers(&self) -> &[u16] {
        &self.0.pixels
    }
}

impl fmt::Debug for SeamMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SeamMap({})", self.0.shape)
    }
}

/// A map as it is written down.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Written {
    width: u32,
    height: u32,
    numbers: Vec<u16>,
}

impl From<SeamMap> for Written {
    fn from(map: SeamMap) -> Self {
        Self { width: map.width(), height: map.height(), numbers: map.numbers().to_vec() }
    }
}

impl TryFrom<Written> for SeamMap {
    type Error = Error;

    fn try_from(Written { width, height, numbers }: Written) -> Result<Self> {
        let shape = Shape::still(width, height);
        if numbers.is_empty() || numbers.len() != shape.pixels() {
            let given = numbers.len();
            return Err(Error::options(format!("{given} numbers are not a {shape} seam map")));
        }
        Ok(Self(Arc::new(Picture::new(shape, numbers))))
    }
}
