// A team is the blocks that carve one picture. This is one block's view of it.
//
// Columns are those of the planes, in which the picture spans [lo, hi). Columns lo - 1 and hi
// repeat the edge pixels. Rows above and below the picture are zero, so they cost nothing, and
// every band is whole. Band b steps from row b * BAND - 1 to row b * BAND + BAND - 1.
#pragma once
#include "../instructions.cuh"

// A module whose seams pay for turning says so before it includes this. In the others that cost is
// a constant 0, and takes no instruction.
#ifndef RIGID
#define RIGID false
#endif

// Even ranks sweep down and odd ones up. Each pair of multiprocessors shares an instruction cache
// that holds only one direction's loop, so a pair takes ranks of one kind while they last.
DEVICE u32 claim_rank(TeamState& state, u32 team) {
  __shared__ u32 claimed;
  if (threadIdx.x == 0) {
    auto claim = [&](u32 odd) { return 2 * atomicAdd(&state.ranks[odd], 1) + odd; };
    const u32 odd = multiprocessor_id() / 2 % 2, rank = claim(odd);
    claimed = rank < team ? rank : claim(!odd);
  }
  __syncthreads();
  return __shfl_sync(ALL_LANES, claimed, 0);
}

struct Team {
  const CarveParams& p;
  u32 picture, rank;
  // Broadcast, so that the compiler knows that a branch on it keeps the warp together.
  u32 warp;
  // The seams cut so far.
  u32 taken;
  i32 lo, hi;
  u32 arrivals = 0;

  DEVICE explicit Team(const CarveParams& params)
      : p(params),
        picture(blockIdx.x / params.team),
        rank(params.team > 1 ? claim_rank(params.teams[picture], params.team) : 0),
        warp(__shfl_sync(ALL_LANES, warp_id(), 0)),
        taken(__shfl_sync(ALL_LANES, params.teams[picture].taken, 0)),
        lo(MARGIN + __shfl_sync(ALL_LANES, params.teams[picture].shift, 0)),
        hi(lo + params.width - taken) {}

  DEVICE TeamState& state() const { return p.teams[picture]; }
  DEVICE u32 bands() const { return p.planes.rows / BAND; }
  DEVICE u32 turn() const { return RIGID ? p.turn : 0; }
  DEVICE i32 pitch() const { return p.planes.pitch; }
  DEVICE bool inside(i32 x) const { return x >= lo && x < hi; }
  // The first column of the 16-byte vector that holds column `lo`.
  DEVICE i32 origin() const { return lo & ~3; }
  // The exact search sweeps down through the bands before this one, and up through the rest.
  DEVICE u32 middle() const { return bands() / 2; }
  DEVICE u32 half_bands(bool up) const { return (bands() + up) / 2; }
  // The warp's number in the team. Neighbouring numbers are in different blocks.
  DEVICE u32 team_warp() const { return warp * p.team + rank; }
  DEVICE u32 team_warps() const { return WARPS * p.team; }
  // The band that a sweep comes to after `crossed` others.
  DEVICE u32 band_after(u32 crossed, bool up) const { return up ? bands() - 1 - crossed : crossed; }

  template <typename T>
  DEVICE T* row(T* plane, i32 y) const {
    return plane + (u64(picture) * p.planes.rows + (y + 1)) * p.planes.pitch;
  }
  DEVICE u8* weight(u32 x, u32 y) const {
    return row(p.planes.weights, -1) + weight_offset(x, y, pitch());
  }
  // Row `index` of a table that has `count` rows for each picture.
  template <typename T>
  DEVICE T* table(T* tables, u32 index, u32 count) const {
    return tables + (u64(picture) * count + index) * p.planes.pitch;
  }
  template <typename T>
  DEVICE T* table(T* tables, u32 band) const {
    return table(tables, band, bands());
  }
  // Where a seam was in a row of the picture as it then stood.
  DEVICE u16& column(u32 y, u32 seam) const {
    return p.columns[(u64(picture) * p.height + y) * p.seams + seam];
  }

  // Waits for the whole team and makes its writes visible. Teams of several blocks are launched
  // cooperatively, so all of them are resident.
  DEVICE void barrier() {
    __syncthreads();
    if (p.team == 1) return;
    arrivals += p.team;
    if (threadIdx.x == 0) {
      increment_release(&state().arrivals);
      while (i32(load_acquire(&state().arrivals) - arrivals) < 0) {
      }
    }
    __syncthreads();
  }
};

// A seam's cost << 16 | a column: the least is the leftmost cheapest.
using Choice = u64;
constexpr Choice NO_CHOICE = u64(UNREACHABLE) << 16;

DEVICE Choice choice(u32 cost, u32 x) { return u64(cost) << 16 | x; }

DEVICE Choice least_in_warp(Choice c) {
  for (u32 step = 16; step; step /= 2) c = min(c, __shfl_xor_sync(ALL_LANES, c, step));
  return c;
}

// The tallest picture has this many bands.
constexpr u32 MAX_BANDS = 4096;
// The seam's column at the top of each band, and under the last.
using Joints = u16[MAX_BANDS + 1];

// A seam's two joints with one band.
struct Crossing {
  u32 entry, exit;
};
