// The exact search. One sweep runs down from the top and one up from the bottom, and they meet in
// the middle, which halves the chain of dependent rows.
//
// A block takes a strip of `strip_warps` windows. Its warps trade edges through shared memory
// after every band; blocks trade through global memory only after a stage of `stage_bands` bands,
// and recompute `strip_halo` columns of their neighbours to last that long. Costs in global memory
// carry a tag in place of their label, so a reader knows a fresh one when it sees it.
#pragma once
#include "band.cuh"

// The trace fetches this many bands of moves at once, this wide, round the seam's current column.
constexpr u32 REACH_BANDS = 40;
constexpr i32 REACH_WIDTH = 256;

struct SweepScratch {
  uint4 edges[2][(WARPS * WINDOW_OWNS + 2 * WINDOW_HALO) / 4];
  uint4 moves[2][REACH_BANDS][REACH_WIDTH / 16];
  Choice choices[WARPS];
  u32 heads[2][2];
};

DEVICE u32 half_bands(const Team& team, bool up) { return (team.bands + up) / 2; }
DEVICE u32* stage_costs(const Team& team, bool up, u32 stage) {
  return team.table(team.p.costs, 2 * stage + up, 2 * team.p.stages);
}

// Waits for the costs that the last stage left in a lane's columns. The warp loops as one: lanes
// that left early would not rejoin, and every later shuffle would take a path many times slower.
DEVICE uint4 await_costs(const Team& team, const u32* costs, i32 x, u32 tag) {
  const bool wanted = x >= team.origin() && x < team.hi;
  uint4 v;
  do {
    v = load_volatile(costs + (wanted ? x : 0));
  } while (__any_sync(ALL_LANES,
                      wanted && ((v.x ^ tag) | (v.y ^ tag) | (v.z ^ tag) | (v.w ^ tag)) % LABELS));
  return v;
}

// One block, one stage. The barrier publishes a band's edges; two buffers save a second one.
template <bool BACKWARD, bool GUIDED, bool UP>
DEVICE void sweep_strip(const Team& team, u32 strip, u32 stage, u32 tag, bool hard,
                        SweepScratch& s) {
  const CarveParams& p = team.p;
  const u32 first = stage * p.stage_bands, last = min(first + p.stage_bands, half_bands(team, UP));
  if (first >= last) return;
  // The edges of the last strip may still be being read.
  __syncthreads();
  const i32 left = team.origin() + strip * p.strip_owns;
  const i32 window = left - p.strip_halo + team.warp * WINDOW_OWNS;
  const u32 slot = team.warp * WINDOW_OWNS / 4 + lane_id();
  if (team.warp >= p.strip_warps || window + i32(WINDOW_HALO) >= team.hi ||
      window + i32(WINDOW_HALO + WINDOW_OWNS) <= team.lo) {
#pragma unroll 1
    for (u32 i = first; i < last; i++) __syncthreads();
    return;
  }
  const Columns columns(team, window + lane_id() * 4, OUTSIDE, hard);
  const i32 x = columns.x;
  const bool reports = Columns::owned() && x >= left && x < min(left + i32(p.strip_owns), team.hi);
  const bool has_neighbour = slot >= WINDOW_HALO / 4 && x >= team.origin() && x < team.hi &&
                             slot < (WINDOW_HALO + p.strip_warps * WINDOW_OWNS) / 4;
  const u32 first_band = UP ? team.bands - 1 - first : first;
  const i32 stride = UP ? -team.pitch() : team.pitch();
  u32* above = team.table(p.above, first_band) + x;
  i8* moves = team.table(p.moves, first_band) + x;

  using Rows = Band<BACKWARD, GUIDED>;
  typename Rows::Source source(team, first_band, x);
  Rows even, odd;
  even.load(source, 0, BAND + 1);
  uint4 edge = stage ? await_costs(team, stage_costs(team, UP, stage - 1), x, tag) : uint4{};
  Values v;

  // The next band is fetched during this one's first rows, in slots that the sweep leaves idle.
  auto sweep = [&](u32 i, const Rows& now, Rows& next) {
    source.advance(i + 1 < last ? stride * i32(BAND) : 0);
    auto fetch = [&](u32 row) { next.load(source, 3 * row, 3 * row + 3); };
    const u32 before[4] = {edge.x, edge.y, edge.z, edge.w};
    for (u32 k = 0; k < 4; k++)
      v[k] = (columns.penalty[k] ? FAR : min(before[k], FAR) & ~(LABELS - 1)) | Columns::label(k);
    if (reports) now.save_row_above(above);
    __syncwarp();
    if (now.is_weighed())
      UP ? now.template sweep_up<GUIDED>(v, columns, fetch)
         : now.template sweep_down<GUIDED>(v, columns, fetch);
    else
      UP ? now.template sweep_up<false>(v, columns, fetch)
         : now.template sweep_down<false>(v, columns, fetch);

    edge = {v[0], v[1], v[2], v[3]};
    if (Columns::owned()) s.edges[i % 2][slot] = edge;
    __syncthreads();
    if (has_neighbour) edge = s.edges[i % 2][slot];
    // Each byte is a label less the lane's own, which is a move of at most BAND either way.
    const u32 labels =
        __byte_perm(__byte_perm(v[0], v[1], 0x40), __byte_perm(v[2], v[3], 0x40), 0x5410);
    const u32 own = Columns::label(0) * 0x01010101 + 0x03020100;
    if (reports) *reinterpret_cast<u32*>(moves) = (labels | 0x80808080) - own ^ 0x80808080;
    above += stride, moves += stride;
  };
  for (u32 i = first; i < last; i += 2) {
    sweep(i, even, odd);
    if (i + 1 == last) break;
    sweep(i + 1, odd, even);
  }
  for (u32 k = 0; k < 4; k++) v[k] = min(v[k], FAR) & ~(LABELS - 1) | tag;
  if (reports) store_volatile(stage_costs(team, UP, stage) + x, {v[0], v[1], v[2], v[3]});
}

