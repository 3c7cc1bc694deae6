//! Turns blocks into symbols, by sections 5.11 and 8.3.2. The twin of `kernels/av1/syntax.cuh`.

use super::{Blocks, CELL, UNIT, UNIT_CELLS, cell_index, cell_position};
use crate::backend::av1_positions;
use crate::backend::params::{
    AV1_ANGLE_CONTEXTS, AV1_ANGLE_GROUP, AV1_ANGLES, AV1_BASE_CONTEXTS, AV1_CHROMA_MODE_CONTEXTS,
    AV1_EMPTY_CONTEXTS, AV1_END_BIT_CONTEXTS, AV1_END_CONTEXT, AV1_FROM_LUMA, AV1_GROUP_CONTEXTS,
    AV1_LAST_CONTEXTS, AV1_LEVEL_CONTEXTS, AV1_LUMA_MODE_CONTEXTS, AV1_PARTITION_CONTEXTS,
    AV1_RANGE_CONTEXTS, AV1_SEGMENT_CONTEXTS, AV1_SEGMENTS, AV1_SHARE_CONTEXTS,
    AV1_SHARE_SIGNS_CONTEXT, AV1_SIGN_CONTEXTS, AV1_SIZES, AV1_SKIP_CONTEXT, AV1_SPLIT_AT_BOTTOM,
    AV1_SPLIT_AT_RIGHT, AV1_TRANSFORM_CONTEXTS, Av1Cell, Av1Mode, Av1Tables,
};
use crate::pixels::Rect;

const LUMA_MODES: u32 = 13;
const SPLIT: u32 = 3;
/// As the format numbers each transform.
const TRANSFORM_SYMBOLS: [u32; 5] = [1, 3, 4, 2, 0];
/// Symbols with contexts tell a level up to this, and plain bits tell the rest.
const MAX_TOLD_LEVEL: u32 = 15;

/// Takes symbols in the order of a file.
pub(super) trait Put {
    fn symbol(&mut self, context: u32, value: u32);
    /// For a context with no more than four values.
    fn small_symbol(&mut self, context: u32, value: u32);
    /// The low bits of `number`, from the highest down.
    fn bits(&mut self, number: u32, count: u32);
}

struct Block<'a> {
    blocks: &'a Blocks,
    tables: &'a Av1Tables,
    tile: Rect,
    x: usize,
    y: usize,
    cell: &'a Av1Cell,
    /// Of its unit.
    values: &'a [i16],
}

