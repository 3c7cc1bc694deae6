// How much of a block's border a decoder has, by section 5.11.35. The twin is
// src/cpu/av1/border.rs.
//
// At some blocks it has more than this encoder waits for: samples of the unit above and to the
// right, or below and to the left. Those blocks do without the modes that would read them. That
// costs a thousandth of a file's size, and lets each row of units start right behind the one above.
#pragma once
#include "work.cuh"

struct Reach {
  // The samples of the row above and of the left column. It is 0 at the edge of a tile.
  u32 across, down;
  // Whether a decoder has more.
  bool is_row_cut, is_column_cut;

  DEVICE bool allows(u32 mode) const {
    if (mode < AV1_VERTICAL) return !is_row_cut;
    return mode <= AV1_HORIZONTAL || mode >= AV1_ANGLES || !is_column_cut;
  }
};

// For a block in a plane whose sides are shorter than luma's by `shift` bits.
DEVICE Reach reach_of(Point block, u32 side, const Rect& tile, u32 shift) {
  const auto [x, y] = block;
  const u32 unit = AV1_UNIT >> shift;
  // The larger the block that an edge belongs to, the more it counts in the order of a file.
  auto rank = [&](u32 edge) { return (edge | 2 * unit) & 0 - (edge | 2 * unit); };
  const bool has_right = rank(y) >= rank(x + side), has_below = rank(x) > rank(y + side);
  const bool is_row_cut = has_right && rank(x + side) >= unit;
  const bool is_column_cut = has_below && rank(y + side) >= unit;
  const u32 across = min(side << (has_right && !is_row_cut), (tile.right >> shift) - x);
  const u32 down = min(side << (has_below && !is_column_cut), (tile.bottom >> shift) - y);
  return {y > tile.top >> shift ? across : 0, x > tile.left >> shift ? down : 0, is_row_cut,
          is_column_cut};
}
