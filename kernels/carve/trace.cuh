// Traces a seam through one band, between its known joints.
#pragma once
#include "band.cuh"

// How a pass's seams were found.
struct Found {
  // By NCSC's steps, and with the bars in place.
  bool greedy, hard;
};

// One warp, a column to a lane. No path between the joints strays over 9 columns from their
// midpoint. Returns the seam's column in the band's row `lane`.
template <bool BACKWARD, bool GUIDED>
DEVICE u32 trace(const Team& team, u32 band, i32 entry, i32 exit, Found found) {
  const Planes& planes = team.p.planes;
  const i32 left = (entry + exit) / 2 - 16, x = left + lane_id(), top = band * BAND;
  u32 cells[BAND + 1], weights[BAND];
  __syncwarp();
  cells[0] = BACKWARD ? 0 : team.table(team.p.above, band)[x];
#pragma unroll
  for (i32 i = 0; i < BAND; i++) {
    const i32 at = i * team.pitch() + x;
    cells[i + 1] = BACKWARD ? team.row(planes.energy, top)[at] : team.row(planes.pixels, top)[at];
    weights[i] = GUIDED ? team.weight(x, top)[weight_offset(0, i, team.pitch())] : 0;
  }

  // Upwards, each pixel notes its best step: 0 left, 1 straight, 2 right.
  u32 rest = x == exit ? 0 : UNREACHABLE, turns = 0;
#pragma unroll
  for (i32 i = BAND - 1; i >= 0; i--) {
    u32 straight = cells[i + 1], from_left = 0, from_right = 0;
    if (!BACKWARD) {
      u32 l = __shfl_up_sync(ALL_LANES, straight, 1), r = __shfl_down_sync(ALL_LANES, straight, 1);
      straight = difference(l, r);
      from_left = difference(cells[i], l), from_right = difference(cells[i], r);
    }
    from_left += team.turn(), from_right += team.turn();
    straight += (weights[i] & WEIGHT_MOST) * WEIGHT_UNIT;
    if (!team.inside(x) || (found.hard && weights[i] & BARRED)) straight = UNREACHABLE;
    if (!found.greedy) straight += rest;
    const u32 to_left = __shfl_up_sync(ALL_LANES, straight + from_right, 1);
    const u32 to_right = __shfl_down_sync(ALL_LANES, straight + from_left, 1);
    rest = min(min(to_left, straight), to_right);
    u32 turn = to_left == rest ? 0 : straight == rest ? 1 : 2;
    if (found.greedy && (straight == rest || (i == 0 && band == 0))) turn = 1;
    turns = turns << 2 | turn;
  }

  u32 at = entry - left, column = 0;
#pragma unroll
  for (u32 i = 0; i < BAND; i++) {
    at += (__shfl_sync(ALL_LANES, turns, at) >> 2 * i & 3) - 1;
    if (lane_id() == i) column = left + at;
  }
  return column;
}
