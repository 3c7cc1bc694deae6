//! Chooses what each frame is drawn on, the rectangle that it draws, and its disposal.

use std::collections::VecDeque;

use gif::DisposalMethod;

use crate::backend::params::Changes;
use crate::backend::{Alpha, Drawing, Frames, GifWriting};
use crate::pixels::{Delay, Rect};
use crate::runtime::Result;
use crate::stream::Batch;

/// A frame is disposed of by restoring what it was drawn on, if the next then draws at most
/// `RESTORED_FIFTHS` fifths of the pixels that it otherwise would, and `MIN_SAVED` pixels fewer.
const RESTORED_FIFTHS: u64 = 3;
const MIN_SAVED: u64 = 64;
/// For several frames in a row to be restored, all that follow must be compared with the one before
/// them. A batch does that at most this many times.
const MAX_CHAINS: usize = 4;

/// A frame, and how it differs from the one that it is to be drawn on.
struct Compared<F> {
    frame: F,
    delay: Delay,
    before: Option<F>,
    changes: Changes,
}

/// Frames in a row that are restored.
#[derive(Default)]
struct Chain {
    /// How each coming frame differs from what they are drawn on.
    undoings: VecDeque<Changes>,
    /// The batch's chains so far.
    started: usize,
}

pub(super) struct Placed<F> {
    pub drawing: Drawing<F>,
    pub delay: Delay,
    pub disposal: DisposalMethod,
}

/// A frame's disposal depends on the frame after it, so the latest always waits.
pub(super) struct Disposals<F> {
    waiting: Vec<Compared<F>>,
    /// What the disposal of the frame before those wipes.
    cleared: Rect,
}

pub(super) fn compare<B: GifWriting>(
    backend: &B,
    drawings: &[Drawing<B::Frames>],
) -> Result<Vec<Changes>> {
    backend.stage("find changes", || backend.find_changes(drawings))
}

/// Whether it pays to draw `pixels` pixels in place of the `usual` number.
fn saves(pixels: u32, usual: u32) -> bool {
    let [pixels, usual] = [pixels, usual].map(u64::from);
    5 * pixels <= RESTORED_FIFTHS * usual && pixels + MIN_SAVED <= usual
}

/// Whether the frame after `own` could gain from its being restored: if every pixel that both might
/// change went back to what it was.
fn may_be_undone(own: &Changes, next: &Changes) -> bool {
    let overlap = own.changed.intersection(next.changed).area() as u32;
    let both = overlap.min(own.pixels).min(next.pixels);
    saves((own.pixels - both).saturating_add(next.pixels - both), next.pixels)
}

impl<F: Frames> Disposals<F> {
    pub fn new() -> Self {
        Self { waiting: Vec::new(), cleared: Rect::EMPTY }
    }

    /// Takes some more frames, and gives the area that changes in them.
    pub fn add<B: GifWriting<Frames = F>>(
        &mut self,
        backend: &B,
        batches: &[Batch<F>],
    ) -> Result<usize> {
        let mut last = self.waiting.last().map(|last| last.frame.clone());
        let in_turn = |batch: &Batch<F>| Drawing::in_turn(&batch.frames, &mut last, Alpha::Binary);
        let drawings: Vec<_> = batches.iter().flat_map(in_turn).collect();
        let changes = compare(backend, &drawings)?;
        let area = changes.iter().map(|changes| changes.changed.area()).sum();
        let delays = batches.iter().flat_map(|batch| &batch.delays);
        for ((Drawing { frame, before, .. }, changes), &delay) in
            drawings.into_iter().zip(changes).zip(delays)
        {
            self.waiting.push(Compared { frame, delay, before, changes });
        }
        Ok(area)
    }

    /// The next `later` frames, each over what frame `first` is drawn on, wherever they can differ.
    fn against_base(&self, first: usize, later: usize) -> Vec<Drawing<F>> {
        let base = &self.waiting[first];
        let mut rect = base.changes.changed;
        let over_base = |next: &Compared<F>| {
            rect = rect.union(next.changes.changed);
            Drawing::over(next.frame.clone(), base.before.clone(), rect)
        };
        self.waiting[first + 1..].iter().take(later).map(over_base).collect()
    }

