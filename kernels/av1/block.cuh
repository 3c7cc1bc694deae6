// What is done with a block, whether of luma or of chroma: to load it, to price a prediction of it,
// and to code it. The twin is src/cpu/av1/modes.rs.
//
// A trial has a team of its own, with a grid and a prediction that last until the winner is known.
#pragma once
#include "border.cuh"
#include "inverse.cuh"
#include "predict.cuh"

// What a thread block holds. For chroma, its borders and its samples are those of U and then of V.
struct Shared {
  // For each trial.
  Grids<AV1_MODE_THREADS> grids;
  i16 predictions[AV1_MODE_THREADS * AV1_UNIT];
  i32 costs[AV1_TRIALS];
  // The unit's, as `Av1Work::values` had them.
  alignas(16) i16 samples[2 * UNIT_AREA];
  Av1Cell cells[AV1_UNIT_CELLS];
  // For chroma: the block's decoded luma, in eighths of a level.
  i16 luma[UNIT_AREA];
  Border borders[2];
  u32 taken;
};

template <u32 N>
using TrialTeam = Team<N, (N >= 16 ? 32 : 16)>;

// One way to code one plane.
struct Trial {
  u32 number, plane, mode, transform;
  // For AV1_FROM_LUMA: the mean of `Shared::luma`, and the share of the rest.
  i32 luma_mean, luma_share;
};

struct Block {
  const Av1ModesParams& p;
  Shared& s;
  bool is_chroma;
  u32 shift;
  // In its own planes.
  u32 size;
  Point position;
  Reach reach;
  u32 segment;
  f32 weight;

  DEVICE const Av1Tables& tables() const { return *p.work.tables; }
  DEVICE u32 planes() const { return 1 + is_chroma; }
  DEVICE u32 side_bits() const { return size + 2; }
  DEVICE u32 side() const { return AV1_CELL << size; }
  DEVICE u32 area() const { return side() << side_bits(); }
  // As `TrialTeam`.
  DEVICE u32 team_bits() const { return side() >= 16 ? 5 : 4; }
  DEVICE u32 team() const { return 1 << team_bits(); }
  DEVICE u32 pitch() const { return AV1_UNIT >> shift; }
  DEVICE i32 highest() const { return (1 << p.work.layout.bits) - 1; }

  DEVICE const Av1Steps& steps(const Trial& trial) const {
    return steps_of(*p.work.quality, segment, trial.plane, trial.transform);
  }

  // The first of a plane. Its rows are `pitch()` apart.
  DEVICE const i16* samples(u32 plane) const {
    const u32 x = position.x & pitch() - 1, y = position.y & pitch() - 1;
    return s.samples + ((plane == 2) * pitch() + y) * pitch() + x;
  }

  // All threads fill in its borders, once those are decoded.
  DEVICE void load_borders() const {
    const u32 length = 2 * side() + 2;
#pragma unroll 1
    for (u32 i = threadIdx.x; i < 2 * planes() * length; i += AV1_MODE_THREADS) {
      const u32 is_left = i % 2, is_v = i / 2 & is_chroma, at = i / 2 >> is_chroma;
      Border& border = s.borders[is_v];
      border.sides[is_left][at] =
          border_sample(p, is_chroma + is_v, position, reach, is_left, at - 1);
      if (at == 0) border.has_side[is_left] = is_left ? reach.down : reach.across;
    }
  }

