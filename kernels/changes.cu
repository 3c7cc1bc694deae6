// What an animation's frames change, and with which colours. A layer of the grid takes a region,
// and its blocks start at that region's corner.
//
// Totals are gathered by atomics whose results do not depend on their order: first in shared
// memory, between two barriers, and then once for the block in global memory.
#include "colour_set.cuh"
#include "region.cuh"

// The columns of one row in which something holds, found 32 at a time.
struct Extent {
  u32 left = NONE, right = 0;

  DEVICE u32 add(u32 first, bool hit) {
    const u32 hits = __ballot_sync(ALL_LANES, hit);
    if (hits) left = min(left, first + __ffs(hits) - 1), right = first + 32 - __clz(hits);
    return hits;
  }
  DEVICE void report(Rect& bounds, u32 y) const {
    if (!right || lane_id() >= 4) return;
    const u32 lane = lane_id();
    atomicMax(&bounds.left + lane, lane == 0 ? ~left : lane == 1 ? ~y : lane == 2 ? right : y + 1);
  }
};

// A warp to a row. It has this many loads of each frame in flight.
constexpr u32 COMPARED_CHUNKS = 8;

DEVICE void compare_row(const Region& region, u32 width, u32 y, Changes& changes) {
  Extent changed, vanished, opaque;
  u32 pixels = 0;
  for (u32 left = region.rect.left; left < region.rect.right; left += 32 * COMPARED_CHUNKS) {
    u32 now[COMPARED_CHUNKS] = {}, before[COMPARED_CHUNKS] = {};
    bool differs = false;
#pragma unroll
    for (u32 j = 0; j < COMPARED_CHUNKS; j++) {
      const u32 x = left + 32 * j + lane_id();
      if (x >= region.rect.right) continue;
      now[j] = stored_in(region.frame, width, x, y);
      before[j] = stored_in(region.before, width, x, y);
      differs |= now[j] != before[j];
    }
#pragma unroll
    for (u32 j = 0; j < COMPARED_CHUNKS; j++)
      opaque.add(left + 32 * j, now[j] >= lowest_seen(region.alpha));
    if (!__any_sync(ALL_LANES, differs)) continue;
#pragma unroll
    for (u32 j = 0; j < COMPARED_CHUNKS; j++) {
      now[j] = as_seen(now[j], region.alpha);
      before[j] = as_seen(before[j], region.alpha);
      pixels += __popc(changed.add(left + 32 * j, now[j] != before[j]));
      vanished.add(left + 32 * j, now[j] != before[j] && now[j] >> 24 != 255);
    }
  }
  changed.report(changes.changed, y);
  vanished.report(changes.vanished, y);
  opaque.report(changes.opaque, y);
  if (pixels && lane_id() == 0) atomicAdd(&changes.pixels, pixels);
}

KERNEL find_changes(ChangesParams p) {
  __shared__ Changes own;
  const Region region = p.regions[blockIdx.z];
  const u32 top = region.rect.top + blockIdx.y * SURVEY_ROWS;
  if (threadIdx.x == 0) own = {};
  __syncthreads();
  for (u32 y = top + warp_id(); y < min(top + SURVEY_ROWS, region.rect.bottom); y += WARPS)
    compare_row(region, p.width, y, own);
  __syncthreads();
  Changes& all = p.changes[blockIdx.z];
  constexpr u32 BOUNDS = 3 * sizeof(Rect) / sizeof(u32);
  if (threadIdx.x == BOUNDS && own.pixels) atomicAdd(&all.pixels, own.pixels);
  if (threadIdx.x >= BOUNDS) return;
  if (const u32 bound = reinterpret_cast<u32*>(&own)[threadIdx.x])
    atomicMax(reinterpret_cast<u32*>(&all) + threadIdx.x, bound);
}

// A thread's column of its block's tile: the colour of each pixel that is drawn, or 0.
struct Drawn {
  u32 x, top, colours[SURVEY_ROWS] = {};

  DEVICE Drawn(const Region& region, u32 width, bool whole)
      : x(region.rect.left + blockIdx.x * THREADS + threadIdx.x),
        top(region.rect.top + blockIdx.y * SURVEY_ROWS) {
    // Each kind of alpha gets its own copy of the loop, so that no branch parts its loads.
    if (region.alpha == ALPHA_BINARY)
      read(region, width, whole, ALPHA_BINARY);
    else
      read(region, width, whole, ALPHA_PERCEIVED);
  }

  DEVICE void read(const Region& region, u32 width, bool whole, u32 alpha) {
#pragma unroll
    for (u32 i = 0; i < SURVEY_ROWS; i++) {
      const u32 y = top + i;
      if (!contains(region.rect, x, y)) continue;
      const u32 now = pixel_in(region.frame, width, x, y, alpha);
      const bool stays = now == pixel_in(region.before, width, x, y, alpha);
      colours[i] = whole ? max(now, 1u) : stays && !contains(region.cleared, x, y) ? 0 : now;
    }
  }
};

DEVICE bool misses_the_block(const Region& region) {
  return !contains(region.rect, region.rect.left + blockIdx.x * THREADS,
                   region.rect.top + blockIdx.y * SURVEY_ROWS);
}

KERNEL find_colours(ColoursParams p) {
  __shared__ ColourSet own;
  const Region region = p.regions[blockIdx.z];
  if (misses_the_block(region)) return;
  const Drawn drawn(region, p.width, p.whole);
  clear(own);
  __syncthreads();
  u32 pixels = 0;
#pragma unroll
  for (u32 i = 0; i < SURVEY_ROWS; i++) {
    const u32 colour = drawn.colours[i];
    pixels += __popc(__ballot_sync(ALL_LANES, colour));
    if (colour && (i == 0 || colour != drawn.colours[i - 1])) insert(own, colour);
  }
  if (lane_id() == 0) atomicAdd(&own.pixels, pixels);
  __syncthreads();

  ColourSet& all = p.sets[blockIdx.z];
  if (threadIdx.x == 0) atomicAdd(&all.pixels, own.pixels);
  merge(all, own);
}

// A block takes a region. The barriers wait for the cleared set, and for the filled one.
KERNEL find_colourful(ColourfulParams p) {
  __shared__ ColourSet set;
  const Region region = p.regions[blockIdx.x];
  const Rect& rect = region.rect;
  const u64 across = rect.right - rect.left, area = across * (rect.bottom - rect.top);
  clear(set);
  __syncthreads();
  for (u32 i = threadIdx.x; i < SPACED_PIXELS; i += THREADS) {
    const u64 at = area * i / SPACED_PIXELS;
    const u32 x = rect.left + at % across, y = rect.top + at / across;
    const u32 now = stored_in(region.frame, p.width, x, y);
    if (now && now != stored_in(region.before, p.width, x, y)) insert(set, now);
  }
  __syncthreads();
  if (threadIdx.x == 0) p.are_colourful[blockIdx.x] = set.colours > 256;
}

KERNEL sample_colours(SampleParams p) {
  const Region region = p.regions[blockIdx.z];
  if (misses_the_block(region)) return;
  const Drawn drawn(region, p.width, false);
  const u32 seed = (p.earlier + blockIdx.z) * 0x9e3779b9 + drawn.x;
#pragma unroll
  for (u32 i = 0; i < SURVEY_ROWS; i++) {
    const u32 priority = scramble(seed + (drawn.top + i) * p.width);
    if (drawn.colours[i])
      atomicMax(p.slots + priority % SAMPLE_SLOTS, u64(priority) << 32 | drawn.colours[i]);
  }
}
