//! How the picture is compressed, so that browsers and phones play it.

use std::io;
use std::process::Command;

use super::abilities::Abilities;
use super::scratch::Scratch;
use super::{Container, ffmpeg};
use crate::options::ColorMatrix;
use crate::pixels::Rate;
use crate::runtime::{Error, ErrorKind, Result};
use crate::stream::Header;

/// If none is given. Flat colours then keep to a level or two.
const DEFAULT_QUALITY: u8 = 80;
/// The same for a GIF. At the usual quality, most of the file would go to keeping its dither.
const GIF_QUALITY: u8 = 60;
/// The rate factor of quality 100. x264's 0 is a profile that few can play.
const BEST_FACTOR: u32 = 10;
/// A file's clock ticks at least this often in a second, as MPEG's does.
const MIN_TICKS: u64 = 90_000;
/// At this rate or more, an error of one frame in a file's length goes unnoticed.
const ORDINARY_FPS: u64 = 20;
/// WebM's times are milliseconds, so no file gets more frames than this in a second.
pub(super) const MAX_FPS: u64 = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Codec {
    X264,
    OpenH264,
    Vp9,
}

impl Codec {
    pub fn choose(container: Container, abilities: &Abilities) -> Result<Self> {
        let (choices, wanted): (&[Self], _) = match container {
            Container::Mp4 | Container::Mov => {
                (&[Self::X264, Self::OpenH264], "libx264 or libopenh264")
            }
            Container::WebM => (&[Self::Vp9], "libvpx"),
        };
        choices.iter().copied().find(|codec| abilities.has_encoder(codec.name())).ok_or_else(|| {
            let message = format!(
                "writing {} needs an ffmpeg that has {wanted}, and this one does not; install one \
                 that does, as by `apt install ffmpeg` or from conda-forge",
                container.name()
            );
            Error::new(ErrorKind::Io(io::ErrorKind::Unsupported), message)
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::X264 => "libx264",
            Self::OpenH264 => "libopenh264",
            Self::Vp9 => "libvpx-vp9",
        }
    }

    pub fn default_quality(self, is_of_gif: bool) -> u8 {
        // OpenH264 is no finer where the picture holds still, so a GIF's flat colours would drift.
        if is_of_gif && self != Self::OpenH264 { GIF_QUALITY } else { DEFAULT_QUALITY }
    }

    /// The encoder's own measure of `quality`, which is from 1 to 100. A larger factor loses more.
    pub fn factor(self, quality: u8) -> u32 {
        let span = if self == Self::Vp9 { 53 } else { 41 };
        BEST_FACTOR + (100 - u32::from(quality)) * span / 100
    }

    /// The highest quality that has this factor.
    pub fn quality(self, factor: u32) -> u8 {
        (1..=100).rfind(|&quality| self.factor(quality) >= factor).unwrap_or(1)
    }

    /// Raising the factor by about this much halves a file.
    pub fn halving_step(self) -> f64 {
        if self == Self::Vp9 { 10.0 } else { 6.0 }
    }
}

/// How a file's colours are coded. Its primaries are always BT.709's, which are also sRGB's.
#[derive(Clone, Copy)]
pub(super) struct Colors {
    pub matrix: ColorMatrix,
    /// ffmpeg's names for that matrix, and for the curve.
    space: &'static str,
    curve: &'static str,
}

impl Colors {
    pub const OF_VIDEO: Self = Self { matrix: ColorMatrix::Bt709, space: "bt709", curve: "bt709" };
    /// As in a JPEG. Without a GPU, Chromium shows BT.709's pure blues and greens 12 levels off,
    /// which a video is spared by having few of them.
    pub const OF_PICTURES: Self =
        Self { matrix: ColorMatrix::Bt601, space: "smpte170m", curve: "iec61966-2-1" };
}

/// How a file keeps time.
#[derive(Clone, Copy)]
pub(super) struct Timescale {
    pub ticks_a_second: u64,
    /// The length of most frames.
    pub usual_ticks: u64,
    /// Whether frames may be stored out of order, as B-frames are, which makes a file smaller.
    may_reorder: bool,
}

impl Timescale {
    pub fn of(header: &Header, abilities: &Abilities) -> Self {
        let rate = header
            .rate()
            .unwrap_or_else(|| Rate::typical_of(&header.delays(0..header.shape().count)));
        // A frame at that rate is then a whole number of ticks.
        let ticks_a_second = if rate.frames < MIN_TICKS {
            MIN_TICKS.next_multiple_of(rate.frames)
        } else {
            MIN_TICKS
        };
        let usual_ticks = (ticks_a_second as f64 / rate.per_second()).round() as u64;
        let may_reorder = has_even_ends(header, rate);
        // An older ffmpeg gives the last frame the usual length, so that must be short.
        let longest = match abilities.has_timing_flags || may_reorder {
            true => i32::MAX as u64,
            false => ticks_a_second / ORDINARY_FPS,
        };
        let usual_ticks = usual_ticks.clamp(ticks_a_second / MAX_FPS + 1, longest);
        Self { ticks_a_second, usual_ticks, may_reorder }
    }

