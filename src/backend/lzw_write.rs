//! A GIF's palette indices to its compressed data.

use std::sync::Arc;

use super::Transfer;
use super::params::{CellRow, LZW_CODES};
use crate::pixels::Rect;
use crate::runtime::Result;

/// A rectangle of cells in a store: for each pixel, a palette index and `CELL_` flags.
pub(crate) struct Cells<S> {
    pub store: Arc<S>,
    pub first: usize,
    pub pitch: u32,
    pub width: u32,
    pub height: u32,
}

impl<S> Cells<S> {
    /// Those of some rectangles, which lie back to back in `store`.
    pub fn of_each(store: S, rects: impl Iterator<Item = Rect>) -> Vec<Self> {
        let store = Arc::new(store);
        let mut end = 0;
        let next = |rect: Rect| {
            let (first, width) = (end, rect.width());
            end += rect.area();
            Self { store: store.clone(), first, pitch: width, width, height: rect.height() }
        };
        rects.map(next).collect()
    }

    pub fn count(&self) -> usize {
        self.width as usize * self.height as usize
    }

    pub fn part(&self, rect: Rect) -> Self {
        Self {
            store: self.store.clone(),
            first: self.first + rect.top as usize * self.pitch as usize + rect.left as usize,
            pitch: self.pitch,
            width: rect.width(),
            height: rect.height(),
        }
    }
}

/// One frame to compress.
pub(crate) struct Coding<S> {
    /// Its rows, from the top. Each run is coded from an empty table.
    pub runs: Vec<Cells<S>>,
    pub palette: Arc<[u32]>,
    /// The symbol of the palette's first colour: 1 if symbol 0 is transparent.
    pub first_colour: u32,
    /// From 2 to 8: enough for every symbol that must be drawn.
    pub min_code_size: u32,
}

impl<S> Coding<S> {
    pub fn clear_code(&self) -> u32 {
        1 << self.min_code_size
    }

    /// The code that ends a run.
    pub fn last_code(&self, run: usize) -> u32 {
        self.clear_code() + u32::from(run + 1 == self.runs.len())
    }

    /// The codes from one clear code to the next, the second included.
    pub fn period(&self) -> u32 {
        LZW_CODES - 1 - self.clear_code()
    }

    /// The width of a code, by its place after a clear code. The decoder's table is one entry
    /// behind the encoder's.
    pub fn code_width(&self, index: u32) -> u32 {
        (self.clear_code() + 1 + index).ilog2() + 1
    }
}

pub(crate) trait LzwWriting: Transfer {
    type CellStore;
    /// Frames that are being compressed.
    type Compressing;

    /// The rows of all these, one after another.
    fn survey_rows(&self, areas: &[Cells<Self::CellStore>]) -> Result<Vec<CellRow>>;
    /// `tolerance` is the squared error that a cell's full leeway allows.
    fn start_compressing(
        &self,
        frames: Vec<Coding<Self::CellStore>>,
        tolerance: u32,
    ) -> Result<Self::Compressing>;
    /// For each frame, its minimum code size and then its codes.
    fn finish_compressing(&self, compressing: Self::Compressing) -> Result<Vec<Vec<u8>>>;
}
