//! Sample adaptive offsets: a last correction to each coding tree block. Sections 7.3.8.3 and 8.7.3.

use std::ops::Range;

use super::cabac::{SAO_MERGE, SAO_TYPE};
use super::canvas::{Canvas, Plane, filters_across, shifts};
use super::reader::Reader;
use crate::backend::hevc::CodedPicture;

/// For one plane of a coding tree block.
#[derive(Clone, Copy, Default)]
pub enum Offsets {
    #[default]
    None,
    /// For four of the 32 bands of levels, from the `first` on.
    Bands { first: u8, offsets: [i16; 4] },
    /// For a pit, the foot of a step, its top, and a peak, along one of the `DIRECTIONS`.
    Edges { direction: u8, offsets: [i16; 4] },
}

/// Across and down to one of the two neighbours. The other lies opposite.
const DIRECTIONS: [[isize; 2]; 4] = [[1, 0], [0, 1], [1, 1], [-1, 1]];

impl Reader<'_> {
    pub fn read_offsets(&mut self, x: usize, y: usize) {
        if self.slice.has_sao == [false; 2] {
            return;
        }
        let all = if self.is_available(x, y, -1, 0) && self.bin(SAO_MERGE) {
            self.canvas.ctbs.at(x - 1, y).offsets
        } else if self.is_available(x, y, 0, -1) && self.bin(SAO_MERGE) {
            self.canvas.ctbs.at(x, y - 1).offsets
        } else {
            let luma = self.read_kind(0);
            let cb = self.read_kind(1);
            // Cr has the same kind and direction as Cb.
            let cr = match cb {
                Offsets::None => cb,
                Offsets::Bands { .. } => self.read_bands(1),
                Offsets::Edges { direction, .. } => {
                    Offsets::Edges { direction, offsets: self.read_edge_offsets(1) }
                }
            };
            [luma, cb, cr]
        };
        self.canvas.ctbs.at_mut(x, y).offsets = all;
    }

    /// `part` is 0 for luma and 1 for chroma.
    fn read_kind(&mut self, part: usize) -> Offsets {
        if !self.slice.has_sao[part] || !self.bin(SAO_TYPE) {
            return Offsets::None;
        }
        if !self.cabac.bit() {
            return self.read_bands(part);
        }
        let offsets = self.read_edge_offsets(part);
        Offsets::Edges { direction: self.cabac.bits(2) as u8, offsets }
    }

    fn read_sizes(&mut self, part: usize) -> [i16; 4] {
        let max = (1 << (self.sequence.bits.min(10) - 5)) - 1;
        std::array::from_fn(|_| (self.cabac.ones(max) << self.settings.sao_shifts[part]) as i16)
    }

    fn read_bands(&mut self, part: usize) -> Offsets {
        let sizes = self.read_sizes(part);
        let offsets = sizes.map(|size| if size != 0 && self.cabac.bit() { -size } else { size });
        Offsets::Bands { first: self.cabac.bits(5) as u8, offsets }
    }

    fn read_edge_offsets(&mut self, part: usize) -> [i16; 4] {
        let [pit, foot, top, peak] = self.read_sizes(part);
        [pit, foot, -top, -peak]
    }
}

/// One plane's part of a coding tree block.
struct Area<'a> {
    /// The plane before any offset.
    source: &'a Plane,
    columns: Range<usize>,
    rows: Range<usize>,
    bits: u32,
}

pub fn filter(picture: &CodedPicture<'_>, canvas: &mut Canvas) {
    let sequence = &picture.sequence;
    let side = 1 << sequence.log2_ctb;
    let mut source = Plane::default();
    for number in 0..canvas.planes.len() {
        if !picture.slices.iter().any(|slice| slice.has_sao[number.min(1)]) {
            continue;
        }
        source.clone_from(&canvas.planes[number]);
        let [across, down] = shifts(sequence, number);
        for y in (0..sequence.height as usize).step_by(side) {
            for x in (0..sequence.width as usize).step_by(side) {
                let area = Area {
                    source: &source,
                    columns: x >> across..source.width.min((x + side) >> across),
                    rows: y >> down..source.height.min((y + side) >> down),
                    bits: sequence.bits,
                };
                match canvas.ctbs.at(x, y).offsets[number] {
                    Offsets::None => {}
                    Offsets::Bands { first, offsets } => {
                        add_by_band(&area, first, offsets, &mut canvas.planes[number].samples);
                    }
                    Offsets::Edges { direction, offsets } => {
                        let usable = usable_neighbours(picture, canvas, x, y);
                        let direction = DIRECTIONS[usize::from(direction)];
                        let out = &mut canvas.planes[number].samples;
                        add_by_edge(&area, direction, offsets, &usable, out);
                    }
                }
            }
        }
        if picture.settings.has_lossless_blocks || sequence.pcm.is_some() {
            restore_exact_cells(&source, [across, down], canvas, number);
        }
    }
}

