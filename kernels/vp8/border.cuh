// What a macroblock knows of its neighbours, and the predictions that follow from that by section
// 12 of RFC 6386. The twin is src/cpu/vp8/border.rs.
#pragma once
#include "decode.cuh"

// An edge is a macroblock's last row or column: a word for each of 16 samples of luma, 8 of U and 8
// of V. The sample is its low byte. The next is its block's mark: its mode, and if it has levels.
constexpr u32 MARK_SHIFT = 8;
// Of the nearest macroblock on that side that has a block of DC values.
constexpr u32 HAS_DC_LEVELS = 1 << 16;
// Each word says itself that it has been written, so a reader needs no fence.
constexpr u32 IS_WRITTEN = 1u << 31;
constexpr u32 ABOVE_PICTURE = IS_WRITTEN | 127;
constexpr u32 LEFT_OF_PICTURE = IS_WRITTEN | 129;

DEVICE u32 mark_of(bool has_levels, u32 mode) { return mode << 1 | has_levels; }

// The marks of the blocks above a block and to its left.
struct Neighbours {
  u32 above, left;

  DEVICE u32 context() const { return above % 2 + left % 2; }
  DEVICE u32 mode_context() const { return VP8_BLOCK_MODES * (above / 2) + left / 2; }
};

// A sample is predicted as the sum of a term for its column and a term for its row.
struct Terms {
  i32 across[4], down[4];

  DEVICE i32 at(u32 i) const { return clamp_sample(across[i % 4] + down[i / 4]); }
};

struct Border {
  u32 above[32];
  u32 left[32];
  // For each plane.
  i32 corners[3];

  // `mark` gives that of another block of this macroblock.
  template <class Mark>
  DEVICE Neighbours neighbours(u32 block, Mark mark) const {
    const Place p = place_of(block);
    auto on = [&](const u32* edge, u32 along) {
      return edge[4 * (p.on_edge + along)] >> MARK_SHIFT & 255;
    };
    return {p.y ? mark(block - p.side) : on(above, p.x), p.x ? mark(block - 1) : on(left, p.y)};
  }

  DEVICE u32 dc_context() const {
    return bool(above[0] & HAS_DC_LEVELS) + bool(left[0] & HAS_DC_LEVELS);
  }

  // The mean of the border's samples that lie inside the picture, in the plane of this lane's word.
  DEVICE i32 mean(bool has_above, bool has_left) const {
    const u32 lane = lane_id();
    const u32 eight =
        sum_of_lanes<8>((above[lane] & 255) * has_above + (left[lane] & 255) * has_left);
    const u32 other_eight = __shfl_xor_sync(ALL_LANES, eight, 8);
    const u32 sum = lane < 16 ? eight + other_eight : eight;
    const u32 shift = (lane < 16 ? 3 : 2) + has_above + has_left;
    return has_above || has_left ? (sum + (1 << shift) / 2) >> shift : 128;
  }

  // A block's part in a prediction of its whole plane. All lanes call, each with its `mean`.
  DEVICE Terms terms(u32 block, u32 mode, i32 mean) const {
    const Place p = place_of(block);
    const i32 own_mean = __shfl_sync(ALL_LANES, mean, 4 * p.on_edge);
    const i32 base = mode == VP8_MEAN ? own_mean : mode == VP8_GRADIENT ? -corners[p.plane] : 0;
    const u32 uses_above = mode == VP8_VERTICAL || mode == VP8_GRADIENT ? 255 : 0;
    const u32 uses_left = mode == VP8_HORIZONTAL || mode == VP8_GRADIENT ? 255 : 0;
    Terms terms;
#pragma unroll
    for (u32 i = 0; i < 4; i++) {
      terms.across[i] = above[4 * (p.on_edge + p.x) + i] & uses_above;
      terms.down[i] = (left[4 * (p.on_edge + p.y) + i] & uses_left) + base;
    }
    return terms;
  }
};

// The macroblock whose modes are being chosen.
struct Subject {
  Border border;
  alignas(16) f32 samples[VP8_BLOCKS][16];
  u32 hidden;

  DEVICE bool is_hidden(u32 block) const { return hidden >> block & 1; }
};

// One way to code the macroblock, or only its luma.
struct Choice {
  alignas(16) Vp8Levels levels;
  alignas(16) Vp8Samples decoded;
  u8 marks[VP8_BLOCKS + 1];
  f32 luma_cost;
};

// What is the same for all lanes, throughout a macroblock.
struct Settings {
  const Vp8Tables& tables;
  const Vp8Quality& quality;
  Vp8Activity activity;
  // Of a bit of a mode, in bits of tokens.
  f32 mode_price;

  DEVICE Rules rules(u32 kind) const {
    const f32 weight = kind == VP8_CHROMA ? activity.chroma_weight : activity.luma_weight;
    return {kind, quality.quantisers[activity.segment].kinds[kind], quality.bias, weight};
  }
};
