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

// Waits for the costs that the last stage left in a lane's columns.
DEVICE uint4 await_costs(const Team& team, const u32* costs, i32 x, u32 tag) {
  if (x < team.origin() || x >= team.hi) return {};
  uint4 v;
  do {
    v = load_volatile(costs + x);
  } while (((v.x ^ tag) | (v.y ^ tag) | (v.z ^ tag) | (v.w ^ tag)) % LABELS);
  return v;
}

// One block, one stage. The barrier publishes a band's edges; two buffers save a second one.
template <bool BACKWARD, bool GUIDED, bool UP>
DEVICE void sweep_strip(const Team& team, u32 strip, u32 stage, u32 tag, bool hard,
                        SweepScratch& s) {
  const CarveParams& p = team.p;
  const u32 first = stage * p.stage_bands, last = min(first + p.stage_bands, half_bands(team, UP));
  if (first >= last) return;
  const i32 left = team.origin() + strip * p.strip_owns;
  const i32 window = left - p.strip_halo + team.warp * WINDOW_OWNS;
  const u32 slot = team.warp * WINDOW_OWNS / 4 + lane_id();
  if (team.warp >= p.strip_warps || window + i32(WINDOW_HALO) >= team.hi ||
      window + i32(WINDOW_HALO + WINDOW_OWNS) <= team.lo) {
    for (u32 i = first; i < last; i++) __syncthreads();
    return;
  }
  const Columns columns(team, window + lane_id() * 4, OUTSIDE, hard);
  const i32 x = columns.x;
  const bool reports = Columns::owned() && x >= left && x < min(left + i32(p.strip_owns), team.hi);
  const bool has_neighbour = slot >= WINDOW_HALO / 4 && x >= team.origin() && x < team.hi &&
                             slot < (WINDOW_HALO + p.strip_warps * WINDOW_OWNS) / 4;
  auto band_at = [&](u32 i) { return UP ? team.bands - 1 - i : i; };

  Band<BACKWARD, GUIDED> now, next;
  next.load(team, band_at(first), x);
  uint4 edge = stage ? await_costs(team, stage_costs(team, UP, stage - 1), x, tag) : uint4{};
  for (u32 i = first; i < last; i++) {
    now = next;
    if (i + 1 < last) next.load(team, band_at(i + 1), x);
    Values v = {edge.x, edge.y, edge.z, edge.w};
    for (u32 k = 0; k < 4; k++)
      v[k] = (columns.penalty[k] ? FAR : min(v[k], FAR) & ~(LABELS - 1)) | Columns::label(k);
    if (reports) now.save_row_above(team, band_at(i), x);
    if (UP)
      now.sweep_up(v, columns);
    else
      now.sweep_down(v, columns);

    edge = {v[0], v[1], v[2], v[3]};
    if (Columns::owned()) s.edges[i % 2][slot] = edge;
    if (reports) {
      u32 moves = 0;
      for (u32 k = 0; k < 4; k++) moves |= (v[k] % LABELS - Columns::label(k) & 255) << 8 * k;
      *reinterpret_cast<u32*>(team.table(p.moves, band_at(i)) + x) = moves;
    }
    if (reports && i + 1 == last) {
      for (u32 k = 0; k < 4; k++) v[k] = min(v[k], FAR) & ~(LABELS - 1) | tag;
      store_volatile(stage_costs(team, UP, stage) + x, {v[0], v[1], v[2], v[3]});
    }
    __syncthreads();
    if (has_neighbour && i + 1 < last) edge = s.edges[i % 2][slot];
  }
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
