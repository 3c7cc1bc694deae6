//! An output's settings.

use derive_setters::Setters;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::format::Timing;
use super::{Format, avif};
use crate::options::{Audio, Background, ColorMatrix, FrameRate, Subsampling};
use crate::pixels::{Color, Depth, Rate};
use crate::runtime::{ByteSize, Error, Result};
use crate::stream::{Capacity, Header};

/// A [`Format`] with its settings. A format ignores those that are not its own, and converts into
/// an `Encoding` with the defaults. In the schema, `x-formats` names the formats of each setting.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[setters(strip_option)]
#[serde(deny_unknown_fields)]
#[schemars(description = "An output format with its settings", transform = list_formats)]
#[must_use]
pub struct Encoding {
    /// The output's format
    pub(crate) format: Format,
    /// The quality of a JPEG, a WebP, an AVIF or a video file. By default it is 85, or 70 for AVIF, 80 for video and 60 for a video of a GIF, but a WebP of a lossless input is lossless
    #[schemars(range(min = 1, max = 100), extend("x-form" = "1..100"))]
    pub(crate) quality: Option<u8>,
    /// Write without loss, even from a lossy input. A WebP is then lossless, a PNG keeps every colour, and a photo becomes a PNG if no format is named
    #[serde(default)]
    pub(crate) lossless: bool,
    /// JPEG, AVIF and Y4M: the chroma subsampling. By default it is 444, or 420 for a JPEG or an AVIF below quality 90
    pub(crate) subsampling: Option<Subsampling>,
    /// JPEG: write a progressive file, which a browser shows coarsely before all of it has arrived
    #[serde(default)]
    pub(crate) progressive: bool,
    /// GIF: allow errors in colour, for a smaller file. 30 is slight and 200 is coarse
    #[serde(default)]
    pub(crate) lossy: u8,
    /// GIF, PNG and APNG: use at most N colours, in one palette for all frames
    #[schemars(range(min = 2, max = 256), extend("x-form" = "2..256"))]
    pub(crate) colors: Option<u16>,
    /// Lower the quality until the file fits this size, such as 256K or 10MB. A PNG or an animation may lose colours, and an animation frames
    #[serde(default, deserialize_with = "byte_budget")]
    #[schemars(with = "Option<ByteSize>", range(min = 1))]
    pub(crate) max_bytes: Option<u64>,
    /// If nothing else makes the file fit `max_bytes`, make the picture smaller
    #[serde(default)]
    pub(crate) shrink_to_fit: bool,
    /// GIF, PNG and APNG: do not dither gradients
    #[serde(default)]
    #[setters(skip)]
    pub(crate) no_dither: bool,
    /// The CSS colour behind transparent pixels, in a format that has no transparency. By default it is white
    #[setters(skip)]
    pub(crate) background: Option<Background>,
    /// Y4M: the colour matrix. By default it is bt601, but a Y4M input that names none keeps the one it was read with
    pub(crate) color_matrix: Option<ColorMatrix>,
    /// Drop or repeat frames to give this many a second. The total duration stays the same
    #[schemars(with = "Option<f64>", extend("type" = ["number", "string", "null"]))]
    #[schemars(extend("x-form" = "N|N/D"))]
    #[setters(skip)]
    pub(crate) fps: Option<FrameRate>,
    /// Copy the input's metadata, including any location: EXIF, XMP, IPTC and DPI, or a video file's tags and chapters
    #[serde(default)]
    pub(crate) keep_metadata: bool,
    /// Whether a video file keeps its input's sound. The sound follows any cut or change of speed
    #[serde(default)]
    #[setters(skip)]
    pub(crate) audio: Audio,
    /// Of a WebP with no quality: by how many notches its colours are rounded. Only a budget sets it.
    #[serde(skip)]
    #[setters(skip)]
    pub(crate) rounding: u8,
    /// Whether to copy the author and the copyright, when the rest of the metadata is dropped.
    #[serde(skip)]
    #[setters(skip)]
    pub(crate) keep_copyright: bool,
    /// Whether to write 8 bits a channel, even in a format that holds more.
    #[serde(skip)]
    #[setters(skip)]
    pub(crate) eight_bits: bool,
}

