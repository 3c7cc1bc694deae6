//! Launches `kernels/tensor.cu`.

use std::ops::Range;

use super::driver::kernels::tensor::{GATHER, PACK_CLIP_8, PACK_CLIP_16, PACK_CLIP_32};
use super::driver::{Buffer, Launch, Queue};
use super::{Cuda, GpuFrames, ensure};
use crate::backend::params::{Address, GatherParams, PackClipParams};
use crate::options::{Clips, Elements};
use crate::pixels::{Depth, PixelFormat, Shape};
use crate::runtime::Result;

/// A form's [`Elements`], for any job on one GPU.
pub(crate) struct DeviceElements(pub(super) Buffer<u32>);

impl DeviceElements {
    pub fn new(cuda: &Cuda<'_>, elements: &Elements) -> Result<Self> {
        let buffer = cuda.queue.upload(elements.as_flattened())?;
        cuda.queue.wait().map(|()| Self(buffer))
    }
}

/// Writes `frames` into `clip`, as its frames from `first` on.
///
/// # Safety
/// A whole clip of this form must be writable there until the queue has drained.
pub(super) unsafe fn pack_clip(
    queue: &Queue<'_>,
    frames: &GpuFrames,
    first: usize,
    form: &Clips,
    elements: &DeviceElements,
    clip: Address<u8>,
) -> Result<()> {
    let Shape { count, .. } = frames.shape;
    let fits = frames.shape.size() == form.frames().size() && first + count <= form.frames().count;
    ensure(fits && frames.depth == Depth::Eight, "a clip has room for its frames")?;
    let spacing = form.spacing();
    let params = PackClipParams {
        frames: frames.address(),
        elements: elements.0.address(),
        clip: clip.add(first * spacing.frame * form.element_bytes()),
        frame_spacing: spacing.frame as u64,
        channel_spacing: spacing.channel as u64,
        pixel_spacing: spacing.pixel as u32,
        pixels: frames.shape.pixels() as u32,
    };
    let kernel = match form.element_bytes() {
        1 => &PACK_CLIP_8,
        2 => &PACK_CLIP_16,
        _ => &PACK_CLIP_32,
    };
    let mut launch = Launch::flat(frames.shape.pixels());
    launch.grid[2] = count as u32;
    // SAFETY: the sizes have been checked, and the spacing keeps inside a clip of this form.
    unsafe { queue.launch(kernel, launch, params) }
}

/// A caller's frames, with a byte for each channel.
#[derive(Clone, Copy)]
pub(super) struct Strided {
    pub pointer: u64,
    pub format: PixelFormat,
    /// Bytes from one frame, row, column or channel to the next.
    pub strides: [i64; 4],
}

impl Strided {
    fn address(&self, frame: usize) -> u64 {
        self.pointer.wrapping_add_signed(frame as i64 * self.strides[0])
    }

    /// Some frames of `size` where they are, if they lie as kernels read them.
    ///
    /// # Safety
    /// They must be readable until the work that uses them has drained.
    pub unsafe fn in_place(&self, size: Shape, frames: Range<usize>) -> Option<GpuFrames> {
        let address = self.address(frames.start);
        let shape = size.times(frames.len());
        let is_packed = self.format == PixelFormat::Rgba
            && self.strides[1..] == [4 * i64::from(size.width), 4, 1]
            && (shape.count == 1 || self.strides[0] == 4 * size.pixels() as i64)
            && address.is_multiple_of(4);
        let words = shape.pixels() * shape.count;
        // SAFETY: the caller vouches for the memory, and no stage writes its input.
        let buffer = || unsafe { Buffer::foreign(Address::from_raw(address), words) };
        is_packed.then(|| GpuFrames::filling(buffer(), shape, Depth::Eight))
    }

    /// Fills `frames` with those from `first` on.
    ///
    /// # Safety
    /// That many frames of their size must be readable there until the queue has drained.
    pub unsafe fn gather(&self, queue: &Queue<'_>, first: usize, frames: &GpuFrames) -> Result<()> {
        let params = GatherParams {
            source: Address::from_raw(self.address(first)),
            frames: frames.address(),
            strides: self.strides,
            width: frames.shape.width,
            height: frames.shape.height,
            channels: self.format.bytes() as u32,
            unused: 0,
        };
        // SAFETY: the caller vouches for the source, and `frames` has the shape given.
        unsafe { queue.launch(&GATHER, Launch::tiles(frames.shape), params) }
    }
}
