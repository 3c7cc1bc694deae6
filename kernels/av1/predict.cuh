// Predicts a block from its border, by section 7.11.2. The twin is src/cpu/av1/predict.rs.
//
// Of a `Border`, at(is_left, i) is a sample of the left column or of the row above, where -1 is the
// corner, and is_real(is_left) says whether that side is in the tile.
#pragma once
#include "work.cuh"

// The plan's list of modes for a block of that size and angle. Sizes are planned with the first
// three.
DEVICE u32 listed_mode(u32 number, u32 size, u32 angle) {
  if (number < 2) return number ? AV1_SMOOTH : AV1_MEAN;
  if (number >= 6) return number == 6 ? AV1_VERTICAL : AV1_HORIZONTAL;
  const u32 turn = number == 5 ? AV1_ANGLES - 1 : number - 2;
  return (angle + turn * (size ? 1 : AV1_ANGLE_GROUP)) % AV1_ANGLES;
}

// All lanes of the warp must call it.
template <u32 N, class Border>
DEVICE i32 border_mean(const Border& border) {
  const bool has_above = border.is_real(false), has_left = border.is_real(true);
  const u32 x = threadIdx.x % N;
  const u32 pair = border.at(has_left && !has_above, x) + border.at(has_left || !has_above, x);
  return (sum_of_lanes<N>(pair) + N) / (2 * N);
}

// Calls each(y, sample) down this lane's piece of its column. `mean` is from `border_mean`.
template <class Team, class Border, class Each>
DEVICE void predict(const Border& border, u32 mode, i32 mean, const Av1Tables& tables, Each each) {
  constexpr i32 N = Team::SIDE;
  const i32 x = Team::line();
  auto for_rows = [&](auto sample) {
#pragma unroll 4
    for (i32 i = 0; i < Team::PIECE; i++) each(Team::first() + i, sample(Team::first() + i));
  };
  if (mode < AV1_ANGLES) {
    const i32 across = __ldg(&tables.modes[mode].across), down = __ldg(&tables.modes[mode].down);
    for_rows([&](i32 y) {
      const i32 above = 64 * x + (y + 1) * across;
      const bool is_left = above < -64;
      const i32 position = min(is_left ? 64 * y + (x + 1) * down : above, 64 * (2 * N - 1));
      const i32 first = border.at(is_left, position >> 6);
      const i32 second = border.at(is_left, (position >> 6) + 1);
      return first + ((second - first) * (position >> 1 & 31) + 16 >> 5);
    });
  } else if (mode == AV1_SMOOTH) {
    const i32 right = border.at(false, N - 1), bottom = border.at(true, N - 1);
    const i32 above = border.at(false, x), own_weight = __ldg(tables.smooth_weights + N + x);
    for_rows([&](i32 y) {
      const i32 down = __ldg(tables.smooth_weights + N + y) * (above - bottom);
      const i32 across = own_weight * (border.at(true, y) - right);
      return (down + across + 256 * (right + bottom + 1)) >> 9;
    });
  } else {
    for_rows([&](i32) { return mean; });
  }
}

// By section 7.11.5. `detail` is luma less its mean, in eighths of a level.
DEVICE i32 add_luma(i32 sample, i32 detail, i32 share, i32 highest) {
  const i32 product = share * detail;
  return min(max(sample + (product + 32 - (product < 0) >> 6), 0), highest);
}
