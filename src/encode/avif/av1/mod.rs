//! Pictures as stills of AV1. The backend does all that touches pixels, and the host writes the headers.
//! Section numbers are those of the AV1 specification.

mod distributions;
mod header;
mod normative;
mod quality;
mod tables;

use std::sync::Arc;

use header::Headers;
use image::DynamicImage;
use quality::Quality;

use crate::backend::params::{AV1_UNIT, Av1Layout, Av1Mixes};
use crate::backend::{Av1Settings, Backend, Digits, Frames, Transfer};
use crate::cpu::Cpu;
use crate::options::{ColorMatrix, Subsampling};
use crate::pixels::{Depth, PixelFormat, Raster, Shape};
use crate::runtime::Result;

const SUPERBLOCK: u32 = 2 * AV1_UNIT;
/// Tiles are coded side by side, but each has to learn its probabilities again. So a side is halved
/// once if it is longer than the first of these, and further until a tile is no longer than the second.
const MAX_WHOLE_SIDE: u32 = 640;
const MAX_TILE_SIDE: u32 = 1280;

/// What samples mean, in the code points of ITU-T H.273. They have the full range.
#[derive(Clone, Copy)]
pub(super) struct Colour {
    pub primaries: u8,
    pub transfer: u8,
}

impl Colour {
    pub const SRGB: Self = Self { primaries: 1, transfer: 13 };
    pub const UNSPECIFIED: Self = Self { primaries: 2, transfer: 2 };
    /// It gives smaller files than BT.709 does, and is what readers assume.
    const MATRIX: (ColorMatrix, u8) = (ColorMatrix::Bt601, 6);

    /// The primaries, the transfer function and the matrix.
    pub fn code_points(self) -> [u8; 3] {
        [self.primaries, self.transfer, Self::MATRIX.1]
    }
}

/// What an AV1 picture holds of a frame.
#[derive(Clone, Copy)]
pub(super) enum Content {
    Colour(Colour, Subsampling),
    Alpha,
}

pub(super) struct Compressed {
    pub stream: Vec<u8>,
    /// For an `av1C` box.
    pub configuration: Vec<u8>,
    pub planes: u8,
    pub bits: u8,
    /// Whether any pixel of the frame is not opaque.
    pub has_alpha: bool,
}

/// How often a side of so many superblocks is halved, to give tiles.
fn tile_splits(superblocks: u32) -> u32 {
    let needed = superblocks.div_ceil(MAX_TILE_SIDE / SUPERBLOCK).next_power_of_two().ilog2();
    needed.max(u32::from(superblocks > MAX_WHOLE_SIDE / SUPERBLOCK))
}

/// All that is settled before a picture's pixels are seen.
struct Setup {
    layout: Av1Layout,
    mixes: Av1Mixes,
    quality: Quality,
}

impl Setup {
    fn new(size: Shape, depth: Depth, content: Content, quality: u8) -> Self {
        let (bits, highest_level) = match depth {
            Depth::Eight => (8, u8::MAX.into()),
            Depth::Sixteen => (10, u16::MAX),
        };
        let [red, blue] = Colour::MATRIX.0.shares();
        let green = 1.0 - red - blue;
        let (shares, subsampling, quality) = match content {
            Content::Alpha => {
                (vec![[0.0, 0.0, 0.0, 1.0]], Subsampling::Quarter, Quality::of_alpha(quality, bits))
            }
            Content::Colour(_, subsampling) => {
                let u = [-red, -green, 1.0 - blue, 0.0].map(|share| share / (2.0 - 2.0 * blue));
                let v = [1.0 - red, -green, -blue, 0.0].map(|share| share / (2.0 - 2.0 * red));
                (
                    vec![[red, green, blue, 0.0], u, v],
                    subsampling,
                    Quality::of_colour(quality, bits),
                )
            }
        };
        let gain = 64.0 * f64::from((1 << bits) - 1) / f64::from(highest_level);
        let share = |at: usize| shares.as_flattened().get(at).map_or(0.0, |it| (gain * it) as f32);
        let tile_units = |side: u32| {
            let superblocks = side.div_ceil(SUPERBLOCK);
            2 * superblocks.div_ceil(1 << tile_splits(superblocks))
        };
        let layout = Av1Layout {
            width: size.width.next_multiple_of(8),
            height: size.height.next_multiple_of(8),
            columns: size.width.div_ceil(AV1_UNIT),
            rows: size.height.div_ceil(AV1_UNIT),
            tile_columns: tile_units(size.width),
            tile_rows: tile_units(size.height),
            planes: shares.len() as u32,
            chroma_shift: (subsampling == Subsampling::Quarter).into(),
            bits,
            has_segments: quality.segment_indices.is_some().into(),
        };
        Self { layout, mixes: Av1Mixes { shares: std::array::from_fn(share) }, quality }
    }

