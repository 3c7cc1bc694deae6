// The cosine transforms of one row or column, in integers. Their weights are in 2^13ths, rounded as
// libjpeg's are, so every result is the same as its own.
#pragma once
#include "../pixel.cuh"
#include "params.cuh"

// The first pass keeps this many bits below the point for the second.
constexpr u32 KEPT_BITS = 2;
constexpr u32 FIRST_PASS_BITS = 13 - KEPT_BITS;
constexpr u32 SECOND_PASS_BITS = 13 + KEPT_BITS;

DEVICE i32 drop_bits(i32 value, u32 bits) { return (value + (1 << (bits - 1))) >> bits; }

// Where the coefficient at x, y comes in the order of a file.
DEVICE u32 zigzag(u32 x, u32 y) {
  bool is_far = x + y > 7;
  u32 u = is_far ? 7 - x : x, v = is_far ? 7 - y : y, diagonal = u + v;
  u32 place = diagonal * (diagonal + 1) / 2 + (diagonal % 2 ? v : u);
  return is_far ? 63 - place : place;
}

// Both of these are symmetric, so they serve in either direction.
DEVICE void rotate_odd(i32 a, i32 b, i32 c, i32 d, i32 (&out)[4]) {
  out[0] = 11363 * a + 9633 * b + 6437 * c + 2260 * d;
  out[1] = 9633 * a - 2259 * b - 11362 * c - 6436 * d;
  out[2] = 6437 * a - 11362 * b + 2261 * c + 9633 * d;
  out[3] = 2260 * a - 6436 * b + 9633 * c - 11363 * d;
}

DEVICE void rotate_even(i32 a, i32 b, i32 (&out)[2]) {
  out[0] = 10703 * a + 4433 * b;
  out[1] = 4433 * a - 10704 * b;
}

// Samples to frequencies, in place.
DEVICE void forward_dct(i32 (&v)[8], u32 bits) {
  i32 odd[4], even[2];
  rotate_odd(v[0] - v[7], v[1] - v[6], v[2] - v[5], v[3] - v[4], odd);
  i32 sums[4] = {v[0] + v[7], v[1] + v[6], v[2] + v[5], v[3] + v[4]};
  rotate_even(sums[0] - sums[3], sums[1] - sums[2], even);
  i32 outer = sums[0] + sums[3], inner = sums[1] + sums[2];
  v[0] = drop_bits(8192 * (outer + inner), bits);
  v[4] = drop_bits(8192 * (outer - inner), bits);
  for (u32 i = 0; i < 2; i++) v[4 * i + 2] = drop_bits(even[i], bits);
  for (u32 i = 0; i < 4; i++) v[2 * i + 1] = drop_bits(odd[i], bits);
}

// Frequencies to SIDE samples, each of which is the mean of 8 / SIDE of the full ones.
template <u32 SIDE>
DEVICE void inverse_dct(const i32 (&v)[8], i32 (&out)[SIDE], u32 bits) {
  // What the even and the odd frequencies add to each sample of the first half.
  i32 even[4], odd[4];
  if constexpr (SIDE == 8) {
    i32 turned[2], sum = 8192 * (v[0] + v[4]), difference = 8192 * (v[0] - v[4]);
    rotate_even(v[2], v[6], turned);
    even[0] = sum + turned[0];
    even[1] = difference + turned[1];
    even[2] = difference - turned[1];
    even[3] = sum - turned[0];
    rotate_odd(v[1], v[3], v[5], v[7], odd);
  } else if constexpr (SIDE == 4) {
    i32 turned = 15137 * v[2] - 6270 * v[6];
    even[0] = 16384 * v[0] + turned;
    even[1] = 16384 * v[0] - turned;
    odd[0] = 20995 * v[1] + 7373 * v[3] - 4926 * v[5] - 4176 * v[7];
    odd[1] = 8697 * v[1] - 17799 * v[3] + 11893 * v[5] - 1730 * v[7];
    bits += 1;
  } else if constexpr (SIDE == 2) {
    even[0] = 32768 * v[0];
    odd[0] = 29692 * v[1] - 10426 * v[3] + 6967 * v[5] - 5906 * v[7];
    bits += 2;
  } else {
    even[0] = 8192 * v[0];
    odd[0] = 0;
  }
  for (u32 i = 0; 2 * i < SIDE; i++) {
    out[i] = drop_bits(even[i] + odd[i], bits);
    out[SIDE - 1 - i] = drop_bits(even[i] - odd[i], bits);
  }
}
