// A weighted sum of opaque pixels, in fixed point.
#pragma once
#include "../pixel.cuh"
#include "params.cuh"

struct FixedSum {
  static constexpr i32 HALF = 1 << (FIXED_BITS - 1);
  i32 of[3] = {HALF, HALF, HALF};

  DEVICE void add(u32 pixel, i32 weight) {
    for (u32 c = 0; c < 3; c++) of[c] += i32(__byte_perm(pixel, 0, 0x4440 + c)) * weight;
  }

  DEVICE u32 level(u32 c) const { return min(max(of[c] >> FIXED_BITS, 0), 255); }

  DEVICE u32 pixel() const { return level(0) | level(1) << 8 | level(2) << 16 | 0xff000000; }
};
