// The arithmetic coder of AV1, by section 8.2.6. intra/range_coder.cuh describes the method.
#include "av1/params.cuh"
#include "intra/range_coder.cuh"

// av1/params.cuh describes a symbol. Zero only clears the low 8 bits of the range. A message
// begins and ends with that, so no run reaches from one message into the next.
struct Av1 {
  using Symbol = u32;
  static constexpr u32 RANGE_BITS = 16;
  static constexpr u32 PRECISION = 15;
  static constexpr Symbol NOTHING = AV1_NO_BOUND << 16;

  struct alignas(16) Narrowing {
    // All ones where the upper bound is the range itself.
    u32 range_mask;
    u32 upper_share, lower_share;
    // Each later value is left 4 of the range. These are the upper bound's, less the lower one's.
    u32 margin;
  };

  static DEVICE u32 share(u32 bound) { return bound % (1 << AV1_SHARE_BITS); }
  static DEVICE u32 margin(u32 bound) { return 4 * (bound >> AV1_SHARE_BITS & 15); }
  static DEVICE u32 part(u32 range, u32 share) { return (range >> 8) * share >> 1; }

  static DEVICE Narrowing narrowing_of(u32 symbol) {
    const u32 upper = symbol >> 16, lower = symbol & 0xffff;
    return {upper == AV1_NO_BOUND ? ~0u : 0, share(upper) ^ AV1_WHOLE_SHARE, share(lower),
            margin(upper) - margin(lower)};
  }
  static DEVICE u32 narrowed(u32 range, Narrowing by) {
    return (range & by.range_mask) + by.margin + part(range, by.upper_share) -
           part(range, by.lower_share);
  }
  static DEVICE u32 skipped(u32 range, u32 symbol) {
    const Narrowing by = narrowing_of(symbol);
    return (range & ~by.range_mask) - part(range, by.upper_share) - margin(symbol >> 16);
  }
  static DEVICE bool may_start_run(u32 symbol) { return symbol >> 16 != AV1_NO_BOUND; }
};

KERNEL_OF(CODER_RANGES) try_av1_ranges(const __grid_constant__ RunParams p) { try_ranges<Av1>(p); }
KERNEL link_av1_runs(const __grid_constant__ RunParams p) { link_runs<Av1>(p); }
KERNEL_OF(CODER_THREADS) code_av1_runs(const __grid_constant__ RunParams p) { code_run<Av1>(p); }
