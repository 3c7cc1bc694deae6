// Levels as light, and back, by a picture's curves. The twin is src/cpu/light.rs.
#pragma once
#include "../pixel.cuh"
#include "params.cuh"

template <class Pixel>
DEVICE u32 light_of(const u16* curves, Pixel pixel, u32 c) {
  return __ldg(curves + c * (HIGHEST<Pixel> + 1) + u32(level(pixel, c)));
}

// The level of channel `c` whose light is nearest.
template <class Pixel>
DEVICE Pixel level_of(const u16* curves, i32 light, u32 c) {
  const u16* curve = curves + c * (HIGHEST<Pixel> + 1);
  // The last level that is darker, or else 0.
  u32 below = 0;
  for (u32 step = (HIGHEST<Pixel> + 1) / 2; step; step /= 2)
    if (__ldg(curve + below + step) < light) below += step;
  const u32 above = min(below + 1, HIGHEST<Pixel>);
  return light - __ldg(curve + below) <= __ldg(curve + above) - light ? below : above;
}