impl Block<'_> {
    #[inline(always)]
    fn cell_at(&self, x: usize, y: usize) -> &Av1Cell {
        &self.blocks.cells[cell_index(&self.blocks.layout, x, y)]
    }

    /// The cells above and to the left of a square at `x` and `y`, so many pixels along its sides.
    #[inline(always)]
    fn neighbours(&self, x: usize, y: usize, along: usize) -> [Option<&Av1Cell>; 2] {
        [
            (y > self.tile.top as usize).then(|| self.cell_at(x + along, y - 1)),
            (x > self.tile.left as usize).then(|| self.cell_at(x - 1, y + along)),
        ]
    }

    #[inline(always)]
    fn mode(&self, cell: &Av1Cell, kind: usize) -> &Av1Mode {
        &self.tables.modes[usize::from(cell.modes[kind])]
    }

    #[inline(always)]
    fn has_chroma(&self) -> bool {
        let layout = &self.blocks.layout;
        let is_shared = u32::from(self.cell.size) < layout.chroma_shift;
        layout.planes > 1 && (!is_shared || self.x & self.y & CELL != 0)
    }

    /// Those of every square that starts where the block does, from a superblock down.
    #[inline(always)]
    fn partitions(&self, out: &mut impl Put) {
        let own = u32::from(self.cell.size);
        let largest = ((self.x | self.y) / CELL).trailing_zeros().min(AV1_SIZES);
        for size in (own.max(1)..=largest).rev() {
            let [above, left] = (self.neighbours(self.x, self.y, 0))
                .map(|cell| u32::from(cell.is_some_and(|cell| u32::from(cell.size) < size)));
            let context = AV1_PARTITION_CONTEXTS + 4 * (size - 1) + 2 * left + above;
            let half = CELL << (size - 1);
            let layout = &self.blocks.layout;
            match (self.x + half < layout.width as usize, self.y + half < layout.height as usize) {
                (true, true) => out.symbol(context, if own < size { SPLIT } else { 0 }),
                (true, false) => out.symbol(context, AV1_SPLIT_AT_BOTTOM),
                (false, true) => out.symbol(context, AV1_SPLIT_AT_RIGHT),
                (false, false) => {}
            }
        }
    }

    /// It is told by its distance from a guess.
    #[inline(always)]
    fn segment(&self, out: &mut impl Put) {
        let (guess, agreement) = match self.neighbours(self.x, self.y, 0) {
            [Some(above), Some(left)] => {
                let [above, left] = [above.segment, left.segment];
                let corner = self.cell_at(self.x - 1, self.y - 1).segment;
                let pairs = [corner == above, corner == left, above == left].map(u32::from);
                (if corner == above { above } else { left }, pairs.iter().sum::<u32>().min(2))
            }
            [above, left] => (above.or(left).map_or(0, |cell| cell.segment), 0),
        };
        let [own, guess] = [self.cell.segment, guess].map(u32::from);
        let both_ways = guess.min(AV1_SEGMENTS - 1 - guess);
        let distance = own.abs_diff(guess);
        let value = match distance <= both_ways {
            true => 2 * distance - u32::from(own > guess),
            false => distance + both_ways,
        };
        out.symbol(AV1_SEGMENT_CONTEXTS + agreement, value);
    }

    #[inline(always)]
    fn angle(&self, kind: usize, out: &mut impl Put) {
        let mode = u32::from(self.cell.modes[kind]);
        if mode < AV1_ANGLES && self.cell.size > 0 {
            let group = u32::from(self.mode(self.cell, kind).symbol) - 1;
            out.symbol(AV1_ANGLE_CONTEXTS + group, mode % AV1_ANGLE_GROUP);
        }
    }

    #[inline(always)]
    fn luma_shares(&self, out: &mut impl Put) {
        let shares = self.cell.luma_shares;
        let signs = shares.map(|share| u32::from(share != 0) + u32::from(share > 0));
        out.symbol(AV1_SHARE_SIGNS_CONTEXT, 3 * signs[0] + signs[1] - 1);
        for plane in (0..2).filter(|&plane| shares[plane] != 0) {
            let context = AV1_SHARE_CONTEXTS + 3 * (signs[plane] - 1) + signs[1 - plane];
            out.symbol(context, u32::from(shares[plane].unsigned_abs()) - 1);
        }
    }

    #[inline(always)]
    fn header(&self, out: &mut impl Put) {
        self.partitions(out);
        out.small_symbol(AV1_SKIP_CONTEXT, 0);
        if self.blocks.layout.has_segments != 0 {
            self.segment(out);
        }
        let [above, left] = (self.neighbours(self.x, self.y, 0))
            .map(|cell| cell.map_or(0, |cell| u32::from(self.mode(cell, 0).context)));
        let luma = u32::from(self.mode(self.cell, 0).symbol);
        out.symbol(AV1_LUMA_MODE_CONTEXTS + 5 * above + left, luma);
        self.angle(0, out);
        if self.has_chroma() {
            out.symbol(AV1_CHROMA_MODE_CONTEXTS + luma, self.mode(self.cell, 1).symbol.into());
            if u32::from(self.cell.modes[1]) == AV1_FROM_LUMA {
                self.luma_shares(out);
            }
            self.angle(1, out);
        }
    }

    #[inline(always)]
    fn plane(&self, plane: usize, out: &mut impl Put) {
        let layout = &self.blocks.layout;
        let shift = layout.shift(plane);
        let size = usize::from(self.cell.size).saturating_sub(shift);
        let side = CELL << size;
        let [x, y] = [self.x, self.y].map(|at| at & !((side << shift) - 1));
        let mut has_levels = [0; 2];
        let mut signs = 0;
        for along in (0..side << shift).step_by(CELL << shift) {
            for (has_levels, cell) in has_levels.iter_mut().zip(self.neighbours(x, y, along)) {
                *has_levels |= cell.map_or(0, |cell| u32::from(cell.ends[plane] > 0));
                signs += cell.map_or(0, |cell| i32::from(cell.signs[plane]));
            }
        }

        let is_chroma = u32::from(plane > 0);
        let group = AV1_LEVEL_CONTEXTS + AV1_GROUP_CONTEXTS * (2 * size as u32 + is_chroma);
        let end = u32::from(self.cell.ends[plane]);
        let busy_sides = is_chroma * (has_levels[0] + has_levels[1]);
        out.small_symbol(group + AV1_EMPTY_CONTEXTS + busy_sides, u32::from(end == 0));
        if end == 0 {
            return;
        }
        if plane == 0 && side < UNIT {
            let context = LUMA_MODES * size as u32 + u32::from(self.mode(self.cell, 0).symbol);
            let value = TRANSFORM_SYMBOLS[usize::from(self.cell.transform)];
            out.symbol(AV1_TRANSFORM_CONTEXTS + context, value);
        }
        let length = u32::BITS - (end - 1).leading_zeros();
        out.symbol(group + AV1_END_CONTEXT, length);
        if let Some(rest) = length.checked_sub(2) {
            out.small_symbol(group + AV1_END_BIT_CONTEXTS + rest, (end - 1) >> rest & 1);
            out.bits(end - 1, rest);
        }

        let pitch = layout.side(plane);
        let first = ((y % UNIT) >> shift) * pitch + ((x % UNIT) >> shift);
        let levels = Levels {
            values: &self.values[layout.plane_values(plane)][first..],
            pitch,
            size,
            scan: &self.tables.scans[av1_positions(side)][..end as usize],
        };
        levels.magnitudes(group, out);
        let sign_context = u32::from(signs != 0) + u32::from(signs > 0);
        levels.signs_and_rests(AV1_SIGN_CONTEXTS + 3 * is_chroma + sign_context, out);
    }
}

