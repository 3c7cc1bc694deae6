//! Frames and inputs as callers see them.

use std::fmt;
use std::time::Duration;

use crate::pixels::{PixelFormat, Shape};
use crate::runtime::{Error, Result};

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

impl Frame {
    /// A frame of `width * height * 4` bytes, for [`Input::frames`](crate::Input::frames).
    pub fn new(width: u32, height: u32, delay: Duration, pixels: Vec<u8>) -> Self {
        Self { width, height, delay, pixels }
    }

    /// Writes the frame into `out`, with `stride` bytes from one row to the next, and leaves the
    /// padding alone. Grey is BT.601 luma. A format without alpha just drops it, so give the job a
    /// [`background`](crate::Composite::background) if there is transparency.
    ///
    /// # Errors
    /// `BadOptions` if `stride` or `out` is too small, and `BadInput` if the frame's fields disagree.
    pub fn copy_to(&self, format: PixelFormat, stride: usize, out: &mut [u8]) -> Result<()> {
        let size = self.checked_size()?;
        let row = size.width as usize * format.bytes();
        if stride < row || out.len() < format.extent(size, stride) {
            return Err(Error::options(format!(
                "{} bytes with a stride of {stride} cannot hold {} rows of {row}",
                out.len(),
                size.height
            )));
        }
        let rows = self.pixels.as_chunks().0.chunks(size.width as usize);
        for (pixels, out) in rows.zip(out.chunks_mut(stride)) {
            format.write_row(pixels, out);
        }
        Ok(())
    }

    fn checked_size(&self) -> Result<Shape> {
        let size = Shape::still(self.width, self.height);
        if self.pixels.is_empty() || !size.is_frame(&self.pixels) {
            let given = self.pixels.len();
            return Err(Error::input(format!("the frame's {given} bytes are not {size} RGBA")));
        }
        Ok(size)
    }
}

/// Fails only if the frame's fields have been made to disagree.
impl TryFrom<Frame> for image::RgbaImage {
    type Error = Error;

    fn try_from(frame: Frame) -> Result<Self> {
        let Shape { width, height, .. } = frame.checked_size()?;
        Self::from_raw(width, height, frame.pixels).ok_or_else(|| Error::internal("a short frame"))
    }
}

/// Fails only if the frame's fields have been made to disagree.
impl TryFrom<Frame> for image::Frame {
    type Error = Error;

    fn try_from(frame: Frame) -> Result<Self> {
        let delay = image::Delay::from_saturating_duration(frame.delay);
        Ok(Self::from_parts(frame.try_into()?, 0, 0, delay))
    }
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
    /// The kind of file in lower case, such as `gif`, `apng` or `jpeg`; `rgba` for bare pixels.
    pub format: String,
    /// Width in pixels, once the picture is upright and its pixels are square.
    pub width: u32,
    /// Height in pixels, likewise.
    pub height: u32,
    /// Whether its pixels may be transparent. It is false for an animation that uses transparency
    /// only to leave pixels as they were.
    pub has_alpha: bool,
    /// Whether its codec has thrown detail away, as those of photos and video do.
    pub is_lossy: bool,
    /// How many times it plays; 0 is forever.
    pub plays: u32,
    /// How long a browser shows each frame. A still has one entry.
    pub delays: Vec<Duration>,
}
