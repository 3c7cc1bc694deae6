//! Bounds on what one job may ask for.

use crate::pixels::Shape;
use crate::runtime::{Error, Result, within};

/// Bounds on a job, checked before anything is allocated for it. For Y4M, whose length is unknown,
/// they are counted as its frames arrive.
///
/// The defaults admit a 200-megapixel photo, an animation of ten thousand frames of 1080p, and ten
/// hours of 4K video at 60 frames a second. A public server should set lower ones.
///
/// Three limits have a large default for video, and a smaller one for all else. Any value that you
/// set in their place holds for both.
///
/// ```
/// use frameseam::{Engine, Limits};
///
/// let mut limits = Limits::default();
/// limits.frame_pixels = 25_000_000;
/// let engine = Engine::builder().limits(limits).build()?;
/// # Ok::<(), frameseam::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of an encoded input that is held in memory, and of the copies of a large profile in
    /// numbered stills. Default: 1 GiB.
    pub input_bytes: u64,
    /// Bytes of a video, which streams, and of a temporary file that holds its frames.
    /// Default: 256 TiB, but 128 GiB for a temporary file.
    pub stream_bytes: u64,
    /// Pixels in one input frame. Default: 268 million.
    pub frame_pixels: u64,
    /// Frames in an input, and in an output that repeats some. Default: 10 million, but 100,000
    /// unless the input is a video.
    pub frames: u64,
    /// Pixels in all frames of the input, and likewise of the output. Default: 20 trillion, but
    /// 32 billion unless the input is a video.
    pub total_pixels: u64,
    /// Pixels in one output frame or sprite sheet. Default: 268 million.
    pub output_pixels: u64,
    /// Bytes of a result that is returned in host memory, not streamed. Default: 2 GiB.
    pub output_bytes: u64,
    /// Pixels searched, summed over every seam of every frame. Default: one trillion.
    pub carve_work: u64,
    /// Whether they are being applied to a job on a video.
    is_for_video: bool,
}

/// A limit's default for video, and for all else. A video is long by nature, whereas an animation
/// of that length is a small file that was made to waste time.
struct Defaults {
    video: u64,
    other: u64,
}

const STREAM_BYTES: Defaults = Defaults { video: 1 << 48, other: 1 << 37 };
const FRAMES: Defaults = Defaults { video: 10_000_000, other: 100_000 };
const TOTAL_PIXELS: Defaults = Defaults { video: 20_000_000_000_000, other: 32_000_000_000 };

impl Defaults {
    /// The limit that holds, if its field has this `value`.
    fn limit(&self, value: u64, is_for_video: bool) -> u64 {
        if value == self.video && !is_for_video { self.other } else { value }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            input_bytes: 1 << 30,
            stream_bytes: STREAM_BYTES.video,
            frame_pixels: 1 << 28,
            frames: FRAMES.video,
            total_pixels: TOTAL_PIXELS.video,
            output_pixels: 1 << 28,
            output_bytes: 1 << 31,
            carve_work: 1_000_000_000_000,
            is_for_video: false,
        }
    }
}

/// The longest side of a frame. It keeps coordinates exact in floats, and grids within bounds.
const LONGEST_SIDE: u64 = 1 << 18;
/// Kernels index one frame with 32 bits, whatever the limits say.
const MOST_PIXELS: u64 = 1 << 31;

fn check_frame(what: &str, width: u32, height: u32, limit: u64) -> Result<()> {
    let subject = || format!("{what} is {width}x{height}:");
    within(u64::from(width) * u64::from(height), limit.min(MOST_PIXELS), "pixels", subject)?;
    within(width.max(height).into(), LONGEST_SIDE, "pixels on a side", subject)
}

impl Limits {
    pub(crate) fn for_video(self) -> Self {
        Self { is_for_video: true, ..self }
    }

    pub(crate) fn max_frames(&self) -> u64 {
        FRAMES.limit(self.frames, self.is_for_video)
    }

    pub(crate) fn max_temporary_bytes(&self) -> u64 {
        STREAM_BYTES.limit(self.stream_bytes, false)
    }

    pub(crate) fn check_held_input(&self, bytes: u64) -> Result<()> {
        within(bytes, self.input_bytes, "bytes", || "the input has at least".into())
    }

    /// `is_copied` says that the video goes to a temporary file.
    pub(crate) fn check_stream(&self, bytes: u64, is_copied: bool) -> Result<()> {
        let limit = if is_copied { self.max_temporary_bytes() } else { self.stream_bytes };
        within(bytes, limit, "bytes", || "the video has at least".into())
    }

    pub(crate) fn check_input(&self, shape: Shape) -> Result<()> {
        if shape.pixels() == 0 {
            return Err(Error::input(format!("the picture is {shape} and has no area")));
        }
        check_frame("the picture", shape.width, shape.height, self.frame_pixels)?;
        within(shape.count as u64, self.max_frames(), "frames", || {
            "the input has at least".into()
        })?;
        self.check_total("the input", (shape.pixels() as u64).saturating_mul(shape.count as u64))
    }

    pub(crate) fn check_output(&self, what: &str, shape: Shape) -> Result<()> {
        check_frame(what, shape.width, shape.height, self.output_pixels)?;
        self.check_total(what, (shape.pixels() as u64).saturating_mul(shape.count as u64))
    }

    /// For an output whose number of frames is not the input's. `subject` begins the sentence.
    pub(crate) fn check_retimed(&self, subject: &str, shape: Shape) -> Result<()> {
        within(shape.count as u64, self.max_frames(), "frames", || {
            format!("{subject} has at least")
        })?;
        self.check_output("the output", shape)
    }

    pub(crate) fn check_total(&self, what: &str, pixels: u64) -> Result<()> {
        let limit = TOTAL_PIXELS.limit(self.total_pixels, self.is_for_video);
        within(pixels, limit, "pixels in all", || format!("{what} has at least"))
    }

    pub(crate) fn check_carve_work(&self, searched: u64) -> Result<()> {
        within(searched, self.carve_work, "pixels", || "the carve would search".into())
    }

    pub(crate) fn check_held(&self, bytes: usize) -> Result<()> {
        within(bytes as u64, self.output_bytes, "bytes", || "the result takes at least".into())
    }
}