/// Those of one plane of a block.
struct Levels<'a> {
    values: &'a [i16],
    pitch: usize,
    size: usize,
    /// As far as the last that is not 0.
    scan: &'a [u16],
}

impl Levels<'_> {
    /// A position's column and row, and its level.
    #[inline(always)]
    fn at(&self, position: u16) -> (usize, usize, i16) {
        let column = usize::from(position) >> (self.size + 2);
        let row = usize::from(position) & ((CELL << self.size) - 1);
        (column, row, self.values[column * self.pitch + row])
    }

    /// From the last to the first, each in the context of those that are already told.
    #[inline(always)]
    fn magnitudes(&self, group: u32, out: &mut impl Put) {
        const PITCH: usize = UNIT + 2;
        let side = CELL << self.size;
        let mut told = [0_u8; PITCH * PITCH];
        for (rank, &position) in self.scan.iter().enumerate().rev() {
            let (column, row, level) = self.at(position);
            let level = u32::from(level.unsigned_abs()).min(MAX_TOLD_LEVEL);
            let near = &mut told[column * PITCH + row..][..=2 * PITCH];
            near[0] = level as u8;
            let sum = |places: &[usize], most: u8| {
                places.iter().map(|&at| u32::from(near[at].min(most))).sum::<u32>()
            };
            if rank + 1 == self.scan.len() {
                let limits = [0, side * side / 8, side * side / 4];
                let context = limits.iter().filter(|&&limit| rank > limit).count() as u32;
                out.small_symbol(group + AV1_LAST_CONTEXTS + context, level.min(3) - 1);
            } else {
                let busy = sum(&[1, 2, PITCH, PITCH + 1, 2 * PITCH], 3).div_ceil(2).min(4);
                let context = match column + row {
                    0 => 0,
                    1 => 1 + busy,
                    2 | 3 => 6 + busy,
                    _ => 11 + busy,
                };
                out.small_symbol(group + AV1_BASE_CONTEXTS + context, level.min(3));
            }
            if level >= 3 {
                let busy = sum(&[1, PITCH, PITCH + 1], u8::MAX).div_ceil(2).min(6);
                let context = busy + 7 * column.max(row).min(2) as u32;
                for from in (3..=level.min(MAX_TOLD_LEVEL - 1)).step_by(3) {
                    out.small_symbol(group + AV1_RANGE_CONTEXTS + context, (level - from).min(3));
                }
            }
        }
    }

    #[inline(always)]
    fn signs_and_rests(&self, first_context: u32, out: &mut impl Put) {
        for &position in self.scan {
            let (_, _, level) = self.at(position);
            match position {
                _ if level == 0 => continue,
                0 => out.small_symbol(first_context, u32::from(level < 0)),
                _ => out.bits(u32::from(level < 0), 1),
            }
            let rest = u32::from(level.unsigned_abs()).saturating_sub(MAX_TOLD_LEVEL - 1);
            if rest > 0 {
                out.bits(rest, 2 * rest.ilog2() + 1);
            }
        }
    }
}

#[inline(always)]
pub(super) fn unit(
    blocks: &Blocks,
    tables: &Av1Tables,
    tile: Rect,
    unit: usize,
    out: &mut impl Put,
) {
    let layout = &blocks.layout;
    let values = &blocks.values[unit * layout.unit_values()..];
    let columns = layout.columns as usize;
    let mut number = 0;
    while number < UNIT_CELLS {
        let [across, down] = cell_position(number);
        let x = UNIT * (unit % columns) + across;
        let y = UNIT * (unit / columns) + down;
        if x >= layout.width as usize || y >= layout.height as usize {
            number += 1;
            continue;
        }
        let cell = &blocks.cells[cell_index(layout, x, y)];
        let block = Block { blocks, tables, tile, x, y, cell, values };
        block.header(out);
        for plane in 0..if block.has_chroma() { 3 } else { 1 } {
            block.plane(plane, out);
        }
        number += 1 << (2 * cell.size);
    }
}
