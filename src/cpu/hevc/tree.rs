//! Coding blocks: their tree, their modes and their quantisers. Sections 7.3.8.4 to 7.3.8.7, 8.4.2,
//! 8.4.3 and 8.6.1.

use super::cabac::{
    CHROMA_MODE, CHROMA_OFFSET, Cabac, LIKELY_MODE, LOSSLESS, PARTITION, QP_DELTA, SPLIT_BLOCK,
};
use super::canvas::shifts;
use super::predict::{DC, HORIZONTAL, PLANAR, VERTICAL};
use super::reader::{BAD_CODE, Reader};
use crate::backend::hevc::{CUT_OFF, ChromaFormat, Pcm, Slice};

/// Table 8-3: a direction, once it has been squeezed to half the width.
const MODES_IN_422: [u8; 35] = [
    0, 1, 2, 2, 2, 2, 3, 5, 7, 8, 10, 12, 13, 15, 17, 18, 19, 20, 21, 22, 23, 23, 24, 24, 25, 25,
    26, 27, 27, 28, 28, 29, 29, 30, 31,
];

#[derive(Default)]
pub struct Quantisers {
    /// Of luma, in the current coding block.
    qp: i32,
    is_delta_read: bool,
    pub chroma_offsets: [i32; 2],
    are_offsets_read: bool,
    /// Of the last coding block.
    last_qp: i32,
}

impl Quantisers {
    /// At the start of a slice, a tile or a wavefront's row.
    pub fn restart(&mut self, slice: &Slice<'_>) {
        self.qp = slice.qp;
        self.last_qp = slice.qp;
    }
}

/// Table 8-10.
pub fn chroma_qp(index: i32, format: ChromaFormat) -> i32 {
    const FROM_30: [i32; 14] = [29, 30, 31, 32, 33, 33, 34, 34, 35, 35, 36, 36, 37, 37];
    match (format, index) {
        (ChromaFormat::Yuv420, 30..44) => FROM_30[index as usize - 30],
        (ChromaFormat::Yuv420, 44..) => index - 6,
        _ => index.min(51),
    }
}

#[derive(Clone, Copy, Default)]
pub struct ChromaMode {
    pub direction: u8,
    pub follows_luma: bool,
}

pub struct CodingBlock {
    pub x: usize,
    pub y: usize,
    pub log2_side: u32,
    pub is_lossless: bool,
    /// Each quarter has a luma mode of its own.
    pub is_split: bool,
    /// For each quarter.
    pub chroma_modes: [ChromaMode; 4],
}

/// The corners of a square's quarters, in the order of coding.
pub fn quarters(x: usize, y: usize, log2_side: u32) -> [(usize, usize); 4] {
    let half = 1 << (log2_side - 1);
    [(x, y), (x + half, y), (x, y + half), (x + half, y + half)]
}

