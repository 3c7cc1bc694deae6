//! What a stream says of itself before its first frame.

use std::ops::Range;
use std::sync::Arc;

use crate::options::ColorMatrix;
use crate::pixels::{ColorInfo, Delay, Depth, Metadata, Rate, Shape, Timeline};
use crate::runtime::{Limits, Need};

/// No batch has more frames than this.
pub(crate) const MAX_BATCH_FRAMES: usize = 512;

/// How large batches may be. Both backends use the same batches, so that choices made batch by
/// batch come out the same.
#[derive(Clone, Copy)]
struct BatchSize {
    /// Of RGBA, at the stage whose frames are largest.
    bytes: usize,
    /// Of a video. It may be live, and output waits for whole batches.
    video_frames: usize,
}

pub(crate) const USUAL_BATCH_BYTES: usize = 64 << 20;
const USUAL: BatchSize = BatchSize { bytes: USUAL_BATCH_BYTES, video_frames: 8 };
/// Frames that are carved one by one need larger batches to fill a GPU.
const LARGE: BatchSize = BatchSize { bytes: 256 << 20, video_frames: 32 };

#[derive(Clone)]
pub(crate) enum Timing {
    /// Every frame's delay.
    Listed(Arc<[Delay]>),
    /// A rate and a number of frames. They were asked for, so an encoder merges none of them.
    Even(Rate, usize),
    /// Two frames or more, at this rate, for as long as the input lasts.
    ///
    /// A frame may differ from the rate: the last that a step keeps is shorter, and one that
    /// stands for dropped ones is longer. Each batch has the true delays.
    Steady(Rate),
    /// A video whose frames have all been counted: its typical rate, and their true delays.
    Counted(Rate, Arc<[Delay]>),
}

#[derive(Clone)]
pub(crate) struct Header {
    /// Of one frame.
    pub size: Shape,
    pub depth: Depth,
    pub color: Arc<ColorInfo>,
    pub metadata: Arc<Metadata>,
    pub timing: Timing,
    /// 0 is forever.
    pub plays: u32,
    /// Whether it takes the time of several of the input's frames, even if a step has left only one.
    pub is_timed: bool,
    /// Whether the input's codec had thrown detail away.
    pub is_lossy: bool,
    /// Whether the frames have colours that the input lacks.
    pub blended: bool,
    /// Whether the frames are on their way into one GIF.
    pub is_for_gif: bool,
    /// The most pixels that a frame has had at any stage so far.
    largest: usize,
    batch_size: BatchSize,
    /// Whether the source is a video. Its batches are small, and its limits large.
    is_video: bool,
    /// The matrix that a Y4M was read with, if it names none.
    pub assumed_matrix: Option<ColorMatrix>,
    /// How many times batches have been halved, to fit a small budget.
    pub halvings: u32,
}

impl Header {
    /// The header of a source with 8 bits a channel.
    pub fn new(size: Shape, timing: Timing, plays: u32) -> Self {
        Self {
            size: size.times(1),
            depth: Depth::Eight,
            color: Arc::default(),
            metadata: Arc::default(),
            is_video: matches!(timing, Timing::Steady(_) | Timing::Counted(..)),
            assumed_matrix: None,
            timing,
            plays,
            is_timed: false,
            is_lossy: false,
            blended: false,
            is_for_gif: false,
            largest: size.pixels(),
            batch_size: USUAL,
            halvings: 0,
        }
    }

    /// The header after a stage that makes frames of `size`, and new colours if it `blends`.
    pub fn resized(&self, size: Shape, blends: bool) -> Self {
        let largest = self.largest.max(size.pixels());
        Self { size: size.times(1), blended: self.blended || blends, largest, ..self.clone() }
    }

    pub fn retimed(self, timeline: Timeline) -> Self {
        Self { timing: Timing::Listed(timeline.delays.into()), plays: timeline.plays, ..self }
    }

    pub fn with_timing(&self, timing: Timing) -> Self {
        Self { timing, ..self.clone() }
    }

    /// The header of a stream whose length was unknown, once it has given frames with these delays.
    pub fn with_true_delays(&self, delays: Vec<Delay>) -> Self {
        match self.timing {
            Timing::Steady(rate) => self.with_timing(Timing::Counted(rate, delays.into())),
            _ => self.clone(),
        }
    }

    /// The same frames, from the last to the first.
    pub fn reversed(&self) -> Self {
        let backwards = |delays: &[Delay]| delays.iter().rev().copied().collect();
        self.with_timing(match &self.timing {
            Timing::Listed(delays) => Timing::Listed(backwards(delays)),
            Timing::Counted(rate, delays) => Timing::Counted(*rate, backwards(delays)),
            Timing::Even(..) | Timing::Steady(_) => self.timing.clone(),
        })
    }

    /// The header if it has `count` frames, all of which keep to its rate.
    pub fn counted(&self, count: usize) -> Self {
        match self.timing {
            Timing::Steady(rate) => self.with_timing(Timing::Even(rate, count)),
            _ => self.clone(),
        }
    }

