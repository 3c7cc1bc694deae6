//! A tensor of clips or images that stays on the GPU, for the caller's model.

use std::fmt;
use std::sync::Arc;

use super::driver::{Buffer, device_of};
use super::{Cuda, DeviceElements, Gpu, GpuFrames, ensure, tensor};
use crate::backend::params::Address;
use crate::options::Clips;
use crate::runtime::{Error, ErrorKind, Result};

/// One tensor in device memory, in the device's primary context, from
/// [`Engine::device_clips`](crate::Engine::device_clips) or
/// [`Engine::device_images`](crate::Engine::device_images). Its clips or images lie back to back, in the
/// form that was asked for.
///
/// It is complete, so any stream may use it at once. It may be dropped at any time, on the terms of
/// [`DeviceFrames::record_all_streams`](crate::DeviceFrames::record_all_streams). It needs the `cuda` feature.
pub struct DeviceClips {
    tensor: Buffer<u8>,
    owner: Owner,
}

enum Owner {
    Pool(Arc<Gpu>),
    Caller { device: u32, stream: usize },
}

impl DeviceClips {
    /// Wraps the caller's own memory, for [`Engine::write_device_images`](crate::Engine::write_device_images).
    /// That writes only after the work that is queued on `stream` (a `CUstream`; 0 is the default stream).
    ///
    /// # Errors
    /// Fails if the driver does not know the address.
    ///
    /// # Safety
    /// For as long as the value lives, `pointer` must address `bytes` that its device can write, and
    /// `stream` must be live in that device's primary context. Nothing else may use them during a call.
    pub unsafe fn from_raw_mut(pointer: u64, bytes: usize, stream: usize) -> Result<Self> {
        let owner = Owner::Caller { device: device_of(pointer)?, stream };
        // SAFETY: the caller vouches for the memory, and each call drains before its borrow ends.
        Ok(Self { tensor: unsafe { Buffer::foreign(Address::from_raw(pointer), bytes) }, owner })
    }

    /// The device address (a `CUdeviceptr`) of the first element.
    pub fn pointer(&self) -> u64 {
        // From here on, any stream may have work on it.
        self.tensor.share();
        self.tensor.address().raw()
    }

    /// The GPU that holds it, by its place in [`devices`](crate::devices).
    pub fn device(&self) -> u32 {
        match &self.owner {
            Owner::Pool(gpu) => gpu.device(),
            Owner::Caller { device, .. } => *device,
        }
    }

    /// Room for `count` clips. `form` has been checked.
    pub(crate) fn new(cuda: &Cuda<'_>, form: &Clips, count: usize) -> Result<Self> {
        let bytes = form.bytes().checked_mul(count).filter(|&bytes| bytes <= isize::MAX as usize);
        let bytes = bytes.ok_or_else(|| {
            Error::new(ErrorKind::OutOfMemory, "the tensor is too large for any GPU")
        })?;
        Ok(Self { tensor: cuda.queue.buffer(bytes)?, owner: Owner::Pool(Arc::clone(&cuda.gpu)) })
    }

    /// Refuses a tensor that is not for `count` clips, and otherwise waits for the caller's work on it.
    pub(crate) fn make_ready(&self, cuda: &Cuda<'_>, form: &Clips, count: usize) -> Result<()> {
        form.check_tensor(self.tensor.length(), count)?;
        if !self.tensor.address().raw().is_multiple_of(form.element_bytes() as u64) {
            return Err(Error::options("the tensor is not aligned for its elements"));
        }
        match self.owner {
            // SAFETY: the contract of `from_raw_mut`.
            Owner::Caller { stream, .. } => unsafe { cuda.queue.wait_for_stream(stream)? },
            Owner::Pool(_) if self.tensor.is_shared() => cuda.queue.wait_for_all_streams()?,
            Owner::Pool(_) => {}
        }
        cuda.queue.wait()
    }

    /// Where a clip begins.
    pub(super) fn clip(&self, number: usize, form: &Clips) -> Result<Address<u8>> {
        let start = number * form.bytes();
        ensure(start + form.bytes() <= self.tensor.length(), "a tensor has room for its clips")?;
        Ok(self.tensor.address().add(start))
    }

    /// Queues the writing of `frames` into a clip, as its frames from `first` on. No other job may
    /// be writing that clip.
    pub(crate) fn write(
        &self,
        cuda: &Cuda<'_>,
        form: &Clips,
        elements: &DeviceElements,
        (clip, first): (usize, usize),
        frames: &GpuFrames,
    ) -> Result<()> {
        if cuda.gpu.device() != self.device() {
            return Err(Error::options("the job's engine is on another device than the tensor"));
        }
        // SAFETY: that is a whole clip of this form.
        unsafe {
            tensor::pack_clip(&cuda.queue, frames, first, form, elements, self.clip(clip, form)?)
        }
    }

    /// Queues the zeroing of a clip.
    pub(crate) fn clear(&self, cuda: &Cuda<'_>, form: &Clips, clip: usize) -> Result<()> {
        cuda.queue.clear_part(&self.tensor, clip * form.bytes(), form.bytes())
    }
}

impl fmt::Debug for DeviceClips {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "DeviceClips({} bytes at {:#x})",
            self.tensor.length(),
            self.tensor.address().raw()
        )
    }
}
