//! Chooses each macroblock's modes by their cost in bits and in error, and decodes the result for
//! its neighbours. The twin of `kernels/vp8_modes.cu`.

use bytemuck::Zeroable;

use super::border::{Border, Edge, PREDICTORS, Place, predictors};
use super::decode::{add_residual, dequantise, inverse_walsh};
use super::trial::{Blocks, LANES, Lanes, Rules, Trial, forward_dct, forward_walsh};
use super::{Coded, Settings};
use crate::backend::params::{
    VP8_BLOCK_MODES, VP8_CHROMA, VP8_DC_BLOCK, VP8_LUMA, VP8_LUMA_DC, VP8_LUMA_WITHOUT_DC,
    VP8_MAX_MODE_BITS, VP8_MAX_MODE_PRICE, VP8_MIN_MODE_BITS, VP8_MODES_FROM_RIGHT,
    VP8_ONLY_SEGMENT, VP8_SPLIT, VP8_USUAL_MODE_BITS, VP8_WHOLE_MODES, Vp8Layout,
};

const DC_BLOCK: usize = VP8_DC_BLOCK as usize;
/// The block mode that each whole mode stands for, in the contexts of its neighbours.
const AS_BLOCK_MODE: [u8; VP8_WHOLE_MODES as usize] = [0, 2, 3, 1];

/// Goes along one row of macroblocks.
pub(super) struct Chooser<'a> {
    settings: Settings<'a>,
    layout: &'a Vp8Layout,
    border: Border,
    x: u32,
    spare_bits: f32,
    /// Of a bit of a mode, in bits of tokens.
    mode_price: f32,
    trials: [Trial; 6],
    /// For the blocks of DC values, and then for each block of split luma.
    trial: Trial,
}

/// The first of the least.
#[inline(always)]
fn cheapest(cost: impl Fn(usize) -> f32) -> (usize, f32) {
    let costs = (1..VP8_WHOLE_MODES as usize).map(|mode| (mode, cost(mode)));
    costs.fold((0, cost(0)), |best, next| if next.1 < best.1 { next } else { best })
}

impl<'a> Chooser<'a> {
    pub fn new(settings: Settings<'a>, layout: &'a Vp8Layout, y: u32) -> Self {
        let outside = if y > 0 { Edge::LEFT_OF_PICTURE } else { Edge::ABOVE_PICTURE };
        let border = Border {
            above: outside,
            left: Edge::LEFT_OF_PICTURE,
            corners: [0; 3],
            has_above: y > 0,
            has_left: false,
        };
        Self {
            settings,
            layout,
            border,
            x: 0,
            spare_bits: layout.spare_bits,
            mode_price: 1.0,
            trials: [Trial::NONE; 6],
            trial: Trial::NONE,
        }
    }

    #[inline(always)]
    fn choose(&mut self, coded: &mut Coded, above: &Edge) -> Edge {
        self.border.corners = [15, 23, 31].map(|last| self.border.above.samples[last]);
        self.border.above = *above;
        self.set_mode_price();
        let activity = self.settings.quality.activities[usize::from(coded.macroblock.activity)];
        let segment = if self.layout.has_flags != 0 { activity.segment } else { VP8_ONLY_SEGMENT };
        coded.macroblock.segment = segment as u8;

        let means = self.border.means();
        for round in 0..self.trials.len() {
            self.try_whole(coded, round, means);
        }
        self.choose_chroma(coded, means);
        let (mode, cost) = self.cheapest_whole_luma(coded);
        let dc_levels = self.trial.levels(mode);
        if !self.try_split(coded, cost) {
            self.take_whole_luma(coded, mode, dc_levels, means);
        }
        self.finish(coded)
    }

    /// Modes grow dearer as the row's budget for them runs out.
    fn set_mode_price(&mut self) {
        let wanted = VP8_USUAL_MODE_BITS * (self.layout.columns - self.x) as f32;
        let free = self.spare_bits - VP8_MAX_MODE_BITS;
        let shortage = wanted / free;
        let price = (shortage * shortage).clamp(1.0, VP8_MAX_MODE_PRICE);
        self.mode_price = if free > 0.0 { price } else { VP8_MAX_MODE_PRICE };
    }

