//! Tells a video file that ffmpeg has finished from one that is cut off.
//!
//! ffmpeg writes nothing more once a write has failed, and the last thing that it writes is the
//! file's outline: the lengths of its outermost parts, and in MP4 the index.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use super::Container;

/// One of a file's outermost parts.
struct Part {
    name: [u8; 4],
    /// With its own header.
    length: u64,
}

/// Whether its parts end just where the file does, and include the one that holds the video.
pub(super) fn is_finished(mut file: &File, container: Container) -> io::Result<bool> {
    const SEGMENT: [u8; 4] = [0x18, 0x53, 0x80, 0x67];
    let is_webm = container == Container::WebM;
    let read_part = if is_webm { matroska_element } else { mp4_box };
    let needed = if is_webm { SEGMENT } else { *b"moov" };
    let length = file.metadata()?.len();
    let mut at = 0;
    let mut has_needed = false;
    while at < length {
        let mut header = Vec::new();
        file.seek(SeekFrom::Start(at))?;
        file.take(16).read_to_end(&mut header)?;
        let Some(part) = read_part(&header) else { return Ok(false) };
        has_needed |= part.name == needed;
        at = at.saturating_add(part.length);
    }
    Ok(has_needed && at == length)
}

/// `None` if its length is yet to be filled in.
fn mp4_box(header: &[u8]) -> Option<Part> {
    let (&length, rest) = header.split_first_chunk()?;
    let (&name, rest) = rest.split_first_chunk()?;
    let length = match u32::from_be_bytes(length) {
        1 => u64::from_be_bytes(*rest.first_chunk()?),
        length => length.into(),
    };
    (length >= 8).then_some(Part { name, length })
}

/// Its length has as many bytes as it has leading zero bits, and one more. One that is yet to be
/// filled in is all ones, and so lies far past the file's end.
fn matroska_element(header: &[u8]) -> Option<Part> {
    let (&name, rest) = header.split_first_chunk()?;
    let width = rest.first()?.leading_zeros() as usize + 1;
    let coded = rest.get(..width).filter(|_| width <= 8)?;
    let marked = coded.iter().fold(0, |number: u64, &byte| number << 8 | u64::from(byte));
    Some(Part { name, length: (4 + width) as u64 + (marked ^ 1 << (7 * width)) })
}
