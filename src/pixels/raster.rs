//! Pixels as they lie in someone else's memory.

use crate::pixels::{Depth, Orientation, Shape};

/// The bytes of a pixel, with 8 bits a channel and straight alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PixelFormat {
    /// Red, green, blue and alpha.
    Rgba,
    /// Red, green and blue.
    Rgb,
    /// A grey level and alpha.
    GrayAlpha,
    /// A grey level.
    Gray,
}

impl PixelFormat {
    /// Bytes to a pixel.
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Rgba => 4,
            Self::Rgb => 3,
            Self::GrayAlpha => 2,
            Self::Gray => 1,
        }
    }

    pub(crate) fn with(is_grey: bool, has_alpha: bool) -> Self {
        match (is_grey, has_alpha) {
            (true, false) => Self::Gray,
            (true, true) => Self::GrayAlpha,
            (false, false) => Self::Rgb,
            (false, true) => Self::Rgba,
        }
    }

    /// Bytes from a frame's first pixel to the end of its last. `size` has some area.
    pub(crate) fn extent(self, size: Shape, stride: usize) -> usize {
        let last_row = stride.saturating_mul(size.height as usize - 1);
        last_row.saturating_add(size.width as usize * self.bytes())
    }

    /// Fills `out` with the RGBA of a row that has these channels.
    pub(crate) fn widen<T: Copy>(self, row: &[T], opaque: T, out: &mut [[T; 4]]) {
        fn each<T: Copy, const N: usize>(
            row: &[T],
            out: &mut [[T; 4]],
            rgba: impl Fn([T; N]) -> [T; 4],
        ) {
            for (out, &pixel) in out.iter_mut().zip(row.as_chunks().0) {
                *out = rgba(pixel);
            }
        }
        match self {
            Self::Rgba => out.as_flattened_mut().copy_from_slice(row),
            Self::Rgb => each(row, out, |[r, g, b]| [r, g, b, opaque]),
            Self::GrayAlpha => each(row, out, |[grey, alpha]| [grey, grey, grey, alpha]),
            Self::Gray => each(row, out, |[grey]| [grey, grey, grey, opaque]),
        }
    }

    /// Writes RGBA pixels at the start of `out`, in this format.
    pub(crate) fn write_row(self, pixels: &[[u8; 4]], out: &mut [u8]) {
        fn narrow<const N: usize>(
            pixels: &[[u8; 4]],
            out: &mut [u8],
            own: impl Fn([u8; 4]) -> [u8; N],
        ) {
            for (out, &pixel) in out.as_chunks_mut().0.iter_mut().zip(pixels) {
                *out = own(pixel);
            }
        }
        let luma = |[r, g, b, _]: [u8; 4]| {
            ((77 * u32::from(r) + 150 * u32::from(g) + 29 * u32::from(b) + 128) >> 8) as u8
        };
        match self {
            Self::Rgba => narrow(pixels, out, |pixel| pixel),
            Self::Rgb => narrow(pixels, out, |[r, g, b, _]| [r, g, b]),
            Self::GrayAlpha => narrow(pixels, out, |pixel| [luma(pixel), pixel[3]]),
            Self::Gray => narrow(pixels, out, |pixel| [luma(pixel)]),
        }
    }
}

/// One frame that a backend can upload. `bytes` holds all of its rows.
#[derive(Clone, Copy)]
pub(crate) struct Raster<'a> {
    pub size: Shape,
    /// As it is read, which is no deeper than it is stored.
    pub depth: Depth,
    stored: Depth,
    /// Its channels, whatever their depth.
    format: PixelFormat,
    /// Bytes from one row to the next.
    stride: usize,
    bytes: &'a [u8],
    flips_x: bool,
    flips_y: bool,
}

impl<'a> Raster<'a> {
    pub fn new(size: Shape, format: PixelFormat, stride: usize, bytes: &'a [u8]) -> Self {
        Self {
            size: size.times(1),
            depth: Depth::Eight,
            stored: Depth::Eight,
            format,
            stride,
            bytes,
            flips_x: false,
            flips_y: false,
        }
    }

    /// Rows with no padding.
    pub fn packed(size: Shape, format: PixelFormat, bytes: &'a [u8]) -> Self {
        Self::new(size, format, size.width as usize * format.bytes(), bytes)
    }

    /// Rows with 16 bits a channel, and no padding.
    pub fn deep(size: Shape, format: PixelFormat, samples: &'a [u16]) -> Self {
        let stride = size.width as usize * format.bytes() * size_of::<u16>();
        let raster = Self::new(size, format, stride, bytemuck::cast_slice(samples));
        Self { depth: Depth::Sixteen, stored: Depth::Sixteen, ..raster }
    }

    /// The same pixels, to be read with no more bits a channel than `depth` has.
    pub fn at_most(self, depth: Depth) -> Self {
        if depth == Depth::Eight { Self { depth, ..self } } else { self }
    }

    /// The same pixels, to be read with an orientation's flips.
    pub fn flipped(self, Orientation { flips_x, flips_y, .. }: Orientation) -> Self {
        Self { flips_x, flips_y, ..self }
    }

    /// The words of one row, once it is RGBA.
    pub fn row_words(&self) -> usize {
        self.size.width as usize * self.depth.words()
    }

    /// A row as it is stored.
    pub fn row(&self, y: usize) -> &'a [u8] {
        let y = if self.flips_y { self.size.height as usize - 1 - y } else { y };
        &self.bytes[y * self.stride..]
            [..self.size.width as usize * self.format.bytes() * self.stored.words()]
    }

    /// Fills `out`, which is [`Self::row_words`] long, with a row as RGBA.
    pub fn read_row(&self, y: usize, out: &mut [u32]) {
        let row = self.row(y);
        match (self.stored, self.depth) {
            (Depth::Eight, _) => self.format.widen(row, u8::MAX, bytemuck::cast_slice_mut(out)),
            (Depth::Sixteen, Depth::Sixteen) => self.format.widen(
                bytemuck::cast_slice(row),
                u16::MAX,
                bytemuck::cast_slice_mut(out),
            ),
            (Depth::Sixteen, Depth::Eight) => {
                let levels: &[u16] = bytemuck::cast_slice(row);
                let levels: Vec<u8> = levels.iter().copied().map(Depth::narrow).collect();
                self.format.widen(&levels, u8::MAX, bytemuck::cast_slice_mut(out));
            }
        }
        match (self.flips_x, self.depth) {
            (false, _) => {}
            (true, Depth::Eight) => out.reverse(),
            (true, Depth::Sixteen) => out.as_chunks_mut::<2>().0.reverse(),
        }
    }
}
