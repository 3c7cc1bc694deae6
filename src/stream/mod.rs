//! The one interface between decoders, operations and encoders.
//!
//! Each stage pulls batches of frames from the one before. The frames stay on the backend.

mod capacity;
mod header;
mod mapped;
mod output;
mod picked;
mod player;
mod recording;
mod temporary;

pub(crate) use capacity::{Capacity, Extras, Spaces};
pub(crate) use header::{Header, MAX_BATCH_FRAMES, Timing, USUAL_BATCH_BYTES};
pub(crate) use mapped::{map_batches, map_frames};
pub(crate) use output::{HostBatch, Output};
pub(crate) use picked::{Picked, held};
pub(crate) use player::{Player, chosen};
pub(crate) use recording::{Direction, record, recording_need};
pub(crate) use temporary::Temporary;

use crate::backend::Transfer;
use crate::pixels::{Delay, Rect, Shrink};
use crate::runtime::{Result, Runtime};

/// One or more frames, and the delay of each.
pub(crate) struct Batch<F> {
    pub frames: F,
    pub delays: Vec<Delay>,
}

/// Frames in order. There is at least one.
pub(crate) trait Stream<B: Transfer> {
    fn header(&self) -> &Header;

    /// Asks for frames that are `factor` times smaller, which is 1, 2, 4 or 8, before the first is
    /// read. A decoder that can spare itself work in that way agrees. The answer says what was done.
    fn shrink(&mut self, _factor: u32) -> Shrink {
        Shrink::NONE
    }

    /// Says that only this part of each frame will be looked at, before the first is read and with no
    /// shrinking. A decoder may then leave anything in the rest.
    fn want_only(&mut self, _part: Rect) {}

    /// Asks for only the frames with these `numbers`, which rise, before the first is read. A stream
    /// that agrees gives no others, after a rewind too. Its header stays as it is, so the caller must
    /// time the frames itself.
    fn keep_only(&mut self, _numbers: &[usize]) -> bool {
        false
    }

    /// The parts of a GIF file that shows exactly these frames, if they are all of one and nothing
    /// has been done to them.
    fn original_gif(&self) -> Option<Vec<&[u8]>> {
        None
    }

    /// The palette PNG file whose picture this is, if nothing has been done to it.
    fn original_png(&self) -> Option<&[u8]> {
        None
    }

    /// Up to `max` more frames, or `None` at the end.
    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>>;

    /// As `next`, for a caller that will put the frames at the start of `room`, which can hold
    /// all that are left. A stream that makes them there may give more than `max`.
    fn next_into(&mut self, max: usize, _room: &B::Frames) -> Result<Option<Batch<B::Frames>>> {
        self.next(max)
    }

    /// Goes back to the first frame. A stream of unknown length can do so only if its job's
    /// operations said beforehand that they would ask.
    fn rewind(&mut self) -> Result<()>;
}

pub(crate) type Boxed<'a, B> = Box<dyn Stream<B> + 'a>;

/// Lets one stream feed several chains in turn.
impl<B: Transfer> Stream<B> for &mut (dyn Stream<B> + '_) {
    fn header(&self) -> &Header {
        (**self).header()
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        (**self).next(max)
    }

    fn rewind(&mut self) -> Result<()> {
        (**self).rewind()
    }
}

/// The header of a stream, with its length. If that is unknown, it is read to its end and rewound.
pub(crate) fn counted<B: Transfer>(
    stream: &mut dyn Stream<B>,
    runtime: &Runtime<'_>,
) -> Result<Header> {
    let header = stream.header().clone();
    let mut delays = Vec::new();
    if header.is_live() {
        while let Some(batch) = stream.next(header.batch_frames())? {
            runtime.memory.grow(&mut delays, batch.delays.len())?;
            delays.extend(batch.delays);
        }
        stream.rewind()?;
    }
    Ok(header.with_true_delays(delays))
}
