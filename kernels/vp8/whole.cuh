// One warp tries every mode that predicts a whole plane, and decodes the best for luma and for
// chroma. A lane prices one block in one mode, so luma takes two rounds and chroma one.
#pragma once
#include "border.cuh"

constexpr u32 CHROMA_BLOCKS = VP8_BLOCKS - VP8_LUMA_BLOCKS;
// Luma's blocks in each mode, then chroma's in each mode, then each mode's block of DC values.
constexpr u32 FIRST_CHROMA_TRIAL = VP8_WHOLE_MODES * VP8_LUMA_BLOCKS;
constexpr u32 FIRST_DC_TRIAL = VP8_WHOLE_MODES * VP8_BLOCKS;
constexpr u32 WHOLE_TRIALS = FIRST_DC_TRIAL + VP8_WHOLE_MODES;

struct Whole {
  Choice choice;
  u32 luma_mode, chroma_mode;
  // An odd number of words each, so that lanes reach different banks.
  alignas(4) i16 levels[WHOLE_TRIALS][18];
  f32 costs[WHOLE_TRIALS];
  f32 dc_values[FIRST_DC_TRIAL];

  DEVICE void try_blocks(const Subject& subject, const Settings& settings, u32 round, i32 mean) {
    const u32 lane = lane_id(), number = 32 * round + lane;
    const bool is_luma = 32 * round < FIRST_CHROMA_TRIAL;
    const u32 block = is_luma ? lane % VP8_LUMA_BLOCKS : VP8_LUMA_BLOCKS + lane % CHROMA_BLOCKS;
    const u32 mode = is_luma ? number / VP8_LUMA_BLOCKS : lane / CHROMA_BLOCKS;
    const Terms terms = subject.border.terms(block, mode, mean);
    f32 values[16];
#pragma unroll
    for (u32 i = 0; i < 16; i++) values[i] = subject.samples[block][i] - f32(terms.at(i));
    forward(values, Cosines{});
    dc_values[number] = subject.is_hidden(block) ? 0 : values[0];

    const Rules rules = settings.rules(is_luma ? VP8_LUMA_WITHOUT_DC : VP8_CHROMA);
    Trial trial;
    trial.quantise(values, rules.hiding(subject.is_hidden(block)));
    // The blocks are priced side by side, so each goes by its neighbours before their ends are cut.
    const u32 with_levels = __ballot_sync(ALL_LANES, trial.has_levels());
    auto mark = [&](u32 other) { return with_levels >> (lane + other - block) & 1; };
    trial.price(subject.border.neighbours(block, mark).context(), rules, settings.tables);
    trial.store(levels[number]);
    costs[number] = trial.cost;
  }

  // The first four lanes each have a mode.
  DEVICE void try_dc_blocks(const Subject& subject, const Settings& settings) {
    const u32 mode = lane_id();
    f32 values[16];
#pragma unroll
    for (u32 i = 0; i < 16; i++) values[i] = dc_values[VP8_LUMA_BLOCKS * mode + i];
    forward(values, Walsh{});
    const Rules rules = settings.rules(VP8_LUMA_DC);
    Trial trial;
    trial.quantise(values, rules);
    trial.price(subject.border.dc_context(), rules, settings.tables);
    trial.store(levels[FIRST_DC_TRIAL + mode]);
    costs[FIRST_DC_TRIAL + mode] = trial.cost;
  }

  struct Best {
    u32 mode;
    f32 cost;
  };

  // Each lane gives its mode, and the cost of all but the `BLOCKS` trials from `first` on.
  template <u32 BLOCKS>
  DEVICE Best cheapest(u32 mode, u32 first, f32 cost) const {
#pragma unroll
    for (u32 i = 0; i < BLOCKS; i++) cost += costs[first + BLOCKS * mode + i];
    Best best{0, 0};
#pragma unroll
    for (u32 other = 0; other < VP8_WHOLE_MODES; other++) {
      const f32 its = __uint_as_float(__shfl_sync(ALL_LANES, __float_as_uint(cost), other));
      if (other == 0 || its < best.cost) best = {other, its};
    }
    return best;
  }

  // A lane takes a block.
  DEVICE void decode(const Subject& subject, const Settings& settings, Best luma, Best chroma,
                     i32 mean) {
    const u32 lane = lane_id(), block = min(lane, VP8_BLOCKS - 1);
    const bool is_luma = block < VP8_LUMA_BLOCKS;
    const Terms terms = subject.border.terms(block, is_luma ? luma.mode : chroma.mode, mean);
    if (lane > VP8_DC_BLOCK) return;
    const u32 dc_trial = FIRST_DC_TRIAL + luma.mode;
    const u32 own_trial =
        is_luma ? VP8_LUMA_BLOCKS * luma.mode + block
                : FIRST_CHROMA_TRIAL + CHROMA_BLOCKS * chroma.mode + block % CHROMA_BLOCKS;
    const i16* own = levels[lane == VP8_DC_BLOCK ? dc_trial : own_trial];
    u32 any = 0;
#pragma unroll
    for (u32 i = 0; i < 8; i++) {
      const u32 pair = reinterpret_cast<const u32*>(own)[i];
      reinterpret_cast<u32*>(choice.levels.blocks)[8 * lane + i] = pair;
      any |= pair;
    }
    // The block mode that each whole mode stands for, in the contexts of its neighbours.
    choice.marks[lane] = mark_of(any, 0x1320 >> 4 * luma.mode & 3);
    if (lane == VP8_DC_BLOCK) return;

    i32 dc[16], values[16];
    dequantise(levels[dc_trial], settings.rules(VP8_LUMA_DC).steps, dc);
    inverse(dc, Walsh{}, 3);
    dequantise(own, settings.rules(is_luma ? VP8_LUMA_WITHOUT_DC : VP8_CHROMA).steps, values);
#pragma unroll
    for (u32 i = 0; i < VP8_LUMA_BLOCKS; i++)
      if (block == i) values[0] = dc[i];
    inverse(values, InverseCosines{}, 4);
#pragma unroll
    for (u32 y = 0; y < 4; y++) {
      u32 row = 0;
#pragma unroll
      for (u32 x = 0; x < 4; x++)
        row |= clamp_sample(terms.at(4 * y + x) + values[4 * y + x]) << 8 * x;
      reinterpret_cast<u32*>(choice.decoded.blocks)[4 * block + y] = row;
    }
  }

  DEVICE void choose(const Subject& subject, const Settings& settings, bool has_above,
                     bool has_left) {
    const i32 mean = subject.border.mean(has_above, has_left);
#pragma unroll 1
    for (u32 round = 0; round < FIRST_DC_TRIAL / 32; round++)
      try_blocks(subject, settings, round, mean);
    __syncwarp();
    if (lane_id() < VP8_WHOLE_MODES) try_dc_blocks(subject, settings);
    __syncwarp();

    const u32 mode = lane_id() % VP8_WHOLE_MODES;
    const f32 luma_bits = settings.mode_price * settings.tables.luma_mode_bits[mode];
    const f32 chroma_bits = settings.mode_price * settings.tables.chroma_mode_bits[mode];
    const Best luma = cheapest<VP8_LUMA_BLOCKS>(mode, 0, luma_bits + costs[FIRST_DC_TRIAL + mode]);
    const Best chroma = cheapest<CHROMA_BLOCKS>(mode, FIRST_CHROMA_TRIAL, chroma_bits);
    decode(subject, settings, luma, chroma, mean);
    if (lane_id() > 0) return;
    choice.luma_cost = luma.cost;
    luma_mode = luma.mode;
    chroma_mode = chroma.mode;
  }
};
