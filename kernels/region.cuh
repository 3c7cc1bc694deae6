// Reads frames as a GIF can show them.
#pragma once
#include "pixel.cuh"

// GIF has no partial transparency. A frame that is null is transparent.
DEVICE u32 pixel_in(const u32* frame, u32 width, u32 x, u32 y) {
  const u32 pixel = frame ? __ldg(frame + u64(y) * width + x) : 0;
  return pixel >> 31 ? pixel | 0xff000000 : 0;
}
