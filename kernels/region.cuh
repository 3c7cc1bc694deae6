// Reads frames as a writer sees them.
#pragma once
#include "pixel.cuh"

// A frame that is null is transparent.
DEVICE u32 pixel_in(const u32* frame, u32 width, u32 x, u32 y, u32 alpha = ALPHA_BINARY) {
  const u32 pixel = frame ? __ldg(frame + u64(y) * width + x) : 0;
  if (alpha == ALPHA_BINARY) return pixel >> 31 ? pixel | 0xff000000 : 0;
  return alpha == ALPHA_STRAIGHT || pixel >> 24 == 255 ? pixel : premultiply(pixel);
}
