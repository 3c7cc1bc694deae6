// Chooses each block's mode and transform by their cost in bits and in error, and decodes the
// result for its neighbours. Luma chooses from the plan's shortlist. The twin is
// src/cpu/av1/modes.rs.
//
// A thread block takes the luma or the chroma of a unit, and goes through its blocks in order. A
// block needs decoded samples from its left and from above it, so units form a wavefront: whoever
// needs a sample waits for it to be written. Tasks are taken in order from a counter, so a thread
// block waits only for one that is already running.
//
// For each block, the barriers wait for its borders, and for the costs of its trials. The winner's
// warp then decodes it, while the others already wait for the next block's borders.
#include "av1/chroma.cuh"
#include "instructions.cuh"

// Large blocks have fewer: there is no room for more, or they would take luma twice as long.
DEVICE u32 trial_count(const Block& block) {
  const bool has_all = block.side() < (block.is_chroma ? AV1_UNIT : AV1_UNIT / 2);
  return has_all ? AV1_TRIALS : AV1_TRIALS / 2;
}

// The first of the least. For chroma it is that for U.
DEVICE u32 cheapest(const Block& block) {
  const i32* costs = block.s.costs;
  u32 best = 0;
  i32 least = 0x7fffffff;
#pragma unroll
  for (u32 i = 0; i < AV1_TRIALS; i++) {
    if (i >= trial_count(block) || i & block.is_chroma) continue;
    const i32 cost = costs[i] + (block.is_chroma ? costs[i | 1] : 0);
    if (cost < least) best = i, least = cost;
  }
  return best;
}

DEVICE void choose_block(const Block& block, const Av1Cell& planned) {
  block.load_borders();
  const u32 luma_mode = block.is_chroma ? load_luma(block) : 0;
  __syncthreads();

  ChromaModes chroma{block};
  if (block.is_chroma) chroma.start(luma_mode);
  auto trial_of = [&](u32 number) -> Trial {
    if (block.is_chroma) return chroma.trial(number);
    const u32 name = planned.shortlist[number];
    return {number, 0, listed_mode(name % AV1_TRIALS, block.size, planned.angle),
            name / AV1_TRIALS};
  };
  const u32 own = threadIdx.x >> block.team_bits(), teams = AV1_MODE_THREADS >> block.team_bits();
#pragma unroll 1
  for (u32 number = own; number < trial_count(block); number += teams) {
    const Trial trial = trial_of(number);
    i32 cost = 0;
    if (trial.plane == 0) cost = __ldg(block.tables().modes[trial.mode].costs + (block.size > 0));
    if (trial.plane == 1) cost = chroma.mode_cost(trial.mode);
    with_side(block.size, [&](auto side) { cost += block.make<decltype(side)::VALUE>(trial); });
    if ((threadIdx.x & block.team() - 1) == 0) block.s.costs[number] = cost;
  }
  __syncthreads();

  // Each team takes its trial from the pass that made the best.
  const u32 best = cheapest(block), number = (best & -teams) + own;
  const bool is_winner = number - best < block.planes();
  if (!__any_sync(ALL_LANES, is_winner)) return;
  const Trial trial = trial_of(number);
  Block::Summary summary{};
  with_side(block.size,
            [&](auto side) { summary = block.decode<decltype(side)::VALUE>(trial, is_winner); });
  if (is_winner) block.describe(trial, summary);
}

// A task spends its start waiting, so it fetches the steps that it will need.
DEVICE void prefetch_steps(const Av1Quality& quality, u32 segment, bool is_chroma) {
  constexpr u32 CACHE_LINE = 128;
  const u8* bytes = reinterpret_cast<const u8*>(&steps_of(quality, segment, is_chroma, AV1_DCT));
  for (u32 at = CACHE_LINE * threadIdx.x; at < (1 + is_chroma) * sizeof(Av1Steps);
       at += CACHE_LINE * AV1_MODE_THREADS)
    prefetch(bytes + at);
}

// The part of each cell that is planned, and the samples that are this task's.
DEVICE void load_unit(const Av1Work& work, u32 unit, bool is_chroma, Shared& s) {
  const Av1Layout& layout = work.layout;
  const u32 first = plane_start(layout, is_chroma), end = plane_start(layout, is_chroma ? 3 : 1);
  const uint4* eights =
      reinterpret_cast<const uint4*>(work.values + unit_start(layout, unit) + first);
  for (u32 i = threadIdx.x; i < (end - first) / 8; i += AV1_MODE_THREADS)
    reinterpret_cast<uint4*>(s.samples)[i] = eights[i];
  const Point origin = unit_position(layout, unit);
  for (u32 i = threadIdx.x; i < AV1_UNIT_CELLS; i += AV1_MODE_THREADS) {
    const Av1Cell& cell =
        cell_at(work, origin.x + cell_position(i).x, origin.y + cell_position(i).y);
    s.cells[i] = {cell.size, cell.segment, cell.activity, cell.angle};
#pragma unroll
    for (u32 k = 0; k < AV1_TRIALS; k++) s.cells[i].shortlist[k] = cell.shortlist[k];
  }
}

DEVICE void choose_unit(const Av1ModesParams& p, u32 unit, bool is_chroma, Shared& s) {
  const Av1Layout& layout = p.work.layout;
  const Point origin = unit_position(layout, unit);
  const Rect tile = tile_of(layout, origin);
  const u32 shift = shift_of(layout, is_chroma);
  prefetch_steps(*p.work.quality, s.cells[0].segment, is_chroma);
  for (u32 first = 0, next; first < AV1_UNIT_CELLS; first = next) {
    const u32 size = max(u32(s.cells[first].size), shift);
    next = first + cells_in(size);
    const Point pixel{origin.x + cell_position(first).x, origin.y + cell_position(first).y};
    if (pixel.x >= layout.width || pixel.y >= layout.height) continue;
    const Av1Cell& planned = s.cells[next - 1];
    const Point position{pixel.x >> shift, pixel.y >> shift};
    const Reach reach = reach_of(position, AV1_CELL << size - shift, tile, shift);
    const f32 weight =
        __ldg(p.work.quality->weights + ACTIVITIES * planned.segment + planned.activity);
    choose_block({p, s, is_chroma, shift, size - shift, position, reach, planned.segment, weight},
                 planned);
  }
}

// It spends most of its time waiting, so it leaves registers to the kernels of other jobs.
KERNEL_OF_BLOCKS(AV1_MODE_THREADS, 4) choose_units(const __grid_constant__ Av1ModesParams p) {
  __shared__ Shared s;
  const Av1Layout& layout = p.work.layout;
  const u32 count = layout.columns * layout.rows * min(layout.planes, 2u);
  while (true) {
    if (threadIdx.x == 0) s.taken = atomicAdd(p.tasks_taken, 1);
    __syncthreads();
    if (s.taken >= count) return;
    const u32 task = __ldg(p.tasks + s.taken);
    load_unit(p.work, task / 2, task % 2, s);
    __syncthreads();
    choose_unit(p, task / 2, task % 2, s);
  }
}
