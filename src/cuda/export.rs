//! Frames that stay on the GPU, for the caller's own kernels.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::driver::{Rows2d, device_of};
use super::tensor::Strided;
use super::{Cuda, Gpu, GpuFrames};
use crate::backend::Frames;
use crate::pixels::{Depth, PixelFormat, Shape, Timeline};
use crate::runtime::{Error, Result};

/// Frames of 8-bit straight-alpha RGBA in device memory, in the device's primary context.
///
/// Row `y` of frame `n` starts at `pointer() + (n * height() + y) * pitch()`, unless you have
/// given [strides of your own](Self::from_raw_strided).
///
/// # Stream ordering
///
/// The frames are complete when [`Job::device_frames`](crate::Job::device_frames) returns, so any
/// stream may read them at once. Dropping them gives their memory back to the engine's pool, so
/// either wait for your own work on them first, or name its stream with [`Self::record_stream`].
///
/// ```no_run
/// use frameseam::{Backend, Composite, Engine, Seamcarve};
///
/// let engine = Engine::builder().backend(Backend::Cuda).build()?;
/// let gif = std::fs::read("in.gif")?;
/// let frames = engine.composite(&gif, &Composite::new()).device_frames()?.value;
/// println!("{} frames at {:#x}", frames.count(), frames.pointer());
/// // They are an input too.
/// let carved = engine.seamcarve(&frames, &Seamcarve::new().width(100)).device_frames()?.value;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// It needs the `cuda` feature.
pub struct DeviceFrames {
    pub(crate) shape: Shape,
    pub(crate) timeline: Option<Timeline>,
    pub(super) memory: Memory,
}

pub(super) enum Memory {
    Pooled(GpuFrames, Arc<Gpu>),
    Foreign { pointer: u64, pitch: usize, stream: usize, writable: bool },
    Strided { frames: Strided, stream: usize },
}

impl DeviceFrames {
    /// Wraps the caller's own memory as an input. A job reads it only after all work that is
    /// queued on `stream` (a `CUstream`; 0 is the default stream) when the job runs, and has
    /// finished with it on return.
    ///
    /// # Safety
    ///
    /// For as long as the value lives, `pointer` must address `count * height` rows of `pitch`
    /// bytes that the engine's device can read, and `stream` must be live in its primary context.
    pub unsafe fn from_raw(
        pointer: u64,
        pitch: usize,
        width: u32,
        height: u32,
        count: usize,
        stream: usize,
    ) -> Self {
        let memory = Memory::Foreign { pointer, pitch, stream, writable: false };
        Self { shape: Shape { width, height, count }, timeline: None, memory }
    }

    /// As [`Self::from_raw`], for memory that [`Job::write_device`](crate::Job::write_device) may
    /// also write. A job writes only after the work that is queued on `stream`, and leaves the
    /// padding between rows alone.
    ///
    /// # Safety
    ///
    /// As for `from_raw`. The device must also be able to write the memory, and while a job does,
    /// nothing else may use it, that job's input included.
    pub unsafe fn from_raw_mut(
        pointer: u64,
        pitch: usize,
        width: u32,
        height: u32,
        count: usize,
        stream: usize,
    ) -> Self {
        let memory = Memory::Foreign { pointer, pitch, stream, writable: true };
        Self { shape: Shape { width, height, count }, timeline: None, memory }
    }

    /// As [`Self::from_raw`], for any tensor of bytes. `strides` has the bytes from one frame, row,
    /// column and channel to the next, which may be 0 or negative. RGBA that lies back to back is
    /// read where it is.
    ///
    /// # Safety
    ///
    /// As for `from_raw`, for every byte that the strides reach.
    pub unsafe fn from_raw_strided(
        pointer: u64,
        strides: [i64; 4],
        format: PixelFormat,
        width: u32,
        height: u32,
        count: usize,
        stream: usize,
    ) -> Self {
        let memory = Memory::Strided { frames: Strided { pointer, format, strides }, stream };
        Self { shape: Shape { width, height, count }, timeline: None, memory }
    }

    /// The GPU that holds the frames, by its place in [`devices`](crate::devices).
    ///
    /// # Errors
    /// Fails if it is your own memory and the driver does not know its address.
    pub fn device(&self) -> Result<u32> {
        match &self.memory {
            Memory::Pooled(_, gpu) => Ok(gpu.device()),
            Memory::Foreign { .. } | Memory::Strided { .. } => device_of(self.pointer()),
        }
    }

    /// Says that work on `stream` (a `CUstream`; 0 is the default stream) reads the frames, before
    /// or after you queue it. They may then be dropped at any time: their memory is not reused
    /// until the work that is queued there by then has finished. The drop does not wait for that,
    /// unless the engine is gone too. [`Job::write_device`](crate::Job::write_device) also writes
    /// over the frames only after that stream's work.
    ///
    /// It does nothing for your own memory, which dropping leaves alone.
    ///
    /// # Safety
    ///
    /// `stream` must be live in the primary context of the frames' device until they are dropped.
    pub unsafe fn record_stream(&self, stream: usize) {
        if let Memory::Pooled(frames, _) = &self.memory {
            // SAFETY: the caller vouches for the stream, and no job keeps frames that it borrowed.
            unsafe { frames.buffer.add_reader(stream) };
        }
    }

