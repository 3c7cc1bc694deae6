// Chooses each block's mode and transform by their cost in bits and in error, and decodes the result
// for its neighbours. The twin is src/cpu/av1/modes.rs.
//
// A thread block takes the luma or the chroma of a unit, and goes through its blocks in order. A block
// needs decoded samples from its left and from above it, so units form a wavefront: whoever needs a
// sample waits for it to be written. Tasks are taken in order from a counter, so a thread block waits
// only for one that is already running.
//
// For each block, the barriers wait for its border, for the costs of each round, and for its coding.
#include "av1/search.cuh"

// Each trial has a lane for each of the block's columns. After the last round the winner of each plane
// is tried once more, and decoded. Lanes that a warp then has to spare go along with no samples.
DEVICE void choose_block(const Block& block, u32 angle) {
  block.load();
  const u32 luma_mode = block.is_chroma ? load_luma(block) : 0;
  __syncthreads();

  const LumaSearch luma{block, angle};
  ChromaSearch chroma{block};
  if (block.is_chroma) chroma.start(luma_mode);
  const u32 rounds = block.is_chroma ? 1 : luma.rounds();
#pragma unroll 1
  for (u32 round = 0; round <= rounds; round++) {
    const bool is_last = round == rounds;
    const u32 lanes = (is_last ? block.planes() : AV1_TRIALS) * block.side();
#pragma unroll 1
    for (u32 lane = threadIdx.x; lane - lane_id() < lanes; lane += AV1_MODE_THREADS) {
      const u32 number = lane >> block.side_bits();
      const Trial trial = block.is_chroma ? chroma.trial(round, number) : luma.trial(round, number);
      const bool is_chosen = is_last && lane < lanes;
      f32 cost = 0;
      Block::Summary summary{};
      with_side(block.size, [&](auto side) {
        constexpr u32 N = decltype(side)::VALUE;
        cost = block.quantise<N>(trial, lane < lanes, is_chosen);
        if (is_last) summary = block.decode<N>(trial, is_chosen);
      });
      if (is_chosen) block.describe(trial, summary);
      if (!is_last && (lane & block.side() - 1) == 0)
        block.s.costs[round][number] = block.is_chroma ? cost : cost + luma.bits(round, number, trial.mode);
    }
    __syncthreads();
  }
}

// The part of each cell that is planned, and the samples that are this task's.
DEVICE void load_unit(const Av1Work& work, u32 unit, bool is_chroma, Shared& s) {
  const Av1Layout& layout = work.layout;
  const u32 first = plane_start(layout, is_chroma), end = plane_start(layout, is_chroma ? 3 : 1);
  const uint4* eights = reinterpret_cast<const uint4*>(work.values + unit_start(layout, unit) + first);
  for (u32 i = threadIdx.x; i < (end - first) / 8; i += AV1_MODE_THREADS)
    reinterpret_cast<uint4*>(s.samples)[i] = eights[i];
  const Point origin = unit_position(layout, unit);
  for (u32 i = threadIdx.x; i < AV1_UNIT_CELLS; i += AV1_MODE_THREADS) {
    const Av1Cell& cell = cell_at(work, origin.x + cell_position(i).x, origin.y + cell_position(i).y);
    s.cells[i] = {cell.size, cell.segment, cell.activity, cell.angle};
  }
}

DEVICE void choose_unit(const Av1ModesParams& p, u32 unit, bool is_chroma, Shared& s) {
  const Av1Layout& layout = p.work.layout;
  const Point origin = unit_position(layout, unit);
  const Rect tile = tile_of(layout, origin);
  const u32 shift = shift_of(layout, is_chroma);
  for (u32 first = 0, next; first < AV1_UNIT_CELLS; first = next) {
    const u32 size = max(u32(s.cells[first].size), shift);
    next = first + cells_in(size);
    const Point pixel{origin.x + cell_position(first).x, origin.y + cell_position(first).y};
    if (pixel.x >= layout.width || pixel.y >= layout.height) continue;
    const Av1Cell& planned = s.cells[next - 1];
    const Point position{pixel.x >> shift, pixel.y >> shift};
    const Reach reach = reach_of(position, AV1_CELL << size - shift, tile, shift);
    const f32 weight = __ldg(p.work.quality->weights + ACTIVITIES * planned.segment + planned.activity);
    choose_block({p, s, is_chroma, shift, size - shift, position, reach, planned.segment, weight}, planned.angle);
  }
}

// It spends most of its time waiting, so it leaves most registers to the kernels of other jobs.
extern "C" __global__ void __launch_bounds__(AV1_MODE_THREADS, 640 / AV1_MODE_THREADS) choose_units(const __grid_constant__ Av1ModesParams p) {
  __shared__ Shared s;
  const Av1Layout& layout = p.work.layout;
  // A unit's chroma is the task after its luma.
  const u32 has_chroma = layout.planes > 1;
  while (true) {
    if (threadIdx.x == 0) s.task = atomicAdd(p.tasks_taken, 1);
    __syncthreads();
    const u32 task = s.task;
    if (task >> has_chroma >= layout.columns * layout.rows) return;
    const u32 unit = __ldg(p.order + (task >> has_chroma));
    load_unit(p.work, unit, task & has_chroma, s);
    __syncthreads();
    choose_unit(p, unit, task & has_chroma, s);
  }
}
