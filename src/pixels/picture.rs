//! Pictures in host memory.

use std::sync::Arc;

use crate::pixels::{PixelFormat, Raster, Shape};
use crate::runtime::Need;

/// Bits to a channel. A pixel is straight-alpha RGBA with red lowest, in one 32-bit word or two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    Eight,
    /// Only stills have this.
    Sixteen,
}

impl Depth {
    /// Words to a pixel.
    pub fn words(self) -> usize {
        match self {
            Self::Eight => 1,
            Self::Sixteen => 2,
        }
    }

    /// A level of 16 bits as one of 8.
    #[inline(always)]
    pub fn narrow(level: u16) -> u8 {
        ((u32::from(level) + 128) / 257) as u8
    }
}

/// A row's words. Frames in which it is the same may share it.
pub(crate) type Row = Arc<[u32]>;

/// The rows of a transparent frame.
pub(crate) fn blank_rows(size: Shape) -> Vec<Row> {
    vec![vec![0; size.width as usize].into(); size.height as usize]
}

/// A batch of frames that the host can read, wherever its backend put them.
pub(crate) trait Rows: Send + Sync {
    fn shape(&self) -> Shape;

    fn depth(&self) -> Depth;

    /// A row's words.
    fn row(&self, frame: usize, y: usize) -> &[u32];

    /// Whole rows of a frame from `y` on, as many as lie back to back.
    fn run(&self, frame: usize, y: usize) -> &[u32] {
        self.row(frame, y)
    }

    /// A copy of a frame that has 8 bits a channel.
    fn picture(&self, frame: usize) -> Picture {
        let shape = self.shape();
        let mut pixels = Vec::with_capacity(shape.pixels());
        (0..shape.height as usize).for_each(|y| pixels.extend_from_slice(self.row(frame, y)));
        Picture::new(shape, pixels)
    }
}

impl dyn Rows + '_ {
    /// A frame's bytes, in as few pieces as possible.
    pub fn pieces(&self, frame: usize) -> impl Iterator<Item = &[u8]> {
        let shape = self.shape();
        let row_words = shape.width as usize * self.depth().words();
        let mut y = 0;
        std::iter::from_fn(move || {
            let run = (y < shape.height as usize).then(|| self.run(frame, y))?;
            y += run.len() / row_words;
            Some(bytemuck::cast_slice(run))
        })
    }

    /// A copy of a frame's samples, which are `u8` or `u16` by the depth.
    pub fn samples<T: bytemuck::Pod>(&self, frame: usize) -> Vec<T> {
        let mut samples = Vec::with_capacity(4 * self.shape().pixels());
        self.pieces(frame).for_each(|piece| samples.extend_from_slice(bytemuck::cast_slice(piece)));
        samples
    }
}

/// One picture in plain host memory.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Picture<P = u32> {
    pub shape: Shape,
    pub pixels: Vec<P>,
}

impl<P: bytemuck::Pod> Picture<P> {
    pub fn new(shape: Shape, pixels: Vec<P>) -> Self {
        Self { shape: shape.times(1), pixels }
    }

    pub fn blank(shape: Shape) -> Self {
        Self::new(shape, bytemuck::zeroed_vec(shape.pixels()))
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.pixels)
    }

    pub fn line(&self, y: usize) -> &[P] {
        &self.pixels[y * self.shape.width as usize..][..self.shape.width as usize]
    }

    pub fn line_mut(&mut self, y: usize) -> &mut [P] {
        &mut self.pixels[y * self.shape.width as usize..][..self.shape.width as usize]
    }

    pub fn transposed(&self) -> Self {
        let width = self.shape.width as usize;
        let height = self.shape.height as usize;
        let column = |x: usize| (0..height).map(move |y| self.pixels[y * width + x]);
        Self::new(self.shape.transposed(), (0..width).flat_map(column).collect())
    }
}

impl Picture {
    pub fn raster(&self) -> Raster<'_> {
        Raster::packed(self.shape, PixelFormat::Rgba, self.bytes())
    }

    /// Copies a frame in, with its top left corner at `left`, `top`.
    pub fn paste(&mut self, rows: &dyn Rows, frame: usize, left: usize, top: usize) {
        for y in 0..rows.shape().height as usize {
            let row = rows.row(frame, y);
            self.line_mut(top + y)[left..][..row.len()].copy_from_slice(row);
        }
    }
}

impl Rows for Picture {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn depth(&self) -> Depth {
        Depth::Eight
    }

    fn row(&self, _: usize, y: usize) -> &[u32] {
        self.line(y)
    }
}

impl Need {
    /// For frames in the backend's memory.
    pub fn frames(shape: Shape, depth: Depth) -> Self {
        /// The CPU backend allocates each row alone, and keeps lists of them.
        const ROW_BYTES: u64 = 128;
        let row = u64::from(shape.width) * 4 * depth.words() as u64 + ROW_BYTES;
        Self::backend(row * u64::from(shape.height)) * shape.count as u64
    }
}
