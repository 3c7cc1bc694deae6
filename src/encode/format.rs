//! The table of output formats: what each can hold, its settings, and its encoder.

use std::io::Write;
use std::time::Duration;

use super::budget::{lossier_gifs, lower_qualities_and_chroma, lower_webp_qualities};
use super::metadata::OutputMetadata;
use super::still::{self, HostEncoder};
use super::{Encoding, avif, gif, jpeg, need, png, tiff, webp, write_rgba, y4m};
use crate::backend::Backend;
use crate::cpu::Cpu;
use crate::pixels::{Depth, Pace, Rows, Shape};
use crate::runtime::{Error, Need, Result, choices};
use crate::stream::{Extras, Header, Output, Spaces};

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
        /// AVIF, with one picture. It is always lossy.
        Avif = "avif",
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

/// What a format can hold, and what can be asked of it.
#[derive(Clone, Copy)]
pub(crate) struct Facts {
    pub extension: &'static str,
    pub media_type: &'static str,
    pub max_side: u32,
    pub depth: Depth,
    pub spaces: Spaces,
    pub timing: Timing,
    /// The options of [`Encoding`] that it uses. Every format also takes `max_bytes`.
    settings: &'static [&'static str],
    /// Of a lossy file.
    pub default_quality: u8,
    /// Whether kept metadata can include IPTC.
    pub has_iptc: bool,
    /// Whether EXIF is its only place for the DPI.
    pub has_dpi_in_exif: bool,
    /// Whether it takes `shrink_to_fit`.
    can_shrink: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Timing {
    /// It holds one picture.
    Still,
    /// Each frame has a delay within these bounds, and the file says how often it plays.
    Delays(Pace),
    /// It takes frames with any delay.
    AnyDelays,
    /// Its encoder keeps to a rate by itself, since it can repeat a frame at no cost.
    OwnRate,
}

/// How a job's frames leave its backend.
#[derive(Clone, Copy)]
pub(crate) enum Delivery {
    /// Whole frames go to the host.
    Frames,
    /// Something much smaller does, such as palette indices.
    Digest,
    /// The backend encodes them.
    Encoded(EncoderTimes),
}

/// Seconds on one core, and on a GPU.
#[derive(Clone, Copy)]
pub(crate) struct EncoderTimes {
    pub cpu_pixel: f64,
    /// The CPU backend gives no thread fewer pixels than this.
    pub thread_pixels: f64,
    /// Whether the CPU backend spends next to nothing on pixels that do not change.
    pub skips_unchanged: bool,
    pub gpu_pixel: f64,
    pub gpu_first_frame: f64,
    pub gpu_later_frame: f64,
}

const JPEG_TIMES: EncoderTimes = EncoderTimes {
    cpu_pixel: 15e-9,
    thread_pixels: 1.0,
    skips_unchanged: false,
    gpu_pixel: 0.2e-9,
    gpu_first_frame: 0.0,
    gpu_later_frame: 1.7e-4,
};
/// A still is often tried in two forms.
const PNG_TIMES: EncoderTimes = EncoderTimes {
    cpu_pixel: 120e-9,
    thread_pixels: 80_000.0,
    skips_unchanged: false,
    gpu_pixel: 2e-9,
    gpu_first_frame: 5e-4,
    gpu_later_frame: 1.2e-3,
};
/// The frames share their launches, and the host's part of each is the same on both backends.
const APNG_TIMES: EncoderTimes = EncoderTimes {
    cpu_pixel: 60e-9,
    skips_unchanged: true,
    gpu_pixel: 0.05e-9,
    gpu_later_frame: 0.0,
    ..PNG_TIMES
};
const VP8_TIMES: EncoderTimes = EncoderTimes {
    cpu_pixel: 170e-9,
    thread_pixels: 16_384.0,
    skips_unchanged: false,
    gpu_pixel: 1e-9,
    gpu_first_frame: 1e-4,
    gpu_later_frame: 5e-4,
};
/// A batch's frames are coded side by side, and the host's part of each is the same on both backends.
const VP8_ANIMATION_TIMES: EncoderTimes = EncoderTimes {
    skips_unchanged: true,
    gpu_pixel: 0.05e-9,
    gpu_first_frame: 3e-4,
    gpu_later_frame: 0.0,
    ..VP8_TIMES
};