// Every block finds the cheapest column of the row where the sweeps meet.
DEVICE Choice meet(const Team& team, SweepScratch& s) {
  auto costs = [&](bool up) {
    return stage_costs(team, up, (max(half_bands(team, up), 1u) - 1) / team.p.stage_bands);
  };
  const u32 *from_top = costs(false), *from_bottom = costs(true);
  Choice best = NO_CHOICE;
#pragma unroll 2
  for (i32 x = team.origin() + threadIdx.x * 4; x < team.hi; x += THREADS * 4) {
    const uint4 a = *reinterpret_cast<const uint4*>(from_top + x);
    const uint4 b = *reinterpret_cast<const uint4*>(from_bottom + x);
    const u32 top[4] = {a.x, a.y, a.z, a.w}, bottom[4] = {b.x, b.y, b.z, b.w};
    for (u32 k = 0; k < 4; k++)
      if (team.inside(x + k)) best = min(best, choice(top[k] / LABELS + bottom[k] / LABELS, x + k));
  }
  best = least_in_warp(best);
  if (lane_id() == 0) s.choices[team.warp] = best;
  __syncthreads();
  for (u32 w = 0; w < WARPS; w++) best = min(best, s.choices[w]);
  return best;
}

// Follows the moves outwards from the middle, half of the block each way. The barriers hand the
// fetched moves to the one thread that walks them, and its position back to the others.
DEVICE void find_joints(const Team& team, i32 x, SweepScratch& s, Joints& joints) {
  constexpr u32 HALF = THREADS / 2, VECTORS = REACH_WIDTH / 16;
  const bool up = threadIdx.x >= HALF;
  const u32 middle = half_bands(team, false), thread = threadIdx.x % HALF;
  // A block with one band needs the seam only that far.
  u32 count = half_bands(team, up);
  if (team.p.team >= team.bands)
    count = min(count, u32(max(0, up ? i32(team.rank + 1 - middle) : i32(middle - team.rank))));
  if (threadIdx.x == 0) joints[middle] = x;
  for (u32 done = 0;;) {
    const i32 left = (x - REACH_WIDTH / 2 + 8) & ~15;
    const u32 fetched = min(REACH_BANDS, count - done);
    uint4 moves[REACH_BANDS * VECTORS / HALF] = {};
#pragma unroll
    for (u32 j = 0; j < REACH_BANDS * VECTORS / HALF; j++) {
      u32 i = thread / VECTORS + j * (HALF / VECTORS), from = left + thread % VECTORS * 16;
      u32 band = up ? middle + done + i : middle - 1 - done - i;
      if (i < fetched && from < team.pitch())
        moves[j] = *reinterpret_cast<const uint4*>(team.table(team.p.moves, band) + from);
    }
#pragma unroll
    for (u32 j = 0; j < REACH_BANDS * VECTORS / HALF; j++)
      s.moves[up][thread / VECTORS + j * (HALF / VECTORS)][thread % VECTORS] = moves[j];
    __syncthreads();
    if (thread == 0) {
      u32 at = x - left;
      for (u32 i = 0; i < fetched && at < REACH_WIDTH; i++) {
        at += reinterpret_cast<const i8*>(s.moves[up][i])[at];
        done++;
        joints[up ? middle + done : middle - done] = left + at;
      }
      s.heads[up][0] = left + at, s.heads[up][1] = done;
    }
    if (!__syncthreads_or(thread == 0 && done < count)) return;
    x = s.heads[up][0], done = s.heads[up][1];
  }
}

// Returns the seam's cost and middle column, and fills in `joints` unless there is no seam.
template <bool BACKWARD, bool GUIDED>
DEVICE Choice search_exact(Team& team, u32 tag, bool hard, SweepScratch& s, Joints& joints) {
  const CarveParams& p = team.p;
  const u32 strips = (team.hi - team.origin() + p.strip_owns - 1) / p.strip_owns;
  for (u32 stage = 0; stage < p.stages; stage++)
    for (u32 task = team.rank; task < 2 * strips; task += p.team) {
      if (task % 2)
        sweep_strip<BACKWARD, GUIDED, true>(team, task / 2, stage, tag, hard, s);
      else
        sweep_strip<BACKWARD, GUIDED, false>(team, task / 2, stage, tag, hard, s);
    }
  team.barrier();
  Choice best = meet(team, s);
  if (best < NO_CHOICE) find_joints(team, best & 0xffff, s, joints);
  return best;
}
