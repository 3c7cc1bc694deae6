// Where macroblocks and blocks lie.
#pragma once
#include "../prefix.cuh"
#include "params.cuh"

static_assert(VP8_SPAN == WARPS);

// A warp's macroblock, in a grid with one x for each row and one y for each span of it.
struct Spot {
  u32 patch;
  u32 x, y;
  // Among those of all patches.
  u32 macroblock, row;
  // A span may reach past the end of its row, or lie wholly beyond it.
  bool is_inside, is_span_inside;
};

DEVICE Spot find_spot(const Vp8Work& work) {
  const Vp8Row row = work.rows[blockIdx.x];
  const Vp8Patch& patch = work.patches[row.patch];
  const u32 columns = patch.layout.columns;
  const u32 first = blockIdx.y * VP8_SPAN;
  const u32 x = first + warp_id();
  const u32 macroblock = patch.first_macroblock + row.y * columns + x;
  return {row.patch, x, row.y, macroblock, patch.first_row + row.y, x < columns, first < columns};
}

// Where a block lies.
struct Place {
  u32 plane;
  // The blocks along a side of that plane.
  u32 side;
  u32 x, y;
  // The plane's first block along an edge of the macroblock, which has luma, then U, then V.
  u32 on_edge;
};

DEVICE Place place_of(u32 block) {
  if (block < VP8_LUMA_BLOCKS) return {0, 4, block % 4, block / 4, 0};
  const u32 plane = block / 4 - 3;
  return {plane, 2, block % 2, block / 2 % 2, 2 + 2 * plane};
}

DEVICE i32 clamp_sample(i32 value) { return min(max(value, 0), 255); }
