// Transforms, quantises and prices what a prediction leaves. The twin is src/cpu/av1/trial.rs.
//
// A `Team` transforms a block's columns, and then its rows. Its lanes trade their values through a
// `Grid` of shared memory, and all lanes of a warp must come together.
#pragma once
#include "work.cuh"

// Its rows are one longer than they need be, so that a column lies in different banks.
template <u32 N>
using Grid = f32[N][N + 1];

// Room for as many grids as so many threads can use, with a lane for each column.
template <u32 COUNT>
struct Grids {
  f32 values[COUNT * (AV1_UNIT + 1)];

  template <u32 N>
  DEVICE Grid<N>& at(u32 number) {
    return reinterpret_cast<Grid<N>*>(values)[number];
  }
};

DEVICE const Av1Steps& steps_of(const Av1Quality& quality, u32 segment, u32 plane, u32 transform) {
  return quality.steps[4 * segment + (transform == AV1_IDENTITY ? AV1_IDENTITY_STEPS : plane)];
}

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

// Calls each(number, coefficient) for this lane's piece of a line, once all lanes have read their
// values. `kind` is 0 for the DCT, 1 for the ADST and 2 for the identity.
template <class Team, class Value, class Each>
DEVICE void transform_line(Value value, u32 kind, const Av1Tables& tables, Each each) {
  // The largest DCT takes the sums of values that mirror each other for its even coefficients, and
  // their differences for the odd ones.
  constexpr u32 N = Team::SIDE;
  constexpr bool IS_FOLDED = N == AV1_UNIT;
  constexpr u32 COUNT = IS_FOLDED ? N / 2 : N;
  constexpr u32 AT_ONCE = Team::PIECE < 4 ? Team::PIECE : 4;
  f32 line[N];
  __syncwarp();
#pragma unroll
  for (u32 k = 0; k < COUNT; k++) {
    line[k] = IS_FOLDED ? value(k) + value(N - 1 - k) : value(k);
    if constexpr (IS_FOLDED) line[COUNT + k] = value(k) - value(N - 1 - k);
  }
  __syncwarp();
  const f32* basis = tables.bases + 3 * first_position(N) + (IS_FOLDED ? 0 : kind * N * N);
#pragma unroll 1
  for (u32 done = 0; done < Team::PIECE; done += AT_ONCE) {
    const u32 first = Team::first() + done;
    f32 some[AT_ONCE];
#pragma unroll
    for (u32 i = 0; i < AT_ONCE; i++)
      some[i] = dot<COUNT>(line + (IS_FOLDED ? i % 2 * COUNT : 0), basis + (first + i) * COUNT);
#pragma unroll
    for (u32 i = 0; i < AT_ONCE; i++) each(first + i, some[i]);
  }
}

// Calls each(column, coefficient) along this lane's piece of its row, which it may overwrite
// meanwhile.
template <class Team, class Each>
DEVICE void transform(Grid<Team::SIDE>& grid, u32 kind, const Av1Tables& tables, Each each) {
  const u32 own = Team::line();
  const bool is_identity = kind == AV1_IDENTITY;
  transform_line<Team>([&](u32 y) { return grid[y][own]; }, is_identity ? 2 : kind % 2, tables,
                       [&](u32 y, f32 value) { grid[y][own] = value; });
  transform_line<Team>([&](u32 x) { return grid[own][x]; }, kind / 2, tables, each);
}

// A float's bits are close to its logarithm. This is that, in 2^23rds of a doubling.
DEVICE u32 doublings(f32 number) { return __float_as_uint(number) - __float_as_uint(1); }

// What the plan takes a coefficient to cost. It is smooth, since the real prediction will differ.
DEVICE i32 rough_cost(f32 in_steps, f32 weight) {
  return doublings(1 + 0.5f * weight * in_steps * in_steps) / ((1 << 23) / AV1_BIT);
}

struct Quantised {
  f32 level;
  // Its error included.
  i32 cost;
};

// The nearest level, or 0 if that costs less. `first_bits` is from `Av1Tables::level_bits`.
DEVICE Quantised quantise(f32 in_steps, f32 weight, f32 first_bits) {
  // From here up, a float's last bit is worth one part of a cost.
  constexpr f32 WHOLE = (1 << 23) / AV1_BIT;
  const f32 magnitude = fabsf(in_steps);
  const f32 level = fmaxf(floorf(magnitude + (1 - AV1_ROUNDING_POINT)), 1);
  const f32 bits = first_bits + f32(doublings(level)) * (AV1_DOUBLING_BITS / (1 << 23));
  const f32 kept = weight * (magnitude - level) * (magnitude - level) + bits;
  const f32 dropped = weight * magnitude * magnitude;
  const i32 cost = __float_as_uint(fminf(kept, dropped) + WHOLE) - __float_as_uint(WHOLE);
  return {kept < dropped ? copysignf(level, in_steps) : 0, cost};
}
