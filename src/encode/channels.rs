//! The channels that a still keeps: those that its input had, unless the job has filled others.

use crate::model::{ColorInfo, Depth, Error, Result, Rows, Shape};

use image::{DynamicImage, ImageBuffer, Luma, LumaA, Rgb, Rgba};

/// A channel's level, of 8 bits or 16.
pub(super) trait Sample: image::Primitive + bytemuck::Pod {}

impl Sample for u8 {}
impl Sample for u16 {}

pub(super) fn has_alpha<T: Sample>(rgba: &[T], color: &ColorInfo) -> bool {
    !color.no_alpha || rgba.as_chunks().0.iter().any(|&[_, _, _, a]| a != T::DEFAULT_MAX_VALUE)
}

pub(super) fn is_grey<T: Sample>(rgba: &[T], color: &ColorInfo) -> bool {
    color.grey && rgba.as_chunks().0.iter().all(|&[r, g, b, _]| r == g && g == b)
}

fn keep_channels<T: Sample>(rgba: &[T], grey: bool, alpha: bool) -> Vec<T> {
    let pixels = rgba.as_chunks().0.iter();
    match (grey, alpha) {
        (true, false) => pixels.map(|&[level, _, _, _]| level).collect(),
        (true, true) => pixels.flat_map(|&[level, _, _, a]| [level, a]).collect(),
        (false, false) => pixels.flat_map(|&[r, g, b, _]| [r, g, b]).collect(),
        (false, true) => rgba.to_vec(),
    }
}

/// A picture with only the channels that its file will have.
pub(super) struct Image {
    pub size: Shape,
    pub depth: Depth,
    pub is_grey: bool,
    pub has_alpha: bool,
    pub bytes: Vec<u8>,
}

impl Image {
    pub fn new<T: Sample>(rgba: &[T], size: Shape, is_grey: bool, has_alpha: bool) -> Self {
        let depth = if size_of::<T>() == 1 { Depth::Eight } else { Depth::Sixteen };
        let bytes = bytemuck::try_cast_vec(keep_channels(rgba, is_grey, has_alpha))
            .unwrap_or_else(|(_, deep)| bytemuck::cast_slice(&deep).to_vec());
        Self { size, depth, is_grey, has_alpha, bytes }
    }

    pub fn make_big_endian(&mut self) {
        if self.depth == Depth::Sixteen {
            self.bytes.as_chunks_mut::<2>().0.iter_mut().for_each(|sample| sample.reverse());
        }
    }
}

/// The first frame of `rows`, as a picture of the `image` crate.
pub(crate) fn to_image(rows: &dyn Rows, color: &ColorInfo) -> Result<DynamicImage> {
    let image = match rows.depth() {
        Depth::Eight => image_of::<u8>(&rows.samples(0), rows.shape(), color),
        Depth::Sixteen => image_of::<u16>(&rows.samples(0), rows.shape(), color),
    };
    image.ok_or_else(|| Error::internal("a picture has too few samples"))
}

fn image_of<T: Sample>(rgba: &[T], size: Shape, color: &ColorInfo) -> Option<DynamicImage>
where
    Rgb<T>: image::Pixel<Subpixel = T>,
    Rgba<T>: image::Pixel<Subpixel = T>,
    DynamicImage: From<Buffer<Luma<T>, T>> + From<Buffer<LumaA<T>, T>>,
    DynamicImage: From<Buffer<Rgb<T>, T>> + From<Buffer<Rgba<T>, T>>,
{
    let Shape { width, height, .. } = size;
    let grey = is_grey(rgba, color);
    let alpha = has_alpha(rgba, color);
    let samples = keep_channels(rgba, grey, alpha);
    Some(match (grey, alpha) {
        (true, false) => Buffer::<Luma<T>, T>::from_raw(width, height, samples)?.into(),
        (true, true) => Buffer::<LumaA<T>, T>::from_raw(width, height, samples)?.into(),
        (false, false) => Buffer::<Rgb<T>, T>::from_raw(width, height, samples)?.into(),
        (false, true) => Buffer::<Rgba<T>, T>::from_raw(width, height, samples)?.into(),
    })
}

type Buffer<P, T> = ImageBuffer<P, Vec<T>>;
