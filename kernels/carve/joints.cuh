// From what an exact sweep leaves to seams' joints: those of the cheapest seam, or for a pass of
// several, those of the cheapest through each column of the middle row.
//
// A walk through the moves is a chain of dependent reads, so a block first fetches those within
// reach into shared memory. Half of it goes up from the middle, and half down.
#pragma once
#include "pass.cuh"
#include "sweep.cuh"

constexpr u32 HALF_BLOCK = THREADS / 2;
// The bands of moves that are fetched at once, and their width. Shared memory bounds the product.
constexpr u32 REACH_BANDS = 40;
constexpr i32 REACH_WIDTH = 256;
// The move of a path whose cost a table could not hold.
constexpr i8 UNSURE_MOVE = -128;

struct Reach {
  uint4 moves[2][REACH_BANDS][REACH_WIDTH / 16];
  Choice choices[WARPS];
  // Where each half's walk stands, and the bands behind it.
  u32 heads[2][2];
  u16 tops[HALF_BLOCK];
};

// Whether a thread walks through the bands of the sweep up, which lie below the middle.
DEVICE bool walks_below() { return threadIdx.x >= HALF_BLOCK; }

// The band that a walk from the middle comes to after `done` others, and the joint beyond it.
DEVICE u32 band_to_walk(const Team& team, u32 done) {
  return walks_below() ? team.middle() + done : team.middle() - 1 - done;
}
DEVICE u32 joint_beyond(const Team& team, u32 done) {
  return band_to_walk(team, done) + walks_below();
}

// Fetches the moves of `count` bands, after the first `done`, from column `left` on.
DEVICE void fetch_moves(const Team& team, u32 done, u32 count, i32 left, Reach& reach) {
  constexpr u32 VECTORS = REACH_WIDTH / 16, AT_ONCE = HALF_BLOCK / VECTORS;
  static_assert(REACH_BANDS % AT_ONCE == 0);
  const u32 row = threadIdx.x % HALF_BLOCK / VECTORS, vector = threadIdx.x % VECTORS;
  const u32 from = left + vector * 16;
  uint4 moves[REACH_BANDS / AT_ONCE] = {};
#pragma unroll
  for (u32 j = 0; j < REACH_BANDS / AT_ONCE; j++) {
    if (row + j * AT_ONCE >= count || from >= u32(team.pitch())) continue;
    const i8* band = team.table(team.p.moves, band_to_walk(team, done + row + j * AT_ONCE));
    moves[j] = *reinterpret_cast<const uint4*>(band + from);
  }
#pragma unroll
  for (u32 j = 0; j < REACH_BANDS / AT_ONCE; j++)
    reach.moves[walks_below()][row + j * AT_ONCE][vector] = moves[j];
}

DEVICE i8 fetched_move(const Reach& reach, u32 band, u32 at) {
  return reinterpret_cast<const i8*>(reach.moves[walks_below()][band])[at];
}

// The costs that one of the sweeps left at the middle.
DEVICE const u32* middle_costs(const Team& team, bool up, u32 stage_bands) {
  return stage_costs(team, up, (max(team.half_bands(up), 1u) - 1) / stage_bands);
}

// Every block finds the cheapest column of the middle row.
DEVICE Choice meet(const Team& team, u32 stage_bands, Reach& reach) {
  const u32* from_top = middle_costs(team, false, stage_bands);
  const u32* from_bottom = middle_costs(team, true, stage_bands);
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
  if (lane_id() == 0) reach.choices[team.warp] = best;
  __syncthreads();
  for (u32 w = 0; w < WARPS; w++) best = min(best, reach.choices[w]);
  return best;
}

