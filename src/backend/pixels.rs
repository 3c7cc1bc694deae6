//! Operations on whole pixels. Each takes frames of either depth and keeps it, unless it says not.

use super::Transfer;
use super::params::YuvFormat;
use crate::model::{Color, Conversion, Pass, Resampling, Resize, Result, Shape};

pub(crate) trait Pixels: Transfer {
    /// What the backend remembers of an animation's last frame, to redo only what changes.
    type Trail: Default;

    /// Runs `work`, which makes the same calls for each batch that it is given `trail` for.
    fn along<T>(&self, trail: &mut Self::Trail, work: impl FnOnce() -> T) -> T;

    fn resample(&self, frames: &Self::Frames, how: &Resampling) -> Result<Self::Frames>;
    fn flatten(&self, frames: &Self::Frames, background: Color) -> Result<Self::Frames>;
    /// Makes frames sRGB. `how` is for their depth.
    fn convert_color(&self, frames: &Self::Frames, how: &Conversion) -> Result<Self::Frames>;
    fn transpose(&self, frames: &Self::Frames) -> Result<Self::Frames>;
    /// The frames with 8 bits a channel. Those that have 8 already cost nothing.
    fn narrow(&self, frames: &Self::Frames) -> Result<Self::Frames>;
    /// Uploads video frames, of `format.bytes()` each, and makes them RGBA with 8 bits a channel.
    fn convert_yuv(&self, format: &YuvFormat, frames: &[&[u8]]) -> Result<Self::Frames>;

    fn resize(&self, frames: &Self::Frames, how: &Resize) -> Result<Self::Frames> {
        how.passes.iter().try_fold(frames.clone(), |frames, pass| match pass {
            Pass::Resample(how) => self.resample(&frames, how),
            Pass::Transpose => self.transpose(&frames),
        })
    }
}

impl YuvFormat {
    pub fn size(&self) -> Shape {
        Shape::still(self.width, self.height)
    }

    /// Bytes in one plane of chroma.
    pub fn chroma_bytes(&self) -> usize {
        self.x.size as usize * self.y.size as usize
    }

    /// Bytes in a frame.
    pub fn bytes(&self) -> usize {
        self.size().pixels() + 2 * self.chroma_bytes()
    }
}
