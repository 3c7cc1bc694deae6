//! The CPU's side of the VP8 writer. Patches are coded side by side, and so are the rows of each.

mod border;
mod changes;
mod code;
mod count;
mod decode;
mod filter;
mod modes;
mod samples;
pub mod syntax;
mod trial;

use border::Edge;
pub(crate) use border::PREDICTORS;
use bytemuck::Zeroable;
use changes::{Changed, Squares};
use modes::Chooser;
use rayon::prelude::*;
use samples::Source;
pub(crate) use trial::ZIGZAG;

use super::Cpu;
use super::frames::HostFrames;
use super::intra::wavefront::{self, Neighbours};
use crate::backend::params::{
    Vp8Change, Vp8Levels, Vp8Macroblock, Vp8Quality, Vp8Samples, Vp8Statistics, Vp8Tables,
    Vp8Tolerance,
};
use crate::backend::{Patch, Patches, Vp8Header, Vp8Writing};
use crate::pixels::Shape;
use crate::runtime::{Result, Runtime};

/// About the fewest macroblocks that are worth a thread.
const TASK_MACROBLOCKS: usize = 64;

#[derive(Clone, Copy)]
struct Settings<'a> {
    quality: &'a Vp8Quality,
    tables: &'a Vp8Tables,
}

/// All that is known of a macroblock.
#[derive(Clone, Copy, Zeroable)]
struct Coded {
    macroblock: Vp8Macroblock,
    samples: Vp8Samples,
    /// The samples as a decoder has them before its loop filter.
    decoded: Vp8Samples,
    levels: Vp8Levels,
}

impl Coded {
    #[inline(always)]
    fn block(&self, block: usize) -> &[u8; 16] {
        &self.samples.blocks.as_chunks().0[block]
    }

    #[inline(always)]
    fn is_hidden(&self, block: usize) -> bool {
        self.macroblock.hidden >> block & 1 == 1
    }

    #[inline(always)]
    fn set(&mut self, block: usize, levels: [i16; 16], decoded: [u8; 16]) {
        self.levels.blocks.as_chunks_mut().0[block] = levels;
        self.decoded.blocks.as_chunks_mut().0[block] = decoded;
    }
}

#[derive(Clone, Default)]
struct CodedRow {
    macroblocks: Vec<Coded>,
    has_alpha: bool,
}

pub(crate) struct Macroblocks {
    frames: HostFrames,
    changed: Option<Changed>,
    patches: Vec<Patch>,
    /// For each patch.
    rows: Vec<Vec<CodedRow>>,
}

impl Macroblocks {
    fn source(&self, patch: usize) -> Source<'_> {
        let Patch { frame, layout } = &self.patches[patch];
        let changed = self.changed.as_ref().map_or(&[][..], |changed| &changed[*frame]);
        Source { frames: &self.frames, frame: *frame, changed, layout }
    }

    /// Y, U and V of the first patch before the loop filter, in whole macroblocks.
    pub fn decoded_planes(&self) -> [Vec<u8>; 3] {
        [(0, 4), (16, 2), (20, 2)].map(|(first, side): (usize, usize)| {
            let mut plane = Vec::new();
            for (row, y) in self.rows[0].iter().flat_map(|row| (0..4 * side).map(move |y| (row, y)))
            {
                for Coded { decoded, .. } in &row.macroblocks {
                    let blocks = decoded.blocks.chunks(16).skip(first + y / 4 * side).take(side);
                    plane.extend(blocks.flat_map(|block| &block[y % 4 * 4..][..4]));
                }
            }
            plane
        })
    }
}

/// A row follows the one above by one macroblock.
fn choose_rows(
    source: &Source<'_>,
    settings: Settings<'_>,
    threads: usize,
    runtime: &Runtime<'_>,
) -> Result<Vec<CodedRow>> {
    let layout = source.layout;
    let columns = layout.columns as usize;
    let choose_row = |(y, row): (u32, &mut CodedRow), neighbours: &Neighbours<Edge>| {
        row.macroblocks = vec![Coded::zeroed(); columns];
        for (x, coded) in (0..).zip(&mut row.macroblocks) {
            row.has_alpha |= samples::convert(source, x, y, coded);
        }
        let mut chooser = Chooser::new(settings, layout, y);
        for coded in &mut row.macroblocks {
            let above = neighbours.next_above(Edge::ABOVE_PICTURE)?;
            neighbours.hand_down(modes::choose(&mut chooser, coded, &above));
        }
        Some(())
    };
    let mut rows = vec![CodedRow::default(); layout.rows as usize];
    let threads = threads.min(layout.macroblocks() / TASK_MACROBLOCKS);
    wavefront::run((0..).zip(&mut rows), columns, threads, runtime, choose_row).map(|()| rows)
}

impl Vp8Writing for Cpu<'_> {
    type Squares = Squares;
    type Changed = Changed;
    type Macroblocks = Macroblocks;

    fn new_squares(&self, size: Shape) -> Result<Squares> {
        Ok(Squares::new(size))
    }

    fn find_changed_squares(
        &self,
        squares: &mut Squares,
        frames: &HostFrames,
        tolerance: Vp8Tolerance,
    ) -> Result<(Changed, Vec<Vp8Change>)> {
        self.run(|runtime| changes::find(squares, frames, tolerance, runtime))
    }

    fn choose_modes(
        &self,
        patches: &Patches<'_, HostFrames, Changed>,
        quality: &Vp8Quality,
        tables: &Vp8Tables,
    ) -> Result<(Macroblocks, Vec<Vp8Statistics>)> {
        let mut macroblocks = Macroblocks {
            frames: patches.frames.clone(),
            changed: patches.changed.cloned(),
            patches: patches.list.to_vec(),
            rows: Vec::new(),
        };
        let all: usize = patches.list.iter().map(|patch| patch.layout.macroblocks()).sum();
        let (rows, statistics) = self.run(|runtime| {
            let choose = |patch: usize| {
                let source = macroblocks.source(patch);
                let threads = (runtime.workers.count() * source.layout.macroblocks()).div_ceil(all);
                let rows = choose_rows(&source, Settings { quality, tables }, threads, runtime)?;
                count::statistics(&rows, quality, runtime).map(|statistics| (rows, statistics))
            };
            (0..patches.list.len()).into_par_iter().map(choose).collect()
        })?;
        macroblocks.rows = rows;
        Ok((macroblocks, statistics))
    }

    fn alpha_planes(&self, macroblocks: &Macroblocks, patches: &[usize]) -> Result<Vec<Vec<u8>>> {
        let plane = |&patch: &usize| {
            let source = macroblocks.source(patch);
            let rect = source.layout.rect;
            let mut row = vec![0; rect.width() as usize];
            let mut plane = Vec::with_capacity(rect.area());
            for y in 0..rect.height() {
                source.read(0, y as i32, &mut row);
                plane.extend(row.iter().map(|pixel| (pixel >> 24) as u8));
            }
            plane
        };
        self.run(|_| Ok(patches.par_iter().map(plane).collect()))
    }

    fn code_partitions(
        &self,
        macroblocks: &Macroblocks,
        headers: Vec<Vp8Header>,
    ) -> Result<Vec<[Vec<u8>; 2]>> {
        self.run(|runtime| {
            let code = |(patch, header): (usize, Vp8Header)| {
                let has_flags = macroblocks.patches[patch].layout.has_flags != 0;
                code::partitions(header, &macroblocks.rows[patch], has_flags, runtime)
            };
            headers.into_par_iter().enumerate().map(code).collect()
        })
    }
}
