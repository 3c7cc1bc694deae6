//! Pictures as HEIC, AVIF and lossy WebP store them, in planes of luma and chroma, and their way to RGBA.

use std::ops::Range;

use super::hevc::{ChromaFormat, CodedPicture};
use super::params::{ChromaAxis, Painting, PlaneFormat};
use super::{KeyFrame, Transfer};
use crate::pixels::{Depth, Orientation, Rect, Shape};
use crate::runtime::Result;

pub(crate) trait PlaneReading: Transfer {
    type Planes;

    fn upload_planes(&self, planes: Planes) -> Result<Self::Planes>;

    /// Decodes the tiles of a picture by a video decoder, if the backend has one that takes them and
    /// they are sound. `tile` gives each by its number. On `None` the host must decode them.
    fn decode_hevc<'a>(
        &self,
        mosaic: &Mosaic,
        tile: &dyn Fn(usize) -> Option<CodedPicture<'a>>,
    ) -> Result<Option<Self::Planes>>;

    /// The same for a lossy WebP.
    fn decode_vp8(&self, frame: KeyFrame<'_>) -> Result<Option<Self::Planes>>;

    /// One upright frame. `alpha` is the luma of another picture.
    fn paint(
        &self,
        colour: &Self::Planes,
        alpha: Option<&Self::Planes>,
        how: &Painting,
        depth: Depth,
    ) -> Result<Self::Frames>;
}

impl PlaneFormat {
    /// Each chroma sample lies in the middle of its pixels, as libheif, libavif and libwebp take it.
    pub fn new(size: Shape, chroma: ChromaFormat, bits: u32) -> Self {
        let axis = |pixels: u32, shift: u32| match chroma {
            ChromaFormat::Grey => ChromaAxis { size: 0, step: 4, lag: 0 },
            _ => ChromaAxis { size: pixels.div_ceil(1 << shift), step: 4 >> shift, lag: shift },
        };
        let [across, down] = chroma.shifts();
        let Shape { width, height, .. } = size;
        Self { width, height, bits, x: axis(width, across), y: axis(height, down) }
    }

    pub fn size(&self) -> Shape {
        Shape::still(self.width, self.height)
    }

    pub fn chroma(&self) -> ChromaFormat {
        match (self.x.size, self.x.step, self.y.step) {
            (0, ..) => ChromaFormat::Grey,
            (_, 2, 2) => ChromaFormat::Yuv420,
            (_, 2, _) => ChromaFormat::Yuv422,
            _ => ChromaFormat::Yuv444,
        }
    }

    pub fn depth(&self) -> Depth {
        if self.bits > 8 { Depth::Sixteen } else { Depth::Eight }
    }

    pub fn sample_bytes(&self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    /// Luma is plane 0.
    pub fn plane_size(&self, plane: usize) -> Shape {
        if plane == 0 { self.size() } else { Shape::still(self.x.size, self.y.size) }
    }

    /// Where a plane lies among the bytes of all.
    pub fn plane_range(&self, plane: usize) -> Range<usize> {
        let bytes = |plane: usize| self.plane_size(plane).pixels() * self.sample_bytes();
        let start = (0..plane).map(bytes).sum();
        start..start + bytes(plane)
    }

    pub fn bytes(&self) -> usize {
        self.plane_range(2).end
    }

    /// The samples of a plane that belong to some pixels.
    pub fn part_of(&self, plane: usize, pixels: Rect) -> Rect {
        let [across, down] = if plane == 0 { [0, 0] } else { self.chroma().shifts() };
        Rect {
            left: pixels.left >> across,
            top: pixels.top >> down,
            right: pixels.right.div_ceil(1 << across),
            bottom: pixels.bottom.div_ceil(1 << down),
        }
    }
}

/// Planes in host memory. A deep sample has its low byte first.
pub(crate) struct Planes {
    pub format: PlaneFormat,
    pub bytes: Vec<u8>,
}

impl Planes {
    /// Grey is what shows where a damaged file has no picture.
    pub fn grey(format: PlaneFormat) -> Self {
        let sample = (1_u16 << (format.bits - 1)).to_le_bytes();
        let count = format.bytes() / format.sample_bytes();
        Self { format, bytes: sample[..format.sample_bytes()].repeat(count) }
    }

    pub fn plane(&self, plane: usize) -> &[u8] {
        &self.bytes[self.format.plane_range(plane)]
    }

    /// The parts of a plane's rows that belong to some pixels.
    pub fn rows_in(&mut self, plane: usize, pixels: Rect) -> impl Iterator<Item = &mut [u8]> {
        let sample_bytes = self.format.sample_bytes();
        let row_bytes = self.format.plane_size(plane).width as usize * sample_bytes;
        let part = self.format.part_of(plane, pixels);
        let columns = part.left as usize * sample_bytes..part.right as usize * sample_bytes;
        let rows = self.bytes[self.format.plane_range(plane)].chunks_mut(row_bytes);
        rows.skip(part.top as usize)
            .take(part.rows().len())
            .map(move |row| &mut row[columns.clone()])
    }
}

/// A picture that is coded as rows of equal tiles. Those at its right and bottom may overhang it.
#[derive(Clone, Copy)]
pub(crate) struct Mosaic {
    pub format: PlaneFormat,
    pub tile: Shape,
    pub columns: u32,
    pub rows: u32,
}

impl Mosaic {
    pub fn of_one(format: PlaneFormat) -> Self {
        Self { format, tile: format.size(), columns: 1, rows: 1 }
    }

    pub fn tiles(&self) -> usize {
        self.columns as usize * self.rows as usize
    }

    /// The pixels that a tile gives. There may be none.
    pub fn place(&self, tile: usize) -> Rect {
        let edges = |number: u32, side: u32, end: u32| {
            [number, number + 1].map(|edge| edge.saturating_mul(side).min(end))
        };
        let [left, right] = edges(tile as u32 % self.columns, self.tile.width, self.format.width);
        let [top, bottom] = edges(tile as u32 / self.columns, self.tile.height, self.format.height);
        Rect { left, top, right, bottom }
    }

    /// Whether a picture with these planes can be that tile.
    pub fn takes(&self, tile: usize, own: PlaneFormat) -> bool {
        let place = self.place(tile);
        let fits = |plane: usize| {
            let part = self.format.part_of(plane, place);
            let size = own.plane_size(plane);
            part.width() <= size.width && part.height() <= size.height
        };
        let chroma = self.format.chroma();
        own.bits == self.format.bits && own.chroma() == chroma && (0..chroma.planes()).all(fits)
    }
}

impl CodedPicture<'_> {
    /// Of its planes, once they are cropped.
    pub fn format(&self) -> PlaneFormat {
        let [width, height] = self.sequence.shown_size();
        PlaneFormat::new(Shape::still(width, height), self.sequence.chroma, self.sequence.bits)
    }
}

impl Painting {
    /// With no matrix yet, and alpha of 8 bits.
    pub fn new(kept: Rect, orientation: Orientation) -> Self {
        Self {
            kept,
            matrix: [0.0; 12],
            alpha_gain: 1.0 / 255.0,
            alpha_offset: 0.0,
            is_premultiplied: 0,
            is_webp: 0,
            flips_x: orientation.flips_x.into(),
            flips_y: orientation.flips_y.into(),
            transposes: orientation.transposes.into(),
        }
    }
}
