//! A GIF's compressed patches to whole frames.

use super::Transfer;
use super::params::LzwOutcome;
use crate::pixels::{Rect, Shape};
use crate::runtime::Result;

/// A patch's compressed indices.
#[derive(Clone, Copy)]
pub(crate) struct LzwData<'a> {
    /// Sub-blocks, each a length and then that many bytes. The last may be cut short.
    pub blocks: &'a [u8],
    /// The length of the sub-blocks once joined.
    pub bytes: usize,
    pub min_code_size: u8,
    /// How many indices to decode at most.
    pub pixels: usize,
}

impl LzwData<'_> {
    /// Fills `out`, which is `self.bytes` long, with the joined sub-blocks.
    pub fn join_into(&self, mut out: &mut [u8]) {
        let mut blocks = self.blocks;
        while let Some((&length, rest)) = blocks.split_first() {
            let length = usize::from(length).min(out.len());
            let (piece, later) = out.split_at_mut(length);
            piece.copy_from_slice(&rest[..length]);
            out = later;
            blocks = &rest[length..];
        }
    }
}

/// One patch to composite.
pub(crate) struct Draw<'a> {
    /// Not clipped to the canvas.
    pub rect: Rect,
    pub transparent: Option<u8>,
    pub disposal: u32,
    pub interlaced: bool,
    /// RGB triples.
    pub palette: &'a [u8],
    /// Which of the decoded streams holds its indices, and how many of them.
    pub stream: usize,
    pub decoded: u32,
    /// Whether the frame is wanted, or only its effect on the canvas.
    pub shown: bool,
}

pub(crate) trait GifReading: Transfer {
    /// The palette indices of some patches.
    type Indices;
    /// What the patches so far have left for the next to be drawn on.
    type Canvas;

    fn decode_lzw(&self, streams: &[LzwData<'_>]) -> Result<(Self::Indices, Vec<LzwOutcome>)>;
    /// A transparent canvas.
    fn new_canvas(&self, size: Shape) -> Result<Self::Canvas>;
    /// Draws patches on `canvas` and gives the `shape.count` frames that are shown. They are made
    /// in `room` if the backend can do that.
    fn composite(
        &self,
        canvas: &mut Self::Canvas,
        shape: Shape,
        draws: &[Draw<'_>],
        indices: &Self::Indices,
        room: Option<Self::Frames>,
    ) -> Result<Self::Frames>;
}

/// A palette as 256 pixels. Colours that it lacks are black.
pub(crate) fn expand_palette(triples: &[u8]) -> [u32; 256] {
    let mut colours = [0xff00_0000; 256];
    for (colour, rgb) in colours.iter_mut().zip(triples.chunks_exact(3)) {
        *colour = u32::from_le_bytes([rgb[0], rgb[1], rgb[2], 255]);
    }
    colours
}
