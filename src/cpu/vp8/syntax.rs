//! Turns macroblocks into bools, by the trees of RFC 6386. The twin of `kernels/vp8/syntax.cuh`.
//!
//! Each function calls `put` with a bool's branch and its value, in the order of a file.

use crate::backend::params::{
    VP8_BLOCK_MODE_BRANCHES, VP8_BLOCKS, VP8_CHROMA, VP8_CHROMA_BRANCHES, VP8_DC_BLOCK,
    VP8_EXTRA_BRANCHES, VP8_LUMA, VP8_LUMA_BLOCKS, VP8_LUMA_BRANCHES, VP8_LUMA_DC,
    VP8_LUMA_WITHOUT_DC, VP8_SEGMENT_BRANCHES, VP8_SIGN_BRANCH, VP8_SKIP_BRANCH, VP8_SPLIT,
    VP8_TOKEN_BRANCHES, Vp8Levels, Vp8Macroblock,
};

/// Positions in one band share their probabilities.
const BANDS: [u8; 16] = [0, 1, 2, 3, 6, 4, 5, 6, 6, 6, 6, 6, 6, 6, 6, 7];

pub trait Put {
    fn put(&mut self, branch: u32, value: bool);
}

impl<F: FnMut(u32, bool)> Put for F {
    #[inline(always)]
    fn put(&mut self, branch: u32, value: bool) {
        self(branch, value);
    }
}

/// The position of a block's first token.
#[inline(always)]
pub fn first_position(kind: u32) -> usize {
    usize::from(kind == VP8_LUMA_WITHOUT_DC)
}

/// The root of a token's tree, where the block may end. The next two branches ask whether the level
/// is above 0, and above 1.
#[inline(always)]
pub fn token_tree(kind: u32, position: usize, context: u32) -> u32 {
    VP8_TOKEN_BRANCHES + ((8 * kind + u32::from(BANDS[position])) * 3 + context) * 11
}

/// The rest of a token whose level is 2 or more.
#[inline(always)]
fn large_level(level: u32, tree: u32, out: &mut impl Put) {
    out.put(tree + 3, level > 4);
    if level <= 4 {
        out.put(tree + 4, level > 2);
        if level > 2 {
            out.put(tree + 5, level > 3);
        }
        return;
    }
    // The six categories start at 5, 7, 11, 19, 35 and 67.
    let category = ((level - 3).ilog2() - 1).min(5);
    out.put(tree + 6, category > 1);
    if category > 1 {
        out.put(tree + 8, category > 3);
    }
    out.put(tree + if category > 1 { 8 + category / 2 } else { 7 }, category % 2 == 1);
    let extra = level - 3 - (2 << category);
    let bits = if category == 5 { 11 } else { category + 1 };
    let first = VP8_EXTRA_BRANCHES + category * (category + 1) / 2;
    for bit in 0..bits {
        out.put(first + bit, extra >> (bits - 1 - bit) & 1 == 1);
    }
}

#[inline(always)]
fn block_tokens(levels: &[i16; 16], kind: u32, mut context: u32, out: &mut impl Put) {
    let mut nonzero: u32 = 0;
    for (position, &level) in levels.iter().enumerate() {
        nonzero |= u32::from(level != 0) << position;
    }
    let end = (u32::BITS - nonzero.leading_zeros()) as usize;
    let mut may_end = true;
    for (position, &level) in levels.iter().enumerate().skip(first_position(kind)) {
        let tree = token_tree(kind, position, context);
        if may_end {
            out.put(tree, position < end);
            if position >= end {
                return;
            }
        }
        let size = u32::from(level.unsigned_abs());
        out.put(tree + 1, size > 0);
        if size > 0 {
            out.put(tree + 2, size > 1);
            if size > 1 {
                large_level(size, tree, out);
            }
            out.put(VP8_SIGN_BRANCH, level < 0);
        }
        may_end = size > 0;
        context = size.min(2);
    }
}

#[inline(always)]
pub(super) fn tokens(macroblock: &Vp8Macroblock, levels: &Vp8Levels, out: &mut impl Put) {
    if macroblock.is_skipped != 0 {
        return;
    }
    let is_split = u32::from(macroblock.luma_mode) == VP8_SPLIT;
    let blocks = levels.blocks.as_chunks().0;
    // The block of DC values comes first.
    for place in u32::from(is_split)..=VP8_BLOCKS {
        let block = place.checked_sub(1).unwrap_or(VP8_DC_BLOCK);
        let kind = match block {
            VP8_DC_BLOCK => VP8_LUMA_DC,
            VP8_LUMA_BLOCKS.. => VP8_CHROMA,
            _ if is_split => VP8_LUMA,
            _ => VP8_LUMA_WITHOUT_DC,
        };
        let context = macroblock.contexts[block as usize].into();
        block_tokens(&blocks[block as usize], kind, context, out);
    }
}

#[inline(always)]
pub(super) fn segment(macroblock: &Vp8Macroblock, out: &mut impl Put) {
    let segment = u32::from(macroblock.segment);
    out.put(VP8_SEGMENT_BRANCHES, segment > 1);
    out.put(VP8_SEGMENT_BRANCHES + 1 + segment / 2, segment % 2 == 1);
}

#[inline(always)]
pub(super) fn skip_flag(macroblock: &Vp8Macroblock, out: &mut impl Put) {
    out.put(VP8_SKIP_BRANCH, macroblock.is_skipped != 0);
}

#[inline(always)]
pub fn luma_mode(mode: u32, out: &mut impl Put) {
    out.put(VP8_LUMA_BRANCHES, mode != VP8_SPLIT);
    if mode != VP8_SPLIT {
        out.put(VP8_LUMA_BRANCHES + 1, mode > 1);
        out.put(VP8_LUMA_BRANCHES + 2 + mode / 2, mode % 2 == 1);
    }
}

/// The modes are numbered as in section 11.2.
#[inline(always)]
pub fn block_mode(mode: u32, context: u32, out: &mut impl Put) {
    let tree = VP8_BLOCK_MODE_BRANCHES + 9 * context;
    for branch in 0..=mode.min(2) {
        out.put(tree + branch, mode > branch);
    }
    if mode <= 2 {
        return;
    }
    let is_late = !matches!(mode, 3 | 5 | 6);
    out.put(tree + 3, is_late);
    let (first, leaves): (u32, &[u32]) = if is_late { (6, &[4, 7, 8]) } else { (4, &[3, 5]) };
    for (branch, &leaf) in (tree + first..).zip(leaves) {
        out.put(branch, mode != leaf);
        if mode == leaf {
            return;
        }
    }
}

#[inline(always)]
pub fn chroma_mode(mode: u32, out: &mut impl Put) {
    for branch in 0..=mode.min(2) {
        out.put(VP8_CHROMA_BRANCHES + branch, mode > branch);
    }
}

#[inline(always)]
pub(super) fn modes(macroblock: &Vp8Macroblock, out: &mut impl Put) {
    luma_mode(macroblock.luma_mode.into(), out);
    if u32::from(macroblock.luma_mode) == VP8_SPLIT {
        for (mode, context) in macroblock.block_modes.into_iter().zip(macroblock.mode_contexts) {
            block_mode(mode.into(), context.into(), out);
        }
    }
    chroma_mode(macroblock.chroma_mode.into(), out);
}
