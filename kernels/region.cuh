// Reads frames as a writer sees them.
#pragma once
#include "pixel.cuh"

DEVICE u32 perceived(u32 pixel) {
  const u32 alpha = pixel >> 24, scales[3] = {RED_SCALE, 16, BLUE_SCALE};
  u32 out = alpha << 24;
  for (u32 c = 0; c < 3; c++) {
    const u32 on_grey = channel(pixel, c) * alpha + 128 * (255 - alpha);
    out |= (on_grey * scales[c] + 8 * 255) / (16 * 255) << 8 * c;
  }
  return out;
}

// A frame that is null is transparent. Unless alpha is straight, a transparent pixel is 0.
DEVICE u32 pixel_in(const u32* frame, u32 width, u32 x, u32 y, u32 alpha = ALPHA_BINARY) {
  const u32 pixel = frame ? __ldg(frame + u64(y) * width + x) : 0;
  if (alpha == ALPHA_BINARY) return pixel >> 31 ? pixel | 0xff000000 : 0;
  if (alpha == ALPHA_STRAIGHT) return pixel;
  return pixel >> 24 ? perceived(pixel) : 0;
}