impl Reader<'_> {
    pub fn read_quadtree(&mut self, x: usize, y: usize, log2_side: u32) {
        let width = self.sequence.width as usize;
        let height = self.sequence.height as usize;
        if x >= width || y >= height {
            return;
        }
        let side = 1 << log2_side;
        let depth = self.sequence.log2_ctb - log2_side;
        if self.settings.qp_group_depth.is_some_and(|deepest| depth <= deepest) {
            self.predict_qp(x, y);
        }
        if depth <= self.settings.chroma_group_depth {
            self.carried.quantisers.are_offsets_read = false;
        }
        let overhangs = x + side > width || y + side > height;
        let can_split = log2_side > self.sequence.log2_min_block;
        if can_split && (overhangs || self.bin(SPLIT_BLOCK + self.deeper_neighbours(x, y, depth))) {
            for (x, y) in quarters(x, y, log2_side) {
                self.read_quadtree(x, y, log2_side - 1);
            }
            return;
        }
        let is_exact = self.read_coding_block(x, y, log2_side);
        let qp = self.carried.quantisers.qp;
        self.carried.quantisers.last_qp = qp;
        self.canvas.cells.change(x, y, side, |cell| {
            cell.qp = qp as i8;
            cell.depth = depth as u8;
            cell.is_exact = is_exact;
        });
    }

    fn deeper_neighbours(&self, x: usize, y: usize, depth: u32) -> usize {
        let is_deeper = |x: usize, y: usize| u32::from(self.canvas.cells.at(x, y).depth) > depth;
        let left = self.is_available(x, y, -1, 0) && is_deeper(x - 1, y);
        let above = self.is_available(x, y, 0, -1) && is_deeper(x, y - 1);
        usize::from(left) + usize::from(above)
    }

    /// Says whether the filters must leave it as it is.
    fn read_coding_block(&mut self, x: usize, y: usize, log2_side: u32) -> bool {
        let is_lossless = self.settings.has_lossless_blocks && self.bin(LOSSLESS);
        let is_split = log2_side == self.sequence.log2_min_block && !self.bin(PARTITION);
        if let Some(pcm) = &self.sequence.pcm
            && !is_split
            && pcm.log2_sides.contains(&log2_side)
            && self.cabac.ends()
        {
            self.read_samples(x, y, 1 << log2_side, pcm);
            return is_lossless || pcm.skips_filters;
        }
        let luma_modes = self.read_luma_modes(x, y, log2_side, is_split);
        let chroma_modes = match self.sequence.chroma {
            ChromaFormat::Grey => Default::default(),
            ChromaFormat::Yuv444 if is_split => luma_modes.map(|luma| self.read_chroma_mode(luma)),
            _ => [self.read_chroma_mode(luma_modes[0]); 4],
        };
        self.read_transforms(&CodingBlock { x, y, log2_side, is_lossless, is_split, chroma_modes });
        is_lossless
    }

    /// A block of bare samples, which interrupts the arithmetic code.
    fn read_samples(&mut self, x: usize, y: usize, side: usize, pcm: &Pcm) {
        self.canvas.luma_modes.change(x, y, side, |mode| *mode = DC);
        self.mark_edges(x, y, side);
        let data = self.cabac.rest();
        let mut at = 0;
        for (number, plane) in self.canvas.planes.iter_mut().enumerate() {
            let [across, down] = shifts(self.sequence, number);
            let bits = pcm.bits[number.min(1)];
            for row in y >> down..(y + side) >> down {
                let samples = &mut plane.samples[row * plane.width + (x >> across)..];
                for sample in &mut samples[..side >> across] {
                    let bytes = std::array::from_fn(|byte| *data.get(at / 8 + byte).unwrap_or(&0));
                    let level = u32::from_be_bytes(bytes) << (at % 8) >> (32 - bits);
                    *sample = (level << (self.sequence.bits - bits)) as u16;
                    at += bits as usize;
                }
            }
        }
        let restarted = data.get(at / 8..).ok_or(CUT_OFF);
        match restarted.and_then(|rest| Cabac::new(rest).ok_or(BAD_CODE)) {
            Ok(cabac) => self.cabac = cabac,
            Err(fault) => {
                self.cabac = Cabac::of_nothing();
                self.fault = Some(fault);
            }
        }
    }

    fn read_luma_modes(&mut self, x: usize, y: usize, log2_side: u32, is_split: bool) -> [u8; 4] {
        let (count, side) = if is_split { (4, 1 << (log2_side - 1)) } else { (1, 1 << log2_side) };
        let are_likely: [bool; 4] =
            std::array::from_fn(|part| part < count && self.bin(LIKELY_MODE));
        let mut modes = [0; 4];
        for (part, (x, y)) in quarters(x, y, log2_side).into_iter().enumerate().take(count) {
            let mut likely = self.likely_modes(x, y);
            modes[part] = match are_likely[part] {
                true => likely[self.cabac.ones(2) as usize],
                false => {
                    likely.sort_unstable();
                    let among_others = self.cabac.bits(5) as u8;
                    likely.iter().fold(among_others, |mode, &taken| mode + u8::from(mode >= taken))
                }
            };
            self.canvas.luma_modes.change(x, y, side, |mode| *mode = modes[part]);
        }
        modes
    }

    fn likely_modes(&self, x: usize, y: usize) -> [u8; 3] {
        let modes = &self.canvas.luma_modes;
        let left = if self.is_available(x, y, -1, 0) { *modes.at(x - 1, y) } else { DC };
        let above = if self.begins_ctb(y) { DC } else { *modes.at(x, y - 1) };
        if left != above {
            let is_other = |mode: &u8| *mode != left && *mode != above;
            [left, above, [PLANAR, DC].into_iter().find(is_other).unwrap_or(VERTICAL)]
        } else if left > DC {
            [left, 2 + (left + 29) % 32, 2 + (left - 1) % 32]
        } else {
            [PLANAR, DC, VERTICAL]
        }
    }

    fn begins_ctb(&self, place: usize) -> bool {
        place.is_multiple_of(1 << self.sequence.log2_ctb)
    }

    fn read_chroma_mode(&mut self, luma: u8) -> ChromaMode {
        /// Stands in for a choice that would only repeat the luma's mode.
        const DIAGONAL: u8 = 34;
        let follows_luma = !self.bin(CHROMA_MODE);
        let mut direction = luma;
        if !follows_luma {
            let chosen = [PLANAR, VERTICAL, HORIZONTAL, DC][self.cabac.bits(2) as usize];
            direction = if chosen == luma { DIAGONAL } else { chosen };
        }
        if self.sequence.chroma == ChromaFormat::Yuv422 {
            direction = MODES_IN_422[usize::from(direction)];
        }
        ChromaMode { direction, follows_luma }
    }

    /// At the start of a square that may change it.
    fn predict_qp(&mut self, x: usize, y: usize) {
        let last = self.carried.quantisers.last_qp;
        let cells = &self.canvas.cells;
        let left = if self.begins_ctb(x) { last } else { cells.at(x - 1, y).qp.into() };
        let above = if self.begins_ctb(y) { last } else { cells.at(x, y - 1).qp.into() };
        self.carried.quantisers.qp = (left + above + 1) >> 1;
        self.carried.quantisers.is_delta_read = false;
    }

    /// Before a transform block that has coefficients.
    pub fn read_qp_changes(&mut self, has_lossy_chroma: bool) {
        if self.settings.qp_group_depth.is_some() && !self.carried.quantisers.is_delta_read {
            let delta = self.read_qp_delta();
            let margin = self.sequence.qp_margin();
            let span = 52 + margin;
            if !(-span / 2..span / 2).contains(&delta) {
                self.fault = Some(BAD_CODE);
            }
            let quantisers = &mut self.carried.quantisers;
            quantisers.qp = (quantisers.qp + delta + margin).rem_euclid(span) - margin;
            quantisers.is_delta_read = true;
        }
        let may_pick = self.slice.uses_chroma_offset_list && has_lossy_chroma;
        if may_pick && !self.carried.quantisers.are_offsets_read {
            let list = &self.settings.chroma_offset_list;
            let last = list.len() - 1;
            self.carried.quantisers.chroma_offsets = match self.bin(CHROMA_OFFSET) {
                true => list[(0..last).find(|_| !self.bin(CHROMA_OFFSET + 1)).unwrap_or(last)],
                false => [0; 2],
            };
            self.carried.quantisers.are_offsets_read = true;
        }
    }

    fn read_qp_delta(&mut self) -> i32 {
        const PREFIX: usize = 5;
        let prefix = (0..PREFIX).find(|&bin| !self.bin(QP_DELTA + bin.min(1))).unwrap_or(PREFIX);
        let mut size = prefix as i32;
        if prefix == PREFIX {
            let bits = self.cabac.ones(Cabac::MAX_BITS);
            size += (1 << bits) - 1 + self.cabac.bits(bits) as i32;
        }
        if size > 0 && self.cabac.bit() { -size } else { size }
    }

    /// The one that scales a plane's coefficients. It is never below 0.
    pub fn qp_of(&self, plane: usize) -> u32 {
        let Quantisers { qp, chroma_offsets, .. } = self.carried.quantisers;
        let margin = self.sequence.qp_margin();
        let Some(chroma) = plane.checked_sub(1) else { return (qp + margin) as u32 };
        let index = qp + self.slice.chroma_qp_offsets[chroma] + chroma_offsets[chroma];
        (chroma_qp(index.clamp(-margin, 57), self.sequence.chroma) + margin) as u32
    }
}
