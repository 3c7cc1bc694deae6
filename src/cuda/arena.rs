//! One buffer and one upload for all that some launches need.

use bytemuck::Pod;

use super::driver::{Buffer, Pinned, Queue};
use super::ensure;
use crate::backend::params::{Address, NONE, SHARED_PICTURES, Spread};
use crate::runtime::Result;

/// Each part begins on a line of the GPU's cache.
const ALIGNMENT: usize = 128;

/// Bytes of an arena.
#[derive(Clone, Copy, Default)]
pub(super) struct Room {
    /// Those that the host fills.
    pub staged: usize,
    /// Those that kernels fill.
    pub scratch: usize,
}

impl Room {
    pub fn staged<T>(count: usize) -> Self {
        Self { staged: bytes_for::<T>(count), scratch: 0 }
    }

    pub fn scratch<T>(count: usize) -> Self {
        Self { staged: 0, scratch: bytes_for::<T>(count) }
    }

    pub fn holds(self, other: Self) -> bool {
        other.staged <= self.staged && other.scratch <= self.scratch
    }
}

impl std::ops::Add for Room {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { staged: self.staged + other.staged, scratch: self.scratch + other.scratch }
    }
}

fn bytes_for<T>(count: usize) -> usize {
    (count * size_of::<T>()).next_multiple_of(ALIGNMENT)
}

/// The buffer has what is staged, then the scratch that is zeroed, and from its end the other scratch.
pub(super) struct Arena {
    host: Pinned<u8>,
    device: Buffer<u8>,
    staged_end: usize,
    zeroed_end: usize,
    scratch_start: usize,
}

impl Arena {
    pub fn new(queue: &Queue<'_>, room: Room) -> Result<Self> {
        let bytes = room.staged + room.scratch;
        Ok(Self {
            device: queue.buffer(bytes)?,
            host: queue.pinned(room.staged)?,
            staged_end: 0,
            zeroed_end: room.staged,
            scratch_start: bytes,
        })
    }

    pub fn left(&self) -> Room {
        Room {
            staged: self.host.len() - self.staged_end,
            scratch: self.scratch_start - self.zeroed_end,
        }
    }

    fn check(&self, wanted: Room) -> Result<()> {
        ensure(self.left().holds(wanted), "an arena has the room that was worked out for it")
    }

    /// The place of the next items that are staged, for a caller that does not yet know how many it has.
    pub fn unstaged<T: Pod>(&mut self, max_count: usize) -> Result<&mut [T]> {
        self.check(Room::staged::<T>(max_count))?;
        Ok(bytemuck::cast_slice_mut(
            &mut self.host[self.staged_end..][..max_count * size_of::<T>()],
        ))
    }

    /// Stages the first of those.
    pub fn keep<T>(&mut self, count: usize) -> Address<T> {
        let address = self.device.address().add(self.staged_end).cast();
        self.staged_end += bytes_for::<T>(count);
        address
    }

    pub fn stage<T: Pod>(&mut self, items: &[T]) -> Result<Address<T>> {
        self.unstaged(items.len())?.copy_from_slice(items);
        Ok(self.keep(items.len()))
    }

    pub fn zeroed<T>(&mut self, count: usize) -> Result<Address<T>> {
        self.check(Room::scratch::<T>(count))?;
        let address = self.device.address().add(self.zeroed_end).cast();
        self.zeroed_end += bytes_for::<T>(count);
        Ok(address)
    }

    pub fn scratch<T>(&mut self, count: usize) -> Result<Address<T>> {
        self.check(Room::scratch::<T>(count))?;
        self.scratch_start -= bytes_for::<T>(count);
        Ok(self.device.address().add(self.scratch_start).cast())
    }

    /// Queues the upload and the zeroing. Keep the buffer until every kernel that uses it is queued.
    pub fn send(mut self, queue: &Queue<'_>) -> Result<Buffer<u8>> {
        let zeroed = self.host.len()..self.zeroed_end;
        self.host.truncate(self.staged_end);
        queue.send(self.host, &self.device, 0)?;
        if !zeroed.is_empty() {
            queue.clear_part(&self.device, zeroed.start, zeroed.len())?;
        }
        Ok(self.device)
    }
}

/// For pictures that take these numbers of blocks: how a launch is divided, and its grid.
pub(super) fn spread(blocks: impl ExactSizeIterator<Item = u32>) -> Result<(Spread, [u32; 3])> {
    let mut starts = [NONE; SHARED_PICTURES as usize];
    ensure(blocks.len() <= starts.len(), "a launch has a place for each of its pictures")?;
    let mut total = 0;
    for (start, blocks) in starts.iter_mut().zip(blocks) {
        *start = total;
        total += blocks;
    }
    Ok((Spread { starts }, [total, 1, 1]))
}