    /// For each frame that may be worth restoring, how the next differs from what it is drawn on.
    fn undoings<B: GifWriting<Frames = F>>(&self, backend: &B) -> Result<Vec<Option<Changes>>> {
        let is_likely = |&own: &usize| {
            let [own, next] = [own, own + 1].map(|frame| &self.waiting[frame]);
            own.before.is_some() && may_be_undone(&own.changes, &next.changes)
        };
        let likely: Vec<usize> = (0..self.waiting.len() - 1).filter(is_likely).collect();
        let mut undoings = vec![None; self.waiting.len() - 1];
        if !likely.is_empty() {
            let drawings: Vec<_> =
                likely.iter().flat_map(|&own| self.against_base(own, 1)).collect();
            let found = compare(backend, &drawings)?;
            likely.into_iter().zip(found).for_each(|(own, found)| undoings[own] = Some(found));
        }
        Ok(undoings)
    }

    /// The same for a frame that follows a restored one, and so is drawn on something earlier.
    fn undoing_in_chain<B: GifWriting<Frames = F>>(
        &self,
        backend: &B,
        own: usize,
        chain: &mut Chain,
    ) -> Result<Option<Changes>> {
        // Restoring a frame that changes nothing would gain nothing.
        let may_gain = self.waiting[own].changes.pixels > 0;
        if chain.undoings.is_empty() && may_gain && chain.started < MAX_CHAINS {
            chain.undoings = compare(backend, &self.against_base(own, usize::MAX))?.into();
            chain.started += 1;
        }
        Ok(chain.undoings.pop_front())
    }

    /// Has the frame after `own` drawn on what that is, if that pays. Says whether it did.
    fn try_restoring(&mut self, own: usize, undoing: Option<Changes>) -> bool {
        let usual = self.waiting[own + 1].changes.pixels;
        // A frame that is restored cannot also be wiped, so nothing may vanish.
        let pays = |changes: &Changes| changes.vanished.is_empty() && saves(changes.pixels, usual);
        let Some(changes) = undoing.filter(pays) else { return false };
        let before = self.waiting[own].before.clone();
        let next = &mut self.waiting[own + 1];
        next.before = before;
        next.changes = changes;
        true
    }

    /// Only a disposal can make a pixel transparent again. So a frame's rectangle also covers what
    /// vanishes in the next, which then redraws whatever else was wiped.
    fn place_one(&mut self, own: usize, restores: bool) -> Placed<F> {
        let vanishing = self.waiting.get(own + 1).map_or(Rect::EMPTY, |next| next.changes.vanished);
        let Compared { frame, delay, before, changes } = &self.waiting[own];
        let drawn = match self.cleared.is_empty() {
            true => changes.changed,
            false => changes.changed.union(self.cleared).intersection(changes.opaque),
        };
        let rect = drawn.union(vanishing).or_one_pixel();
        let (disposal, wiped) = match (restores, vanishing.is_empty()) {
            (true, _) => (DisposalMethod::Previous, Rect::EMPTY),
            (false, true) => (DisposalMethod::Keep, Rect::EMPTY),
            (false, false) => (DisposalMethod::Background, rect),
        };
        let cleared = std::mem::replace(&mut self.cleared, wiped);
        let drawing = Drawing { cleared, ..Drawing::over(frame.clone(), before.clone(), rect) };
        Placed { drawing, delay: *delay, disposal }
    }

    /// Places the frames that wait, but for the latest unless it is the last.
    pub fn place<B: GifWriting<Frames = F>>(
        &mut self,
        backend: &B,
        is_last: bool,
    ) -> Result<Vec<Placed<F>>> {
        let latest = self.waiting.len() - 1;
        let mut placed = Vec::new();
        let mut chain = Chain::default();
        let mut restores = false;
        for (own, mut undoing) in self.undoings(backend)?.into_iter().enumerate() {
            if restores {
                undoing = self.undoing_in_chain(backend, own, &mut chain)?;
            } else {
                chain.undoings.clear();
            }
            restores = self.cleared.is_empty() && self.try_restoring(own, undoing);
            placed.push(self.place_one(own, restores));
        }
        placed.extend(is_last.then(|| self.place_one(latest, false)));
        self.waiting.drain(..placed.len());
        Ok(placed)
    }
}
