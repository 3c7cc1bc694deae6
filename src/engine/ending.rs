//! What becomes of a job's frames, and what follows from that for its plan.

use crate::encode::{self, Delivery, Encoding, Format};
use crate::ops::{self, Plan};
use crate::options::Sheet;
use crate::pixels::Depth;
use crate::runtime::{Error, KIB, Need, Result};
use crate::stream::{Capacity, Header, Spaces};

#[derive(Clone, Copy)]
pub(super) enum Ending {
    File(Encoding),
    /// A file that stays in memory.
    Bytes(Encoding),
    Stills(Encoding),
    Sheet(Sheet, Encoding),
    /// They go to a video's encoder, and this many bytes of them may wait there.
    Video(Encoding, u64),
    /// All of them stay in host memory.
    Frames,
    /// They go to the caller one at a time.
    Pulled,
    /// They are packed into the caller's tensor.
    Clip,
    Image,
    SeamMap,
    Importance,
    /// None comes to the host.
    Nothing,
}

/// The part of a file in memory that is reserved before the job starts.
pub(super) fn file_allowance(header: &Header) -> u64 {
    let raw = header.shape().at(4 * header.depth.words() as u64);
    raw.min(header.usual_batch_bytes() as u64 / 2) + 64 * KIB
}

impl Ending {
    /// Refuses, before any work, an output that cannot be delivered. `None` is several frames.
    pub fn check(self, frames: Option<usize>) -> Result<()> {
        match self {
            Self::File(it) | Self::Bytes(it) | Self::Video(it, _) => it.check(frames),
            Self::Sheet(_, it) if it.shrink_to_fit => Err(Error::options(
                "`shrink_to_fit` would move a sheet's cells; give its frames a smaller `width`",
            )),
            Self::Stills(it) | Self::Sheet(_, it) => it.check(Some(1)),
            Self::Image if frames != Some(1) => Err(Error::options(
                "an image holds one picture, but there are several frames; choose one with `frame`",
            )),
            Self::Image | Self::Frames | Self::Pulled | Self::Clip => Ok(()),
            Self::SeamMap | Self::Importance | Self::Nothing => Ok(()),
        }
    }

    pub fn delivery(self, frames: &Header) -> Delivery {
        match self {
            Self::File(it) | Self::Bytes(it) => it.delivery_of_file(frames),
            Self::Stills(it) => it.delivery_of_stills(frames),
            Self::SeamMap | Self::Importance | Self::Nothing => Delivery::Digest,
            Self::Sheet(..) | Self::Video(..) | Self::Image => Delivery::Frames,
            Self::Frames | Self::Pulled | Self::Clip => Delivery::Frames,
        }
    }

    /// Whether all frames go into one GIF.
    pub fn is_gif(self) -> bool {
        matches!(self, Self::File(it) | Self::Bytes(it) if it.format == Format::Gif)
    }

    /// Whether part of the result leaves before the job is over, so that a second try must match it.
    pub fn delivers_as_it_goes(self) -> bool {
        matches!(self, Self::File(_) | Self::Stills(_) | Self::Video(..) | Self::Pulled)
    }

    pub fn capacity(self) -> Capacity {
        match self {
            Self::File(encoding) | Self::Bytes(encoding) => encoding.capacity(),
            Self::Stills(encoding) => encoding.still_capacity(),
            Self::Sheet(_, encoding) => {
                Capacity { depth: Depth::Eight, ..encoding.still_capacity() }
            }
            Self::Video(encoding, _) => {
                Capacity { spaces: Spaces::Srgb, rate: encoding.rate(), ..Capacity::FRAMES }
            }
            Self::Image => Capacity { depth: Depth::Sixteen, ..Capacity::FRAMES },
            Self::Frames | Self::Pulled | Self::Clip | Self::Nothing => Capacity::FRAMES,
            Self::SeamMap | Self::Importance => Capacity::FRAMES,
        }
    }

    /// What it holds of the frames that `plan` makes of `input`.
    pub fn need(self, plan: &Plan, input: &Header) -> Result<Need> {
        let header = &plan.end.header;
        let limits = &plan.end.conditions.limits;
        let threads = plan.end.conditions.threads as usize;
        let copied = |bytes: u64| encode::need::downloads(header) + Need::host(bytes);
        Ok(match self {
            Self::File(encoding) => encode::need::file(header, &encoding, threads),
            Self::Bytes(encoding) => {
                encode::need::file(header, &encoding, threads) + Need::host(file_allowance(header))
            }
            Self::Stills(encoding) => encode::need::stills(header, &encoding, threads),
            Self::Sheet(sheet, encoding) => encode::sheet::need(header, sheet, &encoding, limits)?,
            // The queue may be overfilled by a frame, while another is made and one is sent.
            Self::Video(_, queued) => copied(queued + 3 * header.size.at(3)),
            // A live stream's are reserved as they come.
            Self::Frames if header.is_live() => copied(0),
            Self::Frames => copied(header.shape().at(4).min(limits.output_bytes)),
            Self::Pulled | Self::Clip => copied(header.size.at(4)),
            Self::Image => copied(header.size.at(4 * header.depth.words() as u64)),
            Self::SeamMap => Need::host(input.size.at(ops::VIEW_BYTES)),
            Self::Importance | Self::Nothing => Need::default(),
        })
    }
}