const AV1_TIMES: EncoderTimes =
    EncoderTimes { cpu_pixel: 230e-9, gpu_pixel: 1e-9, gpu_later_frame: 2e-3, ..VP8_TIMES };

/// How one picture becomes a file.
pub(super) enum Still<B: Backend> {
    /// From a frame that has been downloaded. Several are encoded side by side.
    OnHost(fn(&HostEncoder, &dyn Rows, usize) -> Result<Vec<u8>>),
    OnBackend(BackendEncoder<B, B::Frames>, Delivery),
}

type BackendEncoder<B, Frames> = fn(&B, &Frames, &Encoding, &OutputMetadata) -> Result<Vec<u8>>;

/// How a stream of frames becomes a file. It may work on the host or on the backend.
pub(super) struct Animation<B: Backend> {
    pub write: fn(&mut Output<'_, B>, &Encoding, &mut dyn Write) -> Result<()>,
    /// The last argument is the number of threads.
    pub need: fn(&Header, &Encoding, usize) -> Need,
    pub delivery: Delivery,
    /// Whether a job with one frame takes this way too.
    pub takes_stills: bool,
}

pub(super) struct Row<B: Backend> {
    pub facts: Facts,
    pub still: Still<B>,
    /// Bytes to a pixel of a still that shows noise: while it is encoded, and in its file.
    pub still_bytes: fn(&Header, &Encoding) -> [u64; 2],
    pub animation: Option<Animation<B>>,
    /// Fills in the settings whose defaults depend on the input.
    pub defaults: fn(&Encoding, &Header) -> Encoding,
    /// The settings that a byte budget may step down to, from the best to the worst.
    pub smaller: fn(Encoding) -> Vec<Encoding>,
    /// Whether a byte budget may leave frames out.
    pub may_drop_frames: bool,
    /// Seconds on one core, for each pixel.
    pub cost: f64,
}

const PLAIN: Facts = Facts {
    extension: "",
    media_type: "application/octet-stream",
    max_side: u32::MAX,
    depth: Depth::Eight,
    spaces: Spaces::Srgb,
    timing: Timing::Still,
    settings: &[],
    default_quality: 85,
    has_iptc: true,
    has_dpi_in_exif: false,
    can_shrink: true,
};

impl Format {
    /// A format whose lossy and lossless files are different codecs has a row for each.
    fn row<B: Backend>(self, has_quality: bool) -> Row<B> {
        let delays = |milliseconds: u64, max_ticks: u64| {
            Timing::Delays(Pace { tick: Duration::from_millis(milliseconds), max_ticks })
        };
        let frames = |write, need, takes_stills| {
            Some(Animation { write, need, delivery: Delivery::Frames, takes_stills })
        };
        let any_png = |write| {
            let delivery = Delivery::Encoded(APNG_TIMES);
            Some(Animation { write, need: need::png, delivery, takes_stills: true })
        };
        let png = Row {
            facts: Facts {
                extension: "png",
                media_type: "image/png",
                depth: Depth::Sixteen,
                spaces: Spaces::Named { extras: Extras::Chunks, has_grey_stills: true },
                // A longer delay is written in coarser units, up to seconds.
                timing: delays(1, 0xffff * 1000),
                settings: &["lossless", "colors", "no_dither", "fps", "keep_metadata"],
                ..PLAIN
            },
            still: Still::OnBackend(png::still, Delivery::Encoded(PNG_TIMES)),
            still_bytes: need::png_bytes,
            animation: any_png(png::write),
            defaults: png::with_default_colours,
            smaller: |_| Vec::new(),
            may_drop_frames: true,
            cost: APNG_TIMES.cpu_pixel,
        };
        let plain = || Row {
            facts: PLAIN,
            still: Still::OnHost(|_, rows, frame| Ok(rows.samples(frame))),
            still_bytes: |header, _| [0, 4 * header.depth.words() as u64],
            animation: None,
            defaults: |encoding, _| *encoding,
            smaller: |_| Vec::new(),
            may_drop_frames: false,
            cost: 5e-9,
        };
        match self {
            Self::Png => png,
            Self::Apng => Row {
                facts: Facts {
                    extension: "apng",
                    media_type: "image/apng",
                    depth: Depth::Eight,
                    spaces: Spaces::Named { extras: Extras::Chunks, has_grey_stills: false },
                    ..png.facts
                },
                animation: any_png(png::animation),
                ..png
            },
            Self::Gif => Row {
                facts: Facts {
                    extension: "gif",
                    media_type: "image/gif",
                    max_side: 65_535,
                    timing: delays(10, 0xffff),
                    settings: &["lossy", "colors", "no_dither", "fps"],
                    ..PLAIN
                },
                still: Still::OnHost(gif::still),
                still_bytes: |_, _| [20, 3],
                animation: Some(Animation {
                    write: gif::write,
                    need: need::gif,
                    delivery: Delivery::Digest,
                    takes_stills: true,
                }),
                smaller: lossier_gifs,
                may_drop_frames: true,
                cost: 40e-9,
                ..plain()
            },
            Self::WebP if has_quality => Row {
                still: Still::OnBackend(webp::lossy_still, Delivery::Encoded(VP8_TIMES)),
                animation: Some(Animation {
                    write: webp::lossy_animation,
                    need: need::lossy_webp,
                    delivery: Delivery::Encoded(VP8_ANIMATION_TIMES),
                    takes_stills: false,
                }),
                cost: VP8_TIMES.cpu_pixel,
                ..self.row(false)
            },
            Self::WebP => Row {
                facts: Facts {
                    extension: "webp",
                    media_type: "image/webp",
                    max_side: 16_383,
                    spaces: Spaces::Named { extras: Extras::None, has_grey_stills: false },
                    timing: delays(1, 0xff_ffff),
                    settings: &["quality", "lossless", "fps", "keep_metadata"],
                    has_iptc: false,
                    has_dpi_in_exif: true,
                    ..PLAIN
                },
                still: Still::OnHost(webp::lossless_still),
                still_bytes: |_, _| [48, 4],
                animation: frames(webp::lossless_animation, need::as_stills, false),
                defaults: webp::with_default_quality,
                smaller: lower_webp_qualities,
                may_drop_frames: true,
                cost: 150e-9,
            },
            Self::Avif => Row {
                facts: Facts {
                    extension: "avif",
                    media_type: "image/avif",
                    // The format has room for 65,536, but libavif and browsers read no more than this.
                    max_side: 32_768,
                    depth: Depth::Sixteen,
                    spaces: Spaces::Named { extras: Extras::CodePoints, has_grey_stills: false },
                    settings: &["quality", "subsampling", "keep_metadata"],
                    default_quality: 70,
                    has_iptc: false,
                    has_dpi_in_exif: true,
                    ..PLAIN
                },
                still: Still::OnBackend(avif::still, Delivery::Encoded(AV1_TIMES)),
                still_bytes: need::avif_bytes,
                smaller: lower_qualities_and_chroma,
                cost: AV1_TIMES.cpu_pixel,
                ..plain()
            },
            Self::Jpeg => Row {
                facts: Facts {
                    extension: "jpg",
                    media_type: "image/jpeg",
                    // The format has room for 65,535, but libjpeg reads no more than this.
                    max_side: 65_500,
                    spaces: Spaces::Named { extras: Extras::None, has_grey_stills: true },
                    settings: &[
                        "quality",
                        "subsampling",
                        "progressive",
                        "background",
                        "keep_metadata",
                    ],
                    ..PLAIN
                },
                still: Still::OnBackend(jpeg::file, Delivery::Encoded(JPEG_TIMES)),
                still_bytes: need::jpeg_bytes,
                smaller: lower_qualities_and_chroma,
                cost: JPEG_TIMES.cpu_pixel,
                ..plain()
            },
            Self::Tiff => Row {
                facts: Facts {
                    extension: "tiff",
                    media_type: "image/tiff",
                    depth: Depth::Sixteen,
                    spaces: Spaces::Named { extras: Extras::None, has_grey_stills: true },
                    settings: &["lossless", "keep_metadata"],
                    has_dpi_in_exif: true,
                    ..PLAIN
                },
                still: Still::OnHost(|it, rows, frame| {
                    tiff::still(&it.image(rows, frame), &it.metadata)
                }),
                ..plain()
            },
            Self::Bmp => Row {
                facts: Facts {
                    extension: "bmp",
                    media_type: "image/bmp",
                    settings: &["lossless"],
                    ..PLAIN
                },
                still: Still::OnHost(|it, rows, frame| still::bmp(it.image(rows, frame))),
                still_bytes: |_, _| [4, 4],
                ..plain()
            },
            Self::Y4m => Row {
                facts: Facts {
                    extension: "y4m",
                    media_type: "video/x-yuv4mpeg",
                    timing: Timing::OwnRate,
                    settings: &["subsampling", "background", "color_matrix", "fps"],
                    ..PLAIN
                },
                still: Still::OnHost(y4m::still),
                still_bytes: |_, _| [3, 3],
                animation: frames(y4m::write, need::as_stills, true),
                ..plain()
            },
            Self::Rgba => Row {
                facts: Facts {
                    extension: "rgba",
                    spaces: Spaces::Any,
                    timing: Timing::AnyDelays,
                    settings: &["lossless", "fps"],
                    ..PLAIN
                },
                animation: frames(write_rgba, |header, _, _| need::downloads(header), true),
                ..plain()
            },
        }
    }