fn byte_budget<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    match Option::deserialize(from)? {
        Some(ByteSize(0)) => Err(serde::de::Error::custom("expected a size above 0")),
        size => Ok(size.map(|size| size.0)),
    }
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
    /// The format with its default settings.
    pub fn new(format: Format) -> Self {
        Self {
            format,
            quality: None,
            lossless: false,
            subsampling: None,
            progressive: false,
            lossy: 0,
            colors: None,
            max_bytes: None,
            shrink_to_fit: false,
            no_dither: false,
            background: None,
            color_matrix: None,
            fps: None,
            keep_metadata: false,
            audio: Audio::default(),
            rounding: 0,
            keep_copyright: false,
            eight_bits: false,
        }
    }

    /// GIF, PNG and APNG: whether to dither gradients that the palette would break into bands. Default: yes.
    pub fn dither(self, dither: bool) -> Self {
        Self { no_dither: !dither, ..self }
    }

    /// Frames a second, for an animation in one file. Frames are dropped or repeated, and the length
    /// stays to within half a frame. By default each keeps its own delay, and Y4M has a video's own
    /// rate, or else the lowest that fits every delay, up to 100.
    pub fn fps(self, fps: f64) -> Self {
        Self { fps: Some(FrameRate(fps)), ..self }
    }

    /// The size of the one palette that all frames are to share, if they are.
    pub(crate) fn palette_size(&self) -> Option<usize> {
        // A GIF has no more than 256 colours in any case, and does best with several palettes.
        let limits = |&colors: &u16| match self.format {
            Format::Gif => colors < 256,
            other => other.facts().has_setting("colors"),
        };
        self.colors.filter(limits).map(usize::from)
    }

    /// Whether the encoder goes through an animation's frames more than once.
    pub(crate) fn takes_passes(&self) -> bool {
        self.max_bytes.is_some() || self.palette_size().is_some()
    }

    /// The same for one picture, whose palette a PNG fits as it goes.
    pub(crate) fn still_takes_passes(&self) -> bool {
        if self.format == Format::Png { self.max_bytes.is_some() } else { self.takes_passes() }
    }

    pub(crate) fn takes_passes_over(&self, frames: &Header) -> bool {
        if frames.is_still() { self.still_takes_passes() } else { self.takes_passes() }
    }

    /// With the defaults that depend on the frames.
    pub(crate) fn for_frames(&self, frames: &Header) -> Self {
        (self.any_row().defaults)(self, frames)
    }

    /// Of a JPEG, an AVIF or a lossy WebP.
    pub(crate) fn lossy_quality(&self) -> u8 {
        self.quality.unwrap_or(self.format.facts().default_quality)
    }

    /// For a photo whose format was not known when its quality was given. That is on the scale of JPEG
    /// and WebP, and an AVIF gets the number that looks the same.
    pub(crate) fn with_quality_of_any_format(self) -> Self {
        match self.quality {
            Some(given) if self.format == Format::Avif => {
                self.quality(avif::quality_like_webp(given))
            }
            _ => self.quality(self.lossy_quality()),
        }
    }

    /// Of a JPEG or an AVIF.
    pub(crate) fn quality_and_subsampling(&self) -> (u8, Subsampling) {
        /// From this quality on, halving the colour would lose more than quantising does.
        const FULL_COLOUR_QUALITY: u8 = 90;
        let quality = self.lossy_quality();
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

    pub(crate) fn copies_metadata(&self) -> bool {
        self.keep_metadata || self.keep_copyright
    }

    /// The rate that it has been given.
    pub(crate) fn rate(&self) -> Option<Rate> {
        self.fps.map(|fps| Rate::of(fps.0))
    }

    /// The colour behind transparent pixels, in a format that has no transparency. Default: white.
    pub fn background(self, color: Color) -> Self {
        Self { background: Some(Background::Color(color)), ..self }
    }

    /// A request gives its background to its operation too, and a blur is for that alone.
    pub(crate) fn background_color(&self) -> Option<Color> {
        self.background.and_then(Background::color)
    }

    /// What a file holds of one picture.
    pub(crate) fn still_capacity(&self) -> Capacity {
        let facts = self.format.facts();
        let background = self.background_color().filter(|_| facts.has_setting("background"));
        let depth = if self.eight_bits { Depth::Eight } else { facts.depth };
        Capacity { depth, spaces: facts.spaces, background, rate: None, pace: None }
    }

    /// Refuses settings, or a number of frames, that make no file. `None` is several.
    pub(crate) fn check(&self, frames: Option<usize>) -> Result<()> {
        if let Some(quality @ (0 | 101..)) = self.quality {
            return Err(Error::options(format!(
                "`quality` is {quality}, but must be from 1 to 100"
            )));
        }
        if self.format == Format::WebP && self.lossless && self.quality.is_some() {
            return Err(Error::options(
                "a lossless WebP has no quality, so give `lossless` or `quality`, not both",
            ));
        }
        if self.format == Format::Avif && self.lossless {
            return Err(Error::options("an AVIF is always lossy; for `lossless`, use png or webp"));
        }
        if let Some(colors @ (0 | 1 | 257..)) = self.colors {
            return Err(Error::options(format!("`colors` is {colors}, but must be from 2 to 256")));
        }
        if self.lossless
            && self.colors.is_some()
            && matches!(self.format, Format::Png | Format::Apng)
        {
            return Err(Error::options(
                "a lossless PNG keeps every colour, so give `lossless` or `colors`, not both",
            ));
        }
        if self.shrink_to_fit && self.max_bytes.is_none() {
            return Err(Error::options("`shrink_to_fit` needs `max_bytes`, the size to fit"));
        }
        if let Some(FrameRate(rate)) = self.fps.filter(|rate| !(0.001..=1000.0).contains(&rate.0)) {
            return Err(Error::options(format!("`fps` is {rate}, but must be from 0.001 to 1000")));
        }
        if frames != Some(1) && self.format.facts().timing == Timing::Still {
            let format = self.format;
            let frames = frames.map_or("several".into(), |count| count.to_string());
            return Err(Error::options(match format {
                Format::Avif => format!(
                    "avif is written only as a still, but there are {frames} frames; choose one with `frame`, or use webp or mp4"
                ),
                _ => format!(
                    "{format} holds one picture, but there are {frames} frames; choose one with `frame`, or use a format for animations"
                ),
            }));
        }
        Ok(())
    }
}
