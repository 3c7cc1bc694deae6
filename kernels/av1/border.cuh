// Fetches the decoded samples round a block, which other thread blocks may still be making. The twin
// is src/cpu/av1/border.rs.
#pragma once
#include "work.cuh"

// A decoded sample has this bit, so that it can be waited for.
constexpr u32 IS_DECODED = 0x8000;

struct Border {
  // The row above and the left column. Each has the corner first, and one sample to spare.
  i16 sides[2][2 * AV1_UNIT + 2];
  bool has_side[2];

  DEVICE i32 at(bool is_left, i32 i) const { return sides[is_left][1 + i]; }
  DEVICE bool is_real(bool is_left) const { return has_side[is_left]; }
};

// How much of a block's border a decoder has, by section 5.11.35.
struct Reach {
  // The samples of the row above and of the left column. It is 0 at the edge of a tile.
  u32 across, down;
  // A decoder has more of the left column, but from the row of units below, which is not waited for.
  bool is_left_cut;
};

// For a block in a plane whose sides are shorter than luma's by `shift` bits.
DEVICE Reach reach_of(Point block, u32 side, const Rect& tile, u32 shift) {
  const auto [x, y] = block;
  const u32 unit = AV1_UNIT >> shift;
  // The larger the block that an edge belongs to, the more it counts in the order of a file.
  auto rank = [&](u32 edge) { return (edge | 2 * unit) & 0 - (edge | 2 * unit); };
  const bool has_right = rank(y) >= rank(x + side), has_below = rank(x) > rank(y + side);
  const bool is_left_cut = has_below && (y + side & unit - 1) == 0;
  const u32 across = min(side << has_right, (tile.right >> shift) - x);
  const u32 down = min(side << (has_below && !is_left_cut), (tile.bottom >> shift) - y);
  return {y > tile.top >> shift ? across : 0, x > tile.left >> shift ? down : 0, is_left_cut};
}

DEVICE i32 wait_for_sample(const Av1ModesParams& p, u32 plane, u32 x, u32 y) {
  const volatile u16& word = p.decoded[value_index(p.work.layout, plane, x, y)];
  u32 sample;
  do sample = word;
  while (!sample);
  return sample - IS_DECODED;
}

// What a border has at `i` of one side, by section 7.11.2.
DEVICE i32 border_sample(const Av1ModesParams& p, u32 plane, Point block, const Reach& reach,
                         bool is_left, i32 i) {
  if (!reach.across && !reach.down)
    return (1 << p.work.layout.bits - 1) + (i < 0 ? 0 : is_left ? 1 : -1);
  Point from{block.x - (reach.down > 0), block.y - (reach.across > 0)};
  if (i >= 0 && is_left && reach.down) from.y = block.y + min(u32(i), reach.down - 1);
  if (i >= 0 && !is_left && reach.across) from.x = block.x + min(u32(i), reach.across - 1);
  return wait_for_sample(p, plane, from.x, from.y);
}
