//! How one page of a TIFF is stored.

use super::compression::Compression;
use super::paint::{Colours, Paint};
use super::samples::Samples;
use super::{broken, unsupported};
use crate::decode::metadata::directory::{Directory, Numbers, Tagged};
use crate::decode::metadata::tag;
use crate::pixels::Shape;
use crate::runtime::{Limits, Result};

/// No codec makes a piece this many times larger, with this much more for its headers. Pieces may
/// share their bytes, so each could otherwise cost as much as the whole file.
const MAX_GROWTH: u64 = 16;
const HEADER_BYTES: u64 = 1 << 20;

pub(super) struct Layout<'a> {
    pub size: Shape,
    pub samples: Samples,
    pub paint: Paint,
    pub compression: Compression<'a>,
    /// Whether each byte's bits are stored lowest first.
    pub reverses_bits: bool,
    /// The pixels across and down that share their Cb and Cr.
    pub subsampling: [usize; 2],
    /// Of a strip or a tile.
    pub piece: Shape,
    /// Of the pieces: row by row, and one plane after another.
    offsets: Numbers<'a>,
    lengths: Numbers<'a>,
    file: Tagged<'a>,
}

impl<'a> Layout<'a> {
    pub fn read(page: &Directory<'a>, limits: &Limits) -> Result<Self> {
        let side = |tag: u16| page.number(tag).map(|side| u32::try_from(side).unwrap_or(u32::MAX));
        let (width, height) =
            side(tag::WIDTH).zip(side(tag::HEIGHT)).ok_or_else(|| broken("it gives no size"))?;
        let size = Shape::still(width, height);
        limits.check_input(size)?;
        let compression = Compression::read(page)?;
        let samples = Samples::read(page, &compression)?;
        let paint = Paint::read(page, &samples, &compression)?;

        let strip_rows = side(tag::ROWS_PER_STRIP).filter(|&rows| rows > 0).unwrap_or(height);
        let piece = match side(tag::TILE_WIDTH).zip(side(tag::TILE_HEIGHT)) {
            Some((width, height)) => Shape::still(width, height),
            None => Shape::still(width, strip_rows.min(height)),
        };
        limits.check_input(piece).map_err(|error| error.about("a tile of the TIFF"))?;
        // Tiles are decoded whole, however far they overhang.
        limits.check_input(Shape::still(piece.width, height))?;
        limits.check_input(Shape::still(width, piece.height))?;

        let [offsets, lengths] = match page.bytes(tag::TILE_OFFSETS) {
            Some(_) => [tag::TILE_OFFSETS, tag::TILE_BYTES],
            None => [tag::STRIP_OFFSETS, tag::STRIP_BYTES],
        };
        let layout = Self {
            size,
            subsampling: subsampling(page, &samples, &paint, &compression)?,
            reverses_bits: page.number(tag::FILL_ORDER) == Some(2) && !compression.is_jpeg(),
            offsets: page.list(offsets),
            lengths: page.list(lengths),
            file: page.file,
            samples,
            paint,
            compression,
            piece,
        };
        let needed = layout.across() * layout.down() * layout.samples.planes();
        if layout.offsets.count() < needed {
            let listed = layout.offsets.count();
            return Err(broken(format!("it lists {listed} of {needed} strips or tiles")));
        }
        if matches!(layout.compression, Compression::OldJpeg(_)) && needed > 1 {
            return Err(unsupported("old-style JPEG in several strips or tiles"));
        }
        Ok(layout)
    }

    pub fn across(&self) -> usize {
        self.size.width.div_ceil(self.piece.width) as usize
    }

    pub fn down(&self) -> usize {
        self.size.height.div_ceil(self.piece.height) as usize
    }

    /// `None` for a piece that was left out as blank.
    pub fn stored(&self, plane: usize, row: usize, column: usize) -> Option<&'a [u8]> {
        let index = (plane * self.down() + row) * self.across() + column;
        let offset = self.offsets.get(index).filter(|&offset| offset > 0)?;
        // Writers often get the length of plain samples wrong, and it is known anyway.
        let needs_length = !matches!(self.compression, Compression::None);
        let length = self.lengths.get(index).filter(|&length| length > 0 && needs_length);
        Some(self.file.part(offset, length.unwrap_or(u64::MAX).min(self.max_stored())))
    }

    /// The most bytes that are read of a piece.
    pub fn max_stored(&self) -> u64 {
        (MAX_GROWTH * self.piece_bytes() + HEADER_BYTES).min(self.file.bytes.len() as u64)
    }

    /// Of a whole piece, once it is decompressed.
    pub fn piece_bytes(&self) -> u64 {
        self.row_bytes() as u64 * u64::from(self.piece.height)
    }

    /// Whether a piece's stored bytes are its rows.
    pub fn is_plain(&self) -> bool {
        matches!(self.compression, Compression::None)
            && !self.reverses_bits
            && self.subsampling == [1, 1]
    }

    /// Of a piece, once it is decompressed.
    pub fn row_bytes(&self) -> usize {
        self.samples.row_bytes(self.piece.width as usize)
    }
}

/// JPEG undoes its own.
fn subsampling(
    page: &Directory<'_>,
    samples: &Samples,
    paint: &Paint,
    compression: &Compression<'_>,
) -> Result<[usize; 2]> {
    if !matches!(paint.colours, Colours::YCbCr(_)) || compression.is_jpeg() && samples.planes() == 1
    {
        return Ok([1, 1]);
    }
    let mut factors = page.numbers(tag::YCBCR_SUBSAMPLING);
    match [(); 2].map(|()| factors.next().unwrap_or(2) as usize) {
        [1, 1] => Ok([1, 1]),
        both @ [1 | 2 | 4, 1 | 2 | 4] if samples.is_three_plain_bytes() => Ok(both),
        _ => Err(unsupported("subsampled YCbCr in planes, with a predictor, or not of 8 bits")),
    }
}
