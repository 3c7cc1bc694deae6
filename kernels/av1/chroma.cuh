// The modes that chroma tries. One of them takes the detail of decoded luma, and one is luma's own.
// The twin is src/cpu/av1/chroma.rs.
#pragma once
#include "block.cuh"

// All threads fill in `Shared::luma`, once that is decoded. It gives the mode of the last cell.
DEVICE u32 load_luma(const Block& block) {
  const auto [left, top] = block.position;
#pragma unroll 1
  for (u32 i = threadIdx.x; i < block.area(); i += AV1_MODE_THREADS) {
    const u32 x = left + (i & block.side() - 1), y = top + (i >> block.side_bits());
    if (block.shift == 0) {
      block.s.luma[i] = 8 * wait_for_sample(block.p, 0, x, y);
      continue;
    }
    const u16* first = block.p.decoded + value_index(block.p.work.layout, 0, 2 * x, 2 * y);
    const volatile u32* pairs = reinterpret_cast<const volatile u32*>(first);
    constexpr u32 BOTH = IS_DECODED << 16 | IS_DECODED;
    u32 upper, lower;
    do upper = pairs[0], lower = pairs[AV1_UNIT / 2];
    while ((upper & lower & BOTH) != BOTH);
    const u32 sums = (upper - BOTH) + (lower - BOTH);
    block.s.luma[i] = 2 * ((sums & 0xffff) + (sums >> 16));
  }
  auto last = [&](u32 first) { return (first + block.side() << block.shift) - 1; };
  const volatile u8& word = cell_at(block.p.work, last(left), last(top)).modes[0];
  u32 mode;
  do mode = word;
  while (mode == AV1_NO_MODE);
  return mode;
}

struct ChromaModes {
  const Block& block;
  // A byte for each.
  u32 modes;
  // Of `Shared::luma`.
  i32 luma_mean;
  // Those that fit U and V best.
  i32 u_share, v_share;

  // Each warp works the shares out for itself.
  DEVICE void start(u32 luma_mode) {
    modes = AV1_MEAN | AV1_FROM_LUMA << 8 | AV1_SMOOTH << 16 | luma_mode << 24;
    // Of luma, U and V, and of each times luma. One lane's fit in 32 bits.
    u32 sums[3] = {}, products[3] = {};
#pragma unroll 1
    for (u32 i = lane_id(); i < block.area(); i += 32) {
      const u32 luma = block.s.luma[i];
      const u32 at = (i >> block.side_bits()) * block.pitch() + (i & block.side() - 1);
#pragma unroll
      for (u32 plane = 0; plane < 3; plane++) {
        const u32 own = plane ? block.samples(plane)[at] : luma;
        sums[plane] += own;
        products[plane] += own * luma;
      }
    }
    f32 covariances[3];
#pragma unroll
    for (u32 plane = 0; plane < 3; plane++) {
      sums[plane] = sum_of_lanes(sums[plane]);
      covariances[plane] =
          block.area() * sum_of_lanes(i64(products[plane])) - i64(sums[0]) * sums[plane];
    }
    auto share = [&](u32 plane) -> i32 {
      return fminf(fmaxf(floorf(64 * covariances[plane] / (covariances[0] + 1) + 0.5f), -16), 16);
    };
    luma_mean = (sums[0] + block.area() / 2) >> 2 * block.side_bits();
    u_share = share(1);
    v_share = share(2);
  }

  // Each mode has one for U, and then one for V.
  DEVICE Trial trial(u32 number) const {
    const u32 mode = channel(modes, number / 2);
    const u32 transform = __ldg(&block.tables().modes[mode].chroma_transform);
    return {number, 1 + number % 2, mode, transform, luma_mean, number % 2 ? v_share : u_share};
  }

  DEVICE i32 mode_cost(u32 mode) const {
    auto share_cost = [](i32 share) {
      return share ? AV1_SHARE_COST + AV1_EIGHTH_COST * abs(share) : 0;
    };
    if (mode == AV1_MEAN) return AV1_CHROMA_MEAN_COST;
    if (mode == AV1_SMOOTH) return AV1_CHROMA_SMOOTH_COST;
    if (mode != AV1_FROM_LUMA)
      return block.reach.allows(mode) ? AV1_CHROMA_OTHER_COST : AV1_IMPOSSIBLE;
    if (!u_share && !v_share) return AV1_IMPOSSIBLE;
    return AV1_CHROMA_OTHER_COST + share_cost(u_share) + share_cost(v_share);
  }
};
