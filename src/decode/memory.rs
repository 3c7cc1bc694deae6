//! Pixels that are already in host memory.

use image::{DynamicImage, EncodableLayout};

use super::{Content, Listing, upload};
use crate::backend::Pixels;
use crate::pixels::{ColorInfo, Delay, Depth, Frame, PixelFormat, Raster, Shape, Timeline};
use crate::runtime::{Error, Limits, Need, Result};

#[derive(Clone, Copy)]
pub(crate) enum Memory<'a> {
    /// One frame or more, back to back.
    Pixels {
        size: Shape,
        format: PixelFormat,
        stride: usize,
        bytes: &'a [u8],
    },
    Frames(&'a [Frame]),
    Image(&'a DynamicImage),
    ImageFrames(&'a [image::Frame]),
}

/// One of several RGBA frames that each lie apart.
struct Separate<'a> {
    size: Shape,
    delay: Delay,
    bytes: &'a [u8],
}

impl<'a> Memory<'a> {
    /// `delay` is for frames that bring none.
    pub(super) fn open(self, delay: Delay, limits: &Limits) -> Result<(Listing, Content<'a>)> {
        match self {
            Self::Pixels { size, format, stride, bytes } => {
                let rasters = split(size, format, stride, bytes, limits)?;
                let timeline = Timeline::looping(vec![delay; rasters.len()]);
                Ok((Listing::of_pixels(size, format, timeline), Content::Rasters(rasters)))
            }
            Self::Image(image) => {
                let size = Shape::still(image.width(), image.height());
                let timeline = Timeline::looping(vec![delay]);
                let listing = Listing { timeline, ..still_listing("rgba", size, image.color()) };
                Ok((listing, Content::Image(image)))
            }
            Self::Frames(frames) => gather(frames.iter().map(|frame| {
                let size = Shape::still(frame.width, frame.height);
                Separate { size, delay: Delay::new(frame.delay), bytes: &frame.pixels }
            })),
            Self::ImageFrames(frames) => {
                if let Some(at) =
                    frames.iter().position(|frame| (frame.left(), frame.top()) != (0, 0))
                {
                    return Err(Error::input(format!(
                        "frame {at} has an offset; frames must be whole"
                    )));
                }
                gather(frames.iter().map(|frame| {
                    let size = Shape::still(frame.buffer().width(), frame.buffer().height());
                    // A buffer may be longer than its picture.
                    let bytes = &frame.buffer().as_bytes()[..size.bytes()];
                    Separate { size, delay: Delay::from_decoder(frame.delay().into()), bytes }
                }))
            }
        }
    }
}

impl Listing {
    /// For a caller's bare frames.
    pub fn of_pixels(size: Shape, format: PixelFormat, timeline: Timeline) -> Self {
        Self { timeline, ..still_listing("rgba", size, samples(format)) }
    }
}

/// The frames in `bytes`. The last row of the last may lack its padding.
fn split<'a>(
    size: Shape,
    format: PixelFormat,
    stride: usize,
    bytes: &'a [u8],
    limits: &Limits,
) -> Result<Vec<Raster<'a>>> {
    limits.check_input(size)?;
    let row = size.width as usize * format.bytes();
    if stride < row {
        return Err(Error::input(format!(
            "a stride of {stride} bytes is too short for rows of {row}"
        )));
    }
    let each = stride.saturating_mul(size.height as usize);
    let last = bytes.len().checked_sub(1).map(|end| end % each + 1);
    if last.is_none_or(|last| last < format.extent(size, stride)) {
        let given = bytes.len();
        return Err(Error::input(format!(
            "{given} bytes are not whole {size} frames of {each} bytes"
        )));
    }
    limits.check_input(size.times(bytes.len().div_ceil(each)))?;
    Ok(bytes.chunks(each).map(|frame| Raster::new(size, format, stride, frame)).collect())
}

fn gather<'a>(frames: impl Iterator<Item = Separate<'a>>) -> Result<(Listing, Content<'a>)> {
    let mut rasters: Vec<Raster<'a>> = Vec::new();
    let mut delays = Vec::new();
    for (number, Separate { size, delay, bytes }) in frames.enumerate() {
        if let Some(first) = rasters.first().filter(|first| first.size != size) {
            return Err(Error::input(format!(
                "frame {number} is {size} but frame 0 is {}",
                first.size
            )));
        }
        if !size.is_frame(bytes) {
            let given = bytes.len();
            return Err(Error::input(format!(
                "frame {number} has {given} bytes, which are not {size} RGBA"
            )));
        }
        rasters.push(Raster::packed(size, PixelFormat::Rgba, bytes));
        delays.push(delay);
    }
    let size = rasters.first().ok_or_else(|| Error::input("the input has no frame"))?.size;
    Ok((Listing::new("rgba", size, Timeline::looping(delays)), Content::Rasters(rasters)))
}

fn samples(format: PixelFormat) -> image::ColorType {
    match format {
        PixelFormat::Rgba => image::ColorType::Rgba8,
        PixelFormat::Rgb => image::ColorType::Rgb8,
        PixelFormat::GrayAlpha => image::ColorType::La8,
        PixelFormat::Gray => image::ColorType::L8,
    }
}

/// Its channels, whatever their depth.
pub(super) fn pixel_format(samples: image::ColorType) -> PixelFormat {
    PixelFormat::with(!samples.has_color(), samples.has_alpha())
}

/// The listing of a still with samples of this kind.
pub(super) fn still_listing(format: &str, size: Shape, samples: image::ColorType) -> Listing {
    Listing {
        depth: if sample_bytes(samples) == 1 { Depth::Eight } else { Depth::Sixteen },
        color: ColorInfo {
            grey: !samples.has_color(),
            no_alpha: !samples.has_alpha(),
            ..ColorInfo::default()
        },
        ..Listing::new(format, size, Timeline::still())
    }
}

pub(super) fn upload_image<B: Pixels>(backend: &B, image: &DynamicImage) -> Result<B::Frames> {
    let size = Shape::still(image.width(), image.height());
    let format = pixel_format(image.color());
    match sample_bytes(image.color()) {
        1 => upload(backend, &[Raster::packed(size, format, image.as_bytes())]),
        2 => upload(backend, &[Raster::deep(size, format, bytemuck::cast_slice(image.as_bytes()))]),
        _ => upload(backend, &[Raster::deep(size, PixelFormat::Rgba, &image.to_rgba16())]),
    }
}

/// What [`upload_image`] holds on the way.
pub(super) fn image_scratch(image: &DynamicImage) -> Need {
    let size = Shape::still(image.width(), image.height());
    Need::host(if sample_bytes(image.color()) > 2 { size.at(8) } else { 0 })
}

pub(super) fn sample_bytes(samples: image::ColorType) -> u8 {
    samples.bytes_per_pixel() / samples.channel_count()
}
