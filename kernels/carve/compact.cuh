// Cuts several seams out of the planes at once. The team's warps share the seams' bands to trace,
// and after a team barrier, the rows to close up.
#pragma once
#include "pass.cuh"
#include "trace.cuh"

// crossing(band, x) gives a seam's joints.
template <bool BACKWARD, bool GUIDED, typename Cross>
DEVICE void trace_several(const Team& team, const Pass& pass, u32 count, Found found,
                          Cross crossing) {
  for (u32 task = team.team_warp(); task < count * team.bands; task += team.team_warps()) {
    const Taken seam = pass.seams[task % count];
    const u32 band = task / count, y = band * BAND + lane_id();
    const auto [entry, exit] = crossing(band, seam.x);
    const u32 column = trace<BACKWARD, GUIDED>(team, band, entry, exit, found);
    if (lane_id() < BAND && y < team.p.height)
      team.column(y, team.taken + seam.order) = column - team.lo - seam.earlier_to_left;
  }
}

// A traced seam's column in row `y` of the picture that its pass searched, after `taken` others.
DEVICE u32 column_of(const Team& team, Taken seam, u32 taken, u32 y) {
  return team.column(y, taken + seam.order) + seam.earlier_to_left;
}

// A warp has so many chunks of 32 columns in flight, which keeps its multiprocessor's bus busy.
constexpr i32 CHUNKS = 32;

// How far each of a lane's columns, `x` and every 32nd after it, must reach for its new pixel.
struct Shifts {
  u32 bytes[CHUNKS / 4] = {};

  // Lane i holds the ith seam's column once the seams to its left are gone.
  DEVICE Shifts(i32 x, u32 count, i32 gap) {
    for (u32 i = 0; i < count; i++) {
      const i32 unmoved = __shfl_sync(ALL_LANES, gap, i) - x + 31 >> 5;
      for (i32 word = 0; word < CHUNKS / 4; word++)
        bytes[word] += __funnelshift_lc(0, 0x01010101, max(8 * unmoved - 32 * word, 0));
    }
  }

  DEVICE u32 operator[](u32 chunk) const { return channel(bytes[chunk / 4], chunk % 4); }
};

// A warp moves a row's pixels leftwards over the seams. It goes from left to right, so nothing is
// overwritten before it is read. Its writes are aligned, since those of part of a sector are slow.
template <bool BACKWARD, bool GUIDED>
DEVICE void compact_row(const Team& team, u32 y, u32 count, i32 seam) {
  u32* pixels = team.row(team.p.planes.pixels, y);
  u16* energy = team.row(team.p.planes.energy, y);
  // Column `hi` repeats the edge, and moves with it.
  const i32 hi = team.hi - count;
  for (i32 left = __shfl_sync(ALL_LANES, seam, 0) & ~31; left <= hi; left += 32 * CHUNKS) {
    const i32 x = left + lane_id();
    const Shifts shifts(x, count, seam - lane_id());
    // Left unset, these would be given registers for the whole carve.
    u32 colours[CHUNKS] = {}, energies[CHUNKS] = {}, weights[CHUNKS] = {};
#pragma unroll
    for (i32 j = 0; j < CHUNKS; j++) {
      if (32 * j > hi - x) continue;
      colours[j] = (pixels + x + shifts[j])[32 * j];
      if (BACKWARD) energies[j] = (energy + x + shifts[j])[32 * j];
      if (GUIDED) weights[j] = team.weight(x + shifts[j], y)[weight_offset(32 * j, 0, 0)];
    }
    __syncwarp();
#pragma unroll
    for (i32 j = 0; j < CHUNKS; j++) {
      if (32 * j > hi - x) continue;
      (pixels + x)[32 * j] = colours[j];
      if (BACKWARD) (energy + x)[32 * j] = energies[j];
      if (GUIDED) team.weight(x, y)[weight_offset(32 * j, 0, 0)] = weights[j];
    }
  }
  __syncwarp();
  if (seam == team.lo) pixels[team.lo - 1] = pixels[team.lo];
  if (seam == team.hi - 1) pixels[hi] = pixels[hi - 1];
}

template <bool BACKWARD, bool GUIDED>
DEVICE void cut_several(Team& team, const Pass& pass, u32 count) {
  const Taken own = pass.seams[min(lane_id(), count - 1)];
  for (u32 y = team.team_warp(); y < team.p.height; y += team.team_warps())
    compact_row<BACKWARD, GUIDED>(team, y, count, team.lo + column_of(team, own, team.taken, y));
  team.hi -= count, team.taken += count;
}
