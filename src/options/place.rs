//! Places in a picture: its sides and corners, a focal point, and where an overlay or a text lies.

use std::fmt;
use std::str::FromStr;

use super::values::Share;
use crate::pixels::Shape;
use crate::runtime::{Error, Result, choices, text_option};

choices! {
    /// Which part of a picture [`Fit::Cover`](crate::Fit::Cover) keeps, and where [`Fit::Contain`](crate::Fit::Contain) puts it.
    #[derive(Default)]
    Gravity {
        /// The middle.
        #[default]
        Center = "center" | "centre",
        /// The top.
        North = "north",
        /// The top right.
        Northeast = "northeast",
        /// The right.
        East = "east",
        /// The bottom right.
        Southeast = "southeast",
        /// The bottom.
        South = "south",
        /// The bottom left.
        Southwest = "southwest",
        /// The left.
        West = "west",
        /// The top left.
        Northwest = "northwest",
        /// The subject, with no head cut if that can be helped. Padding is even.
        Smart = "smart",
    }
}

impl Gravity {
    /// How far across and down it lies, from 0 to 1.
    pub(crate) fn place(self) -> [f64; 2] {
        match self {
            Self::Center | Self::Smart => [0.5, 0.5],
            Self::North => [0.5, 0.0],
            Self::Northeast => [1.0, 0.0],
            Self::East => [1.0, 0.5],
            Self::Southeast => [1.0, 1.0],
            Self::South => [0.5, 1.0],
            Self::Southwest => [0.0, 1.0],
            Self::West => [0.0, 0.5],
            Self::Northwest => [0.0, 0.0],
        }
    }
}

/// What a crop keeps. Parses from a gravity, or from a focal point as `30%,60%` or `0.3,0.6`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Focus {
    Named(Gravity),
    Point([Share; 2]),
}

impl Focus {
    pub fn is_smart(self) -> bool {
        self == Self::Named(Gravity::Smart)
    }
}

impl Default for Focus {
    fn default() -> Self {
        Self::Named(Gravity::default())
    }
}

impl FromStr for Focus {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(',') {
            Some((x, y)) => Ok(Self::Point([x.trim().parse()?, y.trim().parse()?])),
            None => text
                .parse()
                .map(Self::Named)
                .map_err(|error| Error::options(format!("{error}, nor a point such as 30%,60%"))),
        }
    }
}

impl fmt::Display for Focus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(gravity) => gravity.fmt(f),
            Self::Point([x, y]) => write!(f, "{x},{y}"),
        }
    }
}

text_option!(Focus, { "type": "string", "x-form": "GRAVITY|X%,Y%", "examples": (Gravity::NAMES) });

/// Parses from `southeast`, `+10-20` or `southeast+16+16`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Position {
    pub gravity: Gravity,
    pub inwards: Option<[i32; 2]>,
}

impl Position {
    fn expected() -> Error {
        Error::options("expected center, a compass point such as southeast, +X+Y, or both")
    }

    pub fn checked(self) -> Result<Self> {
        if self.gravity == Gravity::Smart { Err(Self::expected()) } else { Ok(self) }
    }

    /// Where the top left corner of something of the size `own` lies.
    pub fn corner(self, own: Shape, frames: Shape) -> Result<[i32; 2]> {
        let inwards = self.checked()?.inwards.unwrap_or_default();
        let spare =
            [frames.width as i32 - own.width as i32, frames.height as i32 - own.height as i32];
        Ok([0, 1].map(|axis| match self.gravity.place()[axis] {
            1.0 => spare[axis].saturating_sub(inwards[axis]),
            share => {
                ((f64::from(spare[axis]) * share).floor() as i32).saturating_add(inwards[axis])
            }
        }))
    }
}

impl FromStr for Position {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const SIGNS: [char; 2] = ['+', '-'];
        let (name, offsets) = text.split_at(text.find(SIGNS).unwrap_or(text.len()));
        let gravity = match name {
            "" if !offsets.is_empty() => Gravity::Northwest,
            _ => name.parse().map_err(|_| Self::expected())?,
        };
        let number = |text: &str| text.parse().map_err(|_| Self::expected());
        let inwards = match offsets.rfind(SIGNS) {
            Some(second) => Some([number(&offsets[..second])?, number(&offsets[second..])?]),
            None => None,
        };
        Self { gravity, inwards }.checked()
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.inwards {
            None => self.gravity.fmt(f),
            Some([x, y]) => write!(f, "{}{x:+}{y:+}", self.gravity),
        }
    }
}

text_option!(Position, { "type": "string", "x-form": "GRAVITY|+X+Y" });
