//! Bounds on what one job may ask for.

use super::{Limit, Result};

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

impl Limits {
    pub(crate) fn for_video(self) -> Self {
        Self { is_for_video: true, ..self }
    }

    pub(crate) fn max_frames(&self) -> u64 {
        FRAMES.limit(self.frames, self.is_for_video)
    }

    pub(crate) fn input(&self) -> Limit {
        Limit::bytes(self.input_bytes).set_by("max_input_bytes")
    }

    pub(crate) fn temporary_file(&self) -> Limit {
        Limit::bytes(STREAM_BYTES.limit(self.stream_bytes, false)).set_by("max_input_bytes")
    }

    pub(crate) fn check_held_input(&self, bytes: u64) -> Result<()> {
        self.input().check(bytes, "the input has at least")
    }

    /// `is_copied` says that the video goes to a temporary file.
    pub(crate) fn check_stream(&self, bytes: u64, is_copied: bool) -> Result<()> {
        let streamed = Limit::bytes(self.stream_bytes).set_by("max_input_bytes");
        let limit = if is_copied { self.temporary_file() } else { streamed };
        limit.check(bytes, "the video has at least")
    }

    pub(crate) fn check_frames(&self, what: &str, frames: u64) -> Result<()> {
        let limit = Limit::new(self.max_frames(), "frames").set_by("max_frames");
        limit.check(frames, format_args!("{what} has at least"))
    }

    pub(crate) fn check_total(&self, what: &str, pixels: u64) -> Result<()> {
        let max = TOTAL_PIXELS.limit(self.total_pixels, self.is_for_video);
        let limit = Limit::new(max, "pixels in all").set_by("max_total_pixels");
        limit.check(pixels, format_args!("{what} has at least"))
    }

    pub(crate) fn check_carve_work(&self, searched: u64) -> Result<()> {
        let limit = Limit::new(self.carve_work, "pixels").set_by("max_carve_work");
        limit.check(searched, "the carve would search")
    }

    pub(crate) fn check_held(&self, bytes: usize) -> Result<()> {
        let limit = Limit::bytes(self.output_bytes).set_by("max_output_bytes");
        limit.check(bytes as u64, "the result takes at least")
    }
}
