// Ordered dithering. Its pattern stands still from frame to frame, so an animation does not
// shimmer.
#pragma once
#include "region.cuh"

// The most that a pixel differs from one of its four neighbours, summed over channels.
DEVICE u32 contrast_at(const u32* frame, u32 width, u32 height, u32 x, u32 y, u32 pixel,
                       u32 alpha) {
  auto from = [&](u32 u, u32 v) { return difference(pixel, pixel_in(frame, width, u, v, alpha)); };
  return max(max(from(max(x, 1u) - 1, y), from(min(x + 1, width - 1), y)),
             max(from(x, max(y, 1u) - 1), from(x, min(y + 1, height - 1))));
}

// Chooses between the nearest colour, at `index`, and the one that lies beyond the pixel from it.
// `nearest` gives a colour's index in its lowest byte.
template <class Nearest>
DEVICE u32 dither(const u32* palette, u32 pixel, u32 index, u32 x, u32 y, Nearest nearest) {
  u32 near = palette[index], beyond = 0, threshold = 0;
  auto from_near = [&](u32 colour, u32 c) { return i32(channel(colour, c) - channel(near, c)); };
  for (u32 c = 0; c < 4; c++)
    beyond |= u32(min(max(i32(channel(near, c)) + 3 * from_near(pixel, c), 0), 255)) << 8 * c;
  u32 other = nearest(beyond) & 255, far = palette[other];
  i32 along = 0;
  for (u32 c = 0; c < 4; c++) along += from_near(pixel, c) * from_near(far, c);
  for (u32 bit = 0; bit < 2; bit++)
    threshold = threshold << 2 | ((x ^ y) >> bit & 1) << 1 | y >> bit & 1;
  return along * 32 > i32(squared_distance(near, far) * (2 * threshold + 1)) ? other : index;
}
