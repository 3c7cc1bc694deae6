//! Frames to the compressed rows of a PNG.

use std::ops::Range;

use super::params::{
    Address, BAND_PADDING, DEFLATE_RUN, DeflateCodes, HASH_FACTOR, INDEX_BITS, INDEX_SLOTS,
    IndexTable, PngBand, Reduction, RunPlace, RunSummary,
};
use super::{Drawing, Transfer};
use crate::pixels::Rect;
use crate::runtime::{Error, Result};

/// What a PNG stores of each pixel.
pub(crate) struct SampleLayout {
    /// 1 for grey or an index, 2 for grey with alpha, 3 for RGB and 4 for RGBA.
    pub channels: u32,
    pub bits: u32,
    /// If the samples are indices. It has every colour that will be looked up.
    pub table: Option<Box<IndexTable>>,
}

/// A rectangle of a single frame, as the rows of a PNG.
#[derive(Clone)]
pub(crate) struct Scanlines<F> {
    pub frame: F,
    /// Pixels that are the same in this frame count as 0.
    pub before: Option<F>,
    pub rect: Rect,
    /// Whether the picture goes on above it.
    pub has_row_above: bool,
    pub is_filtered: bool,
}

/// Some scanlines that are compressed at once, each as a band, and where their bytes lie.
pub(crate) struct Bands<F> {
    /// The `PngBand`s have no addresses yet.
    pub each: Vec<(Scanlines<F>, PngBand)>,
    pub bytes: usize,
    pub runs: usize,
}

pub(crate) trait PngWriting: Transfer {
    /// The tokens of some bands' runs.
    type Tokens;

    /// Takes one frame of 8 bits a channel, and dithers it by diffusing errors.
    fn diffuse_errors(&self, frame: &Self::Frames, to: &Reduction) -> Result<Self::Frames>;
    /// Takes frames of 8 bits a channel. `last` is the frame that came out before them.
    fn reduce_frames(
        &self,
        frames: &Self::Frames,
        last: Option<&Self::Frames>,
        to: &Reduction,
    ) -> Result<Self::Frames>;

    /// See `SPACED_PIXELS`. Takes drawings with straight alpha, none of them empty.
    fn are_colourful(&self, drawings: &[Drawing<Self::Frames>]) -> Result<Vec<bool>>;
    /// Filters the rows and finds their matches. Gives a summary of each run, too.
    fn find_tokens(
        &self,
        bands: &Bands<Self::Frames>,
        layout: &SampleLayout,
    ) -> Result<(Self::Tokens, Vec<RunSummary>)>;
    /// Sets the bits of each run's codes in `out`, and leaves its other bits as they are.
    fn code_tokens(
        &self,
        tokens: &Self::Tokens,
        codes: &[DeflateCodes],
        places: &[RunPlace],
        out: &mut [u8],
    ) -> Result<()>;
}

impl IndexTable {
    /// From at most 256 colours, each with its index.
    pub fn of(entries: impl Iterator<Item = (u32, u8)>) -> Box<Self> {
        let mut table: Box<Self> = bytemuck::zeroed_box();
        let mut is_taken = [false; INDEX_SLOTS as usize];
        for (colour, index) in entries {
            let slot = Self::slots_for(colour).find(|&slot| !is_taken[slot]).unwrap_or(0);
            is_taken[slot] = true;
            table.colours[slot] = colour;
            table.indices[slot] = index;
        }
        table
    }

    #[inline(always)]
    fn slots_for(colour: u32) -> impl Iterator<Item = usize> {
        let first = colour.wrapping_mul(HASH_FACTOR) >> (32 - INDEX_BITS);
        (first..first + INDEX_SLOTS).map(|slot| (slot % INDEX_SLOTS) as usize)
    }

    #[inline(always)]
    pub fn index_of(&self, colour: u32) -> u8 {
        let slot = Self::slots_for(colour).find(|&slot| self.colours[slot] == colour);
        slot.map_or(0, |slot| self.indices[slot])
    }
}

impl SampleLayout {
    /// How far to the left a filter looks.
    pub fn unit_bytes(&self) -> usize {
        (self.channels * self.bits).div_ceil(8) as usize
    }

    /// With the filter's byte.
    pub fn row_bytes(&self, width: u32) -> usize {
        1 + (width as usize * (self.channels * self.bits) as usize).div_ceil(8)
    }

    /// Short matches are worth finding only where a byte is a whole pixel.
    pub fn hashed_bytes(&self) -> u32 {
        if self.unit_bytes() == 1 { 3 } else { 4 }
    }
}

impl<F> Bands<F> {
    pub fn new() -> Self {
        Self { each: Vec::new(), bytes: 0, runs: 0 }
    }

    pub fn push(&mut self, scanlines: Scanlines<F>, layout: &SampleLayout) -> Result<()> {
        let Scanlines { rect, has_row_above, is_filtered, .. } = scanlines;
        let row_bytes = layout.row_bytes(rect.width());
        let length = row_bytes * rect.height() as usize;
        let end = (self.bytes + length + BAND_PADDING as usize).next_multiple_of(16);
        if i32::try_from(end).is_err() {
            return Err(Error::options("a row of this PNG would take over 2 GiB"));
        }
        let band = PngBand {
            frame: Address::NULL,
            before: Address::NULL,
            rect,
            has_row_above: has_row_above.into(),
            is_filtered: is_filtered.into(),
            row_bytes: row_bytes as u32,
            offset: self.bytes as u32,
            length: length as u32,
            first_run: self.runs as u32,
        };
        self.bytes = end;
        self.runs += band.runs().len();
        self.each.push((scanlines, band));
        Ok(())
    }
}

impl PngBand {
    /// Each run's bytes, counted from the band's start.
    pub fn runs(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        let length = self.length as usize;
        let run = DEFLATE_RUN as usize;
        (0..length).step_by(run).map(move |start| start..length.min(start + run))
    }
}
