//! Frames that stay on the GPU, for the caller's own kernels.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::driver::{Array, Rows2d, Sampling, Texture};
use super::{Cuda, Gpu, GpuFrames};
use crate::backend::Frames;
use crate::input::{Data, Input};
use crate::model::{Depth, Edge, Error, Result, Shape, Timeline};

/// Frames of 8-bit straight-alpha RGBA in device memory, in the device's primary context.
///
/// Row `y` of frame `n` starts at `pointer() + (n * height() + y) * pitch()`.
///
/// # Stream ordering
///
/// The frames are complete when [`Job::device_frames`](crate::Job::device_frames) returns, so any
/// stream may read them at once. Dropping them gives their memory back to the engine's pool:
/// first wait for your own work on them.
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
pub struct DeviceFrames {
    pub(crate) shape: Shape,
    pub(crate) timeline: Option<Timeline>,
    memory: Memory,
}

enum Memory {
    Pooled(GpuFrames, Arc<Gpu>),
    Foreign { pointer: u64, pitch: usize, stream: usize },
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
        Self {
            shape: Shape { width, height, count },
            timeline: None,
            memory: Memory::Foreign { pointer, pitch, stream },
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

    /// How long each frame is shown. Empty for frames made by [`Self::from_raw`].
    pub fn delays(&self) -> Vec<Duration> {
        self.timeline.as_ref().map(Timeline::durations).unwrap_or_default()
    }

    /// Copies one of a job's frames into a CUDA array and makes a texture object on it. The copy
    /// is complete on return. Arrays are not counted against the engine's memory cap.
    pub fn texture(&self, frame: usize, options: TextureOptions) -> Result<DeviceTexture> {
        let Memory::Pooled(_, gpu) = &self.memory else {
            return Err(Error::options("textures are made only from frames that a job returned"));
        };
        if frame >= self.shape.count {
            return Err(Error::options(format!(
                "there is no frame {frame}: the last is {}",
                self.shape.count - 1
            )));
        }
        let array = Array::new(&gpu.resources.context, self.shape.width, self.shape.height)?;
        let cuda = Cuda::new(gpu, Arc::default())?;
        let _bound = cuda.queue.bind()?;
        // SAFETY: the frame is ours, and the queue drains before this returns.
        unsafe { cuda.queue.copy_to_array(self.rows(frame..frame + 1), &array)? };
        cuda.queue.wait()?;
        Ok(DeviceTexture { texture: Texture::of_array(&array, options.0)?, array })
    }

    fn rows(&self, frames: Range<usize>) -> Rows2d {
        let base = match &self.memory {
            Memory::Pooled(frames, _) => frames.address().raw(),
            Memory::Foreign { pointer, .. } => *pointer,
        };
        let (pitch, width, height) =
            (self.pitch(), self.shape.width as usize, self.shape.height as usize);
        Rows2d {
            address: base + (frames.start * height * pitch) as u64,
            pitch,
            width,
            height: frames.len() * height,
        }
    }

    /// The `wanted` frames, which are in order and at least one.
    pub(crate) fn import(&self, cuda: &Cuda<'_>, wanted: &[usize]) -> Result<GpuFrames> {
        let runs = wanted.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len());
        match (&self.memory, &runs.clone().collect::<Vec<_>>()[..]) {
            (Memory::Pooled(_, gpu), _)
                if gpu.resources.context.ordinal != cuda.gpu.resources.context.ordinal =>
            {
                return Err(Error::options("the frames are on another device than the engine's"));
            }
            (Memory::Pooled(frames, _), [run]) => return Ok(frames.slice(run.clone())),
            (Memory::Pooled(..), _) => {}
            _ if self.pitch() < 4 * self.shape.width as usize => {
                return Err(Error::input(format!(
                    "a pitch of {} bytes is too short for {} frames",
                    self.pitch(),
                    self.shape
                )));
            }
            // SAFETY: the contract of `from_raw`.
            (Memory::Foreign { stream, .. }, _) => unsafe { cuda.queue.follow(*stream)? },
        }
        let frames = GpuFrames::new(&cuda.queue, self.shape.times(wanted.len()), Depth::Eight)?;
        let mut copied = 0;
        for run in runs {
            let target = frames.slice(copied..copied + run.len());
            copied += run.len();
            // SAFETY: the job borrows `self` until its queue has drained, and the target is its own.
            unsafe { cuda.queue.copy_rows(self.rows(run), target.rows())? };
        }
        Ok(frames)
    }
}

impl Cuda<'_> {
    /// Room for a job's whole result.
    pub fn allocate(&self, shape: Shape) -> Result<GpuFrames> {
        GpuFrames::new(&self.queue, shape, Depth::Eight)
    }

    /// Copies `from` to `to`, unless it was made there.
    pub fn place(&self, from: &GpuFrames, to: &GpuFrames) -> Result<()> {
        if from.address().raw() == to.address().raw() {
            return Ok(());
        }
        // SAFETY: a buffer of this job retires only when the queue drains, and an input outlives it.
        unsafe { self.queue.copy_rows(from.rows(), to.slice(0..from.shape.count).rows()) }
    }

    pub fn export(&self, frames: GpuFrames, timeline: Timeline) -> Result<DeviceFrames> {
        self.queue.wait()?;
        Ok(DeviceFrames {
            shape: frames.shape,
            timeline: Some(timeline),
            memory: Memory::Pooled(frames, self.gpu.clone()),
        })
    }
}

impl<'a> From<&'a DeviceFrames> for Input<'a> {
    fn from(frames: &'a DeviceFrames) -> Self {
        Self::of(Data::Device(frames))
    }
}

impl fmt::Debug for DeviceFrames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceFrames({} of {} at {:#x})", self.shape.count, self.shape, self.pointer())
    }
}

/// How a [`DeviceTexture`] is sampled. Default: the nearest texel, clamped at the edges.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct TextureOptions(Sampling);

impl TextureOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Turns linear filtering on or off.
    pub fn linear(self, linear: bool) -> Self {
        Self(Sampling { linear, ..self.0 })
    }

    /// What lies outside the frame.
    pub fn edge(self, edge: Edge) -> Self {
        Self(Sampling { border: edge == Edge::Border, ..self.0 })
    }
}

/// One frame as a CUDA array with a texture object. Read it with `tex2D<float4>`, which gives
/// straight-alpha RGBA from 0 to 1; coordinates are in pixels, with centres at +0.5. Wait for your
/// kernels before you drop it.
pub struct DeviceTexture {
    texture: Texture,
    array: Array,
}

impl DeviceTexture {
    /// The `CUtexObject`, to pass to a kernel as a `cudaTextureObject_t`.
    pub fn object(&self) -> u64 {
        self.texture.handle
    }

    /// The `CUarray`, of four 8-bit channels.
    pub fn array(&self) -> usize {
        self.array.handle()
    }
}

impl fmt::Debug for DeviceTexture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceTexture({})", self.object())
    }
}
