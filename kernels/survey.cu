// Finds which channels some frames need, and their colours if those are few.
//
// A block takes a stretch of pixels. It gathers in shared memory, between two barriers, and then
// once in global memory.
#include "colour_set.cuh"

template <class Pixel>
DEVICE u32 seen_in(Pixel pixel) {
  const bool is_grey = level(pixel, 0) == level(pixel, 1) && level(pixel, 1) == level(pixel, 2);
  const Pixel alpha = level(pixel, 3);
  return (is_grey ? 0 : SEEN_COLOUR) | (alpha == HIGHEST<Pixel> ? SEEN_OPAQUE : SEEN_ALPHA) |
         (alpha ? 0 : SEEN_CLEAR) | (pixel ? 0 : SEEN_ZERO);
}

template <class Pixel>
DEVICE void survey(const PixelSurveyParams& p) {
  __shared__ PixelSurvey own;
  clear(own.set);
  if (threadIdx.x == 0) own.seen = 0;
  const u64 first = u64(blockIdx.x) * THREADS * SURVEY_PIXELS + threadIdx.x;
  Pixel pixels[SURVEY_PIXELS];
#pragma unroll
  for (u32 i = 0; i < SURVEY_PIXELS; i++)
    pixels[i] = __ldg(pixels_of<Pixel>(p.frames) + min(first + i * THREADS, p.pixels - 1));
  __syncthreads();

  u32 seen = 0;
#pragma unroll
  for (u32 i = 0; i < SURVEY_PIXELS; i++) {
    seen |= seen_in(pixels[i]);
    const bool is_new = i == 0 || pixels[i] != pixels[i - 1];
    if (DEPTH<Pixel> == 8 && pixels[i] && is_new) insert(own.set, pixels[i]);
  }
  atomicOr(&own.seen, seen);
  __syncthreads();

  if (threadIdx.x == 0) atomicOr(&p.survey->seen, own.seen);
  merge(p.survey->set, own.set);
}

KERNEL_OF_BLOCKS(THREADS, 4) survey_pixels(PixelSurveyParams p) { survey<u32>(p); }
KERNEL survey_deep_pixels(PixelSurveyParams p) { survey<u64>(p); }
