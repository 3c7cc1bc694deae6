//! The channels that a still keeps: those that its input had, unless the job has filled others.

use image::{DynamicImage, ImageBuffer};

use crate::pixels::{ColorInfo, Depth, PixelFormat, Rows, Shape};
use crate::runtime::{Error, Result};

/// A frame, read with only the channels that its file will have.
pub(super) struct Image<'a> {
    rows: &'a dyn Rows,
    frame: usize,
    pub size: Shape,
    pub depth: Depth,
    pub is_grey: bool,
    pub has_alpha: bool,
}

impl<'a> Image<'a> {
    /// It has the fewest channels that `color` and its pixels allow.
    pub fn new(rows: &'a dyn Rows, frame: usize, color: &ColorInfo) -> Self {
        let size = rows.shape().times(1);
        let depth = rows.depth();
        let all = |test: fn([u16; 4]) -> bool| {
            (0..size.height as usize).map(|y| rows.row(frame, y)).all(|row| match depth {
                Depth::Eight => row
                    .iter()
                    .all(|pixel| test(pixel.to_le_bytes().map(|level| 257 * u16::from(level)))),
                Depth::Sixteen => bytemuck::cast_slice(row).iter().all(|&pixel| test(pixel)),
            })
        };
        let is_grey = color.grey && all(|[r, g, b, _]| r == g && g == b);
        let is_opaque = color.no_alpha && all(|[.., alpha]| alpha == u16::MAX);
        Self { rows, frame, size, depth, is_grey, has_alpha: !is_opaque }
    }

    pub fn format(&self) -> PixelFormat {
        PixelFormat::with(self.is_grey, self.has_alpha)
    }

    pub fn row_bytes(&self) -> usize {
        self.size.width as usize * self.format().bytes() * self.depth.words()
    }

    pub fn bytes(&self) -> usize {
        self.row_bytes() * self.size.height as usize
    }

    /// Adds a row's samples to `out`. `T` is `u8` or `u16`, by the depth.
    fn append_samples<T: bytemuck::Pod>(&self, y: usize, out: &mut Vec<T>) {
        let rgba: &[T] = bytemuck::cast_slice(self.rows.row(self.frame, y));
        let pixels = rgba.as_chunks().0.iter();
        match self.format() {
            PixelFormat::Gray => out.extend(pixels.map(|&[level, _, _, _]| level)),
            PixelFormat::GrayAlpha => out.extend(pixels.flat_map(|&[level, _, _, a]| [level, a])),
            PixelFormat::Rgb => out.extend(pixels.flat_map(|&[r, g, b, _]| [r, g, b])),
            PixelFormat::Rgba => out.extend_from_slice(rgba),
        }
    }

    pub fn append_row(&self, y: usize, is_big_endian: bool, out: &mut Vec<u8>) {
        if self.depth == Depth::Eight {
            return self.append_samples(y, out);
        }
        let mut samples: Vec<u16> = Vec::new();
        self.append_samples(y, &mut samples);
        let ordered =
            |sample: &u16| if is_big_endian { sample.to_be_bytes() } else { sample.to_le_bytes() };
        out.extend(samples.iter().flat_map(ordered));
    }

    pub fn samples<T: bytemuck::Pod>(&self) -> Vec<T> {
        let mut samples = Vec::with_capacity(self.bytes() / size_of::<T>());
        (0..self.size.height as usize).for_each(|y| self.append_samples(y, &mut samples));
        samples
    }
}

/// The first frame of `rows`, as a picture of the `image` crate.
pub(crate) fn to_image(rows: &dyn Rows, color: &ColorInfo) -> Result<DynamicImage> {
    let image = Image::new(rows, 0, color);
    let Shape { width, height, .. } = image.size;
    macro_rules! of_kind {
        ($variant:ident) => {
            ImageBuffer::from_raw(width, height, image.samples()).map(DynamicImage::$variant)
        };
    }
    let made = match (image.depth, image.format()) {
        (Depth::Eight, PixelFormat::Gray) => of_kind!(ImageLuma8),
        (Depth::Eight, PixelFormat::GrayAlpha) => of_kind!(ImageLumaA8),
        (Depth::Eight, PixelFormat::Rgb) => of_kind!(ImageRgb8),
        (Depth::Eight, PixelFormat::Rgba) => of_kind!(ImageRgba8),
        (Depth::Sixteen, PixelFormat::Gray) => of_kind!(ImageLuma16),
        (Depth::Sixteen, PixelFormat::GrayAlpha) => of_kind!(ImageLumaA16),
        (Depth::Sixteen, PixelFormat::Rgb) => of_kind!(ImageRgb16),
        (Depth::Sixteen, PixelFormat::Rgba) => of_kind!(ImageRgba16),
    };
    made.ok_or_else(|| Error::internal("a picture has too few samples"))
}