    /// As [`Self::record_stream`], for every stream of the device's primary context, so that none
    /// has to outlive the frames. That work may write them too: a job that reads them waits for it.
    ///
    /// With a driver before CUDA 12.5, the drop waits as well. Neither may come while a stream is
    /// capturing a graph, which would spoil the capture.
    pub fn record_all_streams(&self) {
        if let Memory::Pooled(frames, _) = &self.memory {
            frames.buffer.share();
        }
    }

    /// The device address (a `CUdeviceptr`) of the first pixel.
    pub fn pointer(&self) -> u64 {
        self.rows(0..0).address
    }

    /// Bytes from one row to the next.
    pub fn pitch(&self) -> usize {
        match self.memory {
            Memory::Pooled(..) => 4 * self.shape.width as usize,
            Memory::Foreign { pitch, .. } => pitch,
            Memory::Strided { frames, .. } => frames.strides[1].unsigned_abs() as usize,
        }
    }

    /// Width in pixels.
    pub fn width(&self) -> u32 {
        self.shape.width
    }

    /// Height in pixels.
    pub fn height(&self) -> u32 {
        self.shape.height
    }

    /// The number of frames.
    pub fn count(&self) -> usize {
        self.shape.count
    }

    /// How long each frame is shown. Empty unless one job made all of them.
    pub fn delays(&self) -> Vec<Duration> {
        self.timeline.as_ref().map(Timeline::durations).unwrap_or_default()
    }

    pub(crate) fn format(&self) -> PixelFormat {
        match self.memory {
            Memory::Strided { frames, .. } => frames.format,
            _ => PixelFormat::Rgba,
        }
    }

    pub(super) fn rows(&self, frames: Range<usize>) -> Rows2d {
        let base = match &self.memory {
            Memory::Pooled(frames, _) => frames.address().raw(),
            Memory::Foreign { pointer, .. } => *pointer,
            Memory::Strided { frames, .. } => frames.pointer,
        };
        let pitch = self.pitch();
        let width = self.shape.width as usize;
        let height = self.shape.height as usize;
        Rows2d {
            address: base + (frames.start * height * pitch) as u64,
            pitch,
            width,
            height: frames.len() * height,
        }
    }

    /// Checks that a job can use the memory, and makes the job wait for the caller's work on it.
    pub(super) fn lend_to(&self, cuda: &Cuda<'_>) -> Result<()> {
        match &self.memory {
            Memory::Pooled(_, gpu) if gpu.device() != cuda.gpu.device() => {
                Err(Error::options("the frames are on another device than the job"))
            }
            Memory::Pooled(frames, _) if frames.buffer.is_shared() => {
                cuda.queue.wait_for_all_streams()
            }
            Memory::Pooled(..) => Ok(()),
            Memory::Foreign { pitch, .. } if *pitch < 4 * self.shape.width as usize => {
                let shape = self.shape;
                Err(Error::input(format!(
                    "a pitch of {pitch} bytes is too short for {shape} frames"
                )))
            }
            // SAFETY: the contract of `from_raw`.
            Memory::Foreign { stream, .. } | Memory::Strided { stream, .. } => unsafe {
                cuda.queue.wait_for_stream(*stream)
            },
        }
    }

    /// The `wanted` frames, which are in order and at least one.
    pub(crate) fn import(&self, cuda: &Cuda<'_>, wanted: &[usize]) -> Result<GpuFrames> {
        self.lend_to(cuda)?;
        let runs = wanted.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len());
        let runs: Vec<Range<usize>> = runs.collect();
        let in_place = match (&self.memory, &runs[..]) {
            (Memory::Pooled(frames, _), [run]) => Some(frames.slice(run.clone())),
            // SAFETY: the contract of `from_raw_strided`, and the job borrows `self` until it has drained.
            (Memory::Strided { frames, .. }, [run]) => unsafe {
                frames.in_place(self.shape, run.clone())
            },
            _ => None,
        };
        if let Some(frames) = in_place {
            return Ok(frames);
        }
        let frames = GpuFrames::new(&cuda.queue, self.shape.times(wanted.len()), Depth::Eight)?;
        let mut copied = 0;
        for run in runs {
            let target = frames.slice(copied..copied + run.len());
            copied += run.len();
            // SAFETY: the target is the job's own, and it borrows `self` until its queue has drained.
            // If a pulled job is leaked instead, a read may be left in flight, but no write.
            unsafe {
                match &self.memory {
                    Memory::Strided { frames, .. } => {
                        frames.gather(&cuda.queue, run.start, &target)?
                    }
                    _ => cuda.queue.copy_rows(self.rows(run), target.rows())?,
                }
            }
        }
        Ok(frames)
    }
}

impl Cuda<'_> {
    /// Room for a job's whole result.
    pub fn allocate(&self, shape: Shape) -> Result<DeviceFrames> {
        let frames = GpuFrames::new(&self.queue, shape, Depth::Eight)?;
        let memory = Memory::Pooled(frames, Arc::clone(&self.gpu));
        Ok(DeviceFrames { shape, timeline: None, memory })
    }
}

impl fmt::Debug for DeviceFrames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceFrames({} of {} at {:#x})", self.shape.count, self.shape, self.pointer())
    }
}
