//! A job's frames as textures, for the caller's own kernels.

use std::fmt;
use std::sync::Arc;

use super::driver::{Array, Sampling, Texture};
use super::export::{DeviceFrames, Memory};
use super::{Cuda, GpuPolicy};
use crate::pixels::Edge;
use crate::runtime::{Error, Result};

impl DeviceFrames {
    /// Copies one of a job's frames into a CUDA array and makes a texture object on it. The copy
    /// is complete on return. Arrays are not counted against the engine's memory cap.
    ///
    /// # Errors
    /// `BadOptions` if there is no such frame, and `Limit` if it is larger than the device's arrays
    /// (131,072 by 65,536 on today's).
    pub fn texture(&self, frame: usize, options: TextureOptions) -> Result<DeviceTexture> {
        let Memory::Pooled(_, gpu) = &self.memory else {
            return Err(Error::options("textures are made only from frames that a job returned"));
        };
        if frame >= self.shape.count {
            let last = self.shape.count - 1;
            return Err(Error::options(format!("there is no frame {frame}: the last is {last}")));
        }
        let array = Array::new(&gpu.resources.context, self.shape.width, self.shape.height)?;
        let cuda = Cuda::new(gpu.claim(), Arc::default(), GpuPolicy::default())?;
        // SAFETY: the frame is ours, and the queue drains before this returns.
        unsafe { cuda.queue.copy_to_array(self.rows(frame..frame + 1), &array)? };
        cuda.queue.wait()?;
        Ok(DeviceTexture { texture: Texture::of_array(&array, options.0)?, array })
    }
}

/// How a [`DeviceTexture`] is sampled. Default: the nearest texel, clamped at the edges.
/// It needs the `cuda` feature.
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
/// kernels before you drop it. It needs the `cuda` feature.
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
