//! What a job reads.

use std::fmt;
use std::time::Duration;

use super::gpu;
use crate::decode::Memory;
use crate::model::{Delay, Shape};

/// A picture or animation to work on. It borrows its data.
///
/// Bytes convert into one, so `&bytes` can be passed wherever an `Input` is wanted.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub(super) data: Data<'a>,
    pub(super) delay: Delay,
}

#[derive(Clone, Copy)]
pub(super) enum Data<'a> {
    Encoded(&'a [u8]),
    Memory(Memory<'a>),
    Device(&'a gpu::DeviceFrames),
}

impl<'a> Input<'a> {
    /// The bytes of a file: GIF, PNG, APNG, JPEG, WebP, TIFF, BMP, Y4M and others. The kind is read
    /// from the bytes.
    pub fn encoded(bytes: &'a [u8]) -> Self {
        Self::of(Data::Encoded(bytes))
    }

    /// One or more frames of 8-bit straight-alpha RGBA, back to back.
    pub fn rgba(width: u32, height: u32, pixels: &'a [u8]) -> Self {
        Self::of(Data::Memory(Memory::Rgba(Shape::still(width, height), pixels)))
    }

    /// How long each frame is shown, for frames that bring no timing of their own. Default: 100 ms.
    #[must_use]
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay: Delay::new(delay), ..self }
    }

    pub(super) fn of(data: Data<'a>) -> Self {
        Self { data, delay: Delay::DEFAULT }
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Input<'a> {
    fn from(bytes: &'a T) -> Self {
        Self::encoded(bytes.as_ref())
    }
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").finish_non_exhaustive()
    }
}
