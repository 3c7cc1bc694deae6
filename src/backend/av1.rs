//! A frame to the tiles of an AV1 still, which is the picture in an AVIF.

use std::ops::Range;

use super::params::{
    AV1_CELL, AV1_SIZES, AV1_UNIT, Av1Distribution, Av1Layout, Av1Mixes, Av1Quality, Av1Tables,
};
use super::{Digits, Transfer};
use crate::pixels::Rect;
use crate::runtime::Result;

/// The range with which a tile's coder starts.
pub(crate) const AV1_FIRST_RANGE: u32 = 1 << 15;

/// How a frame's colour or its alpha is to be coded.
#[derive(Clone, Copy)]
pub(crate) struct Av1Settings<'a> {
    pub layout: Av1Layout,
    pub mixes: Av1Mixes,
    pub quality: &'a Av1Quality,
    pub tables: &'a Av1Tables,
}

pub(crate) trait Av1Writing: Transfer {
    /// The modes and the levels of a picture.
    type Blocks;

    /// Cuts the first frame into blocks, and predicts, transforms and quantises them. It also says
    /// whether any pixel is not opaque.
    fn choose_blocks(
        &self,
        frames: &Self::Frames,
        settings: Av1Settings<'_>,
    ) -> Result<(Self::Blocks, bool)>;
    /// The number that each tile comes to. `distributions` has one for each context.
    fn code_tiles(
        &self,
        blocks: &Self::Blocks,
        distributions: &[Av1Distribution],
        tables: &Av1Tables,
    ) -> Result<Vec<Digits>>;
}

/// Where a table of `AV1_POSITIONS` has those of a block with this side.
#[inline(always)]
pub(crate) const fn av1_positions(side: usize) -> Range<usize> {
    let first = (side * side - (AV1_CELL * AV1_CELL) as usize) / 3;
    first..first + side * side
}

/// The side of a block of each size.
pub(crate) fn av1_sides() -> impl Iterator<Item = usize> {
    (0..AV1_SIZES).map(|size| (AV1_CELL as usize) << size)
}

impl Av1Layout {
    pub fn units(&self) -> usize {
        self.columns as usize * self.rows as usize
    }

    /// By how many bits a plane's sides are shorter than luma's.
    #[inline(always)]
    pub fn shift(&self, plane: usize) -> usize {
        if plane == 0 { 0 } else { self.chroma_shift as usize }
    }

    /// Of a unit.
    #[inline(always)]
    pub fn side(&self, plane: usize) -> usize {
        AV1_UNIT as usize >> self.shift(plane)
    }

    /// Where a plane lies among the values of a unit.
    #[inline(always)]
    pub fn plane_values(&self, plane: usize) -> Range<usize> {
        let area = self.side(plane).pow(2);
        let first = if plane == 0 { 0 } else { self.side(0).pow(2) + (plane - 1) * area };
        first..first + area
    }

    #[inline(always)]
    pub fn unit_values(&self) -> usize {
        self.plane_values(self.planes as usize - 1).end
    }

    /// The pixels of the tile that has the unit in this column and row.
    #[inline(always)]
    pub fn tile_of(&self, column: u32, row: u32) -> Rect {
        let left = column - column % self.tile_columns;
        let top = row - row % self.tile_rows;
        Rect {
            left: AV1_UNIT * left,
            top: AV1_UNIT * top,
            right: self.width.min(AV1_UNIT * (left + self.tile_columns)),
            bottom: self.height.min(AV1_UNIT * (top + self.tile_rows)),
        }
    }

    /// In the order of a file.
    pub fn tiles(&self) -> Vec<Rect> {
        let columns = || (0..self.columns).step_by(self.tile_columns as usize);
        let rows = (0..self.rows).step_by(self.tile_rows as usize);
        rows.flat_map(|row| columns().map(move |column| self.tile_of(column, row))).collect()
    }

    /// In the order of a file: superblocks row by row, and likewise the four units of each.
    pub fn units_in(&self, tile: Rect) -> impl Iterator<Item = u32> + use<> {
        let pitch = self.columns;
        let columns = tile.left / AV1_UNIT..tile.right.div_ceil(AV1_UNIT);
        let rows = tile.top / AV1_UNIT..tile.bottom.div_ceil(AV1_UNIT);
        let [right, bottom] = [columns.end, rows.end];
        rows.step_by(2)
            .flat_map(move |y| columns.clone().step_by(2).map(move |x| (x, y)))
            .flat_map(|(x, y)| [(x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)])
            .filter(move |&(x, y)| x < right && y < bottom)
            .map(move |(x, y)| y * pitch + x)
    }
}