    fn for_backend(&self) -> Av1Settings<'_> {
        let Self { layout, mixes, .. } = *self;
        Av1Settings { layout, mixes, quality: &self.quality.for_backend, tables: &tables::TABLES }
    }
}

/// By section 8.2.4, a tile ends with a 1 where its settled bits do. So its number is rounded up to
/// the next that has only zeros after that bit. The coder's range is always wide enough to allow it.
fn tile_bytes(mut digits: Digits) -> Vec<u8> {
    let bits = digits.bits() as usize;
    digits.add((1 << 14) - 1, 15, 0);
    let mut bytes = digits.into_bytes();
    bytes.truncate(bits / 8 + 1);
    let last = 0x80 >> (bits % 8);
    bytes[bits / 8] = bytes[bits / 8] & !(last - 1) | last;
    bytes
}

/// The first of `frames`.
pub(super) fn compress<B: Backend>(
    backend: &B,
    frames: &B::Frames,
    content: Content,
    quality: u8,
) -> Result<Compressed> {
    let size = frames.shape();
    let setup = Setup::new(size, frames.depth(), content, quality);
    let Setup { layout, quality, .. } = &setup;
    let (blocks, has_alpha) =
        backend.stage("modes", || backend.choose_blocks(frames, setup.for_backend()))?;
    let tiles = backend.stage("encode", || {
        let distributions = distributions::distributions(quality.index);
        backend.code_tiles(&blocks, &distributions, &tables::TABLES)
    })?;
    drop(blocks);
    let colour = match content {
        Content::Colour(colour, _) => colour,
        Content::Alpha => Colour::UNSPECIFIED,
    };
    let headers = Headers { size, layout: *layout, colour, quality };
    Ok(Compressed {
        stream: headers.stream(&Vec::from_iter(tiles.into_iter().map(tile_bytes))),
        configuration: headers.configuration(),
        planes: layout.planes as u8,
        bits: layout.bits as u8,
        has_alpha,
    })
}

/// For tests: the planes that the encoder expects a decoder to have before its filters, in whole units
/// of 32 pixels. They are Y, U and V, or with no `subsampling` alpha alone. `picture` is RGBA.
///
/// # Errors
/// If no thread can be started.
pub fn expected_av1_planes(
    picture: &DynamicImage,
    quality: u8,
    subsampling: Option<Subsampling>,
) -> Result<Vec<Vec<u16>>> {
    let size = Shape::still(picture.width(), picture.height());
    let raster = match picture.as_rgba16() {
        Some(deep) => Raster::deep(size, PixelFormat::Rgba, deep),
        None => Raster::packed(size, PixelFormat::Rgba, picture.as_bytes()),
    };
    let backend = Cpu::new(Arc::default());
    let content = subsampling.map_or(Content::Alpha, |it| Content::Colour(Colour::SRGB, it));
    let setup = Setup::new(size, raster.depth, content, quality);
    backend.decoded_av1_planes(&backend.upload(&[raster])?, setup.for_backend())
}