    pub fn seconds(self, ticks: u64) -> f64 {
        ticks as f64 / self.ticks_a_second as f64
    }
}

/// With B-frames, ffmpeg works an MP4's length out as if its last frames lasted as long as its first.
/// This says whether that is right, to within a frame of ordinary video.
fn has_even_ends(header: &Header, rate: Rate) -> bool {
    const END_FRAMES: usize = 3;
    /// A phone's frames differ by less than this share.
    const JITTER: f64 = 0.1;
    if header.is_steady() && rate.per_second() >= ORDINARY_FPS as f64 {
        return true;
    }
    let Some(delays) = header.all_delays() else { return false };
    let mut ends = delays.iter().take(END_FRAMES).chain(delays.iter().rev().take(END_FRAMES));
    ends.all(|delay| (delay.played.as_secs_f64() * rate.per_second() - 1.0).abs() < JITTER)
}

#[derive(Clone, Copy)]
pub(super) struct Coding {
    pub container: Container,
    pub codec: Codec,
    pub factor: u32,
    pub colors: Colors,
    pub has_alpha: bool,
    pub timescale: Timescale,
    /// See [`Abilities::has_timing_flags`].
    pub has_timing_flags: bool,
}

impl Coding {
    /// Ends a command whose input is frames of 4:2:0, and gives the file that it will write.
    pub fn add_output(&self, command: &mut Command) -> Result<Scratch> {
        let Timescale { ticks_a_second, usual_ticks, may_reorder } = self.timescale;
        let Colors { space, curve, .. } = self.colors;
        let factor = self.factor;
        let codec = match self.codec {
            Codec::X264 => {
                let b_frames = if may_reorder { "" } else { ":bframes=0" };
                format!(
                    "-preset fast -crf {factor} -x264-params fps={ticks_a_second}/{usual_ticks}{b_frames}"
                )
            }
            // It has no rate factor, so its quantiser is fixed.
            Codec::OpenH264 => {
                format!("-profile:v high -g 250 -qmin {factor} -qmax {factor}")
            }
            Codec::Vp9 => format!("-b:v 0 -cpu-used 4 -row-mt 1 -crf {factor}"),
        };
        let timing = if self.has_timing_flags { "-fps_mode" } else { "-vsync" };
        let pixel_format = if self.has_alpha { "yuva420p" } else { "yuv420p" };
        // Some versions take the colours' tags from the frames, and others from the flags.
        let flags = format!(
            "-map_metadata -1 {timing} passthrough -enc_time_base 1/{ticks_a_second} \
             -vf setparams=range=tv:colorspace={space}:color_primaries=bt709:color_trc={curve} \
             -color_range tv -colorspace {space} -color_primaries bt709 -color_trc {curve} \
             -pix_fmt {pixel_format} -c:v {} {codec}",
            self.codec.name()
        );
        command.args(flags.split(' '));
        if self.container != Container::WebM {
            // H.264 has its chroma on the left of each pair of pixels, unless it says otherwise.
            command.args(["-chroma_sample_location", "center", "-movflags", "+faststart"]);
        }
        ffmpeg::add_output(command, self.container.name())
    }

    /// Adds a file that was made in this way as an input, whose frames are to be decoded.
    pub fn add_input(&self, command: &mut Command, file: &Scratch) {
        if self.has_alpha {
            // ffmpeg's own decoder would pass over the alpha.
            command.args(["-c:v", self.codec.name()]);
        }
        ffmpeg::add_input(command, &file.path, ffmpeg::demuxer(self.container));
    }
}