    /// The rate, if the frames have one.
    pub fn rate(&self) -> Option<Rate> {
        match self.timing {
            Timing::Listed(_) => None,
            Timing::Even(rate, _) | Timing::Steady(rate) | Timing::Counted(rate, _) => Some(rate),
        }
    }

    /// Whether the frames keep to a rate. The first and the last may be shorter, where they are cut.
    pub fn is_steady(&self) -> bool {
        /// Delays are rounded, and so is a rate that has been multiplied.
        const TOLERANCE: f64 = 1e-3;
        let Timing::Counted(rate, delays) = &self.timing else { return self.rate().is_some() };
        delays.iter().enumerate().all(|(frame, delay)| {
            let excess = delay.played.as_secs_f64() * rate.per_second() - 1.0;
            let may_be_cut = frame == 0 || frame == delays.len() - 1;
            excess < TOLERANCE && (may_be_cut || excess > -TOLERANCE)
        })
    }

    /// The engine's `limits`, as they hold for a job on these frames.
    pub fn limits(&self, limits: Limits) -> Limits {
        if self.is_video { limits.for_video() } else { limits }
    }

    pub fn with_large_batches(self) -> Self {
        Self { batch_size: LARGE, ..self }
    }

    /// With batches as large as these frames alone would have.
    pub fn with_own_batches(&self) -> Self {
        Self { largest: self.size.pixels(), ..self.clone() }
    }

    /// The number of frames, if it is known.
    pub fn count(&self) -> Option<usize> {
        match &self.timing {
            Timing::Listed(delays) | Timing::Counted(_, delays) => Some(delays.len()),
            Timing::Even(_, count) => Some(*count),
            Timing::Steady(_) => None,
        }
    }

    /// Whether the length is unknown. The frames may then be arriving as they are made.
    pub fn is_live(&self) -> bool {
        self.count().is_none()
    }

    pub fn is_still(&self) -> bool {
        self.count() == Some(1)
    }

    /// Whether a resize must keep alpha from ringing. Ringing can make a pixel transparent when its
    /// neighbours turn opaque, and a GIF can show that only by wiping and redrawing all around it.
    pub fn needs_steady_outline(&self) -> bool {
        self.is_for_gif && !self.is_still() && !self.color.no_alpha
    }

    /// Whether it is a still that has no length of its own to keep.
    pub fn is_timeless(&self) -> bool {
        self.is_still() && !self.is_timed
    }

    /// The frames' size, and the fewest of them that there can be.
    pub fn shape(&self) -> Shape {
        self.size.times(self.count().unwrap_or(2))
    }

    pub fn delays(&self, frames: Range<usize>) -> Vec<Delay> {
        match &self.timing {
            Timing::Listed(delays) | Timing::Counted(_, delays) => delays[frames].to_vec(),
            Timing::Even(rate, _) | Timing::Steady(rate) => {
                frames.map(|frame| rate.delay_of(frame..frame + 1)).collect()
            }
        }
    }

    /// Every delay, if the length is known.
    pub fn all_delays(&self) -> Option<Vec<Delay>> {
        self.count().map(|count| self.delays(0..count))
    }

    /// Of the fewest frames that there can be, in nanoseconds.
    pub fn length(&self) -> u128 {
        match &self.timing {
            Timing::Listed(delays) | Timing::Counted(_, delays) => {
                delays.iter().map(|delay| delay.nanos()).sum()
            }
            Timing::Even(rate, _) | Timing::Steady(rate) => {
                rate.delay_of(0..self.shape().count).nanos()
            }
        }
    }

    /// How many frames to ask the stream for at a time.
    pub fn batch_frames(&self) -> usize {
        let max = ((self.batch_size.bytes >> self.halvings) / 4 / self.largest)
            .clamp(1, MAX_BATCH_FRAMES);
        let max = if self.is_video { max.min(self.batch_size.video_frames) } else { max };
        // Evened out, so that the last batch is not left small.
        self.count().map_or(max, |count| count.div_ceil(count.div_ceil(max)))
    }

    /// What a batch may have, unless it is a large one.
    pub fn usual_batch_bytes(&self) -> usize {
        USUAL_BATCH_BYTES >> self.halvings
    }

    /// The largest batch.
    pub fn batch(&self) -> Shape {
        self.size.times(self.batch_frames())
    }

    /// How many batches there are, up to `max`.
    pub fn batches(&self, max: u64) -> u64 {
        self.count().map_or(max, |count| max.min(count.div_ceil(self.batch_frames()) as u64))
    }

    /// Of its profile, and of its metadata if that is kept.
    pub fn metadata_bytes(&self, with_metadata: bool) -> u64 {
        let Metadata { exif, xmp, iptc, .. } = &*self.metadata;
        let metadata = if with_metadata { exif.len() + xmp.len() + iptc.len() } else { 0 };
        (self.color.space.icc.as_ref().map_or(0, Vec::len) + metadata) as u64
    }

    /// For a stage that makes these frames, and keeps up to `earlier` from before.
    pub fn frames_in_hand(&self, earlier: usize) -> Need {
        let count = self.batch_frames() + if self.is_still() { 0 } else { earlier };
        Need::frames(self.size.times(count), self.depth)
    }
}
