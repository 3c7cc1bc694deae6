//! Output formats and their settings.

use crate::cpu::pixel::{OPAQUE, over};
use crate::error::{Error, Result};
use crate::frame::{Picture, Shape};
use crate::units::{Color, choices};

choices! {
    /// A kind of output. It parses from its usual file extensions.
    Format {
        /// GIF. Alpha below 128 becomes transparent, and the rest opaque.
        Gif = "gif",
        /// PNG; animated if there is more than one frame.
        Png = "png",
        /// Animated PNG.
        Apng = "apng",
        /// WebP, still or animated; lossless unless a quality is set.
        WebP = "webp",
        /// JPEG.
        Jpeg = "jpeg" | "jpg" | "jpe" | "jfif",
        /// TIFF.
        Tiff = "tiff" | "tif",
        /// BMP.
        Bmp = "bmp",
        /// YUV4MPEG2 video at a steady frame rate, for ffmpeg.
        Y4m = "y4m",
        /// Bare 8-bit straight-alpha RGBA frames, back to back.
        Rgba = "rgba" | "raw",
    }
}

impl Format {
    /// The format's media type, for a `Content-Type` header.
    pub fn mime_type(self) -> &'static str {
        match self {
            Self::Gif => "image/gif",
            Self::Png => "image/png",
            Self::Apng => "image/apng",
            Self::WebP => "image/webp",
            Self::Jpeg => "image/jpeg",
            Self::Tiff => "image/tiff",
            Self::Bmp => "image/bmp",
            Self::Y4m => "video/x-yuv4mpeg",
            Self::Rgba => "application/octet-stream",
        }
    }

    pub(super) fn check_size(self, shape: Shape) -> Result<()> {
        let longest = match self {
            Self::Gif | Self::Jpeg => 65_535,
            Self::WebP => 16_383,
            _ => u32::MAX,
        };
        if shape.width.max(shape.height) > longest {
            return Err(Error::options(format!(
                "the output is {shape}, but {self} holds at most {longest} pixels on a side"
            )));
        }
        Ok(())
    }
}

/// A [`Format`] with its settings. A format ignores those that are not its own, and converts into
/// an `Encoding` with the defaults.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Encoding {
    pub(crate) format: Format,
    pub(super) quality: Option<u8>,
    pub(super) lossy: u8,
    pub(super) dither: bool,
    background: Color,
    pub(super) frame_rate: Option<f64>,
}

impl From<Format> for Encoding {
    fn from(format: Format) -> Self {
        Self::new(format)
    }
}

impl Encoding {
    /// The format with its default settings.
    pub fn new(format: Format) -> Self {
        Self {
            format,
            quality: None,
            lossy: 0,
            dither: true,
            background: Color::rgba(255, 255, 255, 255),
            frame_rate: None,
        }
    }

    /// JPEG and WebP: the quality, from 1 to 100. By default JPEG's is 92 and WebP is lossless.
    pub fn quality(self, quality: u8) -> Self {
        Self { quality: Some(quality), ..self }
    }

    /// GIF: how much colour error to trade for size. 30 is slight and 200 coarse. Default: 0.
    pub fn lossy(self, lossy: u8) -> Self {
        Self { lossy, ..self }
    }

    /// GIF: whether to dither gradients that the palette would break into bands. Default: yes.
    pub fn dither(self, dither: bool) -> Self {
        Self { dither, ..self }
    }

    /// JPEG and Y4M, which have no alpha: the colour that shows through. Default: white.
    pub fn background(self, background: Color) -> Self {
        Self { background, ..self }
    }

    /// Y4M: frames a second. Default: the lowest rate that fits every delay, up to 100.
    pub fn frame_rate(self, frame_rate: f64) -> Self {
        Self { frame_rate: Some(frame_rate), ..self }
    }

    /// Lays a picture on the background, for a format that has no alpha.
    pub(super) fn flatten(&self, picture: &mut Picture) {
        let below = self.background.0 | OPAQUE;
        picture.pixels.iter_mut().for_each(|pixel| *pixel = over(*pixel, below));
    }

    pub(crate) fn check(&self, frames: usize) -> Result<()> {
        if let Some(quality @ (0 | 101..)) = self.quality {
            return Err(Error::options(format!(
                "the quality is {quality}, but must be from 1 to 100"
            )));
        }
        if let Some(rate) = self.frame_rate.filter(|rate| !(0.001..=1000.0).contains(rate)) {
            return Err(Error::options(format!(
                "the frame rate is {rate}, but must be from 0.001 to 1000"
            )));
        }
        if frames > 1 && matches!(self.format, Format::Jpeg | Format::Tiff | Format::Bmp) {
            let format = self.format;
            return Err(Error::options(format!(
                "{format} holds one picture, but there are {frames} frames; choose one, or write numbered files"
            )));
        }
        Ok(())
    }
}
