// Turns macroblocks into bools, by the trees of RFC 6386. The twin is src/cpu/vp8/syntax.rs.
//
// Each function calls put(branch, value) for its bools, in the order of a file. A warp shares a
// macroblock so that its lanes' bools, one lane after another, are in that order too.
#pragma once
#include "work.cuh"

DEVICE u32 first_position(u32 kind) { return kind == VP8_LUMA_WITHOUT_DC; }

// The root of a token's tree, where the block may end.
DEVICE u32 token_tree(u32 kind, u32 position, u32 context) {
  // Positions in one band share their probabilities. The first is the lowest digit.
  const u32 band = 0x7666666665463210 >> 4 * position & 7;
  return VP8_TOKEN_BRANCHES + ((8 * kind + band) * 3 + context) * 11;
}

// The rest of a token whose level is 2 or more.
template <class Put>
DEVICE void large_level(u32 level, u32 tree, Put put) {
  put(tree + 3, level > 4);
  if (level <= 4) {
    put(tree + 4, level > 2);
    if (level > 2) put(tree + 5, level > 3);
    return;
  }
  // The six categories start at 5, 7, 11, 19, 35 and 67.
  const u32 category = min(30 - __clz(level - 3), 5);
  put(tree + 6, category > 1);
  if (category > 1) put(tree + 8, category > 3);
  put(tree + (category > 1 ? 8 + category / 2 : 7), category % 2);
  const u32 extra = level - 3 - (2 << category);
  const u32 bits = category == 5 ? 11 : category + 1;
  const u32 first = VP8_EXTRA_BRANCHES + category * (category + 1) / 2;
#pragma unroll 1
  for (u32 bit = 0; bit < bits; bit++) put(first + bit, extra >> (bits - 1 - bit) & 1);
}

template <class Put>
DEVICE void block_tokens(const i16* levels, u32 kind, u32 context, Put put) {
  u32 end = 0;
#pragma unroll
  for (u32 pair = 0; pair < 8; pair++) {
    const u32 two = __ldg(reinterpret_cast<const u32*>(levels) + pair);
    if (two) end = 2 * pair + (two >> 16 ? 2 : 1);
  }
  bool may_end = true;
#pragma unroll 1
  for (u32 position = first_position(kind); position < 16; position++) {
    const u32 tree = token_tree(kind, position, context);
    if (may_end) put(tree, position < end);
    if (position >= end) return;
    const i32 level = __ldg(levels + position);
    const u32 size = abs(level);
    put(tree + 1, size > 0);
    if (size > 0) {
      put(tree + 2, size > 1);
      if (size > 1) large_level(size, tree, put);
      put(VP8_SIGN_BRANCH, level < 0);
    }
    may_end = size > 0;
    context = min(size, 2u);
  }
}

// The first lane has the block of DC values, and the next 24 the others.
template <class Put>
DEVICE void lane_tokens(const Vp8Macroblock& macroblock, const Vp8Levels& levels, Put put) {
  const bool is_split = macroblock.luma_mode == VP8_SPLIT;
  const u32 lane = lane_id();
  if (macroblock.is_skipped || lane > VP8_BLOCKS || lane == 0 && is_split) return;
  const u32 block = lane ? lane - 1 : VP8_DC_BLOCK;
  const u32 luma_kind = is_split ? VP8_LUMA : VP8_LUMA_WITHOUT_DC;
  const u32 kind = lane == 0 ? VP8_LUMA_DC : block < VP8_LUMA_BLOCKS ? luma_kind : VP8_CHROMA;
  block_tokens(levels.blocks + 16 * block, kind, macroblock.contexts[block], put);
}

template <class Put>
DEVICE void segment(const Vp8Macroblock& macroblock, Put put) {
  put(VP8_SEGMENT_BRANCHES, macroblock.segment > 1);
  put(VP8_SEGMENT_BRANCHES + 1 + macroblock.segment / 2, macroblock.segment % 2);
}

template <class Put>
DEVICE void luma_mode(u32 mode, Put put) {
  put(VP8_LUMA_BRANCHES, mode != VP8_SPLIT);
  if (mode == VP8_SPLIT) return;
  put(VP8_LUMA_BRANCHES + 1, mode > 1);
  put(VP8_LUMA_BRANCHES + 2 + mode / 2, mode % 2);
}

template <class Put>
DEVICE void block_mode(u32 mode, u32 context, Put put) {
  const u32 tree = VP8_BLOCK_MODE_BRANCHES + 9 * context;
  for (u32 branch = 0; branch <= min(mode, 2u); branch++) put(tree + branch, mode > branch);
  if (mode <= 2) return;
  const bool is_late = mode == 4 || mode > 6;
  put(tree + 3, is_late);
  put(tree + (is_late ? 6 : 4), mode > 4);
  if (mode > 4) put(tree + (is_late ? 7 : 5), mode == 6 || mode > 7);
  if (mode > 7) put(tree + 8, mode == 9);
}

// All that follows the segment. The first lane has the skip flag and the mode of luma, the next 16
// the modes of its blocks, and one more that of chroma.
template <class Put>
DEVICE void lane_modes(const Vp8Macroblock& macroblock, bool has_flags, Put put) {
  const u32 lane = lane_id();
  if (lane == 0) {
    if (has_flags) put(VP8_SKIP_BRANCH, macroblock.is_skipped);
    luma_mode(macroblock.luma_mode, put);
  } else if (lane <= VP8_LUMA_BLOCKS) {
    if (macroblock.luma_mode == VP8_SPLIT)
      block_mode(macroblock.block_modes[lane - 1], macroblock.mode_contexts[lane - 1], put);
  } else if (lane == VP8_LUMA_BLOCKS + 1) {
    const u32 mode = macroblock.chroma_mode;
    for (u32 branch = 0; branch <= min(mode, 2u); branch++)
      put(VP8_CHROMA_BRANCHES + branch, mode > branch);
  }
}
