//! Areas that a carve protects or removes.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::options::Area;
use crate::pixels::{Frame, Shape};
use crate::runtime::{Error, Result};

/// An area to protect or remove: a rectangle, or a picture of the input's size. Clones are cheap.
///
/// A [`Frame`] converts into one, so any file that the engine reads can be a mask:
///
/// ```
/// use frameseam::{Composite, Engine, Mask};
///
/// let file = std::fs::read("samples/rocket.jpg")?;
/// let frames = Engine::new().composite(&file, &Composite::new()).frames()?.value;
/// let bright_parts = Mask::from(&frames[0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Written", into = "Written")]
#[schemars(description = "An area to protect or remove")]
pub struct Mask(pub(crate) Marks);

#[derive(Clone, PartialEq)]
pub(crate) enum Marks {
    Area(Area),
    Levels(Shape, Arc<[u8]>),
}

impl Mask {
    /// One byte a pixel, row by row. 128 and over mark the area.
    ///
    /// # Errors
    /// `BadOptions` unless there is one level for each pixel.
    pub fn from_levels(width: u32, height: u32, levels: &[u8]) -> Result<Self> {
        let shape = Shape::still(width, height);
        if levels.len() != shape.pixels() {
            let [needed, given] = [shape.pixels(), levels.len()];
            return Err(Error::options(format!(
                "a {shape} mask needs {needed} bytes, not {given}"
            )));
        }
        Ok(Self(Marks::Levels(shape, levels.into())))
    }

    /// What it holds in memory.
    pub(crate) fn bytes(&self) -> u64 {
        if let Marks::Levels(_, levels) = &self.0 { levels.len() as u64 } else { 0 }
    }
}

impl From<Area> for Mask {
    fn from(area: Area) -> Self {
        Self(Marks::Area(area))
    }
}

/// How white a pixel of a mask is.
pub(crate) fn grey_level(&[r, g, b, a]: &[u8; 4]) -> u8 {
    ((u32::from(r) + u32::from(g) + u32::from(b)) * u32::from(a) / (3 * 255)) as u8
}

/// White marks the area. Transparent pixels count as black.
impl From<&Frame> for Mask {
    fn from(frame: &Frame) -> Self {
        let levels = frame.pixels.as_chunks().0.iter().map(grey_level).collect();
        Self(Marks::Levels(Shape::still(frame.width, frame.height), levels))
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Marks::Area(area) => write!(f, "Mask({area:?})"),
            Marks::Levels(shape, _) => write!(f, "Mask({shape})"),
        }
    }
}

/// What seams keep out of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Written", into = "Written")]
pub(crate) enum Protection {
    /// Faces, and whatever stands out.
    Auto,
    Mask(Mask),
}

impl Protection {
    pub fn mask(&self) -> Option<&Mask> {
        match self {
            Self::Auto => None,
            Self::Mask(mask) => Some(mask),
        }
    }
}

/// A mask as it is written down.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected a rectangle WxH+X+Y, or an object with width, height and levels")]
#[schemars(inline)]
pub(super) enum Written {
    /// A rectangle, WxH+X+Y; to protect, also auto
    Text(String),
    /// One level for each pixel, row by row; 128 and over mark the area
    Levels { width: u32, height: u32, levels: Vec<u8> },
}

pub(crate) const AUTO: &str = "auto";

impl From<Mask> for Written {
    fn from(mask: Mask) -> Self {
        match mask.0 {
            Marks::Area(area) => Self::Text(area.to_string()),
            Marks::Levels(Shape { width, height, .. }, levels) => {
                Self::Levels { width, height, levels: levels.to_vec() }
            }
        }
    }
}

impl TryFrom<Written> for Mask {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        match written {
            Written::Text(text) => text.parse::<Area>().map(Self::from),
            Written::Levels { width, height, levels } => Self::from_levels(width, height, &levels),
        }
    }
}

impl From<Protection> for Written {
    fn from(protection: Protection) -> Self {
        match protection {
            Protection::Auto => Self::Text(AUTO.into()),
            Protection::Mask(mask) => mask.into(),
        }
    }
}

impl TryFrom<Written> for Protection {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        match written {
            Written::Text(text) if text.eq_ignore_ascii_case(AUTO) => Ok(Self::Auto),
            mask => mask.try_into().map(Self::Mask),
        }
    }
}

/// Deserializes a list of masks, or one alone.
pub(super) fn one_or_many<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: TryFrom<Written, Error = Error>,
{
    #[derive(Deserialize)]
    #[serde(untagged)]
    #[serde(
        expecting = "expected masks: rectangles WxH+X+Y, or objects with width, height and levels"
    )]
    enum Masks {
        Many(Vec<Written>),
        One(Written),
    }
    let written = match Masks::deserialize(deserializer)? {
        Masks::Many(masks) => masks,
        Masks::One(mask) => vec![mask],
    };
    written.into_iter().map(|mask| T::try_from(mask).map_err(serde::de::Error::custom)).collect()
}
