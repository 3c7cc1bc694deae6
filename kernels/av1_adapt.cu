// Gives each symbol of AV1 its context's probabilities, which adapt by section 8.2.6. The twin is
// src/cpu/av1/code.rs.
//
// A context's probabilities depend only on its own earlier symbols. So the symbols of each tile are
// sorted by context, and all contexts then adapt side by side:
//
// 1. `place_contexts` sums the counts of each run, to find where its symbols go.
// 2. `sort_symbols` puts them there, in their order. A warp takes a run.
// 3. `adapt_contexts` gives each context of each tile to a warp, with a lane for each value.
//
// Warps share no memory, except for a prefix sum in the first.
#include "av1/symbol.cuh"

static_assert(AV1_CONTEXTS <= AV1_CONTEXT_THREADS);

// A thread block takes a tile, and a thread one context.
KERNEL_OF(AV1_CONTEXT_THREADS) place_contexts(const __grid_constant__ Av1AdaptParams p) {
  __shared__ u32 sums[AV1_CONTEXT_THREADS / 32];
  const Message tile = p.tiles[blockIdx.x];
  const u32 runs = threadIdx.x < AV1_CONTEXTS ? tile.runs : 0;
  const u32 own = tile.first_run * AV1_CONTEXTS + threadIdx.x;
  u32 total = 0;
#pragma unroll 16
  for (u32 run = 0; run < runs; run++) total += __ldg(p.counts + own + run * AV1_CONTEXTS);
  u32 place = tile.first_run * RUN_SYMBOLS + prefix_sum(total, sums).before;
  if (runs) p.spans[blockIdx.x * AV1_CONTEXTS + threadIdx.x] = {place, place + total};
#pragma unroll 16
  for (u32 run = 0; run < runs; run++) {
    p.places[own + run * AV1_CONTEXTS] = place;
    place += __ldg(p.counts + own + run * AV1_CONTEXTS);
  }
}

// The lanes whose symbols have the same context as this one's.
DEVICE u32 lanes_alike(u32 symbol) {
  u32 lanes = __ballot_sync(ALL_LANES, symbol & HAS_CONTEXT);
#pragma unroll
  for (u32 bit = 1; bit < AV1_CONTEXTS; bit *= 2) {
    const u32 set = __ballot_sync(ALL_LANES, context_of(symbol) & bit);
    lanes &= context_of(symbol) & bit ? set : ~set;
  }
  return lanes;
}

KERNEL sort_symbols(const __grid_constant__ Av1AdaptParams p) {
  __shared__ u32 all_places[WARPS][AV1_CONTEXTS];
  const u32 run = blockIdx.x * WARPS + warp_id();
  if (run >= p.runs) return;
  u32* places = all_places[warp_id()];
  for (u32 i = lane_id(); i < AV1_CONTEXTS; i += 32)
    places[i] = __ldg(p.places + run * AV1_CONTEXTS + i);
#pragma unroll 4
  for (u32 i = lane_id(); i < RUN_SYMBOLS; i += 32) {
    const u32 number = run * RUN_SYMBOLS + i, symbol = __ldg(p.symbols + number);
    const u32 alike = lanes_alike(symbol);
    __syncwarp();
    const u32 first = symbol & HAS_CONTEXT ? places[context_of(symbol)] : 0;
    __syncwarp();
    if (!(symbol & HAS_CONTEXT)) continue;
    const u32 earlier = __popc(alike & (1u << lane_id()) - 1);
    p.sorted[first + earlier] = number;
    if (earlier == 0) places[context_of(symbol)] = first + __popc(alike);
  }
}

// As `Av1Distribution::later`, and padded so that lanes read different banks.
using Chances = u16[18];

// What `value` comes to, with those chances of a context that has so many `values`.
DEVICE u32 ready_symbol(u32 value, const Chances& later, u32 values) {
  if (value >= AV1_SPLIT_AT_BOTTOM) {
    const u32 counted = value == AV1_SPLIT_AT_BOTTOM ? AV1_BOTTOM_VALUES : AV1_RIGHT_VALUES;
    u32 chance = 0;
    for (u32 i = 1; i < values; i++) chance += counted >> i & 1 ? later[i - 1] - later[i] : 0;
    return bit_symbol(true, chance);
  }
  const u32 lower = bound_of(later[value], values - value - 1);
  const u32 upper = bound_of(later[max(value, 1u) - 1], values - value);
  return value ? between(upper, lower) : first_value(lower);
}

// One value of a context, as a lane has it.
struct Context {
  u32 values;
  i32 later;
  u32 uses = 0;

  // Takes each lane's value in turn, and notes the chances before each.
  DEVICE void learn(u32 value, Chances* notes) {
    const u32 lessons = __ballot_sync(ALL_LANES, value < AV1_SPLIT_AT_BOTTOM);
    u32 rises = 0;
    auto ask = [&](u32 other) {
      const u32 lanes = __ballot_sync(ALL_LANES, value > other);
      rises = other == lane_id() ? lanes : rises;
    };
    // The busiest contexts have four values.
#pragma unroll
    for (u32 other = 0; other < 3; other++) ask(other);
#pragma unroll 1
    for (u32 other = 3; other + 1 < values; other++) ask(other);
    // A chance moves towards certainty or towards 0, and the move is rounded down.
    auto take = [&](u32 i, u32 rate, bool is_lesson) {
      if (lane_id() < 16) notes[i][lane_id()] = later;
      const i32 target = rises >> i & 1 ? CERTAIN : (1 << rate) - 1;
      if (is_lesson) later += (target - later) >> rate;
    };
    const u32 first_rate = 4 + (values > 3);
    if (uses >= 32 && lessons == ALL_LANES) {
#pragma unroll
      for (u32 i = 0; i < 32; i++) take(i, first_rate + 2, true);
      return;
    }
#pragma unroll 4
    for (u32 i = 0; i < 32; i++) {
      take(i, first_rate + min(uses / 16, 2u), lessons >> i & 1);
      uses += lessons >> i & 1;
    }
  }
};

// The warp takes 32 symbols at a time. It notes the chances before each, and each lane then readies
// one.
KERNEL adapt_contexts(const __grid_constant__ Av1AdaptParams p) {
  __shared__ Chances all_notes[WARPS][32];
  const u32 own = blockIdx.x * WARPS + warp_id();
  if (own >= AV1_CONTEXTS) return;
  Chances* notes = all_notes[warp_id()];
  const Av1Span span = p.spans[blockIdx.y * AV1_CONTEXTS + own];
  Context context{p.distributions[own].values, p.distributions[own].later[lane_id() % 16]};

  // Numbers are fetched two rounds ahead, and their symbols one. Past the end, the last repeats.
  if (span.first == span.end) return;
  auto number_at = [&](u32 first) {
    return __ldg(p.sorted + min(first + lane_id(), span.end - 1));
  };
  u32 next_number = number_at(span.first), later_number = number_at(span.first + 32);
  u32 next_symbol = p.symbols[next_number];
  for (u32 first = span.first; first < span.end; first += 32) {
    const u32 number = next_number, value = value_of(next_symbol);
    next_number = later_number;
    next_symbol = p.symbols[next_number];
    later_number = number_at(first + 64);
    context.learn(value, notes);
    __syncwarp();
    const u32 symbol = ready_symbol(value, notes[lane_id()], context.values);
    if (first + lane_id() < span.end) p.symbols[number] = symbol;
    __syncwarp();
  }
}
