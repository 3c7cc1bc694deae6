// One thread transforms, quantises and prices one candidate for a block. The twin is
// src/cpu/vp8/trial.rs, which does the same sums of floats in the same order.
#pragma once
#include "syntax.cuh"

// The place of the coefficient at a position of a file, when they lie row by row.
DEVICE constexpr u32 unzigzag(u32 position) { return 0xfeb7adc963258410 >> 4 * position & 15; }

// To add this and take it away again rounds a float to a whole number.
constexpr f32 ROUNDER = 12582912.0f;

struct Cosines {
  DEVICE void operator()(f32& a, f32& b, f32& c, f32& d) const {
    // The square root of 2, times the cosine and the sine of an eighth of pi.
    constexpr f32 COSINE = 1.306563f, SINE = 0.5411961f;
    const f32 ends = a + d, middle = b + c, outer = a - d, inner = b - c;
    a = ends + middle;
    b = COSINE * outer + SINE * inner;
    c = ends - middle;
    d = SINE * outer - COSINE * inner;
  }
};

// The Walsh-Hadamard transform, which is its own inverse but for a factor.
struct Walsh {
  template <class T>
  DEVICE void operator()(T& a, T& b, T& c, T& d) const {
    const T first = a + b, second = c + d, first_slope = a - b, second_slope = c - d;
    a = first + second;
    b = first - second;
    c = first_slope - second_slope;
    d = first_slope + second_slope;
  }
};

template <class T, class Transform>
DEVICE void along_rows(T (&v)[16], Transform transform) {
#pragma unroll
  for (u32 y = 0; y < 16; y += 4) transform(v[y], v[y + 1], v[y + 2], v[y + 3]);
}

template <class T, class Transform>
DEVICE void down_columns(T (&v)[16], Transform transform) {
#pragma unroll
  for (u32 x = 0; x < 4; x++) transform(v[x], v[4 + x], v[8 + x], v[12 + x]);
}

// The values of the DCT are twice those of the format. Walsh's, of those, are four times.
template <class Transform>
DEVICE void forward(f32 (&v)[16], Transform transform) {
  along_rows(v, transform);
  down_columns(v, transform);
}

// How blocks of one kind are quantised and priced in a macroblock.
struct Rules {
  u32 kind;
  Vp8Steps steps;
  f32 bias;
  // Of a squared error.
  f32 weight;

  // Nothing is spent on a block that is hidden.
  DEVICE Rules hiding(bool is_hidden) const {
    Rules rules = *this;
    if (is_hidden) rules.steps.reciprocals[0] = rules.steps.reciprocals[1] = 0;
    return rules;
  }

  // `value` is in steps.
  DEVICE f32 rounded_size(f32 value) const { return fabsf(value) + bias + ROUNDER - ROUNDER; }
};

DEVICE i32 level_of(f32 value, f32 size) {
  return i16(__float_as_uint(copysignf(size, value) + ROUNDER));
}

struct Trial {
  // In steps, in the order of a file.
  f32 values[16];
  // Their rounded sizes.
  f32 sizes[16];
  // The position after the last level that is kept.
  u32 end;
  f32 cost;

  DEVICE void quantise(const f32 (&coefficients)[16], const Rules& rules) {
#pragma unroll
    for (u32 i = 0; i < 16; i++) {
      values[i] = coefficients[unzigzag(i)] * rules.steps.reciprocals[i > 0];
      sizes[i] = rules.rounded_size(values[i]);
    }
    if (first_position(rules.kind)) sizes[0] = 0;
  }

  // Before its end is cut.
  DEVICE bool has_levels() const {
    f32 largest = 0;
#pragma unroll
    for (u32 i = 0; i < 16; i++) largest = fmaxf(largest, sizes[i]);
    return largest > 0;
  }

  // Ends the block where that costs least, and notes the cost.
  DEVICE void price(u32 context, const Rules& rules, const Vp8Tables& tables) {
    const Vp8Position* positions = tables.positions + 16 * rules.kind;
    const i32 dc_step = rules.steps.steps[0], step = rules.steps.steps[1];
    const f32 weights[2] = {rules.weight * f32(dc_step * dc_step), rules.weight * f32(step * step)};
    // If every level so far is kept, and if the block ends at the best place so far.
    f32 going_on = 0;
    cost = tables.empty_bits[3 * rules.kind + context];
    end = 0;
#pragma unroll
    for (u32 i = 0; i < 16; i++) {
      if (i == 0 && first_position(rules.kind)) continue;
      const Vp8Position& prices = positions[i];
      const f32 size = sizes[i];
      const u32 next_context = min(__float_as_uint(size + ROUNDER) - __float_as_uint(ROUNDER), 2u);
      // A float's bits are close to its logarithm.
      const i32 doublings = max(i32(__float_as_uint(size) - __float_as_uint(2.0f)), 0);
      const f32 extra = f32(doublings) * (VP8_DOUBLING_BITS / (1 << 23));
      const f32 weight = weights[i > 0] * prices.weight;
      const f32 error = fabsf(values[i]) - size;
      going_on += error * error * weight + (prices.token_bits[3 * context + next_context] + extra);
      cost += values[i] * values[i] * weight;
      const f32 ended = going_on + prices.end_bits[next_context];
      if (ended < cost) cost = ended, end = i + 1;
      context = next_context;
    }
  }

  DEVICE i32 level(u32 position) const {
    return level_of(values[position], position < end ? sizes[position] : 0);
  }

  // Writes the levels in the order of a file. `out` is aligned for words.
  DEVICE void store(i16* out) const {
#pragma unroll
    for (u32 i = 0; i < 8; i++)
      reinterpret_cast<u32*>(out)[i] = __byte_perm(level(2 * i), level(2 * i + 1), 0x5410);
  }
};
