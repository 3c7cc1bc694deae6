//! Video frames as their decoders leave them, and their way to RGBA on a backend.

use std::sync::Arc;

use super::{convert, upload};
use crate::backend::Pixels;
use crate::backend::params::{ChromaAxis, YuvFormat};
use crate::pixels::{ColorInfo, Conversion, Depth, PixelFormat, Raster, Shape, Space};
use crate::runtime::{MIB, Need, Result};
use crate::stream::Header;

/// Where the chroma samples lie along one axis.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Siting {
    /// There are none.
    Grey,
    EveryPixel,
    /// There is one for two pixels: on the first, or midway.
    OnFirst,
    Midway,
}

impl Siting {
    fn axis(self, pixels: u32) -> ChromaAxis {
        match self {
            Self::Grey => ChromaAxis { size: 0, step: 4, lag: 0 },
            Self::EveryPixel => ChromaAxis { size: pixels, step: 4, lag: 0 },
            Self::OnFirst => ChromaAxis { size: pixels.div_ceil(2), step: 2, lag: 0 },
            Self::Midway => ChromaAxis { size: pixels.div_ceil(2), step: 2, lag: 1 },
        }
    }
}

/// Planes of luma, chroma and perhaps alpha.
#[derive(Clone, Copy)]
pub(crate) struct Yuv {
    pub size: Shape,
    /// Across and down.
    pub siting: [Siting; 2],
    /// From 8 to 16.
    pub bits: u32,
    pub has_alpha: bool,
    pub is_full_range: bool,
    /// The shares of red and of blue in luma, which define the matrix.
    pub shares: [f64; 2],
}

impl Yuv {
    /// By the equations of ITU-T H.273.
    pub fn format(self) -> YuvFormat {
        let Self { size, siting: [across, down], bits, shares: [red_share, blue_share], .. } = self;
        let scale = 1 << (bits - 8);
        let (black, luma_levels, chroma_levels) = match self.is_full_range {
            true => (0, 256 * scale - 1, 256 * scale - 1),
            false => (16 * scale, 219 * scale, 224 * scale),
        };
        let highest = if bits > 8 { 65_535.0 } else { 255.0 };
        let gain = |factor: f64, levels: i32| {
            (factor * highest / f64::from(levels) * 65_536.0).round() as i32
        };
        let red_by_v = 2.0 * (1.0 - red_share);
        let blue_by_u = 2.0 * (1.0 - blue_share);
        let green_share = 1.0 - red_share - blue_share;
        YuvFormat {
            width: size.width,
            height: size.height,
            bits,
            has_alpha: self.has_alpha.into(),
            x: across.axis(size.width),
            y: down.axis(size.height),
            black,
            luma_gain: gain(1.0, luma_levels),
            red_by_v: gain(red_by_v, chroma_levels),
            green_by_u: gain(-blue_by_u * blue_share / green_share, chroma_levels),
            green_by_v: gain(-red_by_v * red_share / green_share, chroma_levels),
            blue_by_u: gain(blue_by_u, chroma_levels),
        }
    }
}

/// How a frame's bytes are laid out.
#[derive(Clone, Copy)]
pub(crate) enum FrameLayout {
    Yuv(YuvFormat),
    /// Whole pixels, as some screen recorders store them.
    Rgba(Shape, Depth),
}

impl FrameLayout {
    pub fn size(self) -> Shape {
        match self {
            Self::Yuv(format) => format.size(),
            Self::Rgba(size, _) => size,
        }
    }

    pub fn depth(self) -> Depth {
        match self {
            Self::Yuv(format) => format.depth(),
            Self::Rgba(_, depth) => depth,
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Yuv(format) => format.bytes(),
            Self::Rgba(size, depth) => size.bytes() * depth.words(),
        }
    }
}

/// How many frames are converted at once. At 16 bits a whole batch would take four times its own room.
fn frames_at_once(layout: FrameLayout) -> usize {
    const DEEP_PIXELS: usize = 2 << 20;
    match layout.depth() {
        Depth::Eight => usize::MAX,
        Depth::Sixteen => (DEEP_PIXELS / layout.size().pixels()).max(1),
    }
}

/// Gives a video's frames the depth and the colour space that a job works in.
pub(super) struct Unpacking {
    layout: FrameLayout,
    /// The space that the frames are converted from, if they are converted to sRGB at once.
    converted_from: Option<Space>,
    depth: Depth,
}

impl Unpacking {
    /// `header` has the video's own colours, and is changed to describe the result.
    ///
    /// One frame keeps its depth, as a photo does. Several get 8 bits, so they are first converted
    /// to sRGB, or a wide gamut would show bands. HDR is always converted, since most viewers of
    /// pictures would show it grey.
    pub fn new(layout: FrameLayout, header: &mut Header) -> Self {
        header.depth = if header.is_still() { layout.depth() } else { Depth::Eight };
        let space = header.color.space.clone();
        let converts = space.is_hdr() || header.depth != layout.depth();
        if converts {
            header.color = Arc::new(ColorInfo::in_srgb(&header.color));
        }
        Self { layout, converted_from: converts.then_some(space), depth: header.depth }
    }

    /// For a batch of `header`'s, with its planes.
    pub fn need(&self, header: &Header) -> Need {
        /// A conversion's tables, for 16 bits.
        const TABLE_BYTES: u64 = 2 * MIB;
        let batch = header.batch();
        let planes = Need::host((self.layout.bytes() * batch.count) as u64);
        let at_once = batch.times(frames_at_once(self.layout).min(batch.count));
        let converting = Need::frames(at_once, self.layout.depth()) * 2 + Need::host(TABLE_BYTES);
        planes + header.frames_in_hand(0) + converting * self.converted_from.is_some().into()
    }

    pub fn on<B: Pixels>(&self, backend: &B) -> Unpacker {
        let to_srgb = |space| Conversion::or_warn(space, self.layout.depth(), backend.runtime());
        let conversion = self.converted_from.as_ref().and_then(to_srgb);
        Unpacker { layout: self.layout, conversion, depth: self.depth }
    }
}

/// An [`Unpacking`] whose tables have been made.
pub(super) struct Unpacker {
    layout: FrameLayout,
    conversion: Option<Conversion>,
    depth: Depth,
}

impl Unpacker {
    pub fn unpack<B: Pixels>(&self, backend: &B, frames: &[&[u8]]) -> Result<B::Frames> {
        let parts = frames.chunks(frames_at_once(self.layout));
        backend.concatenate(
            parts.map(|part| self.unpack_at_once(backend, part)).collect::<Result<_>>()?,
        )
    }

    fn unpack_at_once<B: Pixels>(&self, backend: &B, frames: &[&[u8]]) -> Result<B::Frames> {
        let frames = match self.layout {
            FrameLayout::Yuv(format) => {
                backend.stage("convert", || backend.convert_yuv(&format, frames))?
            }
            FrameLayout::Rgba(size, depth) => {
                let rasters: Vec<_> = frames.iter().map(|rgba| raster(size, depth, rgba)).collect();
                upload(backend, &rasters)?
            }
        };
        let frames = convert(backend, frames, self.conversion.as_ref())?;
        match self.depth == self.layout.depth() {
            true => Ok(frames),
            false => backend.stage("narrow", || backend.narrow(&frames)),
        }
    }
}

fn raster(size: Shape, depth: Depth, rgba: &[u8]) -> Raster<'_> {
    match depth {
        Depth::Eight => Raster::packed(size, PixelFormat::Rgba, rgba),
        Depth::Sixteen => Raster::deep(size, PixelFormat::Rgba, bytemuck::cast_slice(rgba)),
    }
}
