//! Launches `kernels/analyse.cu`.

use super::driver::kernels::analyse::{MEASURE, SUMMARISE};
use super::driver::{Buffer, Launch, Queue, Sampling, Texels};
use super::resample::with_textures;
use super::{GpuFrames, ensure};
use crate::backend::Summary;
use crate::backend::params::{CELL_SIDE, Cell, MeasureParams, PixelHistory, SummariseParams};
use crate::pixels::{Depth, Shape};
use crate::runtime::Result;

pub(crate) struct History {
    pixels: Buffer<PixelHistory>,
    frames: u32,
    /// Each launch brings it up to date.
    pub(super) summary: Summary<GpuFrames>,
}

impl History {
    pub(super) fn new(queue: &Queue<'_>, size: Shape) -> Result<Self> {
        let picture = || GpuFrames::new(queue, size, Depth::Eight);
        let summary = Summary { mean: picture()?, motion: picture()? };
        Ok(Self { pixels: queue.buffer(size.pixels())?, frames: 0, summary })
    }

    pub(super) fn add(&mut self, queue: &Queue<'_>, frames: &GpuFrames) -> Result<()> {
        let size = self.summary.mean.shape;
        ensure(frames.shape.size() == size.size(), "a history has its frames' size")?;
        let pixels = size.pixels();
        let params = SummariseParams {
            source: frames.address(),
            history: self.pixels.address(),
            mean: self.summary.mean.address(),
            motion: self.summary.motion.address(),
            pixels: pixels as u32,
            count: frames.shape.count as u32,
            earlier: self.frames,
            unused: 0,
        };
        self.frames += params.count;
        // SAFETY: every buffer has an item for each pixel of a frame.
        unsafe { queue.launch(&SUMMARISE, Launch::flat(pixels), params) }
    }
}

pub(super) fn measure(queue: &Queue<'_>, thumbnail: &GpuFrames) -> Result<Vec<Cell>> {
    let size = thumbnail.shape;
    let grid = Shape::still(size.width / CELL_SIDE, size.height / CELL_SIDE);
    let cells = queue.buffer(grid.pixels())?;
    with_textures(queue, thumbnail, size.rect(), Texels::Packed, Sampling::default(), |texture| {
        let Shape { width, height, .. } = grid;
        let params = MeasureParams { texture, cells: cells.address(), width, height };
        // SAFETY: there is a texture, and room for each cell.
        unsafe { queue.launch(&MEASURE, Launch::tiles(grid), params) }
    })?;
    Ok(queue.download(&cells)?.to_vec())
}
