//! Refuses a kind of file that is not read, by its name.

use file_format::{FileFormat, Kind};
use memchr::memmem;

use crate::runtime::Error;

/// The number of bytes at a file's start that are enough to tell its kind.
pub(super) const TELLING_BYTES: usize = 4096;
const EXPECTED: &str = "expected GIF, PNG, JPEG, WebP, HEIC, AVIF, TIFF, BMP, Y4M or the like";

fn format_of(start: &[u8]) -> FileFormat {
    let start = &start[..start.len().min(TELLING_BYTES)];
    // An SVG has no signature. Comments and declarations may come before its first element.
    let is_svg = start.trim_ascii_start().starts_with(b"<")
        && memmem::find(start, b"<svg").is_some()
        && memmem::find(start, b"<html").is_none();
    if is_svg {
        return FileFormat::ScalableVectorGraphics;
    }
    FileFormat::from_bytes(start)
}

/// The error for a file that starts so, and that no decoder knows.
pub(super) fn refusal(start: &[u8]) -> Error {
    let format = format_of(start);
    let name = match format.short_name() {
        _ if format == FileFormat::ArbitraryBinaryData => {
            return Error::input(format!("not a picture: {EXPECTED}"));
        }
        Some(short) => format!("{short} ({})", format.name()),
        None => format.name().to_owned(),
    };
    let advice = match is_video(start) {
        true => {
            "MP4, MOV and WebM are read only where ffmpeg may be started, and never in a join; ffmpeg can also turn a video into Y4M"
        }
        false => EXPECTED,
    };
    Error::input(format!("{name} is not a format that can be read; {advice}"))
}

/// Whether a file that starts so is a video. Most MP4s do not say so there, but nearly all are.
pub(super) fn is_video(start: &[u8]) -> bool {
    let format = format_of(start);
    format.kind() == Kind::Video || format == FileFormat::Mpeg4Part14
}
