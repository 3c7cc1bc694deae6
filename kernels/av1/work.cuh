// Where units, cells and values lie. The twins are in src/backend/av1.rs and src/cpu/av1/mod.rs.
#pragma once
#include "../prefix.cuh"
#include "params.cuh"

constexpr u32 UNIT_AREA = AV1_UNIT * AV1_UNIT;
constexpr u32 LARGEST_SIZE = AV1_SIZES - 1;

// Of a block with that side.
template <u32 N>
constexpr u32 SIZE = 1 + SIZE<N / 2>;
template <>
constexpr u32 SIZE<AV1_CELL> = 0;

// Where a table of AV1_POSITIONS has those of a block with this side.
DEVICE u32 first_position(u32 side) { return (side * side - AV1_CELL * AV1_CELL) / 3; }

template <u32 N>
struct Side {
  static constexpr u32 VALUE = N;
};

// The `LANES` that share a block of side N. They go across it, and each has a piece of its line.
template <u32 N, u32 LANES>
struct Team {
  static constexpr u32 SIDE = N, COUNT = LANES;
  // The values in each piece.
  static constexpr u32 PIECE = N * N / LANES;
  static DEVICE u32 line() { return threadIdx.x % N; }
  static DEVICE u32 first() { return threadIdx.x % LANES / N * PIECE; }
};

// Calls work(Side<N>) for the side of a block of that size.
template <class Work>
DEVICE void with_side(u32 size, Work work) {
  if (size == 0) work(Side<4>{});
  if (size == 1) work(Side<8>{});
  if (size == 2) work(Side<16>{});
  if (size == 3) work(Side<32>{});
}

struct Point {
  u32 x, y;
};

// Where a unit's cell lies in it, in pixels. Cells are numbered in the order of a file, so those of
// any block follow each other.
DEVICE Point cell_position(u32 cell) {
  auto even_bits = [](u32 bits) { return bits & 1 | bits >> 1 & 2 | bits >> 2 & 4; };
  return {AV1_CELL * even_bits(cell), AV1_CELL * even_bits(cell >> 1)};
}

DEVICE u32 cells_in(u32 size) { return 1 << 2 * size; }

// The one that has this pixel.
DEVICE Av1Cell& cell_at(const Av1Work& work, u32 x, u32 y) {
  return work.cells[y / AV1_CELL * (work.layout.columns * AV1_UNIT / AV1_CELL) + x / AV1_CELL];
}

// By how many bits a plane's sides are shorter than luma's.
DEVICE u32 shift_of(const Av1Layout& layout, u32 plane) { return plane ? layout.chroma_shift : 0; }

// Where a plane starts among the values of a unit. After the last, that is how many there are.
DEVICE u32 plane_start(const Av1Layout& layout, u32 plane) {
  return plane ? UNIT_AREA + (plane - 1) * (UNIT_AREA >> 2 * layout.chroma_shift) : 0;
}

DEVICE u64 unit_start(const Av1Layout& layout, u32 unit) {
  return u64(unit) * plane_start(layout, layout.planes);
}

// Of the sample at `x` and `y` of a plane.
DEVICE u64 value_index(const Av1Layout& layout, u32 plane, u32 x, u32 y) {
  const u32 shift = shift_of(layout, plane), side = AV1_UNIT >> shift;
  const u32 unit = (y << shift) / AV1_UNIT * layout.columns + (x << shift) / AV1_UNIT;
  return unit_start(layout, unit) + plane_start(layout, plane) + (y & side - 1) * side +
         (x & side - 1);
}

// Its first pixel.
DEVICE Point unit_position(const Av1Layout& layout, u32 unit) {
  return {unit % layout.columns * AV1_UNIT, unit / layout.columns * AV1_UNIT};
}

// The pixels of the tile that has this one.
DEVICE Rect tile_of(const Av1Layout& layout, Point pixel) {
  const u32 width = AV1_UNIT * layout.tile_columns, height = AV1_UNIT * layout.tile_rows;
  const u32 left = pixel.x - pixel.x % width, top = pixel.y - pixel.y % height;
  return {left, top, min(left + width, layout.width), min(top + height, layout.height)};
}
