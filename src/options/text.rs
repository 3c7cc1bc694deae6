//! The options of the `text` operation.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::overlay::File;
use super::place::Position;
use crate::options::{Gravity, Length};
use crate::pixels::Color;
use crate::runtime::{Error, Result, parsed, text_option};

/// Words to draw on the frames: a caption, a title or a watermark. They are wrapped, and made smaller
/// until they fit. They are never read as markup. Clones share their fonts.
///
/// ```
/// use frameseam::{Engine, Gravity, Length, Text};
///
/// let gif = std::fs::read("samples/orbit.gif")?;
/// let caption = Text::new("Round and round").gravity(Gravity::South).size(Length::Percent(12.0));
/// assert_eq!(Engine::new().job(&gif).then(caption).frames()?.frames, 24);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "Draws text on the frames")]
#[must_use]
pub struct Text {
    /// Draw this text on the frames. It is wrapped, and made smaller until it fits
    #[serde(deserialize_with = "words")]
    #[schemars(extend("x-form" = "TEXT", "maxLength" = Self::MAX_CHARACTERS))]
    pub(crate) text: String,
    /// Where the text lies: at a compass point, at +X+Y from the top left, or both, as in south+0+20
    #[serde(default, rename = "text_at")]
    pub(crate) at: Position,
    /// The box that the text must fit in, in pixels or percent. By default it is the room that its place leaves
    #[serde(rename = "text_box")]
    pub(crate) within: Option<BoxSize>,
    /// The largest size of the font, in pixels or as a percentage of the frames' height. By default it is 10%, or what fills a given box
    #[serde(rename = "text_size")]
    pub(crate) size: Option<Length>,
    /// The text's CSS colour. By default it is white with a black outline
    #[serde(rename = "text_color")]
    pub(crate) color: Option<Color>,
    /// The CSS colour of a line round the letters
    #[serde(rename = "text_outline")]
    pub(crate) outline: Option<Color>,
    /// A TrueType or OpenType font for the text. If there are several, each supplies what those before it lack
    #[serde(default, rename = "font")]
    #[schemars(with = "Vec<Vec<u8>>", extend("x-file" = "font"))]
    pub(crate) fonts: Vec<File>,
}

impl Text {
    /// The longest text that a job takes.
    pub const MAX_CHARACTERS: usize = 2000;

    /// White letters with a black outline, in the built-in font, in the middle of the frames.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            at: Position::default(),
            within: None,
            size: None,
            color: None,
            outline: None,
            fonts: Vec::new(),
        }
    }

    /// Puts it at a side, a corner or the middle, a small margin from the edges. Its lines are aligned
    /// to that side.
    pub fn gravity(self, gravity: Gravity) -> Self {
        Self { at: Position { gravity, inwards: None }, ..self }
    }

    /// The same, but `x` and `y` pixels inwards from the edges; from the middle, right and down.
    pub fn at(self, gravity: Gravity, x: i32, y: i32) -> Self {
        Self { at: Position { gravity, inwards: Some([x, y]) }, ..self }
    }

    /// Keeps it within a box of this size. With no [`Self::size`], it is as large as fits there.
    pub fn within(self, width: impl Into<Length>, height: impl Into<Length>) -> Self {
        Self { within: Some(BoxSize([width.into(), height.into()])), ..self }
    }

    /// The largest size of the font. A percentage refers to the frames' height. Default: 10%.
    pub fn size(self, size: impl Into<Length>) -> Self {
        Self { size: Some(size.into()), ..self }
    }

    /// The letters' colour. They then have no outline, unless one is given.
    pub fn color(self, color: Color) -> Self {
        Self { color: Some(color), ..self }
    }

    /// Draws a line round the letters.
    pub fn outline(self, color: Color) -> Self {
        Self { outline: Some(color), ..self }
    }

    /// Adds a TrueType or OpenType file. Each font supplies the characters that those before it lack,
    /// and the built-in one comes last.
    pub fn font(mut self, file: impl Into<Vec<u8>>) -> Self {
        self.fonts.push(File::from(file.into()));
        self
    }

    pub(crate) fn check_length(text: &str) -> Result<()> {
        match text.chars().count() {
            ..=Self::MAX_CHARACTERS => Ok(()),
            count => Err(Error::options(format!(
                "it has {count} characters, and the limit is {}",
                Self::MAX_CHARACTERS
            ))),
        }
    }
}

/// Text that is not too long. In JSON, a number stands for its digits.
fn words<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    struct Words(String);

    impl FromStr for Words {
        type Err = Error;

        fn from_str(text: &str) -> Result<Self> {
            Text::check_length(text).map(|()| Self(text.into()))
        }
    }
    parsed(from).map(|Words(text)| text)
}

/// A width and a height. Parses from `600x200` or `80%x30%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BoxSize(pub [Length; 2]);

impl FromStr for BoxSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.to_ascii_lowercase().replace("px", "");
        let (width, height) = text
            .split_once('x')
            .ok_or_else(|| Error::options("expected a size, like 600x200 or 80%x30%"))?;
        Ok(Self([width.parse()?, height.parse()?]))
    }
}

impl fmt::Display for BoxSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.0[0], self.0[1])
    }
}

text_option!(BoxSize, { "type": "string", "x-form": "WxH" });
