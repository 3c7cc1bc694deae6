// Finds a block's work, in a launch that several pictures share.
#pragma once
#include "pixel.cuh"

struct Share {
  u32 picture;
  // Among that picture's blocks.
  u32 block;
};

DEVICE Share share_of_block(const Spread& spread) {
  u32 picture = 0;
  for (u32 step = SHARED_PICTURES / 2; step > 0; step /= 2)
    if (spread.starts[picture + step] <= blockIdx.x) picture += step;
  return {picture, blockIdx.x - spread.starts[picture]};
}
