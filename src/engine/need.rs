//! Works out what a job will hold in host memory, and reserves it.

use super::run::{Feed, Opened};
use crate::encode;
use crate::model::{Capacity, Depth, Encoding, KIB, Limits, Need, Result, Sheet, Spaces, Watch};
use crate::ops::{self, Plan, Prepared, Tally};
use crate::stream::Header;

/// A batch of 64 MiB is cut to no less than 256 KiB.
const MOST_HALVINGS: u32 = 8;

/// What becomes of a job's frames.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    File(Encoding),
    /// A file that stays in memory.
    Bytes(Encoding),
    Stills(Encoding),
    Sheet(Sheet, Encoding),
    /// They go to a video's encoder, which queues so many bytes of them.
    Video(Encoding, u64),
    /// All of them stay in host memory.
    Frames,
    /// They go to the caller one at a time.
    Pulled,
    Image,
    SeamMap,
    /// None comes to the host.
    Nothing,
}

/// The part of a file in memory that is reserved before the job starts.
pub(super) fn file_allowance(header: &Header) -> u64 {
    let raw = header.shape().at(4 * header.depth.words() as u64);
    raw.min(header.usual_batch_bytes() as u64 / 2) + 64 * KIB
}

impl Ending {
    pub fn capacity(self, watch: &Watch<'_>) -> Capacity {
        let capacity = match self {
            Self::File(encoding) | Self::Bytes(encoding) => encoding.capacity(),
            Self::Stills(encoding) => encoding.still_capacity(),
            Self::Sheet(_, encoding) => {
                Capacity { depth: Depth::Eight, ..encoding.still_capacity() }
            }
            Self::Video(encoding, _) => {
                Capacity { spaces: Spaces::Srgb, rate: encoding.rate(), ..Capacity::FRAMES }
            }
            Self::Image => Capacity { depth: Depth::Sixteen, ..Capacity::FRAMES },
            Self::Frames | Self::Pulled | Self::SeamMap | Self::Nothing => Capacity::FRAMES,
        };
        if watch.wants_srgb { Capacity { spaces: Spaces::Srgb, ..capacity } } else { capacity }
    }

    /// What `operations` and this ending hold, for the frames of `input`.
    pub fn need_after(
        self,
        operations: &[Prepared],
        input: Header,
        limits: &Limits,
        watch: &Watch<'_>,
    ) -> Result<Need> {
        let source = input.size;
        let mut tally = Tally::new(input, limits, watch);
        tally.follow(operations, self.capacity(watch))?;
        let header = &tally.header;
        let threads = watch.threads.count();
        let copied = |bytes: u64| encode::need::downloads(header) + Need::host(bytes);
        let own = match self {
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
            Self::Pulled => copied(header.size.at(4)),
            Self::Image => copied(header.size.at(4 * header.depth.words() as u64)),
            Self::SeamMap => Need::host(source.at(ops::VIEW_BYTES)),
            Self::Nothing => Need::default(),
        };
        Ok(tally.need + own)
    }
}

impl Opened<'_> {
    /// Readies the input for this ending, and works out the job's need. If the CPU's would be over
    /// the budget it makes the batches smaller, on a GPU too, since a GIF's palettes follow them.
    pub fn fit_budget(&mut self, plan: &Plan, ending: Ending) -> Result<()> {
        let capacity = ending.capacity(&self.watch);
        if let Feed::Host(selected) = &mut self.feed
            && ops::narrows_early(&selected.header, capacity)
        {
            selected.narrow();
        }
        self.need = self.need_for(plan, ending)?;
        while self.need.on_cpu > self.watch.memory.room() && self.input().halvings < MOST_HALVINGS {
            self.input_mut().halvings += 1;
            self.head_start = None;
            self.need = self.need_for(plan, ending)?;
        }
        Ok(())
    }

    fn need_for(&self, plan: &Plan, ending: Ending) -> Result<Need> {
        let mut input = self.input().clone();
        if plan.searches.iter().any(|search| search.per_frame) {
            input = input.with_large_batches();
        }
        // A film reads its picture again, at full size.
        let shrink = if plan.is_view { 1 } else { plan.spare_factor };
        let source = match &self.feed {
            Feed::Host(selected) => selected.need(&input, shrink),
            Feed::Device(..) => Need::default(),
        };
        Ok(source + ending.need_after(&self.operations, input, &self.limits(), &self.watch)?)
    }

    /// Waits until the budget has the job's `bytes`, and takes them.
    pub fn reserve(&self, bytes: u64) -> Result<()> {
        self.watch.reserve(bytes)?;
        self.watch.memory.start();
        Ok(())
    }
}
