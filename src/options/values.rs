//! Small values that options are made of. Each parses from text, and prints as that text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};

use crate::pixels::{Shape, whole};
use crate::runtime::{Error, Result, parsed, text_option};

/// The length of a side. Parses from `640`, `640px` or `50%`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Length {
    /// A number of pixels.
    Pixels(u32),
    /// A percentage of the input's side, rounded to the nearest pixel and at least 1.
    Percent(f64),
}

impl From<u32> for Length {
    fn from(pixels: u32) -> Self {
        Self::Pixels(pixels)
    }
}

impl Length {
    /// It may be 0, or a percentage that is negative or not finite.
    pub(super) fn unchecked(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse().ok().map(Self::Percent),
            None => text.strip_suffix("px").unwrap_or(&text).trim().parse().ok().map(Self::Pixels),
        }
    }

    /// The length in pixels, for an input whose side is `side`.
    #[doc(hidden)]
    pub fn of(self, side: u32) -> Result<u32> {
        match self {
            Self::Pixels(pixels @ 1..) => Ok(pixels),
            Self::Percent(percent) if percent > 0.0 && percent.is_finite() => {
                Ok(whole(f64::from(side) * percent / 100.0))
            }
            _ => Err(Error::options("a width or height must be more than 0")),
        }
    }
}

impl FromStr for Length {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let length = Self::unchecked(text)
            .ok_or_else(|| Error::options("expected pixels or a percentage, like 640 or 50%"))?;
        length.of(1).map(|_| length)
    }
}

impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pixels(pixels) => write!(f, "{pixels}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

text_option!(Length, { "type": ["integer", "string"], "x-form": "N|N%" });

/// Proportions. Parses from `16:9`, `16/9`, `16x9` or `1.78`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Aspect {
    pub across: f64,
    pub down: f64,
}

impl Aspect {
    /// The size with these proportions and the side that is given, or else the largest in `within`.
    pub fn size(self, width: Option<u32>, height: Option<u32>, within: Shape) -> Result<Shape> {
        let Self { across, down } = self;
        let ratio = across / down;
        if !(ratio.is_normal() && across > 0.0 && down > 0.0) {
            return Err(Error::options(format!("{self} is not an aspect ratio")));
        }
        let width_for = |height: u32| whole(f64::from(height) * ratio);
        let height_for = |width: u32| whole(f64::from(width) / ratio);
        match (width, height) {
            (Some(_), Some(_)) => {
                Err(Error::options("`aspect` goes with `width` or `height`, not with both"))
            }
            (Some(width), None) => Ok(within.sized(width, height_for(width))),
            (None, Some(height)) => Ok(within.sized(width_for(height), height)),
            (None, None) => Ok(within.sized(
                width_for(within.height).min(within.width),
                height_for(within.width).min(within.height),
            )),
        }
    }

    /// The smallest size with these proportions that holds `picture`.
    pub fn around(self, picture: Shape) -> Result<Shape> {
        let as_wide = self.size(Some(picture.width), None, picture)?;
        if as_wide.height >= picture.height {
            return Ok(as_wide);
        }
        self.size(None, Some(picture.height), picture)
    }
}

impl FromStr for Aspect {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (across, down) = text.split_once([':', '/', 'x', 'X']).unwrap_or((text, "1"));
        let side = |text: &str| {
            let side =
                text.trim().parse().ok().filter(|side: &f64| side.is_normal() && *side > 0.0);
            side.ok_or_else(|| Error::options("expected a ratio, like 16:9"))
        };
        Ok(Self { across: side(across)?, down: side(down)? })
    }
}

impl fmt::Display for Aspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.across, self.down)
    }
}

text_option!(Aspect, { "type": ["number", "string"], "x-form": "W:H" });

/// A part of a whole, by default all of it. Parses from `0.5` or `50%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Share(pub f64);

impl Share {
    /// `name` is its option's.
    pub fn checked(self, name: &str) -> Result<f64> {
        match self.0 {
            0.0..=1.0 => Ok(self.0),
            _ => Err(Error::options(format!("`{name}` is {self}, but must be from 0 to 1"))),
        }
    }
}

impl Default for Share {
    fn default() -> Self {
        Self(1.0)
    }
}

impl FromStr for Share {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (number, all) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
        match number.parse::<f64>().map(|number| number / all) {
            Ok(share @ 0.0..=1.0) => Ok(Self(share)),
            _ => Err(Error::options("expected 0 to 1, or 0% to 100%")),
        }
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

text_option!(Share, { "type": ["number", "string"], "x-form": "0..1|N%" });

/// Frames a second. Parses from `29.97` or `30000/1001`, and is written as a number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub(crate) struct FrameRate(pub f64);

impl FromStr for FrameRate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (frames, seconds) = text.split_once(['/', ':']).unwrap_or((text, "1"));
        let number = |text: &str| text.trim().parse::<f64>().ok();
        let rate = number(frames).zip(number(seconds)).map(|(frames, seconds)| frames / seconds);
        let rate = rate.filter(|rate| rate.is_finite()).map(Self);
        rate.ok_or_else(|| Error::options("expected a number or a fraction, like 30000/1001"))
    }
}

impl<'de> Deserialize<'de> for FrameRate {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        parsed(from)
    }
}

/// A number that is 0 or more. Parses from `2` or `0.5`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Number(pub f64);

impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number =
            text.trim().parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number));
        number.map(Self).ok_or_else(|| Error::options("expected a number that is 0 or more"))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

text_option!(Number, { "type": ["number", "string"], "x-form": "N" });

/// How many times as fast. Parses from `2`, `0.5` or `2x`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Speed(pub f64);

impl Speed {
    pub fn checked(self) -> Result<Self> {
        match self.0 {
            0.001..=1000.0 => Ok(self),
            _ => Err(Error::options(format!("a speed must be from 0.001 to 1000, not {self}"))),
        }
    }
}

impl Default for Speed {
    fn default() -> Self {
        Self(1.0)
    }
}

impl FromStr for Speed {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = text.trim().trim_end_matches(['x', 'X']).parse();
        Self(number.map_err(|_| Error::options("expected a number, like 2 or 0.5"))?).checked()
    }
}

impl fmt::Display for Speed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

text_option!(Speed, { "type": ["number", "string"], "x-form": "X" });
