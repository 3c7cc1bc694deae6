//! The options of the `overlay` operation.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::Share;
use crate::options::{Gravity, Length};
use crate::pixels::Shape;
use crate::runtime::{Error, Result, text_option};

/// A picture or an animation to lay on the frames: a watermark, a caption or a sticker. Clones are
/// cheap.
///
/// ```
/// use frameseam::{Engine, Gravity, Length, Overlay};
///
/// let photo = std::fs::read("samples/rocket.jpg")?;
/// let sticker = Overlay::new(std::fs::read("samples/orbit.gif")?)
///     .at(Gravity::Southeast, 16, 16)
///     .width(Length::Percent(20.0))
///     .opacity(0.8);
/// let outcome = Engine::new().job(&photo).then(sticker).frames()?;
/// assert_eq!((outcome.width, outcome.frames), (640, 24));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "Lays a picture or an animation on the frames")]
#[must_use]
pub struct Overlay {
    /// Put this picture or animation on top of the frames
    #[serde(rename = "overlay")]
    #[schemars(with = "Vec<u8>", extend("x-file" = "overlay"))]
    pub(crate) file: File,
    /// Where the overlay lies: at a compass point, at +X+Y from the top left, or both, as in southeast+16+16
    #[serde(default, rename = "overlay_at")]
    at: Position,
    /// The overlay's width, in pixels or as a percentage of the frames' width. By default it keeps its size
    #[serde(rename = "overlay_width")]
    pub(crate) width: Option<Length>,
    /// The overlay's opacity
    #[serde(default, rename = "overlay_opacity")]
    pub(crate) opacity: Share,
}

impl Overlay {
    /// Any file that the engine reads, in the middle of the frames and at its own size.
    pub fn new(file: impl Into<Vec<u8>>) -> Self {
        let file = File::from(file.into());
        Self { file, at: Position::default(), width: None, opacity: Share::default() }
    }

    /// Another file, with the same settings.
    pub fn file(self, file: impl Into<Vec<u8>>) -> Self {
        Self { file: File::from(file.into()), ..self }
    }

    /// Puts it at a side, a corner or the middle, and moves it inwards from there by `x` and `y`
    /// pixels; from the middle, right and down. It may hang over the edge.
    pub fn at(self, gravity: Gravity, x: i32, y: i32) -> Self {
        Self { at: Position { gravity, inwards: [x, y] }, ..self }
    }

    /// Scales it evenly to this width. A percentage refers to the frames that it is laid on.
    pub fn width(self, width: impl Into<Length>) -> Self {
        Self { width: Some(width.into()), ..self }
    }

    /// Multiplies its alpha by this, from 0 to 1.
    pub fn opacity(self, opacity: f64) -> Self {
        Self { opacity: Share(opacity), ..self }
    }

    /// Where its top left corner lies, once it has the size `own`.
    pub(crate) fn corner(&self, own: Shape, frames: Shape) -> Result<[i32; 2]> {
        let Position { gravity, inwards } = self.at.checked()?;
        let spare =
            [frames.width as i32 - own.width as i32, frames.height as i32 - own.height as i32];
        Ok([0, 1].map(|axis| match gravity.place()[axis] {
            1.0 => spare[axis].saturating_sub(inwards[axis]),
            share => {
                ((f64::from(spare[axis]) * share).floor() as i32).saturating_add(inwards[axis])
            }
        }))
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<u8>", into = "Vec<u8>")]
pub(crate) struct File(pub Arc<Vec<u8>>);

impl From<Vec<u8>> for File {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(bytes))
    }
}

impl From<File> for Vec<u8> {
    fn from(file: File) -> Self {
        Arc::unwrap_or_clone(file.0)
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "File({} bytes)", self.0.len())
    }
}

/// Parses from `southeast`, `+10-20` or `southeast+16+16`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Position {
    gravity: Gravity,
    inwards: [i32; 2],
}

impl Position {
    fn expected() -> Error {
        Error::options("expected center, a compass point such as southeast, +X+Y, or both")
    }

    fn checked(self) -> Result<Self> {
        if self.gravity == Gravity::Smart { Err(Self::expected()) } else { Ok(self) }
    }
}

impl FromStr for Position {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const SIGNS: [char; 2] = ['+', '-'];
        let (name, offsets) = text.split_at(text.find(SIGNS).unwrap_or(text.len()));
        let gravity = match name {
            "" if !offsets.is_empty() => Some(Gravity::Northwest),
            _ => name.parse().ok(),
        };
        let inwards = offsets.rfind(SIGNS).map_or(Some([0, 0]), |second| {
            Some([offsets[..second].parse().ok()?, offsets[second..].parse().ok()?])
        });
        let (gravity, inwards) = gravity.zip(inwards).ok_or_else(Self::expected)?;
        Self { gravity, inwards }.checked()
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.inwards {
            [0, 0] => self.gravity.fmt(f),
            [x, y] => write!(f, "{}{x:+}{y:+}", self.gravity),
        }
    }
}

text_option!(Position, { "type": "string", "x-form": "GRAVITY|+X+Y" });
