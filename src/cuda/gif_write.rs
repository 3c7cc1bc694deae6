//! The GPU's side of the GIF writer.

use super::driver::Buffer;
use super::{Canvas, Cuda, GpuFrames, changes, lzw_write, palettise, quantise};
use crate::backend::params::{CellRow, Changes, Misfit, Tolerance};
use crate::backend::{Cells, Coding, Colours, Drawing, Fitting, GifWriting, LzwWriting, Mapping};
use crate::pixels::Shape;
use crate::runtime::Result;

impl GifWriting for Cuda<'_> {
    type Screen = Canvas;
    type Sample = changes::Sample;

    fn find_changes(&self, drawings: &[Drawing<GpuFrames>]) -> Result<Vec<Changes>> {
        changes::find_changes(&self.queue, drawings)
    }

    fn find_colours(&self, drawings: &[Drawing<GpuFrames>], whole: bool) -> Result<Vec<Colours>> {
        changes::find_colours(&self.queue, drawings, whole)
    }

    fn new_sample(&self) -> Result<Self::Sample> {
        changes::Sample::new(&self.queue)
    }

    fn add_to_sample(
        &self,
        sample: &mut Self::Sample,
        drawings: &[Drawing<GpuFrames>],
    ) -> Result<()> {
        sample.add(&self.queue, drawings)
    }

    fn measure_misfit(&self, sample: &Self::Sample, palette: &[u32]) -> Result<Misfit> {
        quantise::measure_misfit(&self.queue, sample, palette)
    }

    fn fit_palette(&self, sample: &Self::Sample, fitting: &Fitting<'_>) -> Result<Vec<u32>> {
        quantise::fit_palette(&self.queue, sample, fitting)
    }

    fn new_screen(&self, size: Shape) -> Result<Self::Screen> {
        Canvas::new(&self.queue, size)
    }

    fn map_to_palette(
        &self,
        screen: &mut Self::Screen,
        mappings: &[Mapping<GpuFrames>],
        tolerance: Tolerance,
    ) -> Result<Vec<Cells<Self::CellStore>>> {
        palettise::map_to_palette(&self.queue, screen, mappings, tolerance)
    }
}

impl LzwWriting for Cuda<'_> {
    type CellStore = Buffer<u16>;
    type Compressing = lzw_write::Compressing;

    fn survey_rows(&self, areas: &[Cells<Self::CellStore>]) -> Result<Vec<CellRow>> {
        lzw_write::survey_rows(&self.queue, areas)
    }

    fn start_compressing(
        &self,
        frames: Vec<Coding<Self::CellStore>>,
        tolerance: u32,
    ) -> Result<Self::Compressing> {
        lzw_write::start_compressing(&self.queue, frames, tolerance)
    }

    fn finish_compressing(&self, compressing: Self::Compressing) -> Result<Vec<Vec<u8>>> {
        lzw_write::finish_compressing(&self.queue, compressing)
    }
}
