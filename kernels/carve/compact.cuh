// Cuts several seams out of the planes at once. A block takes every `team`-th band: its warps share
// the seams to trace, and then the rows to close up. The barriers guard `Traces`.
#pragma once
#include "pass.cuh"
#include "trace.cuh"

// A warp has this many loads of 32 columns in flight, which keeps its multiprocessor's bus busy.
constexpr i32 COMPACTED_CHUNKS = 16;

// Tells a warp where columns go, 32 at a time from left to right. Lane i holds the ith seam.
struct Gaps {
  i32 own, next;
  u32 passed = 0;

  DEVICE explicit Gaps(i32 seam) : own(seam), next(__shfl_sync(ALL_LANES, seam, 0)) {}

  // The new column of the lane's pixel in the chunk from `left`, or -1 if a seam takes it.
  DEVICE i32 destination(i32 left) {
    const i32 x = left + lane_id();
    i32 to = x - passed;
    while (next < left + 32) {
      to = x == next ? -1 : to - (x > next && to >= 0);
      passed++;
      next = passed < 32 ? __shfl_sync(ALL_LANES, own, passed) : NO_SEAM;
    }
    return to;
  }

  static constexpr i32 NO_SEAM = 1 << 30;
};

// A warp moves a row's pixels leftwards over the seams. It goes from left to right, so nothing is
// overwritten before it is read.
template <bool BACKWARD, bool GUIDED>
DEVICE void compact_row(const Team& team, u32 y, u32 count, i32 seam) {
  u32* pixels = team.row(team.p.planes.pixels, y);
  u16* energy = team.row(team.p.planes.energy, y);
  Gaps gaps(seam);
  // Column `hi` repeats the edge, and moves with it.
  for (i32 left = gaps.next & ~31; left <= team.hi; left += 32 * COMPACTED_CHUNKS) {
    // Left unset, these would be given registers for the whole carve.
    u32 colours[COMPACTED_CHUNKS] = {}, energies[COMPACTED_CHUNKS] = {},
        weights[COMPACTED_CHUNKS] = {};
#pragma unroll
    for (i32 j = 0; j < COMPACTED_CHUNKS; j++) {
      const i32 x = left + 32 * j + lane_id();
      if (x > team.hi) continue;
      colours[j] = pixels[x];
      if (BACKWARD) energies[j] = energy[x];
      if (GUIDED) weights[j] = *team.weight(x, y);
    }
    __syncwarp();
#pragma unroll
    for (i32 j = 0; j < COMPACTED_CHUNKS; j++) {
      const i32 to = gaps.destination(left + 32 * j);
      if (to < 0 || left + 32 * j + i32(lane_id()) > team.hi) continue;
      pixels[to] = colours[j];
      if (BACKWARD) energy[to] = energies[j];
      if (GUIDED) *team.weight(to, y) = weights[j];
    }
  }
  const i32 hi = team.hi - count;
  __syncwarp();
  if (seam == team.lo) pixels[team.lo - 1] = pixels[team.lo];
  if (seam == team.hi - 1) pixels[hi] = pixels[hi - 1];
}

// crossing(band, x) gives a seam's joints.
template <bool BACKWARD, bool GUIDED, typename Cross>
DEVICE void cut_several(Team& team, const Pass& pass, u32 count, Found found, Traces& traces,
                        Cross crossing) {
  for (u32 band = team.rank; band < team.bands; band += team.p.team) {
    if (band != team.rank) __syncthreads();
    for (u32 place = team.warp; place < count; place += WARPS) {
      const Taken seam = pass.seams[place];
      const auto [entry, exit] = crossing(band, seam.x);
      const u32 column = trace<BACKWARD, GUIDED>(team, band, entry, exit, found);
      const u32 y = band * BAND + lane_id();
      if (lane_id() < BAND) traces[place][lane_id()] = column;
      if (lane_id() < BAND && y < team.p.height)
        team.column(y, team.taken + seam.order) = column - team.lo - seam.earlier_to_left;
    }
    __syncthreads();
    for (u32 row = team.warp; row < BAND && band * BAND + row < team.p.height; row += WARPS) {
      const i32 seam = lane_id() < count ? traces[lane_id()][row] : Gaps::NO_SEAM;
      compact_row<BACKWARD, GUIDED>(team, band * BAND + row, count, seam);
    }
  }
  team.hi -= count, team.taken += count;
}

// Where, in row `y` of the picture as it now stands, the last pass's seam at `place` was.
DEVICE i32 gap_of(const Team& team, const Pass& pass, u32 count, u32 y, u32 place) {
  const Taken seam = pass.seams[place];
  return team.column(y, team.taken - count + seam.order) + seam.earlier_to_left - place;
}
