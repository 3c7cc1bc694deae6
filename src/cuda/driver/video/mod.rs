//! The card's video decoders, which NVIDIA calls NVDEC, and a bounded pool of them.
//!
//! A decoder takes about 40 ms to make and 200 ms to destroy, so they are kept. An idle one lies in the
//! pool of device memory as a block does: it counts against the cap, and goes when its room is needed.

pub mod abi;
pub mod decoder;
pub mod library;

use std::sync::Arc;

use cust::sys;
use decoder::Support;
pub(crate) use decoder::{Codec, Decoder, Kind};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Queue;
use super::pool::Pool;
use crate::pixels::Shape;
use crate::runtime::{ErrorKind, POLL, Result, Runtime};

/// For each of the card's engines, the most decoders of one kind, and of all kinds together. With
/// two, one has a picture ready whenever the other's is done.
const OF_A_KIND: usize = 2;
const IN_ALL: usize = 6;

/// The kind of each decoder that exists or is being made.
#[derive(Default)]
struct Census {
    kinds: Mutex<Vec<Kind>>,
    changed: Condvar,
}

/// One entry of the census.
struct Entry(Arc<Census>, Kind);

impl Drop for Entry {
    fn drop(&mut self) {
        let mut kinds = self.0.kinds.lock();
        if let Some(at) = kinds.iter().position(|&kind| kind == self.1) {
            kinds.swap_remove(at);
        }
        self.0.changed.notify_all();
    }
}

/// A decoder that belongs to a pool.
pub(super) struct Pooled {
    pub decoder: Decoder,
    _entry: Entry,
}

pub(super) struct Decoders {
    /// Of device memory.
    pool: Arc<Pool>,
    census: Arc<Census>,
    /// For each codec that has been asked about.
    support: Mutex<Vec<(Codec, Option<Support>)>>,
}

impl Decoders {
    pub fn new(pool: Arc<Pool>) -> Self {
        Self { pool, census: Arc::default(), support: Mutex::default() }
    }

    /// `None` if the card does not decode such pictures.
    fn kind_for(&self, codec: Codec, size: Shape) -> Result<Option<(Kind, Support)>> {
        let mut known = self.support.lock();
        if !known.iter().any(|&(other, _)| other == codec) {
            let support = match Support::of(&self.pool.context, codec) {
                Err(error) if error.kind() != ErrorKind::DeviceLost => None,
                found => found?,
            };
            known.push((codec, support));
        }
        let support =
            known.iter().find(|&&(other, _)| other == codec).and_then(|&(_, support)| support);
        let kind = Kind::new(codec, size);
        Ok(support.filter(|it| it.takes(size) && it.takes(kind.max_size())).map(|it| (kind, it)))
    }

    /// Waits if there are as many as there may be. `None` if the cap leaves no room for one.
    fn take(&self, kind: Kind, engines: usize, runtime: &Runtime<'_>) -> Result<Option<Pooled>> {
        let mut kinds = self.census.kinds.lock();
        loop {
            if let Some(idle) = self.pool.take_idle_decoder(kind) {
                return Ok(Some(idle));
            }
            let may_grow =
                kinds.iter().filter(|&&other| other == kind).count() < OF_A_KIND * engines;
            if may_grow && kinds.len() < IN_ALL * engines {
                break;
            }
            runtime.stop.check()?;
            if !may_grow || !MutexGuard::unlocked(&mut kinds, || self.pool.free_oldest_decoder()) {
                self.census.changed.wait_for(&mut kinds, POLL);
            }
        }
        kinds.push(kind);
        drop(kinds);
        let entry = Entry(self.census.clone(), kind);
        self.pool.with_room(kind.device_bytes(), runtime, || {
            let decoder = Decoder::new(self.pool.context.clone(), kind)?;
            Ok(Pooled { decoder, _entry: entry })
        })
    }

