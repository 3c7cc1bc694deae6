// Cuts several seams out of the planes at once. The team's warps share the seams' bands to trace,
// and after a team barrier, the rows to close up.
#pragma once
#include "pass.cuh"
#include "trace.cuh"

// crossing(band, x) gives a seam's joints.
template <bool BACKWARD, bool GUIDED, typename Cross>
DEVICE void trace_several(const Team& team, const Pass& pass, u32 count, Found found,
                          Cross crossing) {
  const u32 tasks = count * team.bands();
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

// A warp moves a stretch of columns at a time, in four chunks of 32.
constexpr i32 STRETCH = 4 * 32;
static_assert(STRETCH <= MARGIN);

// How far a lane's four columns of the stretch from `left` must reach for their new pixels: a byte
// for each. Lane i holds the ith seam's column once the seams to its left are gone.
DEVICE u32 shifts_in(i32 left, i32 gap) {
  const u32 before = __popc(__ballot_sync(ALL_LANES, gap < left));
  const u32 through = __popc(__ballot_sync(ALL_LANES, gap < left + STRETCH));
  u32 shifts = before * 0x01010101;
#pragma unroll 1
  for (u32 i = before; i < through; i++) {
    const u32 unmoved = (__shfl_sync(ALL_LANES, gap, i) - left - lane_id() + 31) / 32;
    shifts += __funnelshift_lc(0, 0x01010101, 8 * unmoved);
  }
  return shifts;
}

// A warp moves one side of a row inwards over `count` seams: the right side if WAY is 1, and the
// left if it is -1. It starts at the innermost seam, so nothing is overwritten before it is read.
// Its writes are aligned, since those of part of a sector are slow.
//
// Lane i holds the ith seam from the inside. The left side is worked as a mirror image.
template <bool BACKWARD, bool GUIDED, i32 WAY>
DEVICE void compact_side(const Team& team, u32 y, u32 count, i32 seam) {
  // The number of stretches in flight. Registers bound it.
  constexpr i32 DEPTH = 16 / (1 + BACKWARD + GUIDED);
  auto mirrored = [](i32 x) { return WAY > 0 ? x : ~x; };
  const i32 gap = lane_id() < count ? mirrored(seam) - lane_id() : 2 * LONGEST_CARVED_SIDE;
  u32* pixels = team.row(team.p.planes.pixels, y);
  u16* energy = team.row(team.p.planes.energy, y);
  // The column that repeats the edge moves with it.
  const i32 last = mirrored(WAY > 0 ? team.hi : team.lo - 1) - count;
  const i32 first = __shfl_sync(ALL_LANES, gap, 0) & ~31;
  for (i32 left = first; left <= last; left += DEPTH * STRETCH) {
    const i32 x = mirrored(left + lane_id());
    // Left unset, these would be given registers for the whole carve.
    u32 colours[DEPTH][4] = {}, energies[DEPTH][4] = {}, weights[DEPTH][4] = {};
#pragma unroll
    for (i32 i = 0; i < DEPTH; i++) {
      if (i * STRETCH > last - left) break;
      const u32 shifts = shifts_in(left + i * STRETCH, gap);
      for (i32 k = 0; k < 4; k++) {
        const i32 from = x + WAY * i32(channel(shifts, k)), on = i * STRETCH + 32 * k;
        colours[i][k] = (pixels + from)[WAY * on];
        if (BACKWARD) energies[i][k] = (energy + from)[WAY * on];
        if (GUIDED) weights[i][k] = team.weight(from, y)[WAY * i32(weight_offset(on, 0, 0))];
      }
    }
    __syncwarp();
#pragma unroll
    for (i32 i = 0; i < DEPTH; i++) {
      if (i * STRETCH > last - left) break;
      for (i32 k = 0; k < 4; k++) {
        const i32 on = i * STRETCH + 32 * k;
        (pixels + x)[WAY * on] = colours[i][k];
        if (BACKWARD) (energy + x)[WAY * on] = energies[i][k];
        if (GUIDED) team.weight(x, y)[WAY * i32(weight_offset(on, 0, 0))] = weights[i][k];
      }
    }
  }
  __syncwarp();
}

// The columns of the widest space between seams stay where they are. Returns how many seams lie to
// its left.
DEVICE u32 seams_before_widest_space(const Team& team, const Pass& pass, u32 count) {
  const u32 place = min(lane_id(), count - 1);
  const u32 space = pass.seams[place].x - (place ? pass.seams[place - 1].x : team.lo);
  const Choice widest = ~least_in_warp(~choice(space, place));
  return team.hi - pass.seams[count - 1].x > widest >> 16 ? count : u16(widest);
}

template <bool BACKWARD, bool GUIDED>
DEVICE void cut_several(Team& team, const Pass& pass, u32 count) {
  const u32 on_left = seams_before_widest_space(team, pass, count), on_right = count - on_left;
  const i32 lo = team.lo + on_left, hi = team.hi - on_right;
  const Taken own = pass.seams[min(lane_id(), count - 1)];
  auto seam_in = [&](u32 y) { return column_of(team, own, team.taken, min(y, team.p.height - 1)); };
  u32 coming = seam_in(team.team_warp());
  for (u32 y = team.team_warp(); y < team.p.height; y += team.team_warps()) {
    const i32 seam = team.lo + coming;
    coming = seam_in(y + team.team_warps());
    const i32 rightwards = __shfl_sync(ALL_LANES, seam, on_left + lane_id());
    const i32 leftwards = __shfl_sync(ALL_LANES, seam, on_left - 1 - lane_id());
    compact_side<BACKWARD, GUIDED, 1>(team, y, on_right, rightwards);
    compact_side<BACKWARD, GUIDED, -1>(team, y, on_left, leftwards);
    u32* pixels = team.row(team.p.planes.pixels, y);
    if (seam == team.lo) pixels[lo - 1] = pixels[lo];
    if (seam == team.hi - 1) pixels[hi] = pixels[hi - 1];
  }
  team.lo = lo, team.hi = hi, team.taken += count;
}