/// Whether samples may be read from each of the nine coding tree blocks round a place, row by row.
fn usable_neighbours(
    picture: &CodedPicture<'_>,
    canvas: &Canvas,
    x: usize,
    y: usize,
) -> [[bool; 3]; 3] {
    let sequence = &picture.sequence;
    let side = 1 << sequence.log2_ctb;
    let places = |at: usize, end: u32| {
        [at.checked_sub(side), Some(at), Some(at + side).filter(|&next| next < end as usize)]
    };
    let own = canvas.ctbs.at(x, y);
    places(y, sequence.height).map(|y| {
        places(x, sequence.width).map(|x| {
            x.zip(y).is_some_and(|(x, y)| filters_across(picture, own, canvas.ctbs.at(x, y)))
        })
    })
}

fn restore_exact_cells(
    source: &Plane,
    [across, down]: [u32; 2],
    canvas: &mut Canvas,
    plane: usize,
) {
    let rows = canvas.planes[plane].samples.chunks_mut(source.width);
    for (y, (row, before)) in rows.zip(source.samples.chunks(source.width)).enumerate() {
        let parts = row.chunks_mut(8 >> across).zip(before.chunks(8 >> across));
        for (column, (part, before)) in parts.enumerate() {
            if canvas.cells.at(8 * column, y << down).is_exact {
                part.copy_from_slice(before);
            }
        }
    }
}

/// Adds the offset whose key is `key`, if there is one.
#[inline(always)]
fn offset_level(level: u16, key: i16, keys: [i16; 4], offsets: [i16; 4], bits: u32) -> u16 {
    let offset = (0..4).fold(0, |sum, at| sum | offsets[at] & -i16::from(key == keys[at]));
    let raised = level.saturating_add(offset.max(0) as u16).min(u16::MAX >> (16 - bits));
    raised.saturating_sub((-offset).max(0) as u16)
}

simd! {
    fn add_by_band(area: &Area<'_>, first: u8, offsets: [i16; 4], out: &mut [u16]) {
        let keys = [0, 1, 2, 3].map(|band| i16::from((first + band) % 32));
        let bits = area.bits;
        for y in area.rows.clone() {
            for level in &mut out[y * area.source.width..][area.columns.clone()] {
                *level = offset_level(*level, (*level >> (bits - 5)) as i16, keys, offsets, bits);
            }
        }
    }
}

simd! {
    fn add_by_edge(
        area: &Area<'_>,
        [across, down]: [isize; 2],
        offsets: [i16; 4],
        usable: &[[bool; 3]; 3],
        out: &mut [u16],
    ) {
        /// Samples that are taken at once. A last part that is shorter overlaps the one before.
        const LANES: usize = 16;
        let Area { source, ref columns, ref rows, bits } = *area;
        let third = |at: usize, step: isize, range: &Range<usize>| {
            let at = at as isize + step;
            usize::from(at >= range.start as isize) + usize::from(at >= range.end as isize)
        };
        let is_usable = |x: usize, y: usize| {
            let on = |way: isize| usable[third(y, way * down, rows)][third(x, way * across, columns)];
            on(1) && on(-1)
        };
        let distance = (down * source.width as isize + across) as usize;
        let corrected = |level: u16, before: u16, after: u16| {
            let sign = |other: u16| i16::from(level > other) - i16::from(level < other);
            offset_level(level, sign(before) + sign(after), [-2, -1, 1, 2], offsets, bits)
        };
        let mut correct = |part: Range<usize>| {
            let samples = &source.samples;
            if part.len() < LANES {
                for at in part {
                    out[at] = corrected(samples[at], samples[at - distance], samples[at + distance]);
                }
                return;
            }
            for at in part.clone().step_by(LANES).map(|at| at.min(part.end - LANES)) {
                let [before, own, after] = [at - distance, at, at + distance].map(|at| &samples[at..][..LANES]);
                let levels: [u16; LANES] = std::array::from_fn(|i| corrected(own[i], before[i], after[i]));
                out[at..][..LANES].copy_from_slice(&levels);
            }
        };
        for y in rows.clone() {
            // Only a row's two ends can have other neighbours than its middle has.
            let first = y * source.width + columns.start;
            let last = y * source.width + columns.end - 1;
            let has_first = is_usable(columns.start, y);
            let has_last = is_usable(columns.end - 1, y);
            if is_usable(columns.start + 1, y) {
                correct(first + usize::from(!has_first)..last + usize::from(has_last));
            } else {
                correct(first..first + usize::from(has_first));
                correct(last..last + usize::from(has_last));
            }
        }
    }
}
