// The arithmetic coder of VP8, run on all parts of a partition at once. It gives the same number as
// src/backend/bool_writer.rs, which codes one bool after another.
//
// All that a run of bools inherits from those before it is the coder's range and a count of bits.
// A guess at the range would not correct itself soon, but there are only 128 ranges. So:
//
// 1. `list_bools` writes each bool with its probability. A warp takes a macroblock.
// 2. `try_ranges` goes through each run from every range, a thread to each.
// 3. `link_runs` follows the true range from run to run, by one look-up for each.
// 4. `code_bools` gives each run to a thread, which adds its part to the partition's digits.
//
// Each barrier waits for a block to fill its shared memory, or to finish with it.
#include "prefix.cuh"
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

KERNEL list_bools(const __grid_constant__ Vp8CodeParams p) {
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
    u16* out = p.bools + u64(p.partitions[2 * spot.patch + partition].first_run) * VP8_RUN_BOOLS;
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

// A bool leaves (range * factor + offset) / 256 of the range, whichever its value.
struct alignas(8) Narrowing {
  u32 factor, offset;
};

DEVICE Narrowing narrowing_of(u32 listed) {
  const u32 value = listed & 1;
  const u32 chance = value ? listed >> 1 : 256 - (listed >> 1);
  return {chance, 256 - value - chance};
}

DEVICE u32 narrowed(u32 range, Narrowing by) { return (range * by.factor + by.offset) >> 8; }

// The bits that bring a narrowed range back to 128 or more.
DEVICE u32 shortfall(u32 range) { return __clz(range) - 24; }

extern "C" __global__ void __launch_bounds__(VP8_RANGES)
    try_ranges(const __grid_constant__ Vp8CodeParams p) {
  __shared__ Narrowing narrowings[VP8_RUN_BOOLS];
  const u16* bools = p.bools + u64(blockIdx.x) * VP8_RUN_BOOLS;
  for (u32 i = threadIdx.x; i < VP8_RUN_BOOLS; i += VP8_RANGES)
    narrowings[i] = narrowing_of(bools[i]);
  __syncthreads();

  u32 range = 128 + threadIdx.x;
  u32 bits = 0;
#pragma unroll 16
  for (u32 i = 0; i < VP8_RUN_BOOLS; i++) {
    range = narrowed(range, narrowings[i]);
    const u32 shift = shortfall(range);
    range <<= shift;
    bits += shift;
  }
  p.outcomes[u64(blockIdx.x) * VP8_RANGES + threadIdx.x] = bits << 8 | range;
}

// The runs whose outcomes fit in shared memory.
constexpr u32 LINKED_RUNS = 64;

// A block takes a partition. All of its threads fetch outcomes, and the first follows them.
KERNEL link_runs(const __grid_constant__ Vp8CodeParams p) {
  constexpr u32 RUN_QUADS = VP8_RANGES / 4;
  __shared__ uint4 quads[LINKED_RUNS * RUN_QUADS];
  const Vp8Partition partition = p.partitions[blockIdx.x];
  Vp8Start start{partition.bits, partition.range, blockIdx.x};
  for (u32 done = 0; done < partition.runs; done += LINKED_RUNS) {
    const u32 first = partition.first_run + done;
    const u32 count = min(partition.runs - done, LINKED_RUNS);
    const uint4* outcomes = reinterpret_cast<const uint4*>(p.outcomes) + u64(first) * RUN_QUADS;
    __syncthreads();
#pragma unroll 8
    for (u32 i = threadIdx.x; i < count * RUN_QUADS; i += THREADS) quads[i] = __ldg(outcomes + i);
    __syncthreads();
    for (u32 run = 0; threadIdx.x == 0 && run < count; run++) {
      p.starts[first + run] = start;
      const u32 outcome = reinterpret_cast<u32*>(quads)[run * VP8_RANGES + start.range - 128];
      start.bits += outcome >> 8;
      start.range = outcome & 255;
    }
  }
  if (threadIdx.x == 0) p.lengths[blockIdx.x] = start.bits;
}

// As `BoolWriter`, on digits that it shares with the runs before and after.
struct RunWriter {
  static constexpr u32 FRACTION_BITS = 24;
  u64* digit;
  u64 window;
  u32 offset;
  u32 range;

  DEVICE void put(u32 listed) {
    const u32 left = narrowed(range, narrowing_of(listed));
    if (listed & 1) window += u64(range - left) << (FRACTION_BITS + 24 - offset);
    const u32 shift = shortfall(left);
    range = left << shift;
    offset += shift;
    if (offset >= 32) {
      end_digit();
      offset -= 32;
    }
  }

  DEVICE void end_digit() {
    atomicAdd(digit++, window >> FRACTION_BITS);
    window = window % (1 << FRACTION_BITS) << 32;
  }
};

extern "C" __global__ void __launch_bounds__(VP8_CODE_THREADS)
    code_bools(const __grid_constant__ Vp8CodeParams p) {
  const u32 run = blockIdx.x * VP8_CODE_THREADS + threadIdx.x;
  if (run >= p.runs) return;
  const Vp8Start start = p.starts[run];
  u64* digit = p.digits + p.first_digits[start.partition] + start.bits / 32;
  RunWriter writer{digit, 0, u32(start.bits % 32), start.range};
  constexpr u32 LOADS = VP8_RUN_BOOLS / 8;
  const uint4* eights = reinterpret_cast<const uint4*>(p.bools) + u64(run) * LOADS;
  uint4 next = __ldg(eights);
#pragma unroll 1
  for (u32 i = 1; i <= LOADS; i++) {
    const u32 pairs[4] = {next.x, next.y, next.z, next.w};
    next = __ldg(eights + i % LOADS);
#pragma unroll
    for (u32 j = 0; j < 8; j++) writer.put(pairs[j / 2] >> j % 2 * 16 & 0xffff);
  }
  writer.end_digit();
  writer.end_digit();
}
