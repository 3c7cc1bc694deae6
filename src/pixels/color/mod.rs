//! Colours, and what a file says of its own.

mod conversion;
mod curves;
mod space;

use std::fmt;
use std::str::FromStr;

pub(crate) use conversion::{Conversion, Gain, srgb_from_light, xyz_from_lab};
pub(crate) use curves::Curves;
pub(crate) use space::{Channels, Cicp, Space};

use crate::pixels::Depth;
use crate::runtime::{Error, Result, text_option};

/// A colour in sRGB. Parses from any CSS colour: `white`, `#fa0`, `#ffaa0080`, `rgb(1, 2, 3)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Color(pub(crate) u32);

impl Color {
    /// A colour with straight alpha; 255 is opaque.
    pub const fn rgba(red: u8, green: u8, blue: u8, alpha: u8) -> Self {
        Self(u32::from_le_bytes([red, green, blue, alpha]))
    }

    pub(crate) fn is_opaque(self) -> bool {
        self.0 >> 24 == 255
    }

    /// The colour as a pixel of that depth.
    pub(crate) fn pixel(self, depth: Depth) -> u64 {
        match depth {
            Depth::Eight => self.0.into(),
            Depth::Sixteen => bytemuck::cast(self.0.to_le_bytes().map(|level| [level; 2])),
        }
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

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{:08x}", self.0.swap_bytes())
    }
}

text_option!(Color, { "type": "string", "x-form": "COLOR" });

/// What an output should keep of its input, besides the pixels.
#[derive(Clone, Debug, Default)]
pub(crate) struct ColorInfo {
    pub space: Space,
    pub grey: bool,
    pub no_alpha: bool,
    /// Whether it is a PNG with a palette, and no other picture has been added to it.
    pub indexed: bool,
}

impl ColorInfo {
    /// Whether a file may hold the picture as grey, which an RGB profile would not describe.
    pub fn may_be_grey(&self) -> bool {
        self.grey && self.space.channels() != Some(Channels::Rgb)
    }

    /// Makes it describe other frames too. If their spaces differ, all are to be converted to sRGB.
    pub fn admit(&mut self, other: &Self) {
        self.grey &= other.grey;
        self.no_alpha &= other.no_alpha;
        // Two palettes may not fit in one.
        self.indexed = false;
        if other.space != self.space {
            self.space = Space::default();
        }
    }

    /// What holds once the samples are sRGB.
    pub fn in_srgb(&self) -> Self {
        Self { space: Space::default(), ..*self }
    }
}
