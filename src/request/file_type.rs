//! What a result is written as: one of our own formats, or a video file.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use super::{Output, Request};
use crate::encode::{Container, Facts, Format};
use crate::engine::{Job, Outcome};
use crate::runtime::{Error, Result};
use crate::video::VideoEncoding;

#[derive(Clone, Copy, PartialEq)]
pub enum FileType {
    Own(Format),
    Video(Container),
}

impl FileType {
    pub const JPEG: Self = Self::Own(Format::Jpeg);
    pub const PNG: Self = Self::Own(Format::Png);
    pub const MP4: Self = Self::Video(Container::Mp4);

    pub fn all() -> impl Iterator<Item = Self> {
        let videos = Container::ALL.iter().copied().map(Self::Video);
        Format::ALL.iter().copied().map(Self::Own).chain(videos)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        Format::NAMES.iter().chain(Container::NAMES).copied()
    }

    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok().map(Self::Video).or_else(|| name.parse().ok().map(Self::Own))
    }

    pub(crate) fn facts(self) -> Facts {
        match self {
            Self::Own(format) => format.facts(),
            Self::Video(container) => container.facts(),
        }
    }

    /// The format of a sprite sheet, which cannot be a video.
    pub fn of_sheet(self) -> Result<Format> {
        match self {
            Self::Own(format) => Ok(format),
            Self::Video(_) => {
                Err(Error::options(format!("a sheet is a picture, so it cannot be {self}")))
            }
        }
    }
}

impl From<FileType> for Output {
    fn from(file_type: FileType) -> Self {
        match file_type {
            FileType::Own(format) => Self::File(format),
            FileType::Video(container) => Self::Video(container),
        }
    }
}

impl FromStr for FileType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::named(text).ok_or_else(|| {
            let names = Vec::from_iter(Self::names()).join(", ");
            Error::options(format!("{text:?} is not one of {names}"))
        })
    }
}

impl fmt::Display for FileType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Own(format) => format.fmt(f),
            Self::Video(container) => container.fmt(f),
        }
    }
}

impl Request {
    pub fn video_encoding(&self, container: Container) -> VideoEncoding {
        VideoEncoding::with_settings(container, self.encoding(Format::Y4m))
    }

    /// Ends `job` in the bytes of a file, with this request's settings.
    pub fn encode<R>(&self, job: Job<'_, R>, file_type: FileType) -> Result<Outcome<Vec<u8>>> {
        match file_type {
            FileType::Own(format) => job.encode(self.encoding(format)),
            FileType::Video(container) => job.encode_video(self.video_encoding(container)),
        }
    }

    pub fn save<R>(
        &self,
        job: Job<'_, R>,
        file_type: FileType,
        path: &Path,
    ) -> Result<Outcome<()>> {
        match file_type {
            FileType::Own(format) => job.save(self.encoding(format), path),
            FileType::Video(container) => job.save_video(self.video_encoding(container), path),
        }
    }
}
