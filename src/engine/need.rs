//! Works out what a job will hold in host memory, and reserves it.

use super::run::{Feed, Opened};
use crate::encode;
use crate::encode::Encoding;
use crate::ops::{self, Plan};
use crate::options::Sheet;
use crate::pixels::Depth;
use crate::runtime::{KIB, Need, Result};
use crate::stream::{Capacity, Header, Spaces};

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
            Self::Frames | Self::Pulled | Self::SeamMap | Self::Nothing => Capacity::FRAMES,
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
            Self::Pulled => copied(header.size.at(4)),
            Self::Image => copied(header.size.at(4 * header.depth.words() as u64)),
            Self::SeamMap => Need::host(input.size.at(ops::VIEW_BYTES)),
            Self::Nothing => Need::default(),
        })
    }
}

impl Opened<'_> {
    /// Readies the input for this ending, plans the job and works out its need. If the CPU's need is
    /// over the budget, batches are made smaller. That holds on a GPU too, since a GIF's palettes
    /// depend on them.
    pub fn plan_within_budget(&mut self, ending: Ending) -> Result<Plan> {
        self.ending = ending;
        let capacity = self.conditions().capacity;
        if let Feed::Host(selected) = &mut self.feed
            && ops::narrows_early(&selected.header, capacity)
        {
            selected.narrow();
        }
        loop {
            let mut input = self.input().clone();
            let mut plan = self.plan()?;
            if plan.stages.iter().any(|stage| stage.wants_large_batches) {
                input = input.with_large_batches();
                plan = Plan::new(&self.operations, &input, self.conditions())?;
            }
            self.need = plan.need() + ending.need(&plan, &input)?;
            if let Feed::Host(selected) = &self.feed {
                self.need += selected.need(&input, plan.shrink_factor());
            }
            let fits = self.need.on_cpu <= self.runtime.memory.account.room();
            if fits || input.halvings == MOST_HALVINGS {
                self.announce(&plan);
                return Ok(plan);
            }
            self.input_mut().halvings += 1;
            self.head_start = None;
        }
    }

    /// Waits until the budget has the job's `bytes`, and takes them.
    pub fn reserve(&self, bytes: u64) -> Result<()> {
        self.runtime.memory.reserve(bytes)?;
        self.runtime.memory.account.start();
        Ok(())
    }
}
