// Fetches the decoded samples round a block, which other thread blocks may still be making. The
// twin is src/cpu/av1/border.rs.
#pragma once
#include "reach.cuh"

// A decoded sample has this bit, so that it can be waited for.
constexpr u32 IS_DECODED = 0x8000;

struct Border {
  // The row above and the left column. Each has the corner first, and one sample to spare.
  i16 sides[2][2 * AV1_UNIT + 2];
  bool has_side[2];

  DEVICE i32 at(bool is_left, i32 i) const { return sides[is_left][1 + i]; }
  DEVICE bool is_real(bool is_left) const { return has_side[is_left]; }
};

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
