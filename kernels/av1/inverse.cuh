// The inverse transforms of section 7.13, which a decoder's result depends on to the bit. The twin
// is src/cpu/av1/inverse.rs. A lane has a whole line in its registers, so every loop is unrolled.
#pragma once
#include "trial.cuh"

// 4,096 times the cosine of so many 128ths of a half turn. The transforms use only even ones.
DEVICE i32 cosine(u32 angle) {
  constexpr i32 COSINES[33] = {4096, 4091, 4076, 4052, 4017, 3973, 3920, 3857, 3784, 3703, 3612,
                               3513, 3406, 3290, 3166, 3035, 2896, 2751, 2598, 2440, 2276, 2106,
                               1931, 1751, 1567, 1380, 1189, 995,  799,  601,  401,  201,  0};
  return angle <= 64 ? COSINES[angle / 2] : -COSINES[(128 - angle) / 2];
}

// The low bits of a number of up to five, in the other order.
DEVICE u32 reversed(u32 number, u32 bits) {
  const u32 five =
      (number & 1) << 4 | (number & 2) << 2 | number & 4 | number >> 2 & 2 | number >> 4;
  return five >> 5 - bits;
}

template <u32 COUNT, class Step>
DEVICE void repeat(Step step) {
#pragma unroll
  for (u32 i = 0; i < COUNT; i++) step(i);
}

template <u32 N>
struct Line {
  static constexpr u32 BITS = SIZE<N> + 2;
  // A sum is kept below this, and from minus this up.
  i32 limit;
  i32 t[N];

  DEVICE i32 clamped(i32 value) const { return min(max(value, -limit), limit - 1); }

  // The specification's B.
  DEVICE void rotate(u32 a, u32 b, u32 angle, bool is_swapped) {
    const i32 cos = cosine(angle), sin = cosine(angle < 64 ? 64 - angle : angle - 64);
    const i32 p = t[a], q = t[b];
    t[is_swapped ? b : a] = (p * cos - q * sin + 2048) >> 12;
    t[is_swapped ? a : b] = (p * sin + q * cos + 2048) >> 12;
  }

  // The specification's H. Its last argument counts only by whether it is odd.
  DEVICE void add(u32 first, u32 second, u32 swaps) {
    const u32 a = swaps % 2 ? second : first, b = swaps % 2 ? first : second;
    const i32 p = t[a], q = t[b];
    t[a] = clamped(p + q);
    t[b] = clamped(p - q);
  }

  template <u32 LENGTH>
  DEVICE void join_halves() {
    if constexpr (LENGTH <= N) repeat<LENGTH / 2>([&](u32 i) { add(i, LENGTH - 1 - i, 0); });
  }

  // The odd coefficients of each length go their own way, and are then added to the shorter ones.
  DEVICE void dct() {
    const Line given = *this;
    repeat<N>([&](u32 i) { t[i] = given.t[reversed(i, BITS)]; });
    if constexpr (N >= 32) {
      repeat<8>([&](u32 i) { rotate(16 + i, 31 - i, 6 + 8 * reversed(7 - i, 3), false); });
      repeat<8>([&](u32 i) { add(16 + 2 * i, 17 + 2 * i, i); });
      repeat<2>([&](u32 i) { rotate(30 - 4 * i, 17 + 4 * i, 56 - 32 * i, true); });
      repeat<2>([&](u32 i) { rotate(29 - 4 * i, 18 + 4 * i, 120 - 32 * i, true); });
      repeat<8>([&](u32 i) { add(16 + i / 2 * 4 + i % 2, 19 + i / 2 * 4 - i % 2, i / 2); });
      repeat<4>([&](u32 i) { rotate(29 - i, 18 + i, 48 + i / 2 * 64, true); });
      repeat<8>([&](u32 i) { add(16 + i / 4 * 8 + i % 4, 23 + i / 4 * 8 - i % 4, i / 4); });
      repeat<4>([&](u32 i) { rotate(27 - i, 20 + i, 32, true); });
    }
    if constexpr (N >= 16) {
      repeat<4>([&](u32 i) { rotate(8 + i, 15 - i, 12 + 16 * reversed(3 - i, 2), false); });
      repeat<4>([&](u32 i) { add(8 + 2 * i, 9 + 2 * i, i); });
      repeat<2>([&](u32 i) { rotate(14 - i, 9 + i, 48 + 64 * i, true); });
      repeat<4>([&](u32 i) { add(8 + i / 2 * 4 + i % 2, 11 + i / 2 * 4 - i % 2, i / 2); });
      repeat<2>([&](u32 i) { rotate(13 - i, 10 + i, 32, true); });
    }
    if constexpr (N >= 8) {
      repeat<2>([&](u32 i) { rotate(4 + i, 7 - i, 56 - 32 * i, false); });
      repeat<2>([&](u32 i) { add(4 + 2 * i, 5 + 2 * i, i); });
      rotate(6, 5, 32, true);
    }
    rotate(0, 1, 32, true);
    rotate(2, 3, 48, false);
    join_halves<4>();
    join_halves<8>();
    join_halves<16>();
    join_halves<32>();
  }

