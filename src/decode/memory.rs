//! Pixels that are already in host memory.

use image::DynamicImage;

use super::{Content, Listing, upload};
use crate::backend::Transfer;
use crate::model::{
    ColorInfo, Delay, Depth, Error, Limits, PixelFormat, Raster, Result, Shape, Timeline,
};

#[derive(Clone, Copy)]
pub(crate) enum Memory<'a> {
    /// One frame or more, back to back.
    Rgba(Shape, &'a [u8]),
}

impl<'a> Memory<'a> {
    pub(super) fn open(self, delay: Delay, limits: &Limits) -> Result<(Listing, Content<'a>)> {
        let Self::Rgba(size, bytes) = self;
        limits.check_input(size)?;
        if bytes.is_empty() || bytes.len() % size.bytes() != 0 {
            return Err(Error::input(format!(
                "{} bytes are not whole {size} RGBA frames of {} bytes",
                bytes.len(),
                size.bytes()
            )));
        }
        let count = bytes.len() / size.bytes();
        limits.check_input(size.times(count))?;
        let raster = |frame| Raster::packed(size, PixelFormat::Rgba, frame);
        let rasters = bytes.chunks(size.bytes()).map(raster).collect();
        let listing = Listing::new("rgba", size, Timeline::looping(vec![delay; count]));
        Ok((listing, Content::Rasters(rasters)))
    }
}

/// How a picture of 8 bits a channel lies in memory. `None` for a deeper one.
pub(super) fn pixel_format(samples: image::ColorType) -> Option<PixelFormat> {
    match samples {
        image::ColorType::Rgba8 => Some(PixelFormat::Rgba),
        image::ColorType::Rgb8 => Some(PixelFormat::Rgb),
        image::ColorType::La8 => Some(PixelFormat::GrayAlpha),
        image::ColorType::L8 => Some(PixelFormat::Gray),
        _ => None,
    }
}

/// The listing of a still with samples of this kind.
pub(super) fn still_listing(format: &str, size: Shape, samples: image::ColorType) -> Listing {
    Listing {
        depth: if pixel_format(samples).is_some() { Depth::Eight } else { Depth::Sixteen },
        color: ColorInfo { icc: None, grey: !samples.has_color(), no_alpha: !samples.has_alpha() },
        ..Listing::new(format, size, Timeline::still())
    }
}

pub(super) fn upload_image<B: Transfer>(backend: &B, image: &DynamicImage) -> Result<B::Frames> {
    let size = Shape::still(image.width(), image.height());
    match (pixel_format(image.color()), image.as_rgba16()) {
        (Some(format), _) => upload(backend, [Raster::packed(size, format, image.as_bytes())]),
        (None, Some(samples)) => upload(backend, [Raster::deep(size, samples)]),
        (None, None) => upload(backend, [Raster::deep(size, &image.to_rgba16())]),
    }
}
