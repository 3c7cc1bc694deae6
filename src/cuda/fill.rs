//! Writes a job's frames into the device memory where its caller wants them.

use super::driver::Buffer;
use super::export::{DeviceFrames, Memory};
use super::{Cuda, GpuFrames};
use crate::backend::Frames;
use crate::backend::params::Address;
use crate::pixels::{Depth, Shape, Timeline};
use crate::runtime::{Error, Result};

pub(crate) struct Filler<'f, 'a> {
    cuda: &'f Cuda<'a>,
    target: &'f mut DeviceFrames,
    /// The target as kernels can write it, if its rows lie back to back.
    packed: Option<GpuFrames>,
    filled: usize,
}

impl<'f, 'a> Filler<'f, 'a> {
    /// For frames of `shape`'s size, and at least as many.
    pub fn new(cuda: &'f Cuda<'a>, target: &'f mut DeviceFrames, shape: Shape) -> Result<Self> {
        target.lend_to(cuda)?;
        if target.shape.size() != shape.size() {
            let given = target.shape;
            return Err(Error::options(format!("the output is {shape} but the target is {given}")));
        }
        let packed = match target.memory {
            Memory::Pooled(ref frames, _) => {
                for stream in frames.buffer.readers() {
                    // SAFETY: the contract of `record_stream`.
                    unsafe { cuda.queue.wait_for_stream(stream)? };
                }
                Some(frames.clone())
            }
            Memory::Foreign { writable: false, .. } | Memory::Strided { .. } => {
                return Err(Error::options("the target is read-only; wrap it with `from_raw_mut`"));
            }
            Memory::Foreign { pointer, pitch, .. } => {
                let is_packed = pitch == 4 * shape.width as usize && pointer.is_multiple_of(4);
                let words = target.shape.pixels() * target.shape.count;
                // SAFETY: the contract of `from_raw_mut`. The job drains before its borrow ends.
                let buffer = || unsafe { Buffer::foreign(Address::from_raw(pointer), words) };
                is_packed.then(|| GpuFrames::filling(buffer(), target.shape, Depth::Eight))
            }
        };
        let filler = Self { cuda, target, packed, filled: 0 };
        filler.check_room(shape.count)?;
        filler.target.timeline = None;
        Ok(filler)
    }

    fn check_room(&self, frames: usize) -> Result<()> {
        let room = self.target.shape.count;
        if frames > room {
            let message =
                format!("the output has at least {frames} frames but the target holds {room}");
            return Err(Error::options(message));
        }
        Ok(())
    }

    /// The part that is still to be filled, if frames can be made right there.
    pub fn room(&self) -> Option<GpuFrames> {
        self.packed.as_ref().map(|frames| frames.slice(self.filled..frames.shape.count))
    }

    /// Copies frames in after those so far, unless they were made there.
    pub fn push(&mut self, frames: &GpuFrames) -> Result<()> {
        let end = self.filled + frames.shape.count;
        self.check_room(end)?;
        let place = self.target.rows(self.filled..end);
        self.filled = end;
        if place.address == frames.address().raw() {
            return Ok(());
        }
        // SAFETY: the place is inside the target, which is writable. A buffer of this job retires
        // only when the queue drains, and an input outlives it.
        unsafe { self.cuda.queue.copy_rows(frames.rows(), place) }
    }

    /// Waits for the frames, whose timing is `timeline`.
    pub fn finish(self, timeline: Timeline) -> Result<()> {
        self.cuda.queue.wait()?;
        self.target.timeline = (self.filled == self.target.shape.count).then_some(timeline);
        Ok(())
    }
}