    #[inline(always)]
    fn rules(&self, coded: &Coded, kind: u32) -> Rules<'a> {
        let Settings { quality, tables } = self.settings;
        let activity = quality.activities[usize::from(coded.macroblock.activity)];
        Rules {
            tables,
            kind,
            steps: &quality.quantisers[usize::from(coded.macroblock.segment)].kinds[kind as usize],
            bias: quality.bias,
            weight: if kind == VP8_CHROMA { activity.chroma_weight } else { activity.luma_weight },
        }
    }

    /// Each of the first four rounds has luma in one mode. The last two have chroma in two modes each.
    #[inline(always)]
    fn try_whole(&mut self, coded: &Coded, round: usize, means: [i32; 3]) {
        let is_luma = round < 4;
        let block_of = |lane: usize| if is_luma { lane } else { 16 + lane % 8 };
        let mut across = [[0; LANES]; 4];
        let mut down = [[0; LANES]; 4];
        let mut samples = [[0; LANES]; 16];
        let mut shown = [0; LANES];
        for lane in 0..LANES {
            let block = block_of(lane);
            let mode = if is_luma { round } else { 2 * (round - 4) + lane / 8 };
            let terms = self.border.terms(block, mode as u32, means);
            for at in 0..4 {
                across[at][lane] = terms.across[at];
                down[at][lane] = terms.down[at];
            }
            for (samples, &sample) in samples.iter_mut().zip(coded.block(block)) {
                samples[lane] = sample;
            }
            shown[lane] = if coded.is_hidden(block) { 0 } else { -1 };
        }
        let mut residuals: Blocks = [[0.0; LANES]; 16];
        for (at, residuals) in residuals.iter_mut().enumerate() {
            for lane in 0..LANES {
                let predicted = (across[at % 4][lane] + down[at / 4][lane]).clamp(0, 255);
                residuals[lane] = ((i32::from(samples[at][lane]) - predicted) & shown[lane]) as f32;
            }
        }

        let rules = self.rules(coded, if is_luma { VP8_LUMA_WITHOUT_DC } else { VP8_CHROMA });
        let trial = &mut self.trials[round];
        trial.quantise(&forward_dct(&residuals), rules);
        // The blocks are priced side by side, so each goes by its neighbours before their ends are cut.
        let mut contexts: Lanes = [0.0; LANES];
        for (lane, context) in contexts.iter_mut().enumerate() {
            let block = block_of(lane);
            *context =
                self.border.context(block, |other| trial.has_levels(lane + other - block)).into();
        }
        trial.price(&contexts, rules);
    }

    #[inline(always)]
    fn choose_chroma(&self, coded: &mut Coded, means: [i32; 3]) {
        let trial_of = |mode: usize| (&self.trials[4 + mode / 2], 8 * (mode % 2));
        let (mode, _) = cheapest(|mode| {
            let (trial, first) = trial_of(mode);
            let bits = self.mode_price * self.settings.tables.chroma_mode_bits[mode];
            trial.costs[first..first + 8].iter().fold(bits, |sum, cost| sum + cost)
        });
        coded.macroblock.chroma_mode = mode as u8;
        let steps = self.rules(coded, VP8_CHROMA).steps;
        let (trial, first) = trial_of(mode);
        for (block, lane) in (16..24).zip(first..) {
            let levels = trial.levels(lane);
            let prediction = self.border.terms(block, mode as u32, means).prediction();
            coded.set(block, levels, add_residual(&prediction, &dequantise(&levels, steps)));
        }
    }

    /// Leaves each mode's block of DC values in a lane of `self.trial`.
    #[inline(always)]
    fn cheapest_whole_luma(&mut self, coded: &Coded) -> (usize, f32) {
        let mut dc_values: Blocks = [[0.0; LANES]; 16];
        for (mode, trial) in self.trials[..4].iter().enumerate() {
            for (block, values) in dc_values.iter_mut().enumerate() {
                values[mode] = trial.dc_values[block];
            }
        }
        let rules = self.rules(coded, VP8_LUMA_DC);
        self.trial.quantise(&forward_walsh(&dc_values), rules);
        self.trial.price(&[self.border.dc_context().into(); LANES], rules);
        cheapest(|mode| {
            let bits = self.mode_price * self.settings.tables.luma_mode_bits[mode];
            self.trials[mode]
                .costs
                .iter()
                .fold(bits + self.trial.costs[mode], |sum, cost| sum + cost)
        })
    }

    #[inline(always)]
    fn take_whole_luma(
        &self,
        coded: &mut Coded,
        mode: usize,
        dc_levels: [i16; 16],
        means: [i32; 3],
    ) {
        coded.macroblock.luma_mode = mode as u8;
        coded.macroblock.block_modes = [AS_BLOCK_MODE[mode]; 16];
        coded.levels.blocks.as_chunks_mut().0[DC_BLOCK] = dc_levels;
        let dc_values =
            inverse_walsh(&dequantise(&dc_levels, self.rules(coded, VP8_LUMA_DC).steps));
        let steps = self.rules(coded, VP8_LUMA_WITHOUT_DC).steps;
        for (block, dc_value) in dc_values.into_iter().enumerate() {
            let levels = self.trials[mode].levels(block);
            let mut coefficients = dequantise(&levels, steps);
            coefficients[0] = dc_value;
            let prediction = self.border.terms(block, mode as u32, means).prediction();
            coded.set(block, levels, add_residual(&prediction, &coefficients));
        }
    }

    /// Gives each block of luma its best mode. Gives up, and says so, once that costs `limit`.
    #[inline(always)]
    fn try_split(&mut self, coded: &mut Coded, limit: f32) -> bool {
        let rules = self.rules(coded, VP8_LUMA);
        let tables = self.settings.tables;
        let mut canvas = Canvas::new(&self.border);
        let mut cost = self.mode_price * tables.luma_mode_bits[VP8_SPLIT as usize];
        let mut has_levels = [false; 16];
        for block in 0..16 {
            let predictors = predictors(&canvas.border_of(block));
            let shown = if coded.is_hidden(block) { 0 } else { -1 };
            let mut predicted = [[0; LANES]; 16];
            for (mode, picks) in PREDICTORS.iter().enumerate() {
                for (predicted, &pick) in predicted.iter_mut().zip(picks) {
                    predicted[mode] = predictors[usize::from(pick) % predictors.len()];
                }
            }
            let samples = coded.block(block).map(|sample| [sample; LANES]);
            let mut residuals: Blocks = [[0.0; LANES]; 16];
            let pairs = samples.as_flattened().iter().zip(predicted.as_flattened());
            for (residual, (&sample, &predicted)) in
                residuals.as_flattened_mut().iter_mut().zip(pairs)
            {
                *residual = ((i32::from(sample) - i32::from(predicted)) & shown) as f32;
            }
            self.trial.quantise(&forward_dct(&residuals), rules);
            let context = self.border.context(block, |other| has_levels[other]);
            self.trial.price(&[context.into(); LANES], rules);

            let context = self.border.mode_context(block, &coded.macroblock.block_modes);
            let bits = tables.block_mode_bits.as_chunks::<{ VP8_BLOCK_MODES as usize }>().0;
            // A cost's lowest bits make way for its mode, so that one comparison finds both.
            let mut best = u32::MAX;
            for (mode, bits) in bits[usize::from(context)].into_iter().enumerate() {
                let cost = self.trial.costs[mode] + self.mode_price * bits;
                let is_barred = block % 4 == 3 && VP8_MODES_FROM_RIGHT >> mode & 1 == 1;
                best =
                    best.min(if is_barred { u32::MAX } else { cost.to_bits() & !15 | mode as u32 });
            }
            cost += f32::from_bits(best & !15);
            if cost >= limit {
                return false;
            }
            let mode = (best & 15) as usize;
            let levels = self.trial.levels(mode);
            let prediction = PREDICTORS[mode].map(|at| predictors[usize::from(at)]);
            let samples = add_residual(&prediction, &dequantise(&levels, rules.steps));
            canvas.paint(block, &samples);
            coded.set(block, levels, samples);
            coded.macroblock.block_modes[block] = mode as u8;
            has_levels[block] = self.trial.has_levels(mode);
        }
        coded.macroblock.luma_mode = VP8_SPLIT as u8;
        true
    }

    /// Notes the contexts, pays for the modes, and moves on to the next macroblock.
    #[inline(always)]
    fn finish(&mut self, coded: &mut Coded) -> Edge {
        let Coded { macroblock, levels, decoded, samples } = coded;
        let mut has_levels = [false; DC_BLOCK + 1];
        for (has_levels, levels) in has_levels.iter_mut().zip(levels.blocks.as_chunks().0) {
            *has_levels = *levels != [0; 16];
        }
        macroblock.is_skipped = (self.layout.has_flags != 0 && !has_levels.contains(&true)).into();
        macroblock.contexts[DC_BLOCK] = self.border.dc_context();
        let decoded = decoded.blocks.as_chunks::<16>().0;
        for (block, samples) in samples.blocks.as_chunks_mut().0.iter_mut().enumerate() {
            macroblock.contexts[block] = self.border.context(block, |other| has_levels[other]);
            // What is hidden has no error for the loop filter to mend.
            if macroblock.hidden >> block & 1 == 1 {
                *samples = decoded[block];
            }
        }

        let tables = self.settings.tables;
        let is_split = u32::from(macroblock.luma_mode) == VP8_SPLIT;
        let mut bits = tables.luma_mode_bits[usize::from(macroblock.luma_mode)]
            + tables.chroma_mode_bits[usize::from(macroblock.chroma_mode)];
        for (block, &mode) in macroblock.block_modes.iter().enumerate().filter(|_| is_split) {
            let context = self.border.mode_context(block, &macroblock.block_modes);
            macroblock.mode_contexts[block] = context;
            bits += tables.block_mode_bits[10 * usize::from(context) + usize::from(mode)];
        }
        self.spare_bits -= bits - VP8_MIN_MODE_BITS;

        let mut bottom = self.border.above;
        let right = &mut self.border.left;
        for (block, samples) in decoded.iter().enumerate() {
            let Place { side, x, y, on_edge, .. } = Place::of(block);
            if y == side - 1 {
                bottom.samples.as_chunks_mut().0[on_edge + x] = samples.as_chunks::<4>().0[3];
                bottom.has_levels[on_edge + x] = has_levels[block];
            }
            if x == side - 1 {
                right.samples.as_chunks_mut().0[on_edge + y] = [3, 7, 11, 15].map(|at| samples[at]);
                right.has_levels[on_edge + y] = has_levels[block];
            }
        }
        bottom.block_modes = macroblock.block_modes.as_chunks().0[3];
        right.block_modes = [3, 7, 11, 15].map(|block| macroblock.block_modes[block]);
        if !is_split {
            bottom.has_dc_levels = has_levels[DC_BLOCK];
            right.has_dc_levels = has_levels[DC_BLOCK];
        }
        self.border.has_left = true;
        self.x += 1;
        bottom
    }
}

