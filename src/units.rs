//! Small values that options are made of. Each parses from the text that the CLI takes.

use std::str::FromStr;

use crate::error::{Error, Result};
use crate::frame::Shape;
use crate::params::Rect;

/// The length of a side. Parses from `640` or `50%`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Length {
    /// So many pixels.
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
    /// The length in pixels, for an input whose side is `side`.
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

/// Rounds a side to pixels, at least one.
pub(crate) fn whole(side: f64) -> u32 {
    (side.round() as u32).max(1)
}

impl FromStr for Length {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let length = match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse().ok().map(Self::Percent),
            None => text.trim().parse().ok().map(Self::Pixels),
        };
        let length = length
            .ok_or_else(|| Error::options("expected pixels or a percentage, like 640 or 50%"))?;
        length.of(1).map(|_| length)
    }
}

/// A rectangle of the input, in pixels. Parses from `WxH+X+Y` or `X,Y,W,H`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    x: u32,
    y: u32,
    width: u32,
    height: u32,
}

impl Area {
    /// The rectangle whose top left corner is at `x`, `y`.
    pub fn new(x: u32, y: u32, width: u32, height: u32) -> Self {
        Self { x, y, width, height }
    }

    /// The part that lies in the picture, which must not be empty.
    pub(crate) fn within(self, picture: Shape) -> Result<Rect> {
        let Self { x, y, width, height } = self;
        let clipped = (
            width.min(picture.width.saturating_sub(x)),
            height.min(picture.height.saturating_sub(y)),
        );
        if clipped.0 == 0 || clipped.1 == 0 {
            let message = format!(
                "the rectangle {width}x{height}+{x}+{y} covers none of the {picture} picture"
            );
            return Err(Error::options(message));
        }
        Ok(Rect::at(x, y, clipped.0, clipped.1))
    }
}

impl FromStr for Area {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let marks: String = text.chars().filter(|c| !c.is_ascii_digit() && *c != ' ').collect();
        let numbers: Option<Vec<u32>> =
            text.split(['x', '+', ',']).map(|n| n.trim().parse().ok()).collect();
        match (marks.as_str(), numbers.as_deref()) {
            ("x++", Some(&[width, height, x, y])) | (",,,", Some(&[x, y, width, height])) => {
                Ok(Self::new(x, y, width, height))
            }
            ("x", Some(&[width, height])) => Ok(Self::new(0, 0, width, height)),
            _ => Err(Error::options("expected a rectangle, as WxH+X+Y or X,Y,W,H")),
        }
    }
}

/// A colour. Parses from any CSS colour: `white`, `#fa0`, `#ffaa0080`, `rgb(1, 2, 3)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Color(pub(crate) u32);

impl Color {
    /// A colour with straight alpha; 255 is opaque.
    pub const fn rgba(red: u8, green: u8, blue: u8, alpha: u8) -> Self {
        Self(u32::from_le_bytes([red, green, blue, alpha]))
    }
}

impl FromStr for Color {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let color = csscolorparser::parse(text)
            .map_err(|_| Error::options("expected a colour, like white or #ffaa00"))?;
        Ok(Self(u32::from_le_bytes(color.to_rgba8())))
    }
}

/// Defines an option's enum, with the names by which it parses and prints.
macro_rules! choices {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal $(| $alias:literal)*,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            /// The name of each choice, as `parse` takes it and `to_string` gives it.
            pub const NAMES: &[&str] = &[$($text),+];
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                match text.to_ascii_lowercase().as_str() {
                    $($text $(| $alias)* => Ok(Self::$variant),)+
                    _ => Err($crate::Error::options(format!(
                        "`{text}` is not one of {}",
                        Self::NAMES.join(", ")
                    ))),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $text,)+
                })
            }
        }
    };
}
pub(crate) use choices;
