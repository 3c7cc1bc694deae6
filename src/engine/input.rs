//! What a job reads.

use std::fmt;
use std::ops::Deref;
use std::path::Path;
use std::time::Duration;

use image::{DynamicImage, ImageBuffer, PixelWithColorType};

use super::gpu;
use crate::decode::Memory;
use crate::pixels::{Delay, Frame, PixelFormat, Shape};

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
    File(&'a Path),
    Memory(Memory<'a>),
    Device(&'a gpu::DeviceFrames),
}

impl<'a> Input<'a> {
    /// The bytes of a file: GIF, PNG, APNG, JPEG, WebP, TIFF, BMP, Y4M and others. The kind is read
    /// from the bytes.
    pub fn encoded(bytes: &'a [u8]) -> Self {
        Self::of(Data::Encoded(bytes))
    }

    /// A file, which is opened when the job runs. Y4M video streams from it.
    pub fn file(path: &'a (impl AsRef<Path> + ?Sized)) -> Self {
        Self::of(Data::File(path.as_ref()))
    }

    /// One or more frames of 8-bit straight-alpha RGBA, back to back.
    pub fn rgba(width: u32, height: u32, pixels: &'a [u8]) -> Self {
        Self::pixels(width, height, PixelFormat::Rgba, 4 * width as usize, pixels)
    }

    /// One or more frames, back to back, with `stride` bytes from one row to the next. `bytes` ends
    /// with the last row, whose padding may be missing.
    ///
    /// ```
    /// use frameseam::{Engine, Input, PixelFormat};
    ///
    /// let padded = [10, 20, 0, 0, 30, 40];
    /// let frames = Engine::new().job(Input::pixels(2, 2, PixelFormat::Gray, 4, &padded)).frames()?;
    /// assert_eq!(frames.value[0].pixels[8..12], [30, 30, 30, 255]);
    /// # Ok::<(), frameseam::Error>(())
    /// ```
    pub fn pixels(
        width: u32,
        height: u32,
        format: PixelFormat,
        stride: usize,
        bytes: &'a [u8],
    ) -> Self {
        let size = Shape::still(width, height);
        Self::of(Data::Memory(Memory::Pixels { size, format, stride, bytes }))
    }

    /// Frames of one size, each with its own delay. They loop for ever.
    pub fn frames(frames: &'a [Frame]) -> Self {
        Self::of(Data::Memory(Memory::Frames(frames)))
    }

    /// A picture of the `image` crate. One with more than 8 bits a channel is worked on at 16.
    pub fn image(image: &'a DynamicImage) -> Self {
        Self::of(Data::Memory(Memory::Image(image)))
    }

    /// An 8-bit buffer of the `image` crate, such as an `RgbImage`.
    pub fn image_buffer<P, C>(buffer: &'a ImageBuffer<P, C>) -> Self
    where
        P: PixelWithColorType<Subpixel = u8>,
        C: Deref<Target = [u8]>,
    {
        let format = match P::CHANNEL_COUNT {
            1 => PixelFormat::Gray,
            2 => PixelFormat::GrayAlpha,
            3 => PixelFormat::Rgb,
            _ => PixelFormat::Rgba,
        };
        let (width, height) = buffer.dimensions();
        let stride = width as usize * format.bytes();
        Self::pixels(width, height, format, stride, &buffer.as_raw()[..stride * height as usize])
    }

    /// As [`Self::frames`], for the whole frames that the `image` crate's decoders give.
    pub fn image_frames(frames: &'a [image::Frame]) -> Self {
        Self::of(Data::Memory(Memory::ImageFrames(frames)))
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
