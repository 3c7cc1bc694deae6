//! The options of the `overlay` operation.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::place::Position;
use super::values::Share;
use crate::options::{Gravity, Length};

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
    pub(crate) at: Position,
    /// The overlay's width, in pixels or as a percentage of the frames' width. By default it keeps its size
    #[serde(rename = "overlay_width")]
    pub(crate) width: Option<Length>,
    /// The overlay's opacity
    #[serde(default, rename = "overlay_opacity")]
    pub(crate) opacity: Share,
    /// If it is repeated over the whole of the frames, the pixels between its copies, across and down.
    #[serde(skip)]
    pub(crate) gaps: Option<[u32; 2]>,
}

impl Overlay {
    /// Any file that the engine reads, in the middle of the frames and at its own size.
    pub fn new(file: impl Into<Vec<u8>>) -> Self {
        let file = File::from(file.into());
        Self { file, at: Position::default(), width: None, opacity: Share::default(), gaps: None }
    }

    /// Another file, with the same settings.
    pub fn file(self, file: impl Into<Vec<u8>>) -> Self {
        Self { file: File::from(file.into()), ..self }
    }

    /// Puts it at a side, a corner or the middle, and moves it inwards from there by `x` and `y`
    /// pixels; from the middle, right and down. It may hang over the edge.
    pub fn at(self, gravity: Gravity, x: i32, y: i32) -> Self {
        Self { at: Position { gravity, inwards: Some([x, y]) }, ..self }
    }

    /// Scales it evenly to this width. A percentage refers to the frames that it is laid on.
    pub fn width(self, width: impl Into<Length>) -> Self {
        Self { width: Some(width.into()), ..self }
    }

    /// Multiplies its alpha by this, from 0 to 1.
    pub fn opacity(self, opacity: f64) -> Self {
        Self { opacity: Share(opacity), ..self }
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
