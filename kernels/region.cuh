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

// A frame that is null is transparent.
DEVICE u32 stored_in(const u32* frame, u32 width, u32 x, u32 y) {
  return frame ? __ldg(frame + u64(y) * width + x) : 0;
}

// A writer sees any lower pixel as 0.
DEVICE u32 lowest_seen(u32 alpha) {
  return alpha == ALPHA_BINARY ? 128u << 24 : alpha == ALPHA_PERCEIVED ? 1 << 24 : 1;
}

DEVICE u32 as_seen(u32 pixel, u32 alpha) {
  if (pixel < lowest_seen(alpha)) return 0;
  if (alpha == ALPHA_PERCEIVED) return perceived(pixel);
  return alpha == ALPHA_BINARY ? pixel | 0xff000000 : pixel;
}

DEVICE u32 pixel_in(const u32* frame, u32 width, u32 x, u32 y, u32 alpha = ALPHA_BINARY) {
  return as_seen(stored_in(frame, width, x, y), alpha);
}
