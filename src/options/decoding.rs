//! How a job reads its input.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::options::ColorMatrix;
use crate::pixels::{Interval, Selection};
use crate::runtime::{Error, Result, choices, text_option};

choices! {
    /// What becomes of a picture whose file says that it is not sRGB.
    #[derive(Default)]
    ColorMode {
        /// Its samples and its profile are kept, unless the output's format has no room for the
        /// profile. Bare frames keep their samples.
        #[default]
        Keep = "keep",
        /// It is converted to sRGB and has no profile, for the web and for tensors.
        Srgb = "srgb",
    }
}

/// Which of the input's frames a job keeps, and how it takes damage and colour. It holds as data what
/// [`Job::start`](crate::Job::start), [`range`](crate::Job::range), [`strict`](crate::Job::strict)
/// and the like set, for [`Job::decoding`](crate::Job::decoding).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "Which frames a job keeps, and how it takes damage and colour")]
pub struct Decoding {
    /// Skip the first SECONDS of an animation or a video. Frames are then counted from there
    pub(crate) start: Option<Seconds>,
    /// Keep at most SECONDS of the input
    pub(crate) duration: Option<Seconds>,
    /// Keep the frames or pages from A up to but not including B, counted from 0
    frames: Option<FrameRange>,
    /// Keep only this frame or page, counted from 0
    frame: Option<usize>,
    /// Keep every Nth frame. The total duration stays the same
    #[schemars(range(min = 1))]
    pub(crate) step: usize,
    /// Fail on a damaged input. By default, what can be read of it is used, with a warning
    pub(crate) strict: bool,
    /// Whether to keep a colour profile where the output can hold it, or always convert to sRGB
    pub(crate) color: ColorMode,
    /// Take pixels as they are stored, whatever the EXIF orientation or the density says. HEIC, AVIF and video are still turned
    pub(crate) no_orient: bool,
    /// The colour matrix of an input video. By default it is the one that the video names, or else bt709 for HD and bt601 below
    pub(crate) input_matrix: Option<ColorMatrix>,
    /// Whether to read the thumbnail that a HEIC or an AVIF may have, and not its picture.
    #[serde(skip)]
    pub(crate) prefers_thumbnail: bool,
}

impl Default for Decoding {
    fn default() -> Self {
        Self {
            start: None,
            duration: None,
            frames: None,
            frame: None,
            step: 1,
            strict: false,
            color: ColorMode::Keep,
            no_orient: false,
            input_matrix: None,
            prefers_thumbnail: false,
        }
    }
}

impl Decoding {
    pub(crate) fn set_range(&mut self, frames: Range<usize>) {
        self.frames = Some(FrameRange(frames));
        self.frame = None;
    }

    pub(crate) fn selection(&self) -> Result<Selection> {
        let range = match (&self.frames, self.frame) {
            (Some(_), Some(_)) => return Err(Error::options("give `frame` or `frames`, not both")),
            (Some(frames), None) => frames.0.clone(),
            (None, Some(frame)) => frame..frame.saturating_add(1),
            (None, None) => 0..usize::MAX,
        };
        let is_named = self.frames.is_some() || self.frame.is_some();
        let interval = self.interval()?;
        Selection { start: range.start, end: range.end, step: self.step, interval, is_named }
            .checked()
    }

    fn interval(&self) -> Result<Interval> {
        let start = self.start.map_or(0, |start| start.0.as_nanos());
        match self.duration {
            None => Ok(Interval { start, ..Interval::ALL }),
            Some(Seconds(Duration::ZERO)) => Err(Error::options("`duration` must be above 0")),
            Some(Seconds(duration)) => Ok(Interval { start, end: start + duration.as_nanos() }),
        }
    }
}

/// Parses from `90` or `1.5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seconds(pub Duration);

text_option!(Seconds, { "type": ["number", "string"], "x-form": "SECONDS" });

impl FromStr for Seconds {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        time.map(Self).ok_or_else(|| Error::options("expected a number of seconds, like 90 or 1.5"))
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_secs_f64().fmt(f)
    }
}

/// Parses from `10..20`, `10..`, `..20` or `10..=19`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct FrameRange(Range<usize>);

text_option!(FrameRange, { "type": "string", "x-form": "A..B" });

impl FromStr for FrameRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |text: &str, default: usize| match text {
            "" => Some(default),
            _ => text.parse().ok(),
        };
        let range = text.split_once("..").and_then(|(start, end)| {
            let end = match end.strip_prefix('=') {
                Some(last) => last.parse::<usize>().ok()?.saturating_add(1),
                None => number(end, usize::MAX)?,
            };
            Some(number(start, 0)?..end)
        });
        let expected = "expected a range with frames in it, like 10..20, 10.. or ..=19";
        range.filter(|range| !range.is_empty()).map(Self).ok_or_else(|| Error::options(expected))
    }
}

impl fmt::Display for FrameRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Range { start, end: usize::MAX } => write!(f, "{start}.."),
            Range { start, end } => write!(f, "{start}..{end}"),
        }
    }
}
