// Transforms, quantises and prices what a prediction leaves. The twin is src/cpu/av1/trial.rs.
//
// N lanes take a block of side N. Each transforms a column, and then a row. They trade their values
// through a `Grid` of shared memory, and all lanes of a warp must come together.
#pragma once
#include "work.cuh"

// Room for the grids of one warp.
using WarpGrids = f32[32 * (AV1_UNIT + 1)];

// Its rows are one longer than they need be, so that a column lies in different banks.
template <u32 N>
using Grid = f32[N][N + 1];

template <u32 N>
DEVICE Grid<N>& own_grid(WarpGrids* warps) {
  return reinterpret_cast<Grid<N>*>(warps[warp_id()])[lane_id() / N];
}

// By section 7.12.3. The identity has no matrix.
DEVICE i32 step_at(const Av1Quality& quality, u32 segment, u32 plane, u32 side, u32 position,
                   bool has_matrix) {
  const i32 step = __ldg(quality.steps + 6 * segment + 2 * plane + (position > 0));
  const u8* matrix = quality.matrices + (plane ? AV1_POSITIONS : 0) + first_position(side);
  return has_matrix ? (step * __ldg(matrix + position) + 16) >> 5 : step;
}

// What turns a coefficient into steps.
DEVICE f32 scale_of(i32 step) { return 8 / f32(step); }

template <u32 COUNT>
DEVICE f32 dot(const f32* values, const f32* factors) {
  f32 sum;
#pragma unroll
  for (u32 k = 0; k < COUNT; k += 4) {
    const float4 four = __ldg(reinterpret_cast<const float4*>(factors + k));
    sum = k ? sum + values[k] * four.x : values[k] * four.x;
    sum += values[k + 1] * four.y;
    sum += values[k + 2] * four.z;
    sum += values[k + 3] * four.w;
  }
  return sum;
}

// Calls each(number, coefficient) for a line of values, from the first coefficient on. `kind` is 0
// for the DCT, 1 for the ADST and 2 for the identity.
template <u32 N, class Value, class Each>
DEVICE void transform_line(Value value, u32 kind, const Av1Tables& tables, Each each) {
  // The largest DCT takes the sums of values that mirror each other for its even coefficients, and
  // their differences for the odd ones.
  constexpr bool IS_FOLDED = N == AV1_UNIT;
  constexpr u32 COUNT = IS_FOLDED ? N / 2 : N;
  f32 line[N];
#pragma unroll
  for (u32 k = 0; k < COUNT; k++) {
    line[k] = IS_FOLDED ? value(k) + value(N - 1 - k) : value(k);
    if constexpr (IS_FOLDED) line[COUNT + k] = value(k) - value(N - 1 - k);
  }
  const f32* basis = tables.bases + 3 * first_position(N) + (IS_FOLDED ? 0 : kind * N * N);
#pragma unroll 1
  for (u32 first = 0; first < N; first += 4) {
    f32 four[4];
#pragma unroll
    for (u32 i = 0; i < 4; i++)
      four[i] = dot<COUNT>(line + (IS_FOLDED ? i % 2 * COUNT : 0), basis + (first + i) * COUNT);
#pragma unroll
    for (u32 i = 0; i < 4; i++) each(first + i, four[i]);
  }
}

// This lane has filled its column of the grid. It calls each(column, coefficient) along the row that
// has its number, which it may overwrite meanwhile.
template <u32 N, class Each>
DEVICE void transform(Grid<N>& grid, u32 kind, const Av1Tables& tables, Each each) {
  const u32 own = threadIdx.x % N;
  const bool is_identity = kind == AV1_IDENTITY;
  transform_line<N>([&](u32 y) { return grid[y][own]; }, is_identity ? 2 : kind % 2, tables,
                    [&](u32 y, f32 value) { grid[y][own] = value; });
  __syncwarp();
  transform_line<N>([&](u32 x) { return grid[own][x]; }, kind / 2, tables, each);
  __syncwarp();
}

// A float's bits are close to its logarithm. This is that, in 2^23rds of a doubling.
DEVICE i32 doublings(f32 number) { return __float_as_uint(number) - __float_as_uint(1); }

// What a coefficient costs in the plan, in its parts of a bit.
DEVICE i32 rough_cost(f32 in_steps, f32 weight) {
  return u32(doublings(1 + 0.5f * weight * in_steps * in_steps)) / ((1 << 23) / AV1_PLAN_BIT);
}

// It takes one row of coefficients, from left to right.
template <u32 N>
struct RowQuantiser {
  const Av1Tables& tables;
  // As `scale_of` gives them, column by column.
  const f32* scales;
  f32 weight;
  // In bits, errors included.
  f32 cost = 0;
  // The latest, without its sign.
  f32 level = 0;

  DEVICE void take(u32 column, f32 coefficient) {
    const u32 row = threadIdx.x % N;
    const bool is_beside_level = level > 0;
    const f32 in_steps = fabsf(coefficient) * scales[column * N + row];
    const f32 nearest = fmaxf(floorf(in_steps + (1 - AV1_ROUNDING_POINT)), 1);
    const f32 alone = __ldg(tables.level_bits + 2 * AV1_UNIT * SIZE<N> + column + row);
    const f32 first_bits = is_beside_level ? fmaxf(alone - AV1_CLUSTER_SAVING, 0) : fmaxf(alone, 0);
    const f32 bits = first_bits + f32(doublings(nearest)) * (AV1_DOUBLING_BITS / (1 << 23));
    const f32 kept = weight * (in_steps - nearest) * (in_steps - nearest) + bits;
    const f32 dropped = weight * in_steps * in_steps;
    cost += is_beside_level ? AV1_BESIDE_LEVEL_BITS : 0;
    cost += fminf(kept, dropped);
    level = kept < dropped ? nearest : 0;
  }
};
