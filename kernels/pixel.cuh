// Pixel arithmetic and indexing shared by all kernels. The twin is src/cpu/pixel.rs.
#pragma once
#include "params.cuh"

#define DEVICE __device__ __forceinline__
#define KERNEL_OF(threads) extern "C" __global__ void __launch_bounds__(threads)
#define KERNEL KERNEL_OF(THREADS)
// For a kernel that ptxas would otherwise give too few registers, so that more blocks fit on a
// multiprocessor. It is told how many must.
#define KERNEL_OF_BLOCKS(threads, blocks) \
  extern "C" __global__ void __launch_bounds__(threads, blocks)

constexpr u32 ALL_LANES = 0xffffffff;
constexpr u32 WARPS = THREADS / 32;

DEVICE u32 lane_id() { return threadIdx.x % 32; }
DEVICE u32 warp_id() { return threadIdx.x / 32; }
DEVICE u32 channel(u32 pixel, u32 c) { return pixel >> 8 * c & 255; }

// This thread's pixel, in a grid of tiles with one layer a frame.
DEVICE u32 tile_x() { return blockIdx.x * TILE_WIDTH + lane_id(); }
DEVICE u32 tile_y() { return blockIdx.y * TILE_HEIGHT + warp_id(); }
DEVICE u64 offset_of(u32 frame, u32 x, u32 y, u32 width, u32 height) {
  return (u64(frame) * height + y) * width + x;
}

// A picture's weights lie in tiles of 4 by 4, so that one load gives a lane four rows.
DEVICE u32 weight_offset(u32 x, u32 y, u32 pitch) {
  return (y & ~3) * pitch + (x & ~3) * 4 + y % 4 * 4 + x % 4;
}

DEVICE bool contains(const Rect& r, u32 x, u32 y) {
  return x >= r.left && x < r.right && y >= r.top && y < r.bottom;
}

DEVICE u32 premultiply(u32 pixel) {
  u32 alpha = pixel >> 24, out = alpha << 24;
  for (u32 c = 0; c < 3; c++) out |= (channel(pixel, c) * alpha + 127) / 255 << 8 * c;
  return out;
}

// What works at either depth is a template on `Pixel`: a u32 for 8 bits a channel, a u64 for 16.
template <class Pixel>
constexpr u32 DEPTH = 2 * sizeof(Pixel);
template <class Pixel>
constexpr u32 HIGHEST = (1u << DEPTH<Pixel>)-1;

template <class Pixel>
DEVICE Pixel level(Pixel pixel, u32 c) {
  return pixel >> DEPTH<Pixel> * c & HIGHEST<Pixel>;
}

// Two pixels' colours in the given proportions, with the given alpha.
template <class Pixel>
DEVICE Pixel mix(Pixel p, Pixel q, Pixel p_share, Pixel q_share, Pixel alpha) {
  Pixel total = p_share + q_share, out = alpha << 3 * DEPTH<Pixel>;
  if (total == 0) return 0;
  for (u32 c = 0; c < 3; c++)
    out |= (level(p, c) * p_share + level(q, c) * q_share + total / 2) / total << DEPTH<Pixel> * c;
  return out;
}

// The alpha-weighted mean of two pixels.
template <class Pixel>
DEVICE Pixel mean(Pixel p, Pixel q) {
  return mix(p, q, level(p, 3), level(q, 3), (level(p, 3) + level(q, 3) + 1) / 2);
}

// One pixel laid over another.
template <class Pixel>
DEVICE Pixel over(Pixel above, Pixel below) {
  constexpr Pixel opaque = HIGHEST<Pixel>;
  Pixel covers = level(above, 3) * opaque, shows = level(below, 3) * (opaque - level(above, 3));
  return mix(above, below, covers, shows, (covers + shows + opaque / 2) / opaque);
}

// Frames' words as pixels.
template <class Pixel>
DEVICE const Pixel* pixels_of(const u32* words) {
  return reinterpret_cast<const Pixel*>(words);
}
template <class Pixel>
DEVICE Pixel* pixels_of(u32* words) {
  return reinterpret_cast<Pixel*>(words);
}

// Stops the compiler from keeping what it has derived from `value`, which would spill registers.
template <class Word>
DEVICE void recompute_from(Word& value) {
  asm volatile("" : "+r"(value));
}

// The sum of absolute differences over all four channels.
DEVICE u32 difference(u32 p, u32 q) { return __vsadu4(p, q); }

DEVICE u32 squared_distance(u32 p, u32 q) {
  u32 d = __vabsdiffu4(p, q);
  return __dp4a(d, d, 0u);
}

struct Gradient {
  i32 across, down;
};

// Sobel's gradient of one channel of a 3x3 neighbourhood.
DEVICE Gradient gradient(const u32 (&p)[3][3], u32 c) {
  auto at = [&](u32 y, u32 x) { return i32(channel(p[y][x], c)); };
  i32 falling = at(2, 2) - at(0, 0), rising = at(0, 2) - at(2, 0);
  return {falling + rising + 2 * (at(1, 2) - at(1, 0)),
          falling - rising + 2 * (at(2, 1) - at(0, 1))};
}

// |Sobel x| + |Sobel y| of a 3x3 neighbourhood, summed over channels.
DEVICE u32 sobel(const u32 (&p)[3][3]) {
  u32 sum = 0;
  for (u32 c = 0; c < 4; c++) {
    const auto [across, down] = gradient(p, c);
    sum += abs(across);
    sum += abs(down);
  }
  return sum;
}
