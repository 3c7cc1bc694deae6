//! The CPU's side of the AV1 writer. Rows of units are worked on side by side, and then tiles.

mod block;
mod border;
mod chroma;
mod code;
mod inverse;
mod modes;
mod plan;
mod predict;
mod samples;
mod syntax;
mod trial;

use bytemuck::Zeroable;
use modes::{Canvas, Edge};
use rayon::prelude::*;

use super::Cpu;
use super::frames::HostFrames;
use super::intra::wavefront::{self, Neighbours};
use super::pixel::DeepPixel;
use crate::backend::params::{
    AV1_CELL, AV1_UNIT, AV1_UNIT_CELLS, Av1Cell, Av1Distribution, Av1Layout, Av1Tables,
};
use crate::backend::{Av1Settings, Av1Writing, Digits};
use crate::pixels::Depth;
use crate::runtime::{Result, Runtime};

const UNIT: usize = AV1_UNIT as usize;
const CELL: usize = AV1_CELL as usize;
const UNIT_CELLS: usize = AV1_UNIT_CELLS as usize;

/// The size of a block with this side.
#[inline(always)]
const fn size_of_side(side: usize) -> usize {
    (side / CELL).ilog2() as usize
}

/// Where a unit's cell lies in it, in pixels. Cells are numbered in the order of a file, so those of
/// any block follow each other.
#[inline(always)]
fn cell_position(cell: usize) -> [usize; 2] {
    [cell, cell >> 1].map(|bits| CELL * (bits & 1 | bits >> 1 & 2 | bits >> 2 & 4))
}

/// Of the cell that has this pixel.
#[inline(always)]
fn cell_index(layout: &Av1Layout, x: usize, y: usize) -> usize {
    y / CELL * (layout.columns as usize * UNIT / CELL) + x / CELL
}

/// As `Av1Work`.
pub(crate) struct Blocks {
    layout: Av1Layout,
    cells: Vec<Av1Cell>,
    values: Vec<i16>,
}

impl Blocks {
    /// With samples and sizes. It also says whether any pixel is not opaque.
    fn plan(
        frames: &HostFrames,
        settings: &Av1Settings<'_>,
        runtime: &Runtime<'_>,
    ) -> Result<(Self, bool)> {
        let layout = settings.layout;
        let columns = layout.columns as usize;
        let convert = match frames.depth {
            Depth::Eight => samples::convert_row::<u32>,
            Depth::Sixteen => samples::convert_row::<DeepPixel>,
        };
        let mut values = vec![0; layout.units() * layout.unit_values()];
        let has_alpha = (values.par_chunks_mut(columns * layout.unit_values()).enumerate())
            .map(|(row, values)| {
                runtime.stop.check().map(|()| convert(frames, settings, row, values))
            })
            .try_reduce(|| false, |one, other| Ok(one || other))?;

        let mut cells = vec![Av1Cell::zeroed(); layout.units() * UNIT_CELLS];
        cells.par_chunks_mut(columns * UNIT_CELLS).enumerate().try_for_each(|(row, cells)| {
            runtime.stop.check().map(|()| plan::plan_row(settings, &values, row, cells))
        })?;
        Ok((Self { layout, cells, values }, has_alpha))
    }

    /// `watch` sees each unit's column, its row and its decoded planes.
    fn choose_modes(
        &mut self,
        settings: &Av1Settings<'_>,
        runtime: &Runtime<'_>,
        watch: &(dyn Fn(usize, usize, &[Canvas; 3]) + Sync),
    ) -> Result<()> {
        let columns = self.layout.columns as usize;
        let unit_values = self.layout.unit_values();
        let cells = self.cells.chunks_mut(columns * UNIT_CELLS);
        let rows = cells.zip(self.values.chunks_mut(columns * unit_values)).enumerate();
        let choose_row = |(row, (cells, values)): (usize, (&mut [Av1Cell], &mut [i16])),
                          neighbours: &Neighbours<Edge>| {
            let mut chooser = modes::Chooser::new(settings, row, cells);
            for (column, values) in values.chunks_mut(unit_values).enumerate() {
                let above = neighbours.next_above(modes::NO_EDGE)?;
                neighbours.hand_down(chooser.choose_unit(column, values, &above));
                watch(column, row, &chooser.canvases);
            }
            Some(())
        };
        wavefront::run(rows, columns, runtime.workers.count(), runtime, choose_row)
    }
}

impl Cpu<'_> {
    /// For tests: the planes that a decoder should have before its filters, in whole units.
    pub(crate) fn decoded_av1_planes(
        &self,
        frames: &HostFrames,
        settings: Av1Settings<'_>,
    ) -> Result<Vec<Vec<u16>>> {
        let layout = settings.layout;
        let blank = |plane| vec![0; layout.units() * layout.side(plane).pow(2)];
        let planes =
            parking_lot::Mutex::new(Vec::from_iter((0..layout.planes as usize).map(blank)));
        let watch = |column: usize, row: usize, canvases: &[Canvas; 3]| {
            for (plane, samples) in planes.lock().iter_mut().enumerate() {
                let side = layout.side(plane);
                let lines = samples.chunks_mut(layout.columns as usize * side).skip(row * side);
                for (line, decoded) in lines.zip(&canvases[plane][1..=side]) {
                    let decoded = bytemuck::cast_slice(&decoded[1..=side]);
                    line[column * side..][..side].copy_from_slice(decoded);
                }
            }
        };
        self.run(|runtime| {
            Blocks::plan(frames, &settings, runtime)?.0.choose_modes(&settings, runtime, &watch)
        })?;
        Ok(planes.into_inner())
    }
}

impl Av1Writing for Cpu<'_> {
    type Blocks = Blocks;

    fn choose_blocks(
        &self,
        frames: &HostFrames,
        settings: Av1Settings<'_>,
    ) -> Result<(Blocks, bool)> {
        self.run(|runtime| {
            let (mut blocks, has_alpha) = Blocks::plan(frames, &settings, runtime)?;
            blocks.choose_modes(&settings, runtime, &|_, _, _| ())?;
            Ok((blocks, has_alpha))
        })
    }

    fn code_tiles(
        &self,
        blocks: &Blocks,
        distributions: &[Av1Distribution],
        tables: &Av1Tables,
    ) -> Result<Vec<Digits>> {
        self.run(|runtime| {
            let code = |tile| code::tile(blocks, tile, distributions, tables, runtime);
            blocks.layout.tiles().into_par_iter().map(code).collect()
        })
    }
}
