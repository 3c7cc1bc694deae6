// A prefix sum over a block.
#pragma once
#include "pixel.cuh"

template <class T>
struct Prefix {
  // The sum over the threads before this one, and over all of them.
  T before, total;
};

// `sums` is shared. The first barrier waits for its last readers, and the second for its writers.
template <class T, u32 BLOCK_WARPS>
DEVICE Prefix<T> prefix_sum(T value, T (&sums)[BLOCK_WARPS]) {
  T through = value;
  for (u32 by = 1; by < 32; by *= 2) {
    T earlier = __shfl_up_sync(ALL_LANES, through, by);
    if (lane_id() >= by) through += earlier;
  }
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
