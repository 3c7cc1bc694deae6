//! Buffers from the pools.
//!
//! A buffer may be dropped while its job's queued work still uses it. It then retires with the
//! job, and goes back to the pool only after the job's stream has drained.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Weak};

use bytemuck::Pod;
use parking_lot::Mutex;

use super::pool::{Block, Pool};

pub(super) struct Retired {
    pub pool: Arc<Pool>,
    pub blocks: Mutex<Vec<Block>>,
}

impl Retired {
    pub fn release(&self) {
        let blocks = std::mem::take(&mut *self.blocks.lock());
        blocks.into_iter().for_each(|block| self.pool.give(block));
    }
}

impl Drop for Retired {
    fn drop(&mut self) {
        self.release();
    }
}

pub(super) struct Lease {
    pub block: Block,
    pub pool: Arc<Pool>,
    pub retired: Weak<Retired>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let block = std::mem::take(&mut self.block);
        match self.retired.upgrade() {
            Some(retired) => retired.blocks.lock().push(block),
            None => self.pool.give(block),
        }
    }
}

/// Device memory.
pub(crate) struct Buffer(pub(super) Lease);

impl Buffer {
    pub fn address(&self) -> u64 {
        self.0.block.address
    }

    pub(super) fn holds(&self, offset: usize, bytes: usize) -> bool {
        (offset + bytes) as u64 <= self.0.block.bytes
    }
}

/// Page-locked host memory, holding whatever was last put there.
pub(crate) struct Pinned<T> {
    pub(super) lease: Lease,
    pub(super) length: usize,
    pub(super) item: PhantomData<T>,
}

impl<T> Pinned<T> {
    /// Notes that no queued work uses it, so that it can go straight back to the pool.
    pub(super) fn settled(mut self) -> Self {
        self.lease.retired = Weak::new();
        self
    }
}

impl<T: Pod> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the block is page-aligned, long enough and ours alone, and any bytes are a valid
        // `T`. `Lane` gives a `Pinned` out only when no copy to or from it is in flight.
        unsafe { std::slice::from_raw_parts(self.lease.block.address as *const T, self.length) }
    }
}

impl<T: Pod> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.lease.block.address as *mut T, self.length) }
    }
}
