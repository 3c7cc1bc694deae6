// Gathers what the host needs for each patch's header: how often each branch is taken, and the
// error at each level of the loop filter. It also counts the bools, which vp8_code.cu must place.
//
// A warp takes a macroblock, and a block adds up its span in shared memory. The barriers wait for
// that to be cleared, and then to be filled.
#include "vp8/filter.cuh"
#include "vp8/syntax.cuh"

struct Shared {
  u32 branches[2 * VP8_FITTED_BRANCHES];
  u32 filter_errors[VP8_SEGMENTS * VP8_FILTER_TRIALS];
  u32 bools[2];
};

DEVICE void count_macroblock(const Vp8Params& p, const Spot& spot, Shared& s) {
  const Vp8Macroblock& macroblock = p.work.macroblocks[spot.macroblock];
  u32 bools = 0;
  auto tally = [&](u32 branch, bool value) {
    if (branch < VP8_FITTED_BRANCHES) atomicAdd(s.branches + 2 * branch + value, 1);
  };
  auto count = [&](u32 branch, bool value) {
    bools++;
    tally(branch, value);
  };
  auto end_partition = [&](u32 partition) {
    const u32 total = sum_of_lanes(bools);
    bools = 0;
    if (lane_id() > 0) return;
    p.work.macroblock_bools[spot.macroblock].partitions[partition] = total;
    atomicAdd(s.bools + partition, total);
  };
  if (lane_id() == 0) segment(macroblock, tally);
  lane_modes(macroblock, p.work.patches[spot.patch].layout.has_flags, count);
  end_partition(0);
  lane_tokens(macroblock, p.work.levels[spot.macroblock], count);
  end_partition(1);

  const u32 first = macroblock.segment * VP8_FILTER_TRIALS;
  measure_filter(p.work, spot, p.quality.filter_levels + first, s.filter_errors + first);
}

KERNEL count_macroblocks(const __grid_constant__ Vp8Params p) {
  __shared__ Shared s;
  const Spot spot = find_spot(p.work);
  if (!spot.is_span_inside) return;
  for (u32 i = threadIdx.x; i < sizeof s / 4; i += THREADS) reinterpret_cast<u32*>(&s)[i] = 0;
  __syncthreads();
  if (spot.is_inside) count_macroblock(p, spot, s);
  __syncthreads();

  Vp8Totals& totals = p.work.totals[spot.patch];
  for (u32 i = threadIdx.x; i < 2 * VP8_FITTED_BRANCHES; i += THREADS)
    if (s.branches[i]) atomicAdd(totals.statistics.branches + i, s.branches[i]);
  const u32 i = threadIdx.x;
  if (i < VP8_SEGMENTS * VP8_FILTER_TRIALS)
    atomicAdd(totals.statistics.filter_errors + i, u64(s.filter_errors[i]));
  if (i < 2) {
    atomicAdd(p.work.row_bools[spot.row].partitions + i, s.bools[i]);
    atomicAdd(totals.bools + i, u64(s.bools[i]));
  }
}
