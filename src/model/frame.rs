//! Frames and inputs as callers see them.

use std::fmt;
use std::time::Duration;

/// One whole frame: 8-bit RGBA with straight alpha, rows top to bottom, no padding.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// Width in pixels.
    pub width: u32,
    /// Height in pixels.
    pub height: u32,
    /// How long a browser shows the frame.
    pub delay: Duration,
    /// `width * height * 4` bytes.
    pub pixels: Vec<u8>,
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frame({}x{}, {:?})", self.width, self.height, self.delay)
    }
}

/// What an input's headers say.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The kind of file in lower case, such as `gif`, `apng` or `jpeg`.
    pub format: String,
    /// Width in pixels, after EXIF orientation.
    pub width: u32,
    /// Height in pixels, after EXIF orientation.
    pub height: u32,
    /// How many times it plays; 0 is forever.
    pub plays: u32,
    /// How long a browser shows each frame. A still has one entry.
    pub delays: Vec<Duration>,
}