  // Leaves its levels in its grid, and gives their cost.
  template <u32 N>
  DEVICE i32 make(const Trial& trial) const {
    using Lanes = TrialTeam<N>;
    Grid<N>& grid = s.grids.at<N>(trial.number);
    const u32 own = Lanes::line();
    const Border& border = s.borders[trial.plane == 2];
    const i16* column = samples(trial.plane) + own;
    i16* prediction = s.predictions + trial.number * N * N + own;
    const i32 mean = border_mean<N>(border);
    auto subtract = [&](u32 y, i32 predicted) {
      grid[y][own] = column[y * pitch()] - predicted;
      prediction[y * N] = predicted;
    };
    if (trial.mode == AV1_FROM_LUMA) {
#pragma unroll 2
      for (u32 i = 0; i < Lanes::PIECE; i++) {
        const u32 y = Lanes::first() + i;
        const i32 detail = s.luma[y * N + own] - trial.luma_mean;
        subtract(y, add_luma(mean, detail, trial.luma_share, highest()));
      }
    } else {
      predict<Lanes>(border, trial.mode, mean, tables(), subtract);
    }

    const f32* scales = steps(trial).scales + first_position(N) + own;
    const f32* level_bits = tables().level_bits + first_position(N) + own;
    i32 cost = 0;
    transform<Lanes>(grid, trial.transform, tables(), [&](u32 x, f32 coefficient) {
      const f32 in_steps = coefficient * __ldg(scales + x * N);
      const Quantised it = quantise(in_steps, weight, __ldg(level_bits + x * N));
      grid[own][x] = it.level;
      cost += it.cost;
    });
    return sum_of_lanes<Lanes::COUNT>(cost);
  }

  // What a plane's levels come to, for the contexts of later blocks.
  struct Summary {
    u32 end;
    i32 first_level;
  };

  // Writes a trial's levels, and what a decoder makes of them. A team that only shares its warp
  // with the winner goes along, and writes nothing.
  template <u32 N>
  DEVICE Summary decode(const Trial& trial, bool is_winner) const {
    using Lanes = TrialTeam<N>;
    Grid<N>& grid = s.grids.at<N>(trial.number);
    const u32 own = Lanes::line();
    const u64 first = value_index(p.work.layout, trial.plane, position.x, position.y) + own;
    const i32 first_level =
        __shfl_sync(ALL_LANES, i32(grid[own][Lanes::first()]), lane_id() & -Lanes::COUNT);
    u32 end = 0;
#pragma unroll 4
    for (u32 i = 0; i < Lanes::PIECE; i++) {
      const u32 x = Lanes::first() + i, at = first_position(N) + x * N + own;
      const i32 level = grid[own][x];
      const u32 rank = __ldg(tables().ranks + at);
      const i32 step = __ldg(steps(trial).steps + at);
      grid[own][x] = __uint_as_float(dequantised<N>(level, step, p.work.layout.bits));
      end = max(end, level ? rank + 1 : 0);
      if (is_winner) p.work.values[first + x * pitch()] = level;
    }
    if (__any_sync(ALL_LANES, end && is_winner))
      invert<Lanes>(grid, trial.transform, p.work.layout.bits);
    __syncwarp();
    const i16* prediction = s.predictions + trial.number * N * N + own;
#pragma unroll 4
    for (u32 i = 0; i < Lanes::PIECE; i++) {
      const u32 y = Lanes::first() + i;
      const i32 sample = prediction[y * N] + i32(__float_as_uint(grid[y][own]));
      volatile u16& word = p.decoded[first + y * pitch()];
      if (is_winner) word = IS_DECODED | min(max(sample, 0), highest());
    }
#pragma unroll
    for (u32 step = 1; step < Lanes::COUNT; step *= 2)
      end = max(end, __shfl_xor_sync(ALL_LANES, end, step));
    return {end, first_level};
  }

  // A trial's lanes share the cells that the block covers.
  DEVICE void describe(const Trial& trial, const Summary& summary) const {
    const u32 bits = size + shift;
#pragma unroll 1
    for (u32 i = threadIdx.x & team() - 1; i < cells_in(bits); i += team()) {
      const u32 x = AV1_CELL * (i & (1 << bits) - 1), y = AV1_CELL * (i >> bits);
      Av1Cell& cell = cell_at(p.work, (position.x << shift) + x, (position.y << shift) + y);
      cell.ends[trial.plane] = summary.end;
      cell.signs[trial.plane] = (summary.first_level > 0) - (summary.first_level < 0);
      if (is_chroma) {
        cell.luma_shares[trial.plane - 1] = trial.luma_share;
        if (trial.plane == 1) cell.modes[1] = trial.mode;
      } else {
        cell.transform = trial.transform;
        // Chroma waits for it.
        *static_cast<volatile u8*>(cell.modes) = trial.mode;
      }
    }
  }
};
