//! Transform blocks: their tree, and the steps that make each one's samples. Sections 7.3.8.8 to
//! 7.3.8.12 and 8.6.6.

use super::cabac::{CHROMA_CODED, LUMA_CODED, RESIDUAL_SCALE, RESIDUAL_SIGN, SPLIT_TRANSFORM};
use super::canvas::shifts;
use super::predict::{self, Prediction};
use super::reader::Reader;
use super::transform;
use super::tree::{CodingBlock, quarters};
use crate::backend::hevc::ChromaFormat;

/// A square of one plane, in that plane's samples.
#[derive(Clone, Copy)]
pub struct Block {
    pub plane: usize,
    pub x: usize,
    pub y: usize,
    pub log2_side: u32,
    pub mode: u8,
    pub is_lossless: bool,
}

/// For Cb and Cr, whether the upper block has coefficients, and in 4:2:2 the lower.
type ChromaCoded = [[bool; 2]; 2];

impl Reader<'_> {
    pub fn read_transforms(&mut self, whole: &CodingBlock) {
        let has_chroma = self.sequence.chroma != ChromaFormat::Grey;
        self.read_transform_tree(
            whole,
            whole.x,
            whole.y,
            whole.log2_side,
            [[has_chroma, false]; 2],
        );
    }

    fn read_transform_tree(
        &mut self,
        whole: &CodingBlock,
        x: usize,
        y: usize,
        log2_side: u32,
        mut coded: ChromaCoded,
    ) {
        let sequence = self.sequence;
        let depth = whole.log2_side - log2_side;
        let must_split = log2_side > sequence.log2_max_transform || whole.is_split && depth == 0;
        let may_split = log2_side > sequence.log2_min_transform
            && depth < sequence.max_transform_depth + u32::from(whole.is_split);
        let splits = must_split || may_split && self.bin(SPLIT_TRANSFORM + 5 - log2_side as usize);
        // Four of the smallest luma blocks share their chroma, unless that has the full size.
        let has_own_chroma = log2_side > 2 || sequence.chroma == ChromaFormat::Yuv444;
        if has_own_chroma {
            let has_lower = sequence.chroma == ChromaFormat::Yuv422 && (!splits || log2_side == 3);
            let context = CHROMA_CODED + depth as usize;
            for halves in coded.iter_mut().filter(|halves| halves[0]) {
                *halves = [self.bin(context), has_lower && self.bin(context)];
            }
        }
        if splits {
            for (x, y) in quarters(x, y, log2_side) {
                self.read_transform_tree(whole, x, y, log2_side - 1, coded);
            }
            return;
        }

        let is_luma_coded = self.bin(LUMA_CODED + usize::from(depth == 0));
        let is_chroma_coded = coded != ChromaCoded::default();
        if is_luma_coded || is_chroma_coded {
            self.read_qp_changes(is_chroma_coded && !whole.is_lossless);
        }
        self.mark_edges(x, y, 1 << log2_side);
        let mode = *self.canvas.luma_modes.at(x, y);
        let luma = Block { plane: 0, x, y, log2_side, mode, is_lossless: whole.is_lossless };
        self.reconstruct(luma, is_luma_coded, 0);
        if has_own_chroma {
            self.read_chroma(whole, luma, is_luma_coded, coded);
        } else if x & y & 4 != 0 {
            self.read_chroma(
                whole,
                Block { x: x - 4, y: y - 4, log2_side: 3, ..luma },
                false,
                coded,
            );
        }
    }

    /// Notes the edges that may be deblocked, which are those on a grid of 8.
    pub fn mark_edges(&mut self, x: usize, y: usize, side: usize) {
        for offset in (0..side).step_by(8) {
            self.canvas.cells.at_mut(x, y + offset).has_edge[0] = true;
            self.canvas.cells.at_mut(x + offset, y).has_edge[1] = true;
        }
    }

    /// The chroma that lies over a luma block.
    fn read_chroma(
        &mut self,
        whole: &CodingBlock,
        luma: Block,
        is_luma_coded: bool,
        coded: ChromaCoded,
    ) {
        let format = self.sequence.chroma;
        let [across, down] = format.shifts();
        let half = |place: usize| place >> (whole.log2_side - 1) & 1;
        let mode = whole.chroma_modes[2 * half(luma.y) + half(luma.x)];
        let follows_residual =
            self.settings.predicts_chroma_residuals && is_luma_coded && mode.follows_luma;
        let log2_side = luma.log2_side - across;
        for plane in 1..format.planes() {
            let luma_share = if follows_residual { self.read_luma_share(plane - 1) } else { 0 };
            for (half, &is_coded) in
                coded[plane - 1][..=(across - down) as usize].iter().enumerate()
            {
                let x = luma.x >> across;
                let y = (luma.y >> down) + (half << log2_side);
                let block = Block { plane, x, y, log2_side, mode: mode.direction, ..luma };
                self.reconstruct(block, is_coded, luma_share);
            }
        }
    }

    /// How many eighths of the luma's residual are added to a chroma plane's.
    fn read_luma_share(&mut self, chroma: usize) -> i32 {
        match (0..4).find(|bin| !self.bin(RESIDUAL_SCALE + 4 * chroma + bin)).unwrap_or(4) {
            0 => 0,
            size if self.bin(RESIDUAL_SIGN + chroma) => -(1 << (size - 1)),
            size => 1 << (size - 1),
        }
    }

    fn reconstruct(&mut self, block: Block, is_coded: bool, luma_share: i32) {
        let prediction = self.prediction(block);
        predict::predict(&mut self.canvas.planes[block.plane], block, &prediction);
        let route = is_coded.then(|| self.read_coefficients(block));
        if is_coded || luma_share != 0 {
            let plane = &mut self.canvas.planes[block.plane];
            let residuals = &mut self.carried.residuals;
            transform::add(residuals, route, luma_share, block, self.sequence.bits, plane);
        }
    }

    fn prediction(&self, block: Block) -> Prediction {
        let sequence = self.sequence;
        let [across, down] = shifts(sequence, block.plane);
        let x = block.x << across;
        let y = block.y << down;
        let width = 1 << (block.log2_side + across);
        let height = 1 << (block.log2_side + down);
        let is_luma = block.plane == 0;
        Prediction {
            available: [(-1, height), (-1, 0), (-1, -1), (0, -1), (width, -1)]
                .map(|(across, down)| self.is_available(x, y, across, down)),
            bits: sequence.bits,
            may_smooth: across == 0 && !sequence.tools.skips_smoothing,
            may_smooth_strongly: is_luma && sequence.has_strong_smoothing,
            keeps_straight_edges: sequence.tools.has_implicit_rdpcm && block.is_lossless,
        }
    }
}
