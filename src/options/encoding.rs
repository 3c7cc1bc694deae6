//! Output formats and their settings.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::FrameRate;
use crate::options::{Capacity, Spaces};
use crate::pixels::{Color, Depth, Info, Pace, Rate, Shape};
use crate::runtime::{Error, Result, choices};

choices! {
    /// A kind of output. It parses from its usual file extensions.
    Format {
        /// GIF. Alpha below 128 becomes transparent, and the rest opaque.
        Gif = "gif",
        /// PNG; animated if there is more than one frame.
        Png = "png",
        /// Animated PNG.
        Apng = "apng",
        /// WebP, still or animated. By default it is lossy if the input is, and otherwise lossless.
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

choices! {
    /// How much of a picture's colour a JPEG or a Y4M keeps. Its brightness is always kept in full.
    Subsampling {
        /// 4:2:0, one colour for each 2x2 pixels. That suits photos, and makes smaller files.
        Quarter = "420" | "4:2:0",
        /// 4:4:4, a colour for each pixel, which keeps coloured text and lines sharp.
        Full = "444" | "4:4:4",
    }
}

choices! {
    /// How a video's luma and chroma stand for red, green and blue.
    #[derive(Default)]
    ColorMatrix {
        /// That of standard definition, which ffmpeg assumes of Y4M.
        #[default]
        Bt601 = "bt601",
        /// That of high definition.
        Bt709 = "bt709",
        /// That of ultra-high definition.
        Bt2020 = "bt2020",
    }
}

impl ColorMatrix {
    /// Its name in a Y4M header follows this.
    pub(crate) const TAG: &str = "XCOLORMATRIX=";

    /// What players take a video of this size to have, if it names no matrix.
    pub(crate) fn assumed_for(size: Shape) -> Self {
        if size.width >= 1280 || size.height > 576 { Self::Bt709 } else { Self::Bt601 }
    }

    /// The shares of red and of blue in luma.
    pub(crate) fn shares(self) -> [f64; 2] {
        match self {
            Self::Bt601 => [0.299, 0.114],
            Self::Bt709 => [0.2126, 0.0722],
            Self::Bt2020 => [0.2627, 0.0593],
        }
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

    pub(crate) fn check_size(self, shape: Shape) -> Result<()> {
        let longest = match self {
            Self::Gif => 65_535,
            // The format has room for 65,535, but libjpeg reads no more than this.
            Self::Jpeg => 65_500,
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
/// an `Encoding` with the defaults. In the schema, `x-formats` names the formats of each setting.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "An output format with its settings")]
#[must_use]
pub struct Encoding {
    /// The output's format
    pub(crate) format: Format,
    /// Quality; by default 85, and 80 for a video file. Without it, a WebP is lossless if its input is
    #[schemars(range(min = 1, max = 100), extend("x-form" = "1..100", "x-formats" = ["jpeg", "webp"]))]
    pub(crate) quality: Option<u8>,
    /// Lose nothing more, even of a lossy input: a WebP is lossless, and a photo with no format named becomes PNG
    #[serde(default)]
    #[schemars(extend("x-formats" = ["png", "apng", "webp", "tiff", "bmp", "rgba"]))]
    pub(crate) lossless: bool,
    /// JPEG and Y4M: how much colour to keep; by default 420 for a JPEG below quality 90, and otherwise 444
    #[schemars(extend("x-formats" = ["jpeg", "y4m"]))]
    pub(crate) subsampling: Option<Subsampling>,
    /// GIF: trade fidelity for size; 30 is slight and 200 coarse
    #[serde(default)]
    #[schemars(extend("x-formats" = ["gif"]))]
    pub(crate) lossy: u8,
    /// GIF: use at most so many colours, in one palette for all frames
    #[schemars(range(min = 2, max = 256), extend("x-form" = "2..256", "x-formats" = ["gif"]))]
    pub(crate) colors: Option<u16>,
    /// Fit in N bytes, by giving up quality; a GIF or a WebP then gives up colours and frames
    #[schemars(range(min = 1))]
    #[schemars(extend("x-formats" = ["gif", "png", "apng", "webp", "jpeg", "tiff", "bmp", "y4m", "rgba"]))]
    pub(crate) max_bytes: Option<u64>,
    /// GIF: do not dither gradients
    #[serde(default)]
    #[schemars(extend("x-formats" = ["gif"]))]
    pub(crate) no_dither: bool,
    /// What shows through transparency in a format that has none; by default white
    #[schemars(extend("x-formats" = ["jpeg", "y4m"]))]
    pub(crate) background: Option<Color>,
    /// Y4M: the matrix of its colours; by default bt601, or that of a Y4M input which names none
    #[schemars(extend("x-formats" = ["y4m"]))]
    pub(crate) color_matrix: Option<ColorMatrix>,
    /// Frames a second, by dropping or repeating; the length stays
    #[schemars(with = "Option<f64>", extend("type" = ["number", "string", "null"]))]
    #[schemars(extend("x-form" = "N|N/D", "x-formats" = ["gif", "png", "apng", "webp", "y4m", "rgba"]))]
    pub(crate) fps: Option<FrameRate>,
    /// Carry metadata over, location included: EXIF, XMP, IPTC and DPI, or a video file's tags and chapters
    #[serde(default)]
    #[schemars(extend("x-formats" = ["jpeg", "png", "apng", "webp", "tiff"]))]
    pub(crate) keep_metadata: bool,
    /// Of a WebP with no quality: the low bits of a level that may be rounded. Only a budget sets it.
    #[serde(skip)]
    pub(crate) rounded_bits: u8,
}

impl From<Format> for Encoding {
    fn from(format: Format) -> Self {
        Self::new(format)
    }
}

impl Encoding {
    /// The quality of a JPEG, or of a lossy WebP, if none is set.
    pub const DEFAULT_QUALITY: u8 = 85;

    /// The format with its default settings.
    pub fn new(format: Format) -> Self {
        Self {
            format,
            quality: None,
            lossless: false,
            subsampling: None,
            lossy: 0,
            colors: None,
            max_bytes: None,
            no_dither: false,
            background: None,
            color_matrix: None,
            fps: None,
            keep_metadata: false,
            rounded_bits: 0,
        }
    }

    /// Another format, with the same settings.
    pub fn format(self, format: Format) -> Self {
        Self { format, ..self }
    }

    /// JPEG and WebP: the quality, from 1 to 100. Default: 85, but a WebP of a lossless input is
    /// lossless.
    pub fn quality(self, quality: u8) -> Self {
        Self { quality: Some(quality), ..self }
    }

    /// WebP: whether to be lossless even if the input is lossy. It cannot go with a quality.
    /// Default: no.
    pub fn lossless(self, lossless: bool) -> Self {
        Self { lossless, ..self }
    }

    /// JPEG and Y4M: how much colour to keep. Default: 4:4:4, but 4:2:0 for a JPEG below quality 90.
    pub fn subsampling(self, subsampling: Subsampling) -> Self {
        Self { subsampling: Some(subsampling), ..self }
    }

    /// GIF: how much colour error to trade for size. 30 is slight and 200 coarse. Default: 0.
    pub fn lossy(self, lossy: u8) -> Self {
        Self { lossy, ..self }
    }

    /// GIF: at most so many colours, from 2 to 256. Below 256, all frames share one palette.
    pub fn colors(self, colors: u16) -> Self {
        Self { colors: Some(colors), ..self }
    }

    /// The most bytes that a file may have. To fit, a GIF, a WebP or a JPEG gives up quality, then
    /// colours, then frames, and a warning says what it gave up. If nothing fits, the job fails with
    /// the smallest size that it reached. The input is decoded once.
    pub fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes: Some(max_bytes), ..self }
    }

    /// Y4M: the matrix of its colours. A reader such as ffmpeg must be told of any but BT.601.
    /// Default: BT.601, but a Y4M input that names no matrix keeps the one that it was read with.
    pub fn color_matrix(self, color_matrix: ColorMatrix) -> Self {
        Self { color_matrix: Some(color_matrix), ..self }
    }

    /// GIF: whether to dither gradients that the palette would break into bands. Default: yes.
    pub fn dither(self, dither: bool) -> Self {
        Self { no_dither: !dither, ..self }
    }

    /// JPEG and Y4M, which have no alpha: the colour that shows through. Default: white.
    pub fn background(self, background: Color) -> Self {
        Self { background: Some(background), ..self }
    }

    /// Frames a second, for an animation in one file. Frames are dropped or repeated, and the length
    /// stays to within half a frame. By default each keeps its own delay, and Y4M has a video's own
    /// rate, or else the lowest that fits every delay, up to 100.
    pub fn fps(self, fps: f64) -> Self {
        Self { fps: Some(FrameRate(fps)), ..self }
    }

    /// JPEG, PNG, WebP and TIFF: whether to carry the input's EXIF, XMP, IPTC and DPI over,
    /// location included. The orientation is reset, and the thumbnail left out. Default: no.
    pub fn keep_metadata(self, keep_metadata: bool) -> Self {
        Self { keep_metadata, ..self }
    }

    /// The size of the one palette that all frames are to share, if they are.
    pub(crate) fn palette_size(&self) -> Option<usize> {
        self.colors.filter(|&colors| self.format == Format::Gif && colors < 256).map(usize::from)
    }

    /// Whether the encoder goes through its frames more than once.
    pub(crate) fn takes_passes(&self) -> bool {
        self.max_bytes.is_some() || self.palette_size().is_some()
    }

    /// JPEG's quality and subsampling.
    pub(crate) fn for_jpeg(&self) -> (u8, Subsampling) {
        /// From this quality on, halving the colour would lose more than quantising does.
        const FULL_COLOUR_QUALITY: u8 = 90;
        let quality = self.quality.unwrap_or(Self::DEFAULT_QUALITY);
        let usual =
            if quality < FULL_COLOUR_QUALITY { Subsampling::Quarter } else { Subsampling::Full };
        (quality, self.subsampling.unwrap_or(usual))
    }

    /// What one file holds of an animation.
    pub(crate) fn capacity(&self) -> Capacity {
        let pace = |milliseconds: u64, most_ticks: u64| {
            Some(Pace { tick: Duration::from_millis(milliseconds), most_ticks })
        };
        let pace = match self.format {
            Format::Gif => pace(10, 0xffff),
            // A longer delay is written in coarser units, up to seconds.
            Format::Png | Format::Apng => pace(1, 0xffff * 1000),
            Format::WebP => pace(1, 0xff_ffff),
            _ => None,
        };
        // Y4M keeps to a rate by itself, since it can repeat a frame at no cost.
        let rate = self.rate().filter(|_| self.format != Format::Y4m);
        Capacity { rate, pace, ..self.still_capacity() }
    }

    /// The rate that it has been given.
    pub(crate) fn rate(&self) -> Option<Rate> {
        self.fps.map(|fps| Rate::of(fps.0))
    }

    /// What a file holds of one picture.
    pub(crate) fn still_capacity(&self) -> Capacity {
        let named =
            |has_chunks: bool, has_grey_stills: bool| Spaces::Named { has_chunks, has_grey_stills };
        let (depth, spaces) = match self.format {
            Format::Png => (Depth::Sixteen, named(true, true)),
            Format::Apng => (Depth::Eight, named(true, false)),
            Format::Tiff => (Depth::Sixteen, named(false, true)),
            Format::Jpeg => (Depth::Eight, named(false, true)),
            Format::WebP => (Depth::Eight, named(false, false)),
            Format::Gif | Format::Bmp | Format::Y4m => (Depth::Eight, Spaces::Srgb),
            Format::Rgba => (Depth::Eight, Spaces::Any),
        };
        let background = self.background.filter(|_| self.format == Format::Jpeg);
        Capacity { depth, spaces, background, rate: None, pace: None }
    }

    /// Refuses settings, or a number of frames, that make no file. `None` is several.
    pub(crate) fn check(&self, frames: Option<usize>) -> Result<()> {
        if let Some(quality @ (0 | 101..)) = self.quality {
            return Err(Error::options(format!(
                "the quality is {quality}, but must be from 1 to 100"
            )));
        }
        if self.format == Format::WebP && self.lossless && self.quality.is_some() {
            return Err(Error::options("a lossless WebP has no quality; give only one of the two"));
        }
        if let Some(colors @ (0 | 1 | 257..)) = self.colors {
            return Err(Error::options(format!(
                "a palette has from 2 to 256 colours, not {colors}"
            )));
        }
        if let Some(FrameRate(rate)) = self.fps.filter(|rate| !(0.001..=1000.0).contains(&rate.0)) {
            return Err(Error::options(format!(
                "the frame rate is {rate}, but must be from 0.001 to 1000"
            )));
        }
        if frames != Some(1) && matches!(self.format, Format::Jpeg | Format::Tiff | Format::Bmp) {
            let format = self.format;
            let frames = frames.map_or("several".into(), |count| count.to_string());
            return Err(Error::options(format!(
                "{format} holds one picture, but there are {frames} frames; choose one, or write numbered files"
            )));
        }
        Ok(())
    }
}

impl Info {
    /// The format for a result of so many `frames` if none is named, and the input's own cannot be
    /// written. That is JPEG for one opaque photo, and otherwise PNG.
    pub fn default_format(&self, frames: usize) -> Format {
        let is_photo = self.is_lossy && self.delays.len() == 1;
        if is_photo && !self.has_alpha && frames == 1 { Format::Jpeg } else { Format::Png }
    }
}
