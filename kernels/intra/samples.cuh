// What VP8 and AV1 do alike to make samples of pixels. The twin is src/cpu/intra/samples.rs.
#pragma once
#include "../prefix.cuh"
#include "params.cuh"

struct Sample {
  i32 value;
  // The most alpha of any pixel that shows it, from 0 to 255.
  i32 alpha;
};

// A sample of 4:2:0 chroma. pixel(x, y) gives each of the 4x4 round it, in 64ths of a level.
//
// A decoder spreads the sample over those pixels, which blurs it. So it is made by a filter that
// sharpens, and is kept within their range so that edges get no halo. Where some of them are not
// opaque, it is their mean by alpha instead.
template <class Pixel>
DEVICE Sample halved_chroma(Pixel pixel) {
  i32 sharp = 0, least = 1 << 17, greatest = 0;
  i32 soft = 0, weight = 0, most_alpha = 0;
#pragma unroll
  for (u32 i = 0; i < 16; i++) {
    const auto [fine, alpha] = pixel(i % 4, i / 4);
    const bool is_inner_row = i / 4 % 3, is_inner_column = i % 4 % 3;
    sharp += (is_inner_row ? 11 : -3) * (is_inner_column ? 11 : -3) * fine;
    least = min(least, fine);
    greatest = max(greatest, fine);
    const i32 share = (is_inner_row ? 3 : 1) * (is_inner_column ? 3 : 1) * alpha;
    soft += share * fine;
    weight += share;
    most_alpha = max(most_alpha, alpha);
  }
  i32 fine = min(max(sharp >> 8, least), greatest);
  if (weight < 64 * 255) fine = soft / max(weight, 1);
  return {(fine + 32) >> 6, most_alpha};
}

// How much a sample counts in the mean that faint ones move towards.
DEVICE i32 weight_of(Sample sample) { return min(sample.alpha, i32(FAINT_ALPHA)); }

DEVICE i32 weighted_mean(i32 sum, i32 weight) { return (sum + weight / 2) / max(weight, 1); }

// A transparent sample gets the mean, which is cheap to code and gives nothing away of its colour.
DEVICE i32 faded(Sample sample, i32 mean) {
  constexpr i32 FULL = FAINT_ALPHA;
  return (sample.value * weight_of(sample) + mean * (FULL - weight_of(sample)) + FULL / 2) / FULL;
}

DEVICE u32 activity_of(u32 variance) {
  // A float's bits are close to its logarithm.
  const u32 quarter_octaves = (__float_as_uint(f32(variance) + FLAT_VARIANCE) >> 21) -
                              (__float_as_uint(FLAT_VARIANCE) >> 21);
  return min(quarter_octaves, ACTIVITIES - 1);
}
