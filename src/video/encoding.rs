//! The settings of a video file, and the calls that end a job in one.

use std::io::Write;
use std::path::Path;

use super::Container;
use super::write::{self, Sink};
use crate::encode::{Encoding, Format};
use crate::engine::{Job, Outcome};
use crate::options::Audio;
use crate::pixels::Color;
use crate::runtime::Result;
use crate::save;

/// A kind of video file, with its settings. Browsers and phones play the result.
///
/// ```no_run
/// use frameseam::{Container, Engine, Input, VideoEncoding};
///
/// let small = VideoEncoding::new(Container::Mp4).max_bytes(1_000_000);
/// Engine::new().job(Input::file("samples/orbit.gif")).save_video(small, "orbit.mp4")?;
/// # Ok::<(), frameseam::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct VideoEncoding {
    pub(super) container: Container,
    /// Its format is Y4M, since the job makes the same frames as for that. `Container::facts` lists the
    /// settings that count.
    pub(super) settings: Encoding,
}

impl From<Container> for VideoEncoding {
    fn from(container: Container) -> Self {
        Self::new(container)
    }
}

impl VideoEncoding {
    /// With the default settings.
    pub fn new(container: Container) -> Self {
        Self::with_settings(container, Encoding::new(Format::Y4m))
    }

    /// With those of `settings` that a video has.
    pub(crate) fn with_settings(container: Container, settings: Encoding) -> Self {
        Self { container, settings: settings.format(Format::Y4m) }
    }

    /// From 1 to 100. Default: 80, or 60 if the input is a GIF.
    pub fn quality(self, quality: u8) -> Self {
        Self { settings: self.settings.quality(quality), ..self }
    }

    /// Lowers the quality until the file has at most this many bytes.
    pub fn max_bytes(self, bytes: u64) -> Self {
        Self { settings: self.settings.max_bytes(bytes), ..self }
    }

    /// Drops or repeats frames to give this many a second.
    pub fn fps(self, fps: f64) -> Self {
        Self { settings: self.settings.fps(fps), ..self }
    }

    /// The colour behind transparent pixels. Default: white, but WebM keeps its transparency.
    pub fn background(self, color: Color) -> Self {
        Self { settings: self.settings.background(color), ..self }
    }

    /// Whether the tags and chapters of an input that is a video file are copied. Default: no.
    pub fn keep_metadata(self, keep: bool) -> Self {
        Self { settings: self.settings.keep_metadata(keep), ..self }
    }

    /// Whether the sound of such an input is kept. Default: yes.
    pub fn audio(mut self, keep: bool) -> Self {
        self.settings.audio = if keep { Audio::Keep } else { Audio::None };
        self
    }
}

impl<R> Job<'_, R> {
    /// Runs the job and gives the bytes of a video file. It starts `ffmpeg`, and needs the `video` feature.
    ///
    /// # Errors
    /// As for [`Self::encode`], and `Io` if there is no `ffmpeg` on the `PATH`, or it fails.
    pub fn encode_video(self, encoding: impl Into<VideoEncoding>) -> Result<Outcome<Vec<u8>>> {
        let mut file = Vec::new();
        let outcome = write::run(self, encoding.into(), Sink::Memory(&mut file))?;
        Ok(outcome.replace(file).0)
    }

    /// As [`Self::encode_video`], to `writer`. The file waits in a temporary one until it is whole, since
    /// its index comes first.
    ///
    /// # Errors
    /// As for [`Self::encode_video`], and `Io` if `writer` fails.
    pub fn write_video(
        self,
        encoding: impl Into<VideoEncoding>,
        mut writer: impl Write,
    ) -> Result<Outcome<()>> {
        write::run(self, encoding.into(), Sink::Writer(&mut writer))
    }

    /// As [`Self::encode_video`], to a file that is saved as by [`Self::save`].
    ///
    /// # Errors
    /// As for [`Self::encode_video`], and `Io` if the file cannot be written.
    pub fn save_video(
        self,
        encoding: impl Into<VideoEncoding>,
        path: impl AsRef<Path>,
    ) -> Result<Outcome<()>> {
        save::file(path.as_ref(), |out| self.write_video(encoding, out))
    }
}