// Follows the seam through column `x` of the middle row, and says whether it could. It cannot only
// if it MAY_BE_UNSURE. The barriers hand the fetched moves to the one thread that walks them, and
// its position back to the others.
template <bool MAY_BE_UNSURE>
DEVICE bool find_joints(const Team& team, i32 x, Reach& reach, Joints& joints) {
  const bool below = walks_below(), walks = threadIdx.x % HALF_BLOCK == 0;
  u32 count = team.half_bands(below);
  // A block with one band needs the seam only that far, unless all must agree that it is sure.
  if (team.p.team >= team.bands() && !MAY_BE_UNSURE) {
    const i32 needed = below ? team.rank + 1 - team.middle() : team.middle() - team.rank;
    count = min(count, u32(max(0, needed)));
  }
  if (threadIdx.x == 0) joints[team.middle()] = x;
  bool unsure = false;
  for (u32 done = 0;;) {
    const i32 left = (x - REACH_WIDTH / 2 + 8) & ~15;
    const u32 fetched = min(REACH_BANDS, count - done);
    fetch_moves(team, done, fetched, left, reach);
    __syncthreads();
    if (walks) {
      u32 at = x - left;
      for (u32 i = 0; i < fetched && at < REACH_WIDTH && !unsure; i++, done++) {
        const i8 move = fetched_move(reach, i, at);
        unsure = MAY_BE_UNSURE && move == UNSURE_MOVE;
        at += move;
        joints[joint_beyond(team, done)] = left + at;
      }
      reach.heads[below][0] = left + at, reach.heads[below][1] = done;
    }
    if (MAY_BE_UNSURE && __syncthreads_or(unsure)) return false;
    if (!__syncthreads_or(walks && done < count)) return true;
    x = reach.heads[below][0], done = reach.heads[below][1];
  }
}

DEVICE u16* joint_row(const Team& team, u32 joint) {
  return team.table(team.p.joints, joint, team.bands() + 1);
}

// Walks from column `start` to an edge, and records the joints. All threads' starts lie near the
// middle of the reach that begins at `left`. The barriers guard the fetched moves.
DEVICE u32 walk_to_end(const Team& team, i32 start, bool walks, i32 left, Reach& reach) {
  const u32 count = team.half_bands(walks_below());
  u32 x = start;
  for (u32 done = 0; done < team.half_bands(true); done += REACH_BANDS) {
    const u32 fetched = min(REACH_BANDS, count - min(done, count));
    __syncthreads();
    fetch_moves(team, done, fetched, left, reach);
    __syncthreads();
    u16* joint = joint_row(team, joint_beyond(team, done)) + start;
    for (u32 i = 0; walks && i < fetched;
         i++, joint += walks_below() ? team.pitch() : -team.pitch()) {
      if (x - left < REACH_WIDTH)
        x += fetched_move(reach, i, x - left);
      else
        x += team.table(team.p.moves, band_to_walk(team, done + i))[x];
      *joint = x;
    }
  }
  return x;
}

// Lists the cheapest seam through each column of the middle row: a block to HALF_BLOCK columns.
DEVICE void list_exact_seams(const Team& team, const Listing& listing, Reach& reach) {
  const u32* from_top = middle_costs(team, false, team.p.stage_bands);
  const u32* from_bottom = middle_costs(team, true, team.p.stage_bands);
  const u32 thread = threadIdx.x % HALF_BLOCK;
  for (i32 first = team.lo + team.rank * HALF_BLOCK; first < team.hi;
       first += team.p.team * HALF_BLOCK) {
    const i32 own = min(first + i32(thread), team.hi - 1);
    const u32 cost = min(from_top[own] / LABELS + from_bottom[own] / LABELS, UNREACHABLE);
    // The moves from a column that no seam reaches lead anywhere, so its walk is not made.
    const i32 left = (first - (REACH_WIDTH - i32(HALF_BLOCK)) / 2 + 8) & ~15;
    const u32 end = walk_to_end(team, own, cost < UNREACHABLE, left, reach);
    if (!walks_below()) reach.tops[thread] = end, joint_row(team, team.middle())[own] = own;
    __syncthreads();
    if (team.warp >= WARPS / 2) listing.add(team, {choice(cost, own), reach.tops[thread], end});
  }
}

// Where the listed seam through column `x` of the middle row enters and leaves a band.
DEVICE Crossing exact_crossing(const Team& team, u32 band, u32 x) {
  return {joint_row(team, band)[x], joint_row(team, band + 1)[x]};
}
