//! A HEIF picture's planes and its alpha, to straight RGBA.

use heic_rs::hevc::Frame;
use heic_rs::{PixelLayout, Range};
use image::{DynamicImage, ImageBuffer};
use rayon::prelude::*;

use super::broken;
use super::item::Item;
use crate::cpu::pixel::{DeepPixel, Pixel};
use crate::model::{Depth, Error, Result, Shape, Watch};

struct Alpha {
    planes: Frame,
    /// The levels of clear and of opaque.
    range: [u32; 2],
    is_premultiplied: bool,
}

pub(super) fn picture(item: &Item<'_>, stop: &Watch<'_>) -> Result<DynamicImage> {
    let coding = item.coding()?;
    let (planes, alpha) = rayon::join(|| item.planes(stop), || Alpha::of(item, stop));
    let alpha = alpha?;
    let layout =
        if coding.depth == Depth::Eight { PixelLayout::Rgba8 } else { PixelLayout::Rgba16 };
    let rgba = heic_rs::color::convert(&planes?, None, coding.signal, layout, u64::MAX, None);
    let mut rgba = rgba.map_err(broken)?.data;

    let Shape { width, height, .. } = item.size;
    let image = match coding.depth {
        Depth::Eight => {
            alpha.inspect(|alpha| alpha.apply::<u32>(&mut rgba, item.size));
            ImageBuffer::from_raw(width, height, rgba).map(DynamicImage::ImageRgba8)
        }
        Depth::Sixteen => {
            alpha.inspect(|alpha| alpha.apply::<DeepPixel>(&mut rgba, item.size));
            let samples = bytemuck::pod_collect_to_vec(&rgba);
            ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba16)
        }
    };
    let image = image.ok_or_else(|| Error::internal("a short HEIF picture"))?;
    Ok(match item.placement()?.kept {
        kept if kept == item.size.rect() => image,
        kept => image.crop_imm(kept.left, kept.top, kept.width(), kept.height()),
    })
}

impl Alpha {
    fn of(item: &Item<'_>, stop: &Watch<'_>) -> Result<Option<Self>> {
        let Some(alpha) = item.alpha()? else { return Ok(None) };
        let planes = alpha.planes(stop)?;
        planes.validate().map_err(broken)?;
        // Early AVIFs have alpha in video's range. libheif never heeds that of a HEIC.
        let is_limited = alpha.format() == "avif" && alpha.coding()?.signal.range == Range::Limited;
        let range = match is_limited {
            true => [16, 235].map(|level| level << planes.bit_depth >> 8),
            false => [0, (1 << planes.bit_depth) - 1],
        };
        Ok(Some(Self { planes, range, is_premultiplied: item.is_premultiplied() }))
    }

    /// The plane may have another size than the picture.
    fn apply<P: Pixel>(&self, rgba: &mut [u8], size: Shape) {
        let Self { planes, range: [clear, opaque], is_premultiplied } = self;
        let span = opaque - clear;
        let rows = rgba.par_chunks_mut(size.width as usize * size_of::<P>());
        rows.enumerate().for_each(|(y, row)| {
            let y = y * planes.height as usize / size.height as usize;
            let levels = &planes.y[y * planes.y_stride as usize..];
            for (x, bytes) in row.chunks_mut(size_of::<P>()).enumerate() {
                let level = u32::from(levels[x * planes.width as usize / size.width as usize]);
                let alpha = (level.saturating_sub(*clear).min(span) * P::HIGHEST + span / 2) / span;
                let pixel: P = bytemuck::pod_read_unaligned(bytes);
                let colour = |c: u32| match *is_premultiplied && alpha > 0 {
                    true => ((pixel.level(c) * P::HIGHEST + alpha / 2) / alpha).min(P::HIGHEST),
                    false => pixel.level(c),
                };
                bytes.copy_from_slice(bytemuck::bytes_of(&P::of(colour, alpha)));
            }
        });
    }
}
