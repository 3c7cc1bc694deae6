// Turns frames into linear light with 16 bits a channel, and back: a thread to a pixel, with no
// barrier. Kernels named _16 are for frames that have 16 bits a channel themselves.
#include "effects/light.cuh"

// From a level of alpha to one of 16 bits.
template <class Pixel>
constexpr u32 WIDENING = HIGHEST<u64> / HIGHEST<Pixel>;

template <class Pixel>
DEVICE void pixels_to_light(const LightParams& p) {
  u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
  if (at >= p.pixels) return;
  const Pixel pixel = pixels_of<Pixel>(p.source)[at];
  u64 out = u64(level(pixel, 3) * WIDENING<Pixel>) << 48;
  for (u32 c = 0; c < 3; c++) out |= u64(light_of(p.curves, pixel, c)) << 16 * c;
  pixels_of<u64>(p.frames)[at] = out;
}

KERNEL to_light(LightParams p) { pixels_to_light<u32>(p); }
KERNEL to_light_16(LightParams p) { pixels_to_light<u64>(p); }

template <class Pixel>
DEVICE void pixels_from_light(const LightParams& p) {
  u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
  if (at >= p.pixels) return;
  const u64 lights = pixels_of<u64>(p.source)[at];
  const Pixel alpha = (u32(level(lights, 3)) + WIDENING<Pixel> / 2) / WIDENING<Pixel>;
  Pixel out = alpha << 3 * DEPTH<Pixel>;
  for (u32 c = 0; c < 3; c++)
    out |= level_of<Pixel>(p.curves, level(lights, c), c) << DEPTH<Pixel> * c;
  pixels_of<Pixel>(p.frames)[at] = alpha ? out : 0;
}

KERNEL from_light(LightParams p) { pixels_from_light<u32>(p); }
KERNEL from_light_16(LightParams p) { pixels_from_light<u64>(p); }