    pub(crate) fn facts(self) -> Facts {
        Encoding::new(self).any_row().facts
    }

    /// The format's media type, for a `Content-Type` header.
    pub fn mime_type(self) -> &'static str {
        self.facts().media_type
    }

    pub(crate) fn with_setting(name: &str) -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(move |format| format.facts().has_setting(name))
    }

    pub(crate) fn check_size(self, size: Shape) -> Result<()> {
        let max_side = self.facts().max_side;
        if size.width.max(size.height) <= max_side {
            return Ok(());
        }
        Err(Error::options(format!(
            "the output is {size}, but {self} holds at most {max_side} pixels on a side"
        )))
    }
}

impl Encoding {
    pub(super) fn row<B: Backend>(&self) -> Row<B> {
        self.format.row(self.quality.is_some())
    }

    /// For all in a row but its encoders, which alone depend on the backend.
    pub(super) fn any_row(&self) -> Row<Cpu<'static>> {
        self.row()
    }

    /// The backend's encoder of stills, if it has one and there is no size to search for.
    pub(super) fn one_pass_encoder<B: Backend>(&self) -> Option<BackendEncoder<B, B::Frames>> {
        match self.row().still {
            Still::OnBackend(encode, _) if self.max_bytes.is_none() => Some(encode),
            _ => None,
        }
    }

    /// Seconds on one core, to encode a pixel of these frames.
    pub(crate) fn cost(&self, frames: &Header) -> f64 {
        self.for_frames(frames).any_row().cost
    }

    pub(crate) fn delivery_of_stills(&self, frames: &Header) -> Delivery {
        match self.for_frames(frames).any_row().still {
            Still::OnHost(_) => Delivery::Frames,
            Still::OnBackend(_, delivery) => delivery,
        }
    }

    pub(crate) fn delivery_of_file(&self, frames: &Header) -> Delivery {
        let animation = self.for_frames(frames).any_row().animation_for(frames);
        animation.map_or_else(|| self.delivery_of_stills(frames), |animation| animation.delivery)
    }
}

