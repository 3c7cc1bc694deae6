//! Parts of a picture and the room round it: rectangles, padding, and the distances that they are made of.

use std::fmt;
use std::str::FromStr;

use super::Length;
use crate::pixels::{Rect, Shape};
use crate::runtime::{Error, Result, text_option};

/// A percentage is kept as a whole number of these parts, so that distances can be equal.
const PARTS_IN_A_PERCENT: f64 = 1e6;

/// Like a [`Length`], but it may be 0. Parses from `16`, `16px` or `12.5%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Distance {
    Pixels(u32),
    Percent { parts: u32 },
}

impl Distance {
    fn percent(percent: f64) -> Self {
        Self::Percent { parts: (percent * PARTS_IN_A_PERCENT).round() as u32 }
    }

    /// In pixels, where a percentage refers to `side`.
    pub fn of(self, side: u32) -> f64 {
        match self {
            Self::Pixels(pixels) => pixels.into(),
            Self::Percent { parts } => {
                f64::from(side) * f64::from(parts) / (100.0 * PARTS_IN_A_PERCENT)
            }
        }
    }

    pub fn is_zero(self) -> bool {
        self.of(1) == 0.0
    }
}

impl Default for Distance {
    fn default() -> Self {
        Self::Pixels(0)
    }
}

impl From<Length> for Distance {
    fn from(length: Length) -> Self {
        match length {
            Length::Pixels(pixels) => Self::Pixels(pixels),
            Length::Percent(percent) => Self::percent(percent),
        }
    }
}

impl FromStr for Distance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let distance = match Length::unchecked(text) {
            Some(Length::Percent(percent)) if !(0.0..f64::INFINITY).contains(&percent) => None,
            length => length.map(Self::from),
        };
        distance.ok_or_else(|| Error::options("expected pixels or a percentage, like 16 or 50%"))
    }
}

impl fmt::Display for Distance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Pixels(pixels) => write!(f, "{pixels}"),
            Self::Percent { parts } => write!(f, "{}%", f64::from(parts) / PARTS_IN_A_PERCENT),
        }
    }
}

text_option!(Distance, { "type": ["integer", "string"], "x-form": "N|N%" });

/// A rectangle of the input. Parses from `WxH+X+Y` or `X,Y,W,H`, where each number is pixels or a
/// percentage of the picture's side, as in `50%x100%+25%+0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    corner: [Distance; 2],
    size: [Distance; 2],
}

impl Area {
    /// The rectangle whose top left corner is at `x`, `y`, in pixels.
    pub fn new(x: u32, y: u32, width: u32, height: u32) -> Self {
        Self { corner: [x, y].map(Distance::Pixels), size: [width, height].map(Distance::Pixels) }
    }

    /// The same in percent of the picture's width and height. Each edge is rounded to a pixel.
    pub fn percent(x: f64, y: f64, width: f64, height: f64) -> Self {
        Self { corner: [x, y].map(Distance::percent), size: [width, height].map(Distance::percent) }
    }

    pub(crate) fn of_rect(rect: Rect) -> Self {
        Self::new(rect.left, rect.top, rect.width(), rect.height())
    }

    /// The part that lies in the picture, which must not be empty.
    pub(crate) fn within(self, picture: Shape) -> Result<Rect> {
        let edges = |axis: usize, side: u32| {
            let start = self.corner[axis].of(side);
            let length = self.size[axis].of(side);
            if length == 0.0 || start >= f64::from(side) {
                return None;
            }
            let first = (start.round() as u32).min(side - 1);
            Some((first, ((start + length).round() as u32).clamp(first + 1, side)))
        };
        match edges(0, picture.width).zip(edges(1, picture.height)) {
            Some(((left, right), (top, bottom))) => Ok(Rect { left, top, right, bottom }),
            None => Err(Error::options(format!(
                "the rectangle {self} covers none of the {picture} picture"
            ))),
        }
    }
}

impl FromStr for Area {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const MARKS: [char; 3] = ['x', '+', ','];
        let text = text.to_ascii_lowercase().replace("px", "");
        let marks: String = text.matches(MARKS).collect();
        let numbers: Option<Vec<Distance>> = text.split(MARKS).map(|n| n.parse().ok()).collect();
        match (marks.as_str(), numbers.as_deref()) {
            ("x++", Some(&[width, height, x, y])) | (",,,", Some(&[x, y, width, height])) => {
                Ok(Self { corner: [x, y], size: [width, height] })
            }
            ("x", Some(&[width, height])) => {
                Ok(Self { corner: Default::default(), size: [width, height] })
            }
            _ => Err(Error::options("expected a rectangle, as WxH+X+Y or X,Y,W,H")),
        }
    }
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { corner: [x, y], size: [width, height] } = self;
        write!(f, "{width}x{height}+{x}+{y}")
    }
}

text_option!(Area, { "type": "string", "x-form": "WxH+X+Y" });

/// Pixels on each side of a picture. Parses from one to four numbers, as CSS's `padding` does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sides {
    pub top: u32,
    pub right: u32,
    pub bottom: u32,
    pub left: u32,
}

impl Sides {
    pub fn is_zero(self) -> bool {
        self == Self::default()
    }

    /// A size that would overflow is past every limit.
    pub fn around(self, size: Shape) -> Shape {
        size.sized(
            size.width.saturating_add(self.left).saturating_add(self.right),
            size.height.saturating_add(self.top).saturating_add(self.bottom),
        )
    }
}

impl FromStr for Sides {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pixels = |number: &str| number.trim().trim_end_matches("px").parse().ok();
        let numbers: Option<Vec<u32>> = text.to_ascii_lowercase().split(',').map(pixels).collect();
        let [top, right, bottom, left] = match numbers.as_deref() {
            Some(&[all]) => [all; 4],
            Some(&[ends, sides]) => [ends, sides, ends, sides],
            Some(&[top, sides, bottom]) => [top, sides, bottom, sides],
            Some(&[top, right, bottom, left]) => [top, right, bottom, left],
            _ => return Err(Error::options("expected pixels, like 20 or TOP,RIGHT,BOTTOM,LEFT")),
        };
        Ok(Self { top, right, bottom, left })
    }
}

impl fmt::Display for Sides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { top, right, bottom, left } = *self;
        match [right, bottom, left] == [top; 3] {
            true => write!(f, "{top}"),
            false => write!(f, "{top},{right},{bottom},{left}"),
        }
    }
}

text_option!(Sides, { "type": ["integer", "string"], "x-form": "T,R,B,L" });