  DEVICE void smallest_adst() {
    const auto [a, b, c, d] = t;
    t[0] = (1321 * a + 3344 * b + 3803 * c + 2482 * d + 2048) >> 12;
    t[1] = (2482 * a + 3344 * b - 1321 * c - 3803 * d + 2048) >> 12;
    t[2] = (3344 * (a - c + d) + 2048) >> 12;
    t[3] = (3803 * a - 3344 * b + 2482 * c - 1321 * d + 2048) >> 12;
  }

  DEVICE void adst() {
    const Line given = *this;
    repeat<N>([&](u32 i) { t[i] = given.t[i % 2 ? i - 1 : N - 1 - i]; });
    repeat<N / 2>([&](u32 i) { rotate(2 * i, 2 * i + 1, 64 - (32 + 128 * i) / N, true); });
    repeat<N / 2>([&](u32 i) { add(i, N / 2 + i, 0); });
    if constexpr (N == 16) {
      repeat<2>([&](u32 i) { rotate(8 + 2 * i, 9 + 2 * i, 56 - 32 * i, true); });
      repeat<2>([&](u32 i) { rotate(13 + 2 * i, 12 + 2 * i, 8 + 32 * i, true); });
      repeat<8>([&](u32 i) { add(i / 4 * 8 + i % 4, i / 4 * 8 + i % 4 + 4, 0); });
    }
    repeat<N / 8>([&](u32 i) { rotate(8 * i + 4, 8 * i + 5, 48, true); });
    repeat<N / 8>([&](u32 i) { rotate(8 * i + 7, 8 * i + 6, 16, true); });
    repeat<N / 2>([&](u32 i) { add(i / 2 * 4 + i % 2, i / 2 * 4 + i % 2 + 2, 0); });
    repeat<N / 4>([&](u32 i) { rotate(4 * i + 2, 4 * i + 3, 32, true); });
    const Line mixed = *this;
    repeat<N>([&](u32 i) { t[i] = (i % 2 ? -1 : 1) * mixed.t[reversed(i ^ i >> 1, BITS)]; });
  }

  DEVICE void identity() {
    constexpr i32 FACTOR = N == 4 ? 5793 : N == 8 ? 8192 : 11586;
    repeat<N>([&](u32 i) { t[i] = (t[i] * FACTOR + 2048) >> 12; });
  }

  // `kind` is as for `transform_line`.
  DEVICE void invert(u32 kind) {
    if constexpr (N < AV1_UNIT) {
      if (kind == 2) return identity();
      if constexpr (N == 4) {
        if (kind == 1) return smallest_adst();
      } else {
        if (kind == 1) return adst();
      }
    }
    dct();
  }
};

// What a level stands for.
template <u32 N>
DEVICE i32 dequantised(i32 level, i32 step, u32 bits) {
  const i32 limit = 1 << bits + 7;
  return min(max(level * step / (N == AV1_UNIT ? 2 : 1), -limit), limit - 1);
}

// Turns a grid of coefficients into the residual. Both are integers, whose bits its floats carry.
// Only a team's first lanes have a line, but all lanes of the warp must call it.
template <class Team>
DEVICE void invert(Grid<Team::SIDE>& grid, u32 kind, u32 bits) {
  constexpr u32 N = Team::SIDE;
#pragma unroll 1
  for (u32 is_down = 0; is_down < 2; is_down++) {
    __syncwarp();
    if (Team::first() > 0) continue;
    f32* values = is_down ? &grid[0][Team::line()] : grid[Team::line()];
    const u32 stride = is_down ? N + 1 : 1, shift = is_down ? 4 : min(SIZE<N>, 2u);
    Line<N> line{1 << (is_down ? 15 : bits + 7)};
    repeat<N>([&](u32 i) { line.t[i] = __float_as_uint(values[i * stride]); });
    line.invert(is_down && kind != AV1_IDENTITY ? kind % 2 : kind / 2);
    repeat<N>([&](u32 i) {
      const i32 rounded = (line.t[i] + (1 << shift >> 1)) >> shift;
      values[i * stride] = __uint_as_float(min(max(rounded, -0x8000), 0x7fff));
    });
  }
  __syncwarp();
}
