// One warp gives each block of luma its best mode, and decodes it for the blocks that follow.
//
// A block needs those to its left, above it, and above and to its right. So two can be done at a
// time, by half a warp each, and the 16 take ten steps. In a step each lane first makes three
// predictors, then prices one mode, and then decodes one sample of the winner.
#pragma once
#include "border.cuh"

constexpr u32 SPLIT_STEPS = 10;
// Of the canvas: the border's column, the macroblock's 16, and four that no allowed mode uses.
constexpr u32 PITCH = 21;

struct Split {
  Choice choice;
  // The luma as it is decoded, with its border in the first row and column.
  u8 canvas[17 * PITCH];
  // For each half of the warp.
  f32 predictors[2][VP8_PREDICTORS];
  alignas(16) f32 winners[2][16];
  f32 costs[VP8_LUMA_BLOCKS];

  DEVICE void draw_border(const Border& border) {
    const u32 i = lane_id();
    if (i == 0) canvas[0] = border.corners[0];
    if (i >= 16) return;
    canvas[1 + i] = border.above[i];
    canvas[(1 + i) * PITCH] = border.left[i];
  }

  // `corner` is in the canvas. A block's border goes up its left side, and along 8 samples above.
  DEVICE static void predict(const u8* corner, f32* out) {
    const i32 i = lane_id() % 16;
    auto border = [&](i32 at) {
      at = min(max(at, 0), 12);
      return i32(corner[at < 4 ? (4 - at) * PITCH : at - 4]);
    };
    const i32 before = border(i - 1), sample = border(i), after = border(i + 1);
    i32 sides = 4;
#pragma unroll
    for (i32 at = 0; at < 4; at++) sides += border(at) + border(5 + at);
    const i32 smoothed = (before + 2 * sample + after + 2) >> 2;
    out[VP8_MEANS_OF_THREE + i] = i == VP8_BORDER_MEAN ? sides >> 3 : smoothed;
    out[VP8_MEANS_OF_TWO + i] = (before + sample + 1) >> 1;
    out[VP8_GRADIENTS + i] = clamp_sample(border(5 + i % 4) + border(3 - i / 4) - border(4));
  }

  // Each lane gives a coefficient, and gets the residual of the sample in the same place.
  DEVICE static i32 residual(i32 coefficient) {
    // Along the line of four lanes that are `apart`.
    auto transform = [](i32 own, u32 apart) {
      const u32 place = lane_id() / apart % 4;
      auto at = [&](u32 i) { return __shfl_sync(ALL_LANES, own, lane_id() + (i - place) * apart); };
      const i32 a = at(0), b = at(1), c = at(2), d = at(3);
      return InverseCosines::one(place, a, b, c, d);
    };
    return (transform(transform(coefficient, 4), 1) + 4) >> 3;
  }

  DEVICE void choose(const Subject& subject, const Settings& settings) {
    const Vp8Tables& tables = settings.tables;
    const Rules rules = settings.rules(VP8_LUMA);
    const u32 half = lane_id() / 16, i = lane_id() % 16;
    const u32 mode = min(i, VP8_BLOCK_MODES - 1);
    // In a file, of the coefficient at this lane's place.
    const u32 position = 0xfea9db83c7426510 >> 4 * i & 15;
    const f32* sources[16];
#pragma unroll
    for (u32 at = 0; at < 16; at++)
      sources[at] = predictors[half] + tables.predictors[16 * mode + at];
    draw_border(subject.border);
    __syncwarp();

#pragma unroll 1
    for (u32 step = 0; step < SPLIT_STEPS; step++) {
      // In the first two steps and the last two, one half only repeats the other's work.
      const u32 y = min(max(i32(step / 2 - half), 0), 3);
      const bool writes = y == step / 2 - half;
      const u32 x = step - 2 * y, block = 4 * y + x;
      u8* corner = canvas + 4 * y * PITCH + 4 * x;
      predict(corner, predictors[half]);
      const Neighbours neighbours =
          subject.border.neighbours(block, [&](u32 other) { return u32(choice.marks[other]); });
      const f32 mode_bits =
          tables.block_mode_bits[VP8_BLOCK_MODES * neighbours.mode_context() + mode];
      __syncwarp();

      f32 values[16];
#pragma unroll
      for (u32 at = 0; at < 16; at++) values[at] = subject.samples[block][at] - *sources[at];
      forward(values, Cosines{});
      Trial trial;
      trial.quantise(values, rules.hiding(subject.is_hidden(block)));
      trial.price(neighbours.context(), rules, tables);
      // A cost's lowest bits make way for its mode, so that one comparison finds both.
      u32 best = __float_as_uint(trial.cost + settings.mode_price * mode_bits) & ~15 | mode;
      if (x == 3 && VP8_MODES_FROM_RIGHT >> mode & 1) best = NONE;
#pragma unroll
      for (u32 apart = 1; apart < 16; apart *= 2)
        best = min(best, __shfl_xor_sync(ALL_LANES, best, apart));
      if (i == best % 16) {
#pragma unroll
        for (u32 at = 0; at < 16; at++) winners[half][at] = trial.values[at];
      }
      const u32 end = __shfl_sync(ALL_LANES, trial.end, 16 * half + best % 16);
      const i32 predicted = predictors[half][tables.predictors[best % 16 * 16 + i]];
      __syncwarp();

      const f32 value = winners[half][position];
      const i32 level = level_of(value, position < end ? rules.rounded_size(value) : 0);
      const i32 coefficient = level * (position ? rules.steps.steps[1] : rules.steps.steps[0]);
      const i32 sample = clamp_sample(predicted + residual(coefficient));
      if (writes) {
        choice.levels.blocks[16 * block + position] = level;
        choice.decoded.blocks[16 * block + i] = corner[(1 + i / 4) * PITCH + 1 + i % 4] = sample;
      }
      if (writes && i == 0) {
        choice.marks[block] = mark_of(end, best % 16);
        costs[block] = __uint_as_float(best & ~15);
      }
      __syncwarp();
    }

    f32 cost = settings.mode_price * tables.luma_mode_bits[VP8_SPLIT];
#pragma unroll
    for (u32 block = 0; block < VP8_LUMA_BLOCKS; block++) cost += costs[block];
    if (lane_id() == 0) choice.luma_cost = cost;
  }
};
