//! How to tell a video file from a picture.

use super::Container;
use crate::decode::HEIF_BRANDS;

/// A file's list of brands is not near this long.
const MAX_BRAND_BYTES: u64 = 256;

impl Container {
    /// The first bytes tell a video file, but for one that starts with a list of brands.
    pub(crate) const SIGNATURE_BYTES: u64 = 8;

    /// How many bytes of a file [`Self::of`] needs, by its signature, which they include.
    fn bytes_to_tell(start: &[u8]) -> u64 {
        match *start {
            [a, b, c, d, b'f', b't', b'y', b'p', ..] => u64::from(u32::from_be_bytes([a, b, c, d]))
                .clamp(Self::SIGNATURE_BYTES, MAX_BRAND_BYTES),
            _ => Self::SIGNATURE_BYTES,
        }
    }

    /// As [`Self::of`], with no more of a pipe than that needs. `start` gives so many of its first bytes.
    pub(crate) fn of_stream<E>(
        mut start: impl FnMut(u64) -> Result<Vec<u8>, E>,
    ) -> Result<Option<Self>, E> {
        let signature = start(Self::SIGNATURE_BYTES)?;
        Ok(Self::of(&start(Self::bytes_to_tell(&signature))?))
    }

    /// `None` unless a file that starts like this is a video. `start` may be the whole file.
    #[doc(hidden)]
    pub fn of(start: &[u8]) -> Option<Self> {
        let start = &start[..start.len().min(Self::bytes_to_tell(start) as usize)];
        match start.as_chunks().0 {
            [[0x1a, 0x45, 0xdf, 0xa3], ..] => Some(Self::WebM),
            [_, [b'f', b't', b'y', b'p'], brands @ ..] => match brands {
                // HEIC and AVIF have MP4's layout, and the library reads them.
                _ if brands.iter().any(|brand| HEIF_BRANDS.contains(&brand)) => None,
                [[b'q', b't', b' ', b' '], ..] => Some(Self::Mov),
                _ => Some(Self::Mp4),
            },
            // Old QuickTime files have no brands.
            [_, first, ..] => [b"moov", b"mdat", b"wide"].contains(&first).then_some(Self::Mov),
            _ => None,
        }
    }
}
