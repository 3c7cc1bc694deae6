//! The CPU's side of the GIF writer.

use super::frames::HostFrames;
use super::{Cpu, changes, lzw_write, palettise, quantise};
use crate::backend::params::{CellRow, Changes, Misfit, Tolerance};
use crate::backend::{Cells, Coding, Colours, Drawing, Fitting, GifWriting, LzwWriting, Mapping};
use crate::pixels::{Row, Shape, blank_rows};
use crate::runtime::{Result, Task};

impl GifWriting for Cpu<'_> {
    type Screen = Vec<Row>;
    type Sample = changes::Sample;

    fn find_changes(&self, drawings: &[Drawing<HostFrames>]) -> Result<Vec<Changes>> {
        self.run(|runtime| changes::find_changes(drawings, runtime))
    }

    fn find_colours(&self, drawings: &[Drawing<HostFrames>], whole: bool) -> Result<Vec<Colours>> {
        self.run(|runtime| changes::find_colours(drawings, whole, runtime))
    }

    fn new_sample(&self) -> Result<Self::Sample> {
        Ok(changes::Sample::new())
    }

    fn add_to_sample(
        &self,
        sample: &mut Self::Sample,
        drawings: &[Drawing<HostFrames>],
    ) -> Result<()> {
        self.run(|runtime| sample.add(drawings, runtime))
    }

    fn measure_misfit(&self, sample: &Self::Sample, palette: &[u32]) -> Result<Misfit> {
        self.run(|_| Ok(quantise::measure_misfit(sample.points(), palette)))
    }

    fn fit_palette(&self, sample: &Self::Sample, fitting: &Fitting<'_>) -> Result<Vec<u32>> {
        self.run(|_| Ok(quantise::fit_palette(sample.points(), fitting)))
    }

    fn new_screen(&self, size: Shape) -> Result<Self::Screen> {
        Ok(blank_rows(size))
    }

    fn map_to_palette(
        &self,
        screen: &mut Self::Screen,
        mappings: &[Mapping<HostFrames>],
        tolerance: Tolerance,
    ) -> Result<Vec<Cells<Self::CellStore>>> {
        self.run(|runtime| palettise::map_to_palette(screen, mappings, tolerance, runtime))
    }
}

impl LzwWriting for Cpu<'_> {
    type CellStore = Vec<u16>;
    type Compressing = Task<Vec<Vec<u8>>>;

    fn survey_rows(&self, areas: &[Cells<Self::CellStore>]) -> Result<Vec<CellRow>> {
        self.run(|_| Ok(lzw_write::survey_rows(areas)))
    }

    fn start_compressing(
        &self,
        frames: Vec<Coding<Self::CellStore>>,
        tolerance: u32,
    ) -> Result<Self::Compressing> {
        let detached = self.runtime.detached();
        let compress = move || lzw_write::compress(&frames, tolerance, &detached);
        Ok(self.runtime.workers.threads.start(compress))
    }

    fn finish_compressing(&self, compressing: Self::Compressing) -> Result<Vec<Vec<u8>>> {
        self.runtime.workers.wait(compressing)
    }
}
