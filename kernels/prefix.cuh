// Sums and prefix sums over a warp and over a block.
#pragma once
#include "pixel.cuh"

// Every lane gets the sum over its group of `LANES`.
template <u32 LANES = 32, class T>
DEVICE T sum_of_lanes(T value) {
#pragma unroll
  for (u32 step = 1; step < LANES; step *= 2) value += __shfl_xor_sync(ALL_LANES, value, step);
  return value;
}

// The sum of `value` over this and all earlier lanes.
template <class T>
DEVICE T sum_through_lane(T value) {
  for (u32 step = 1; step < 32; step *= 2) {
    T before = __shfl_up_sync(ALL_LANES, value, step);
    if (lane_id() >= step) value += before;
  }
  return value;
}

template <class T>
struct Prefix {
  // The sum over the threads before this one, and over all of them.
  T before, total;
};

// `sums` is shared. The first barrier waits for its last readers, and the second for its writers.
template <class T, u32 BLOCK_WARPS>
DEVICE Prefix<T> prefix_sum(T value, T (&sums)[BLOCK_WARPS]) {
  T through = sum_through_lane(value);
  __syncthreads();
  if (lane_id() == 31) sums[warp_id()] = through;
  __syncthreads();
  Prefix<T> prefix{through - value, 0};
  for (u32 warp = 0; warp < BLOCK_WARPS; warp++) {
    if (warp < warp_id()) prefix.before += sums[warp];
    prefix.total += sums[warp];
  }
  return prefix;
}
