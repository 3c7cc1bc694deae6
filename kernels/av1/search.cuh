// Which trials a block gets, and which of them wins. The twin is src/cpu/av1/modes.rs.
//
// Luma tries eight modes with the DCT, and then the best two with the other four transforms. Chroma
// tries four modes. One of them takes the detail of decoded luma, and one is luma's own.
#pragma once
#include "block.cuh"

constexpr f32 IMPOSSIBLE = INFINITY;

// The first of the least among `count`, leaving one out.
template <class Cost>
DEVICE u32 cheapest(u32 count, Cost cost, u32 left_out = NONE) {
  u32 best = 0;
  f32 least = IMPOSSIBLE;
#pragma unroll
  for (u32 i = 0; i < count; i++) {
    const f32 own = cost(i);
    if (own < least && i != left_out) best = i, least = own;
  }
  return best;
}

struct LumaSearch {
  const Block& block;
  u32 angle;

  DEVICE u32 rounds() const { return block.size < LARGEST_SIZE ? 2 : 1; }

  // Of a trial in the first round.
  DEVICE u32 mode(u32 number) const {
    constexpr u32 USUAL = AV1_MEAN | AV1_SMOOTH << 8 | AV1_VERTICAL << 16 | AV1_HORIZONTAL << 24;
    const u32 stride = block.size ? 1 : AV1_ANGLE_GROUP;
    if (number < 4) return channel(USUAL, number);
    return (AV1_ANGLES + angle + (number - 5) * stride) % AV1_ANGLES;
  }

  // After the last round it is the winner.
  DEVICE Trial trial(u32 round, u32 number) const {
    if (round == 0) return {0, mode(number), AV1_DCT};
    auto first_cost = [&](u32 i) { return block.s.costs[0][i]; };
    const u32 best = cheapest(AV1_TRIALS, first_cost);
    if (round == rounds()) {
      if (round == 1) return {0, mode(best), AV1_DCT};
      number = cheapest(AV1_TRIALS, [&](u32 i) { return block.s.costs[1][i]; });
      if (block.s.costs[1][number] >= first_cost(best)) return {0, mode(best), AV1_DCT};
    }
    return {0, mode(number < 4 ? best : cheapest(AV1_TRIALS, first_cost, best)), 1 + number % 4};
  }

  // What a trial costs besides its levels.
  DEVICE f32 bits(u32 round, u32 number, u32 mode) const {
    const bool is_usual = mode == AV1_VERTICAL || mode == AV1_HORIZONTAL;
    if (!block.is_possible(mode) || round == 0 && number >= 4 && is_usual) return IMPOSSIBLE;
    return __ldg(block.tables().modes[mode].bits + (block.size > 0));
  }
};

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

struct ChromaSearch {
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
      covariances[plane] = block.area() * sum_of_lanes(i64(products[plane])) - i64(sums[0]) * sums[plane];
    }
    auto share = [&](u32 plane) -> i32 {
      return fminf(fmaxf(floorf(64 * covariances[plane] / (covariances[0] + 1) + 0.5f), -16), 16);
    };
    luma_mean = (sums[0] + block.area() / 2) >> 2 * block.side_bits();
    u_share = share(1);
    v_share = share(2);
  }

  DEVICE f32 bits(u32 mode) const {
    auto share_bits = [](i32 share) {
      return share ? AV1_SHARE_BASE_BITS + AV1_SHARE_EIGHTH_BITS * f32(abs(share)) : 0;
    };
    if (mode == AV1_MEAN) return AV1_CHROMA_MEAN_BITS;
    if (mode == AV1_SMOOTH) return AV1_CHROMA_SMOOTH_BITS;
    if (mode != AV1_FROM_LUMA) return block.is_possible(mode) ? AV1_CHROMA_OTHER_BITS : IMPOSSIBLE;
    if (!u_share && !v_share) return IMPOSSIBLE;
    return AV1_CHROMA_OTHER_BITS + share_bits(u_share) + share_bits(v_share);
  }

  // Each mode has one for U, and then one for V. After the only round they are the winner's.
  DEVICE Trial trial(u32 round, u32 number) const {
    const f32* costs = block.s.costs[0];
    auto cost = [&](u32 i) { return bits(channel(modes, i)) + costs[2 * i] + costs[2 * i + 1]; };
    const u32 mode = channel(modes, round ? cheapest(AV1_TRIALS / 2, cost) : number / 2);
    const u32 transform = __ldg(&block.tables().modes[mode].chroma_transform);
    return {1 + number % 2, mode, transform, luma_mean, number % 2 ? v_share : u_share};
  }
};
