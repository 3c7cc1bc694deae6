// Puts colours through several matrices in one pass: a thread to a pixel, with no barrier. As in
// CSS, each result is clamped before the next. The twin is src/cpu/recolor.rs.
#include "effects/params.cuh"
#include "pixel.cuh"

template <class Pixel>
DEVICE void recolor_pixels(const RecolorParams& p) {
  constexpr f32 highest = HIGHEST<Pixel>;
  u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
  if (at >= p.pixels) return;
  const Pixel pixel = pixels_of<Pixel>(p.source)[at];
  f32 levels[3];
  for (u32 c = 0; c < 3; c++) levels[c] = f32(u32(level(pixel, c)));
  for (u32 i = 0; i < p.count; i++) {
    const f32 red = levels[0], green = levels[1], blue = levels[2];
    for (u32 c = 0; c < 3; c++) {
      auto weight = [&](u32 column) { return p.matrices[i].rows[4 * c + column]; };
      const f32 sum = weight(0) * red + weight(1) * green + weight(2) * blue + weight(3) * highest;
      levels[c] = fminf(fmaxf(sum, 0.0f), highest);
    }
  }
  Pixel out = level(pixel, 3) << 3 * DEPTH<Pixel>;
  for (u32 c = 0; c < 3; c++) out |= Pixel(u32(levels[c] + 0.5f)) << DEPTH<Pixel> * c;
  // A pixel that is wholly transparent has no colour.
  pixels_of<Pixel>(p.frames)[at] = level(pixel, 3) ? out : 0;
}

KERNEL recolor(RecolorParams p) { recolor_pixels<u32>(p); }
KERNEL recolor_16(RecolorParams p) { recolor_pixels<u64>(p); }
