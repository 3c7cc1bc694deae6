// What is done with a block, whether of luma or of chroma: to load it, to price a prediction of it, and
// to code it. The twin is src/cpu/av1/modes.rs.
//
// Only what needs a line in registers is a template on the side, so that the code stays in the cache.
#pragma once
#include "border.cuh"
#include "inverse.cuh"
#include "predict.cuh"

// What a thread block holds. For chroma, arrays of two have U and V. Luma needs only the first,
// except that its second scales are those of the identity.
struct Shared {
  WarpGrids grids[AV1_MODE_THREADS / 32];
  f32 scales[2][UNIT_AREA];
  // The unit's, as `Av1Work::values` had them.
  alignas(16) i16 samples[2 * UNIT_AREA];
  // For chroma: the block's decoded luma, in eighths of a level.
  i16 luma[UNIT_AREA];
  Av1Cell cells[AV1_UNIT_CELLS];
  Border borders[2];
  // Of each round of trials.
  f32 costs[2][AV1_TRIALS];
  u32 task;
};

// One way to code one plane.
struct Trial {
  u32 plane, mode, transform;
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
  DEVICE u32 pitch() const { return AV1_UNIT >> shift; }
  DEVICE i32 highest() const { return (1 << p.work.layout.bits) - 1; }

  DEVICE bool is_possible(u32 mode) const {
    return !(reach.is_left_cut && mode > AV1_HORIZONTAL && mode < AV1_ANGLES);
  }

  // The first of a plane. Its rows are `pitch()` apart.
  DEVICE i16* samples(u32 plane) const {
    const u32 x = position.x & pitch() - 1, y = position.y & pitch() - 1;
    return s.samples + ((plane == 2) * pitch() + y) * pitch() + x;
  }

  // All threads fill in its scales and its borders, once those are decoded.
  DEVICE void load() const {
    const u32 tables = is_chroma || size < LARGEST_SIZE ? 2 : 1;
#pragma unroll 2
    for (u32 i = threadIdx.x; i < tables * area(); i += AV1_MODE_THREADS) {
      const u32 is_second = i >= area(), at = i & area() - 1;
      const u32 plane = is_chroma ? 1 + is_second : 0;
      const i32 step = step_at(*p.work.quality, segment, plane, side(), at, is_chroma || !is_second);
      s.scales[is_second][at] = scale_of(step);
    }
    const u32 length = 2 * side() + 2;
#pragma unroll 1
    for (u32 i = threadIdx.x; i < 2 * planes() * length; i += AV1_MODE_THREADS) {
      const u32 is_left = i % 2, is_v = i / 2 & is_chroma, at = i / 2 >> is_chroma;
      Border& border = s.borders[is_v];
      border.sides[is_left][at] = border_sample(p, is_chroma + is_v, position, reach, is_left, at - 1);
      if (at == 0) border.has_side[is_left] = is_left ? reach.down : reach.across;
    }
  }

  // Leaves its levels in the grid, and gives their cost in bits, errors included. If the trial
  // `is_chosen`, its prediction takes the place of the samples, and no other lanes may read those.
  template <u32 N>
  DEVICE f32 quantise(const Trial& trial, bool has_samples, bool is_chosen) const {
    Grid<N>& grid = own_grid<N>(s.grids);
    const u32 own = threadIdx.x % N;
    const Border& border = s.borders[trial.plane == 2];
    i16* column = samples(trial.plane) + own;
    const i32 mean = border_mean<N>(border);
    auto subtract = [&](u32 y, i32 predicted) {
      grid[y][own] = has_samples ? column[y * pitch()] - predicted : 0;
      if (is_chosen) column[y * pitch()] = predicted;
    };
    if (trial.mode == AV1_FROM_LUMA) {
#pragma unroll 2
      for (u32 y = 0; y < N; y++)
        subtract(y, add_luma(mean, s.luma[y * N + own] - trial.luma_mean, trial.luma_share, highest()));
    } else {
      predict<N>(border, trial.mode, mean, tables(), subtract);
    }
    const f32* scales = s.scales[trial.plane == 2 || trial.transform == AV1_IDENTITY];
    RowQuantiser<N> quantiser{tables(), scales, weight};
    transform<N>(grid, trial.transform, tables(), [&](u32 x, f32 coefficient) {
      quantiser.take(x, coefficient);
      grid[own][x] = copysignf(quantiser.level, coefficient);
    });
    return sum_of_lanes<N>(quantiser.cost);
  }

  // What a plane's levels come to, for the contexts of later blocks.
  struct Summary {
    u32 end;
    i32 first_level;
  };

  // After `quantise`: writes the levels, and what a decoder makes of them.
  template <u32 N>
  DEVICE Summary decode(const Trial& trial, bool is_chosen) const {
    Grid<N>& grid = own_grid<N>(s.grids);
    const u32 own = threadIdx.x % N;
    const u64 first = value_index(p.work.layout, trial.plane, position.x, position.y) + own;
    const bool has_matrix = trial.transform != AV1_IDENTITY;
    const i32 first_level = __shfl_sync(ALL_LANES, i32(grid[own][0]), lane_id() - own);
    u32 end = 0;
#pragma unroll 4
    for (u32 x = 0; x < N; x++) {
      const i32 level = grid[own][x];
      const i32 step = step_at(*p.work.quality, segment, trial.plane, N, x * N + own, has_matrix);
      const u32 rank = __ldg(tables().ranks + first_position(N) + x * N + own);
      grid[own][x] = dequantised<N>(level, step, p.work.layout.bits);
      end = max(end, level ? rank + 1 : 0);
      if (is_chosen) p.work.values[first + x * pitch()] = level;
    }
#pragma unroll
    for (u32 step = 1; step < N; step *= 2) end = max(end, __shfl_xor_sync(ALL_LANES, end, step));
    __syncwarp();
    if (__any_sync(ALL_LANES, end)) invert<N>(grid, trial.transform);
    const i16* predicted = samples(trial.plane) + own;
#pragma unroll 4
    for (u32 y = 0; y < N && is_chosen; y++) {
      volatile u16& word = p.decoded[first + y * pitch()];
      word = IS_DECODED | min(max(predicted[y * pitch()] + i32(grid[y][own]), 0), highest());
    }
    return {end, first_level};
  }

  // A trial's lanes share the cells that the block covers.
  DEVICE void describe(const Trial& trial, const Summary& summary) const {
    const u32 bits = size + shift;
#pragma unroll 1
    for (u32 i = threadIdx.x & side() - 1; i < cells_in(bits); i += side()) {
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
