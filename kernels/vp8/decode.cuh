// Makes a block's samples from its levels, exactly as section 14 of RFC 6386 has a decoder do. The
// twin is src/cpu/vp8/decode.rs.
#pragma once
#include "trial.cuh"

DEVICE void dequantise(const i16* levels, const Vp8Steps& steps, i32 (&coefficients)[16]) {
#pragma unroll
  for (u32 i = 0; i < 16; i++) coefficients[unzigzag(i)] = levels[i] * steps.steps[i > 0];
}

DEVICE i32 times_cosine(i32 value) { return value + (value * 20091 >> 16); }
DEVICE i32 times_sine(i32 value) { return value * 35468 >> 16; }

struct InverseCosines {
  DEVICE void operator()(i32& a, i32& b, i32& c, i32& d) const {
    const i32 sum = a + c, difference = a - c;
    const i32 outer = times_cosine(b) + times_sine(d), inner = times_sine(b) - times_cosine(d);
    a = sum + outer;
    b = difference + inner;
    c = difference - inner;
    d = sum - outer;
  }

  // Only the value at `place`, for a thread that makes one sample.
  DEVICE static i32 one(u32 place, i32 a, i32 b, i32 c, i32 d) {
    InverseCosines{}(a, b, c, d);
    return place < 2 ? (place == 0 ? a : b) : (place == 2 ? c : d);
  }
};

// Turns coefficients into residuals, or the block of DC values into those values.
template <class Transform>
DEVICE void inverse(i32 (&v)[16], Transform transform, i32 rounding) {
  down_columns(v, transform);
  along_rows(v, transform);
#pragma unroll
  for (u32 i = 0; i < 16; i++) v[i] = (v[i] + rounding) >> 3;
}
