//! Buffers from the pools.
//!
//! A buffer may be dropped while its job's queued work still uses it. It then retires with the
//! job, and goes back to the pool only after the job's stream has drained.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use bytemuck::Pod;
use parking_lot::Mutex;

use super::event::Event;
use super::pool::{Block, Pool};
use super::status::report;
use crate::backend::params::Address;
use crate::runtime::{Error, Result};

pub(super) struct Retired {
    pub pool: Arc<Pool>,
    pub blocks: Mutex<Vec<Block>>,
}

impl Retired {
    pub fn bytes(&self) -> u64 {
        self.blocks.lock().iter().map(|block| block.bytes).sum()
    }

    /// Takes back a block of this size, if there is one.
    pub fn reuse(&self, bytes: u64) -> Option<Block> {
        let mut blocks = self.blocks.lock();
        let at = blocks.iter().position(|block| block.bytes == bytes && self.pool.reuses)?;
        Some(blocks.swap_remove(at))
    }

    pub fn release(&self) {
        let blocks = std::mem::take(&mut *self.blocks.lock());
        blocks.into_iter().for_each(|block| self.pool.give(block));
    }

    /// For when it is not known whether the job's streams have drained.
    pub fn discard(&self) {
        let blocks = std::mem::take(&mut *self.blocks.lock());
        blocks.into_iter().for_each(|block| self.pool.discard(block));
    }
}

impl Drop for Retired {
    fn drop(&mut self) {
        self.release();
    }
}

pub(super) struct Lease {
    pub block: Block,
    pool: Arc<Pool>,
    retired: Weak<Retired>,
    /// A caller's streams, whose work may use the block even after the lease has been dropped.
    readers: Mutex<Vec<usize>>,
    /// Whether the work of any stream may.
    is_shared: AtomicBool,
}

impl Lease {
    pub fn new(block: Block, retired: &Arc<Retired>) -> Self {
        let pool = retired.pool.clone();
        let retired = Arc::downgrade(retired);
        Self { block, pool, retired, readers: Mutex::default(), is_shared: false.into() }
    }

    /// The ends of the work that a caller has queued on the block.
    fn last_uses(&mut self) -> Result<Vec<Event>> {
        let context = &self.pool.context;
        if *self.is_shared.get_mut() {
            return Event::after_all(context).map(Vec::from_iter);
        }
        // SAFETY: the contract of `Buffer::add_reader`.
        let mark = |&stream: &usize| unsafe { Event::after(context, stream as _) };
        self.readers.get_mut().iter().map(mark).collect()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let block = std::mem::take(&mut self.block);
        match (self.last_uses(), self.retired.upgrade()) {
            (Err(error), _) => {
                report(Err(error));
                self.pool.discard(block);
            }
            (Ok(events), _) if !events.is_empty() => self.pool.give_after(block, events),
            (_, Some(retired)) => retired.blocks.lock().push(block),
            (_, None) => self.pool.give(block),
        }
    }
}

/// Items in device memory.
pub(crate) struct Buffer<T> {
    address: Address<T>,
    length: usize,
    /// `None` if the memory is a caller's.
    lease: Option<Lease>,
}

impl<T: Pod> Buffer<T> {
    pub(super) fn leased(lease: Lease, length: usize) -> Self {
        Self { address: Address::from_raw(lease.block.address), length, lease: Some(lease) }
    }

    /// # Safety
    /// `length` items at `address` must be good for the work that uses them, until that has drained.
    pub unsafe fn foreign(address: Address<T>, length: usize) -> Self {
        Self { address, length, lease: None }
    }

    pub fn address(&self) -> Address<T> {
        self.address
    }

    /// Keeps pooled memory from being reused until the work that is on `stream` when the buffer is
    /// dropped has finished. The job that made the buffer must have ended.
    ///
    /// # Safety
    /// `stream` must be live in the buffer's context until then, or be 0 for the default one.
    pub unsafe fn add_reader(&self, stream: usize) {
        if let Some(mut readers) = self.lease.as_ref().map(|lease| lease.readers.lock())
            && !readers.contains(&stream)
        {
            readers.push(stream);
        }
    }

    /// As [`Self::add_reader`], for every stream of the context.
    pub fn share(&self) {
        self.lease.as_ref().inspect(|lease| lease.is_shared.store(true, Relaxed));
    }

    pub fn is_shared(&self) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.is_shared.load(Relaxed))
    }

    pub fn readers(&self) -> Vec<usize> {
        self.lease.as_ref().map(|lease| lease.readers.lock().clone()).unwrap_or_default()
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// The address of `length` items from `offset` on, if the buffer has them.
    pub(super) fn range(&self, offset: usize, length: usize) -> Result<u64> {
        if offset + length > self.length {
            return Err(Error::internal("a copy reaches outside its buffer"));
        }
        Ok(self.address.add(offset).raw())
    }
}

/// Page-locked host memory, holding whatever was last put there.
pub(crate) struct Pinned<T> {
    pub(super) lease: Lease,
    pub(super) length: usize,
    pub(super) item: PhantomData<T>,
}

impl<T> Pinned<T> {
    /// Keeps no more than the first `length` items.
    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }

    /// Notes that no queued work uses it, so that it can go straight back to the pool.
    pub(super) fn idle(mut self) -> Self {
        self.lease.retired = Weak::new();
        self
    }
}

impl<T: Pod> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the driver aligns a block for any type. It is long enough and ours alone, and any
        // bytes are a valid `T`. `Queue` gives a `Pinned` out only when no copy of it is in flight.
        unsafe { std::slice::from_raw_parts(self.lease.block.address as *const T, self.length) }
    }
}

impl<T: Pod> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.lease.block.address as *mut T, self.length) }
    }
}
