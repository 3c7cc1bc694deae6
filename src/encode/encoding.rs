//! An output's settings.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Format;
use super::format::Timing;
use crate::options::{ColorMatrix, FrameRate, Subsampling};
use crate::pixels::{Color, Info, Rate};
use crate::runtime::{Error, Result};
use crate::stream::Capacity;

/// A [`Format`] with its settings. A format ignores those that are not its own, and converts into
/// an `Encoding` with the defaults. In the schema, `x-formats` names the formats of each setting.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "An output format with its settings", transform = list_formats)]
#[must_use]
pub struct Encoding {
    /// The output's format
    pub(crate) format: Format,
    /// Quality; by default 85, and 80 for a video file. Without it, a WebP is lossless if its input is
    #[schemars(range(min = 1, max = 100), extend("x-form" = "1..100"))]
    pub(crate) quality: Option<u8>,
    /// Lose nothing more, even of a lossy input: a WebP is lossless, and a photo with no format named becomes PNG
    #[serde(default)]
    pub(crate) lossless: bool,
    /// JPEG and Y4M: how much colour to keep; by default 420 for a JPEG below quality 90, and otherwise 444
    pub(crate) subsampling: Option<Subsampling>,
    /// GIF: trade fidelity for size; 30 is slight and 200 coarse
    #[serde(default)]
    pub(crate) lossy: u8,
    /// GIF: use at most so many colours, in one palette for all frames
    #[schemars(range(min = 2, max = 256), extend("x-form" = "2..256"))]
    pub(crate) colors: Option<u16>,
    /// Fit in N bytes, by giving up quality; a GIF or a WebP then gives up colours and frames
    #[schemars(range(min = 1))]
    pub(crate) max_bytes: Option<u64>,
    /// GIF: do not dither gradients
    #[serde(default)]
    pub(crate) no_dither: bool,
    /// What shows through transparency in a format that has none; by default white
    pub(crate) background: Option<Color>,
    /// Y4M: the matrix of its colours; by default bt601, or that of a Y4M input which names none
    pub(crate) color_matrix: Option<ColorMatrix>,
    /// Frames a second, by dropping or repeating; the length stays
    #[schemars(with = "Option<f64>", extend("type" = ["number", "string", "null"]))]
    #[schemars(extend("x-form" = "N|N/D"))]
    pub(crate) fps: Option<FrameRate>,
    /// Carry metadata over, location included: EXIF, XMP, IPTC and DPI, or a video file's tags and chapters
    #[serde(default)]
    pub(crate) keep_metadata: bool,
    /// Of a WebP with no quality: the low bits of a level that may be rounded. Only a budget sets it.
    #[serde(skip)]
    pub(crate) rounded_bits: u8,
}

fn list_formats(schema: &mut Schema) {
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for (name, setting) in properties.into_iter().flatten().filter(|(name, _)| *name != "format") {
        setting["x-formats"] = Format::with_setting(name).map(|it| it.to_string()).collect();
    }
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
        let has_palette = self.format.facts().has_setting("colors");
        self.colors.filter(|&colors| has_palette && colors < 256).map(usize::from)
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
        let still = self.still_capacity();
        match self.format.facts().timing {
            Timing::Still | Timing::OwnRate => still,
            Timing::Delays(pace) => Capacity { rate: self.rate(), pace: Some(pace), ..still },
            Timing::AnyDelays => Capacity { rate: self.rate(), ..still },
        }
    }

    /// The rate that it has been given.
    pub(crate) fn rate(&self) -> Option<Rate> {
        self.fps.map(|fps| Rate::of(fps.0))
    }

    /// What a file holds of one picture.
    pub(crate) fn still_capacity(&self) -> Capacity {
        let facts = self.format.facts();
        let background = self.background.filter(|_| facts.has_setting("background"));
        Capacity { depth: facts.depth, spaces: facts.spaces, background, rate: None, pace: None }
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
        if frames != Some(1) && self.format.facts().timing == Timing::Still {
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
