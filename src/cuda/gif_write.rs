//! The GPU's side of the GIF writer.

use super::driver::Buffer;
use super::{Canvas, Cuda, GpuFrames, changes, lzw_write, on_the_queue, palettise, quantise};
use crate::backend::params::{CellRow, Changes, Misfit, Tolerance};
use crate::backend::{Cells, Coding, Colours, Drawing, Fitting, GifWriting, LzwWriting, Mapping};
use crate::pixels::Shape;
use crate::runtime::Result;

impl GifWriting for Cuda<'_> {
    type Screen = Canvas;
    type Sample = changes::Sample;

    fn add_to_sample(
        &self,
        sample: &mut Self::Sample,
        drawings: &[Drawing<GpuFrames>],
    ) -> Result<()> {
        sample.add(&self.queue, drawings)
    }

    on_the_queue! {
        fn find_changes(drawings: &[Drawing<GpuFrames>]) -> Vec<Changes> => changes::find_changes;
        fn find_colours(drawings: &[Drawing<GpuFrames>], whole: bool) -> Vec<Colours>
            => changes::find_colours;
        fn new_sample() -> Self::Sample => changes::Sample::new;
        fn measure_misfit(sample: &Self::Sample, palette: &[u32]) -> Misfit
            => quantise::measure_misfit;
        fn fit_palette(sample: &Self::Sample, fitting: &Fitting<'_>) -> Vec<u32>
            => quantise::fit_palette;
        fn new_screen(size: Shape) -> Self::Screen => Canvas::new;
        fn map_to_palette(screen: &mut Self::Screen, mappings: &[Mapping<GpuFrames>], tolerance: Tolerance) -> Vec<Cells<Self::CellStore>>
            => palettise::map_to_palette;
    }
}

impl LzwWriting for Cuda<'_> {
    type CellStore = Buffer<u16>;
    type Compressing = lzw_write::Compressing;

    on_the_queue! {
        fn survey_rows(areas: &[Cells<Self::CellStore>]) -> Vec<CellRow> => lzw_write::survey_rows;
        fn start_compressing(frames: Vec<Coding<Self::CellStore>>, tolerance: u32) -> Self::Compressing
            => lzw_write::start_compressing;
        fn finish_compressing(compressing: Self::Compressing) -> Vec<Vec<u8>>
            => lzw_write::finish_compressing;
    }
}