simd! {
    /// Completes the row's next macroblock, which has its samples. Gives its last row.
    pub(super) fn choose(chooser: &mut Chooser<'_>, coded: &mut Coded, above: &Edge) -> Edge {
        chooser.choose(coded, above)
    }
}

/// A macroblock's luma as it is decoded, with its border in the first row and column. The last four
/// columns are read, but no mode that is allowed uses them.
struct Canvas([[u8; 21]; 17]);

impl Canvas {
    #[inline(always)]
    fn new(border: &Border) -> Self {
        let mut rows: [[u8; 21]; 17] = Zeroable::zeroed();
        rows[0][0] = border.corners[0];
        rows[0][1..17].copy_from_slice(&border.above.samples[..16]);
        for (row, &sample) in rows[1..].iter_mut().zip(&border.left.samples) {
            row[0] = sample;
        }
        Self(rows)
    }

    /// As [`predictors`] takes it.
    #[inline(always)]
    fn border_of(&self, block: usize) -> [i32; 18] {
        let left = block % 4 * 4;
        let top = block / 4 * 4;
        let mut border = [0; 18];
        for at in 0..4 {
            border[1 + at] = self.0[top + 4 - at][left].into();
        }
        for at in 0..9 {
            border[5 + at] = self.0[top][left + at].into();
        }
        border[0] = border[1];
        border[14] = border[13];
        border
    }

    #[inline(always)]
    fn paint(&mut self, block: usize, samples: &[u8; 16]) {
        let left = block % 4 * 4;
        let top = block / 4 * 4;
        for (y, row) in samples.as_chunks::<4>().0.iter().enumerate() {
            self.0[top + 1 + y][left + 1..left + 5].copy_from_slice(row);
        }
    }
}
