// The arithmetic coder of VP8. `list_bools` writes each bool with its probability, a warp to a
// macroblock, and intra/range_coder.cuh does the rest.
#include "intra/range_coder.cuh"
#include "vp8/syntax.cuh"

// The bools of both partitions that come before this warp's macroblock, but for those of segments.
DEVICE void count_earlier(const Vp8Work& work, const Spot& spot, u64 (&earlier)[2]) {
  earlier[0] = earlier[1] = 0;
  auto add = [&](const Vp8Bools* end, u32 count) {
    for (u32 back = 1 + lane_id(); back <= count; back += 32) {
      earlier[0] += (end - back)->partitions[0];
      earlier[1] += (end - back)->partitions[1];
    }
  };
  add(work.row_bools + spot.row, spot.y);
  add(work.macroblock_bools + spot.macroblock, spot.x);
  earlier[0] = sum_of_lanes(earlier[0]);
  earlier[1] = sum_of_lanes(earlier[1]);
}

KERNEL list_bools(const __grid_constant__ Vp8ListParams p) {
  const Spot spot = find_spot(p.work);
  if (!spot.is_inside) return;
  const Vp8Patch& patch = p.work.patches[spot.patch];
  const Vp8Coding& coding = p.codings[spot.patch];
  const Vp8Macroblock& macroblock = p.work.macroblocks[spot.macroblock];
  u64 earlier[2];
  count_earlier(p.work, spot, earlier);
  if (coding.has_segments)
    earlier[0] += VP8_SEGMENT_BOOLS * (spot.macroblock - patch.first_macroblock);

  // `bools` is called twice: to count this lane's, and then to write them.
  auto list = [&](u32 partition, auto bools) {
    u32 count = 0;
    bools([&](u32, bool) { count++; });
    u16* out = p.bools + u64(p.partitions[2 * spot.patch + partition].first_run) * RUN_SYMBOLS;
    out += earlier[partition] + (sum_through_lane(count) - count);
    bools([&](u32 branch, bool value) {
      *out++ = (256 - __ldg(coding.probabilities + branch)) << 1 | value;
    });
  };
  list(0, [&](auto put) {
    if (coding.has_segments && lane_id() == 0) segment(macroblock, put);
    lane_modes(macroblock, patch.layout.has_flags, put);
  });
  list(1, [&](auto put) { lane_tokens(macroblock, p.work.levels[spot.macroblock], put); });
}

// A symbol is a bool's value, plus twice the chance in 256 that it is 1. So zero codes nothing.
struct Vp8 {
  using Symbol = u16;
  static constexpr u32 RANGE_BITS = 8;
  static constexpr u32 PRECISION = 8;
  static constexpr Symbol NOTHING = 0;

  // A bool leaves (range * factor + offset) / 256 of the range, whichever its value.
  struct alignas(8) Narrowing {
    u32 factor, offset;
  };

  static DEVICE Narrowing narrowing_of(u32 symbol) {
    const u32 value = symbol & 1;
    const u32 chance = value ? symbol >> 1 : 256 - (symbol >> 1);
    return {chance, 256 - value - chance};
  }
  static DEVICE u32 narrowed(u32 range, Narrowing by) {
    return (range * by.factor + by.offset) >> 8;
  }
  static DEVICE u32 skipped(u32 range, u32 symbol) {
    return symbol & 1 ? range - narrowed(range, narrowing_of(symbol)) : 0;
  }
  static DEVICE bool may_start_run(u32) { return true; }
};

KERNEL_OF(CODER_RANGES) try_vp8_ranges(const __grid_constant__ RunParams p) { try_ranges<Vp8>(p); }
KERNEL link_vp8_runs(const __grid_constant__ RunParams p) { link_runs<Vp8>(p); }
KERNEL_OF(CODER_THREADS) code_vp8_runs(const __grid_constant__ RunParams p) { code_run<Vp8>(p); }
