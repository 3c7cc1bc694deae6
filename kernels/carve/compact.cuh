// Cuts several seams out of the planes at once. The team's warps share the seams' bands to trace,
// and after a team barrier, the rows to close up.
#pragma once
#include "pass.cuh"
#include "trace.cuh"

// crossing(band, x) gives a seam's joints.
template <bool BACKWARD, bool GUIDED, typename Cross>
DEVICE void trace_several(const Team& team, const Pass& pass, u32 count, Found found,
                          Cross crossing) {
  const u32 tasks = count * team.bands;
  auto crossing_of = [&](u32 task) {
    task = min(task, tasks - 1);
    return crossing(task / count, pass.seams[task % count].x);
  };
  Crossing coming = crossing_of(team.team_warp());
  for (u32 task = team.team_warp(); task < tasks; task += team.team_warps()) {
    const auto [entry, exit] = coming;
    if (task + team.team_warps() < tasks) coming = crossing_of(task + team.team_warps());
    const Taken seam = pass.seams[task % count];
    const u32 band = task / count, y = band * BAND + lane_id();
    const u32 column = trace<BACKWARD, GUIDED>(team, band, entry, exit, found);
    if (lane_id() < BAND && y < team.p.height)
      team.column(y, team.taken + seam.order) = column - team.lo - seam.earlier_to_left;
  }
}

// A traced seam's column in row `y` of the picture that its pass searched, after `taken` others.
DEVICE u32 column_of(const Team& team, Taken seam, u32 taken, u32 y) {
  return team.column(y, taken + seam.order) + seam.earlier_to_left;
}

// A warp moves a stretch of COMPACTED_COLUMNS at a time, in four chunks of 32.
static_assert(COMPACTED_COLUMNS == 4 * 32);

// How far a lane's four columns of the stretch from `left` must reach for their new pixels: a byte
// for each. Lane i holds the ith seam's column once the seams to its left are gone.
DEVICE u32 shifts_in(i32 left, i32 gap) {
  const u32 before = __popc(__ballot_sync(ALL_LANES, gap < left));
  const u32 through = __popc(__ballot_sync(ALL_LANES, gap < left + i32(COMPACTED_COLUMNS)));
  u32 shifts = before * 0x01010101;
#pragma unroll 1
  for (u32 i = before; i < through; i++) {
    const u32 unmoved = (__shfl_sync(ALL_LANES, gap, i) - left - lane_id() + 31) / 32;
    shifts += __funnelshift_lc(0, 0x01010101, 8 * unmoved);
  }
  return shifts;
}

// A warp moves a row's pixels leftwards over the seams. It goes from left to right, so nothing is
// overwritten before it is read. Its writes are aligned, since those of part of a sector are slow.
template <bool BACKWARD, bool GUIDED>
DEVICE void compact_row(const Team& team, u32 y, u32 count, i32 seam) {
  // So many are in flight, which registers bound.
  constexpr i32 STRETCHES = 16 / (1 + BACKWARD + GUIDED), COLUMNS = COMPACTED_COLUMNS;
  const i32 gap = lane_id() < count ? seam - lane_id() : 2 * LONGEST_CARVED_SIDE;
  u32* pixels = team.row(team.p.planes.pixels, y);
  u16* energy = team.row(team.p.planes.energy, y);
  // Column `hi` repeats the edge, and moves with it.
  const i32 hi = team.hi - count;
  for (i32 left = __shfl_sync(ALL_LANES, seam, 0) & ~31; left <= hi; left += STRETCHES * COLUMNS) {
    const i32 x = left + lane_id();
    // Left unset, these would be given registers for the whole carve.
    u32 colours[STRETCHES][4] = {}, energies[STRETCHES][4] = {}, weights[STRETCHES][4] = {};
#pragma unroll
    for (i32 i = 0; i < STRETCHES; i++) {
      if (i * COLUMNS > hi - left) break;
      const u32 shifts = shifts_in(left + i * COLUMNS, gap);
      for (i32 k = 0; k < 4; k++) {
        const i32 from = x + channel(shifts, k), on = i * COLUMNS + 32 * k;
        colours[i][k] = (pixels + from)[on];
        if (BACKWARD) energies[i][k] = (energy + from)[on];
        if (GUIDED) weights[i][k] = team.weight(from, y)[weight_offset(on, 0, 0)];
      }
    }
    __syncwarp();
#pragma unroll
    for (i32 i = 0; i < STRETCHES; i++) {
      if (i * COLUMNS > hi - left) break;
      for (i32 k = 0; k < 4; k++) {
        const i32 on = i * COLUMNS + 32 * k;
        (pixels + x)[on] = colours[i][k];
        if (BACKWARD) (energy + x)[on] = energies[i][k];
        if (GUIDED) team.weight(x, y)[weight_offset(on, 0, 0)] = weights[i][k];
      }
    }
  }
  __syncwarp();
  if (seam == team.lo) pixels[team.lo - 1] = pixels[team.lo];
  if (seam == team.hi - 1) pixels[hi] = pixels[hi - 1];
}

template <bool BACKWARD, bool GUIDED>
DEVICE void cut_several(Team& team, const Pass& pass, u32 count) {
  const Taken own = pass.seams[min(lane_id(), count - 1)];
  auto seam_in = [&](u32 y) { return column_of(team, own, team.taken, min(y, team.p.height - 1)); };
  u32 coming = seam_in(team.team_warp());
  for (u32 y = team.team_warp(); y < team.p.height; y += team.team_warps()) {
    const i32 seam = team.lo + coming;
    coming = seam_in(y + team.team_warps());
    compact_row<BACKWARD, GUIDED>(team, y, count, seam);
  }
  team.hi -= count, team.taken += count;
}