impl<B: Backend> Row<B> {
    /// `None` if a file of these frames is written as a still.
    pub fn animation_for(self, frames: &Header) -> Option<Animation<B>> {
        self.animation.filter(|animation| animation.takes_stills || !frames.is_still())
    }
}

impl Facts {
    pub fn has_setting(&self, name: &str) -> bool {
        name == "max_bytes"
            || name == "shrink_to_fit" && self.can_shrink
            || self.settings.contains(&name)
    }
}

choices! {
    /// A kind of video file. `video/` has ffmpeg write it.
    Container {
        /// MP4, and as an input its relatives, such as 3GP.
        Mp4 = "mp4" | "m4v",
        /// QuickTime.
        Mov = "mov",
        /// WebM, and as an input any Matroska file.
        WebM = "webm",
    }
}

impl Container {
    pub(crate) fn facts(self) -> Facts {
        let (extension, media_type) = match self {
            Self::Mp4 => ("mp4", "video/mp4"),
            Self::Mov => ("mov", "video/quicktime"),
            Self::WebM => ("webm", "video/webm"),
        };
        let settings = &["quality", "background", "fps", "keep_metadata"];
        Facts {
            extension,
            media_type,
            timing: Timing::AnyDelays,
            settings,
            can_shrink: false,
            ..PLAIN
        }
    }
}