    fn give(&self, pooled: Pooled) {
        let has_failed = pooled.decoder.has_failed;
        let block = pooled.into();
        if has_failed {
            self.pool.discard(block)
        } else {
            self.pool.give(block)
        }
        // With the lock, a job that has just found none is waiting by now.
        let _kinds = self.census.kinds.lock();
        self.census.changed.notify_one();
    }

    /// Makes sure that there is a decoder for such pictures for each engine, if the card takes them.
    pub fn warm(&self, codec: Codec, size: Shape) -> Result<()> {
        let Some((kind, Support { engines, .. })) = self.kind_for(codec, size)? else {
            return Ok(());
        };
        let runtime = Runtime::default();
        let existing = self.census.kinds.lock().iter().filter(|&&other| other == kind).count();
        let mut made = Vec::new();
        let mut outcome = Ok(());
        for _ in 0..if existing < engines { engines } else { 0 } {
            match self.take(kind, engines, &runtime) {
                Ok(Some(pooled)) => made.push(pooled),
                other => {
                    outcome = other.map(drop);
                    break;
                }
            }
        }
        made.into_iter().for_each(|pooled| self.give(pooled));
        outcome
    }
}

/// A job's use of one or more decoders of one kind.
pub(crate) struct Borrowed<'q, 'a> {
    queue: &'q Queue<'a>,
    pub kind: Kind,
    pooled: Vec<Pooled>,
}

impl<'a> Queue<'a> {
    pub fn can_decode(&self, codec: Codec, size: Shape) -> Result<bool> {
        Ok(self.resources.decoders.kind_for(codec, size)?.is_some())
    }

    /// Decoders that are ready for pictures of this size. There is one, and more while others are
    /// idle and `pictures` would not fit in their surfaces. `None` if the host must decode them.
    pub fn decoders(
        &self,
        codec: Codec,
        size: Shape,
        pictures: usize,
    ) -> Result<Option<Borrowed<'_, 'a>>> {
        /// With more, the calls to the driver would take longer than the decoding.
        const MAX_DECODERS: usize = 3;
        let decoders = &self.resources.decoders;
        let Some((kind, support)) = decoders.kind_for(codec, size)? else { return Ok(None) };
        let Some(first) = decoders.take(kind, support.engines, &self.runtime)? else {
            return Ok(None);
        };
        let wanted = pictures.div_ceil(kind.surfaces()).min(MAX_DECODERS);
        // On a busy card, the others are better left to other jobs.
        let is_quiet = decoders.pool.jobs() * wanted <= support.engines;
        let others = std::iter::from_fn(|| decoders.pool.take_idle_decoder(kind));
        let pooled =
            [first].into_iter().chain(others).take(if is_quiet { wanted } else { 1 }).collect();
        let mut borrowed = Borrowed { queue: self, kind, pooled };
        borrowed.pooled.iter_mut().try_for_each(|pooled| pooled.decoder.resize(size))?;
        Ok(Some(borrowed))
    }
}

impl Borrowed<'_, '_> {
    /// How many pictures they can have in hand.
    pub fn slots(&self) -> usize {
        self.pooled.len() * self.kind.surfaces()
    }

    /// A decoder and one of its surfaces. The decoders take turns.
    pub fn slot(&mut self, slot: usize) -> (&mut Decoder, usize) {
        let count = self.pooled.len();
        (&mut self.pooled[slot % count].decoder, slot / count)
    }
}

impl Drop for Borrowed<'_, '_> {
    fn drop(&mut self) {
        // After an error or a cancellation, a kernel may still be reading a surface.
        // SAFETY: the stream is live.
        let drained = self
            .queue
            .call("drain a stream", || unsafe { sys::cuStreamSynchronize(self.queue.stream()) });
        for mut pooled in self.pooled.drain(..) {
            pooled.decoder.has_failed |= drained.is_err();
            self.queue.resources.decoders.give(pooled);
        }
    }
}
