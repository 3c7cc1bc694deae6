//! YUV4MPEG2 video: a stream whose length is unknown until it ends.

mod tags;
mod video;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::planes::{FrameLayout, Siting, Unpacker, Unpacking};
use crate::backend::Pixels;
use crate::pixels::{ColorInfo, Delay, Selection};
use crate::runtime::{Need, Result, Runtime};
use crate::stream::{Batch, Boxed, Header, Stream, Timing};

use tags::Tags;
pub(super) use video::{SIGNATURE, Video};

/// A pipe's first frames are kept, for a job that may start again, until they are over both of these.
/// A GPU that cannot do the job shows that in its first batches.
const RESTART_BATCHES: usize = 3;
const RESTART_BYTES: usize = 64 << 20;

/// A frame as it is stored, with the time of the frames that are dropped after it.
struct Planes {
    planes: Vec<u8>,
    delay: Delay,
}

/// The frames of a video that a job keeps.
pub(super) struct Clip<'a> {
    video: Video<'a>,
    selection: Selection,
    /// The frames that the selection ranges over.
    range: Range<usize>,
    /// Frames that have been read but not given.
    ahead: VecDeque<Planes>,
    /// Buffers to read into. Fresh memory would cost as much as the reading.
    buffers: Vec<Vec<u8>>,
    /// `None` unless this is a pipe that can still be restarted.
    given: Option<Given>,
}

/// Every frame that has been given so far.
#[derive(Default)]
struct Given {
    frames: Vec<Planes>,
    batches: usize,
}

impl<'a> Clip<'a> {
    /// Reads two frames ahead, which tells a still from an animation.
    pub fn open(
        video: Video<'a>,
        selection: Selection,
        runtime: &Runtime<'_>,
    ) -> Result<(Header, Unpacking, Self)> {
        let Tags { yuv, assumed_matrix, rate, .. } = video.tags;
        let frame_at = |time: u128| rate.frame_at(time);
        let range = selection.frames(frame_at);
        let mut clip = Self {
            video,
            selection,
            range,
            ahead: VecDeque::new(),
            buffers: Vec::new(),
            given: None,
        };
        // One more is read into while frames are skipped.
        runtime.memory.reserve(3 * clip.video.frame_bytes as u64)?;
        clip.read_ahead(2, runtime)?;
        let frames = clip.video.frames;
        let timing = match clip.ahead.len() {
            0 => return Err(selection.keeps_nothing(frames, rate.time_of(frames), frame_at)),
            1 => Timing::Listed([clip.ahead[0].delay].into()),
            _ => Timing::Steady(rate.stepped(selection.step)),
        };
        let is_timed = frames - clip.range.start > 1;
        let mut header = Header::new(yuv.size, timing, u32::from(!is_timed));
        header.is_timed = is_timed;
        header.is_lossy = true;
        header.assumed_matrix = assumed_matrix;
        let grey = yuv.siting[0] == Siting::Grey;
        header.color =
            Arc::new(ColorInfo { grey, no_alpha: !yuv.has_alpha, ..ColorInfo::default() });
        let unpacking = Unpacking::new(FrameLayout::Yuv(yuv.format()), &mut header);
        Ok((header, unpacking, clip))
    }

    /// Besides what unpacking takes.
    pub fn need(&self, header: &Header) -> Need {
        let planes = (self.video.frame_bytes * header.batch_frames()) as u64;
        let for_restart = match self.video.can_rewind() {
            true => 0,
            false => planes + (RESTART_BYTES as u64).max(RESTART_BATCHES as u64 * planes),
        };
        Need::beside_gpu(for_restart)
    }

    /// Reads until `count` frames are ahead, or there are no more.
    fn read_ahead(&mut self, count: usize, runtime: &Runtime<'_>) -> Result<()> {
        let Range { start, end } = self.range;
        let Selection { step, interval, .. } = self.selection;
        self.skip_to(start, runtime)?;
        while self.ahead.len() < count && self.video.frames < end {
            let frame = self.video.frames;
            let mut planes = self.buffers.pop().unwrap_or_default();
            if !self.video.read(&mut planes, runtime)? {
                break;
            }
            self.skip_to(end.min(frame.saturating_add(step)), runtime)?;
            let rate = self.video.tags.rate;
            let shown = interval.clip(rate.time_of(frame)..rate.time_of(self.video.frames));
            let delay = Delay::from_nanos(shown.length());
            self.ahead.push_back(Planes { planes, delay });
        }
        Ok(())
    }

    fn skip_to(&mut self, frame: usize, runtime: &Runtime<'_>) -> Result<()> {
        let mut planes = self.buffers.pop().unwrap_or_default();
        while self.video.frames < frame && self.video.read(&mut planes, runtime)? {}
        self.buffers.push(planes);
        Ok(())
    }

    /// Lets go of the first `count` frames that are ahead.
    fn pass(&mut self, count: usize) {
        let batch = self.ahead.drain(..count);
        let Some(given) = &mut self.given else {
            return self.buffers.extend(batch.map(|frame| frame.planes));
        };
        given.frames.extend(batch);
        given.batches += 1;
        let bytes = given.frames.len() * self.video.frame_bytes;
        if given.batches > RESTART_BATCHES && bytes > RESTART_BYTES {
            self.given = None;
        }
    }

    fn rewind(&mut self) -> Result<()> {
        self.ahead.clear();
        self.video.rewind()
    }

    pub fn prepare_to_restart(&mut self) {
        self.given = (!self.video.can_rewind()).then(Given::default);
    }

    /// Goes back to the first frame, and says whether it could.
    pub fn restart(&mut self) -> Result<bool> {
        if self.video.can_rewind() {
            return self.rewind().map(|()| true);
        }
        let Some(given) = self.given.take() else { return Ok(false) };
        self.ahead = given.frames.into_iter().chain(self.ahead.drain(..)).collect();
        Ok(true)
    }
}

pub(super) fn stream<'a, B: Pixels + 'a>(
    clip: Rc<RefCell<Clip<'a>>>,
    unpacking: &Unpacking,
    backend: Rc<B>,
    header: Header,
) -> Boxed<'a, B> {
    Box::new(Converter { clip, unpacker: unpacking.on(&*backend), backend, header })
}

struct Converter<'a, B> {
    /// Shared with the job's spare, if it has one.
    clip: Rc<RefCell<Clip<'a>>>,
    unpacker: Unpacker,
    backend: Rc<B>,
    header: Header,
}

impl<B: Pixels> Stream<B> for Converter<'_, B> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        let backend = &self.backend;
        let mut clip = self.clip.borrow_mut();
        backend.runtime().stage("read", || clip.read_ahead(max, backend.runtime()))?;
        let kept = || clip.ahead.iter().take(max);
        let planes: Vec<&[u8]> = kept().map(|frame| &frame.planes[..]).collect();
        if planes.is_empty() {
            return Ok(None);
        }
        let frames = self.unpacker.unpack(&**backend, &planes)?;
        let delays: Vec<Delay> = kept().map(|frame| frame.delay).collect();
        clip.pass(delays.len());
        Ok(Some(Batch { frames, delays }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.clip.borrow_mut().rewind()
    }
}
