//! A tensor of clips that stays on the GPU, for the caller's model.

use std::fmt;
use std::sync::Arc;

use super::driver::Buffer;
use super::{Cuda, Gpu, GpuFrames, tensor};
use crate::options::Clips;
use crate::runtime::{Error, ErrorKind, Result};

/// One tensor in device memory, in the device's primary context, from
/// [`Engine::device_clips`](crate::Engine::device_clips). Its clips lie back to back, in the form that
/// was asked for.
///
/// It is complete, so any stream may use it at once. It may be dropped at any time, on the terms of
/// [`DeviceFrames::record_all_streams`](crate::DeviceFrames::record_all_streams). It needs the `cuda` feature.
pub struct DeviceClips {
    tensor: Buffer<u8>,
    form: Clips,
    elements: Buffer<u32>,
    gpu: Arc<Gpu>,
}

impl DeviceClips {
    /// The device address (a `CUdeviceptr`) of the first element.
    pub fn pointer(&self) -> u64 {
        // From here on, any stream may have work on it.
        self.tensor.share();
        self.tensor.address().raw()
    }

    /// The GPU that holds it, by its place in [`devices`](crate::devices).
    pub fn device(&self) -> u32 {
        self.gpu.device()
    }

    /// Room for `count` clips. `form` has been checked.
    pub(crate) fn new(cuda: &Cuda<'_>, form: &Clips, count: usize) -> Result<Self> {
        let bytes = form.bytes().checked_mul(count).filter(|&bytes| bytes <= isize::MAX as usize);
        let bytes = bytes.ok_or_else(|| {
            Error::new(ErrorKind::OutOfMemory, "the clips are too large for any GPU")
        })?;
        let tensor = cuda.queue.buffer(bytes)?;
        let elements = cuda.queue.upload(form.elements().as_flattened())?;
        cuda.queue.wait()?;
        Ok(Self { tensor, form: form.clone(), elements, gpu: Arc::clone(&cuda.gpu) })
    }

    /// Queues the writing of `frames` into a clip, as its frames from `first` on. No other job may
    /// be writing that clip.
    pub(crate) fn write(
        &self,
        cuda: &Cuda<'_>,
        clip: usize,
        first: usize,
        frames: &GpuFrames,
    ) -> Result<()> {
        if cuda.gpu.device() != self.device() {
            return Err(Error::options("the job's engine is on another device than the clips"));
        }
        let place = (&self.tensor, clip * self.form.bytes());
        tensor::pack_clip(&cuda.queue, frames, first, &self.form, &self.elements, place)
    }

    /// Queues the zeroing of a clip.
    pub(crate) fn clear(&self, cuda: &Cuda<'_>, clip: usize) -> Result<()> {
        cuda.queue.clear_part(&self.tensor, clip * self.form.bytes(), self.form.bytes())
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
