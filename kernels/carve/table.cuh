// Each band's table, for forward energy. For every column of its inner side, the one nearer the
// middle, it holds the cheapest way across the band from each of the 33 columns that can lead
// there. A sweep then crosses a band in one step, and a cut spoils only the columns beside it.
//
// Costs have 16 bits. Without weights or rigidity that is always enough. Otherwise TABLE_FULL
// stands for that much or more, bars included, and a seam that relies on one is not trusted.
//
// A block mends the tables of the bands that it cuts.
#pragma once
#include "band.cuh"

constexpr u32 TABLE_ENTRIES = 2 * BAND + 1;
constexpr u32 TABLE_FULL = 0xffff;
static_assert(TABLE_ENTRIES == 8 * TABLE_PLANES + 1);
static_assert(BAND * 2 * 4 * 255 < TABLE_FULL, "forward energy alone must fit");

// The number of lanes that build a table. Each holds the same number of its entries.
constexpr u32 BUILDERS = 6;
constexpr u32 BUILT_COLUMNS = WARPS * (32 / BUILDERS);
static_assert(BUILDERS * BUILDERS > TABLE_ENTRIES + 1, "neighbouring tables must not meet");
static_assert(BUILT_COLUMNS >= 2 * BAND + 6, "one build must cover what a cut spoils");

// What it costs to arrive in a column: from the left, straight on, and from the right.
struct alignas(8) Arrivals {
  u16 from[3];
};

// Those of each step across a band from its inner side, with a spare column at either end.
constexpr u32 STEP_COLUMNS = 80;
static_assert(STEP_COLUMNS >= BUILT_COLUMNS + BUILDERS * BUILDERS && STEP_COLUMNS % 16 == 0);
using TableSteps = Arrivals[BAND][STEP_COLUMNS + 2];

DEVICE uint4* table_plane(const Team& team, u32 band, u32 plane) {
  return reinterpret_cast<uint4*>(
      team.table(team.p.tables, band * TABLE_PLANES + plane, team.bands() * TABLE_PLANES));
}

// Costs the steps of the columns from `left` on: half a warp to a row. above(x) is the place of a
// pixel of the row above the band.
template <bool GUIDED, typename Above>
DEVICE void cost_steps(const Team& team, u32 band, Above above, i32 left, TableSteps& steps) {
  constexpr u32 EACH = STEP_COLUMNS / 16;
  const u32 i = threadIdx.x / 16, y = band * BAND + i;
  const i32 x = left + threadIdx.x % 16;
  const u32* row = team.row(team.p.planes.pixels, y) + x;
  u32 lefts[EACH] = {}, rights[EACH] = {}, ups[EACH] = {}, weights[EACH];
#pragma unroll
  for (i32 j = 0; j < EACH; j++) {
    weights[j] = BARRED;
    if (!team.inside(x + 16 * j)) continue;
    lefts[j] = row[16 * j - 1], rights[j] = row[16 * j + 1];
    ups[j] = *(i ? row + 16 * j - team.pitch() : above(x + 16 * j));
    weights[j] = GUIDED ? *team.weight(x + 16 * j, y) : 0;
  }

  // Above the middle, a table is built against the way that seams run. A step then leaves the pixel
  // that it pays for, and arrives in the column that the seam comes from.
  const bool against = band < team.middle();
  Arrivals* arrivals = steps[against ? BAND - 1 - i : i] + 1 + threadIdx.x % 16;
  u16* by_upper_left = against ? &arrivals[-1].from[2] : &arrivals->from[0];
  u16* by_upper_right = against ? &arrivals[1].from[0] : &arrivals->from[2];
#pragma unroll
  for (u32 j = 0; j < EACH; j++) {
    const u32 weight = weights[j] & BARRED ? TABLE_FULL : weights[j] * WEIGHT_UNIT;
    const u32 straight = add_difference(lefts[j], rights[j], weight),
              turned = straight + team.turn();
    const u32 at = 16 * j * sizeof(Arrivals) / sizeof(u16);
    arrivals[16 * j].from[1] = min(straight, TABLE_FULL);
    by_upper_left[at] = min(add_difference(ups[j], lefts[j], turned), TABLE_FULL);
    by_upper_right[at] = min(add_difference(ups[j], rights[j], turned), TABLE_FULL);
  }
}

// Builds the tables of BUILT_COLUMNS columns from `first` on. The barriers guard `steps`.
template <bool GUIDED, typename Above>
DEVICE void build_tables(const Team& team, u32 band, Above above, i32 first, TableSteps& steps) {
  __syncthreads();
  cost_steps<GUIDED>(team, band, above, first - BAND, steps);
  __syncthreads();
  const u32 lane = lane_id(), column = team.warp * (32 / BUILDERS) + lane / BUILDERS;
  const u32 entry = lane % BUILDERS * BUILDERS;
  u32 v[BUILDERS];
  for (u32 k = 0; k < BUILDERS; k++) v[k] = entry + k == BAND ? 0 : TABLE_FULL;
#pragma unroll
  for (u32 n = 0; n < BAND; n++) {
    u32 from[BUILDERS + 2] = {__shfl_sync(ALL_LANES, v[BUILDERS - 1], lane - 1)};
    for (u32 k = 0; k < BUILDERS; k++) from[k + 1] = v[k];
    from[BUILDERS + 1] = __shfl_sync(ALL_LANES, v[0], lane + 1);
    for (u32 k = 0; k < BUILDERS; k++) {
      const uint2 step = reinterpret_cast<const uint2&>(steps[n][1 + column + entry + k]);
      v[k] = min(min(__dp2a_lo(step.x, 1u, from[k]), __dp2a_lo(step.x, 0x100u, from[k + 1])),
                 __dp2a_lo(step.y, 1u, from[k + 2]));
    }
  }
  const i32 x = first + column;
  if (lane >= 32 / BUILDERS * BUILDERS || !team.inside(x)) return;
  for (u32 k = 0; k < BUILDERS; k += 2) {
    const u32 pair = min(v[k], TABLE_FULL) | min(v[k + 1], TABLE_FULL) << 16,
              word = (entry + k) / 2;
    if (word < 4 * TABLE_PLANES)
      reinterpret_cast<u32*>(table_plane(team, band, word / 4) + x)[word % 4] = pair;
    if (word == 4 * TABLE_PLANES) team.table(team.p.table_ends, band)[x] = pair;
  }
}

template <bool GUIDED>
DEVICE void build_all_tables(const Team& team, TableSteps& steps) {
  const u32 builds = (team.hi - team.lo + BUILT_COLUMNS - 1) / BUILT_COLUMNS;
  for (u32 task = team.rank; task < builds * team.bands(); task += team.p.team) {
    const u32 band = task / builds;
    const u32* above = team.row(team.p.planes.pixels, i32(band * BAND) - 1);
    const i32 first = team.lo + task % builds * BUILT_COLUMNS;
    build_tables<GUIDED>(
        team, band, [&](i32 x) { return above + x; }, first, steps);
  }
}

// A warp moves `count` items one column towards `gap`: from the right if WAY is 1, and if it is -1
// from the left.
template <i32 WAY, typename T>
DEVICE void close_gap(T* gap, i32 count) {
  // Items that a lane has in flight.
  constexpr i32 DEPTH = 16;
  for (i32 round = 0; round < count; round += 32 * DEPTH) {
    const i32 first = round + lane_id();
    T items[DEPTH] = {};
#pragma unroll
    for (i32 j = 0; j < DEPTH; j++)
      if (32 * j < count - first) items[j] = (gap + WAY * first)[WAY * (32 * j + 1)];
    __syncwarp();
#pragma unroll
    for (i32 j = 0; j < DEPTH; j++)
      if (32 * j < count - first) (gap + WAY * first)[WAY * 32 * j] = items[j];
  }
}

// The seam's joint with a band's outer side. The tables that reach to within two columns of the
// seam are those round it.
DEVICE i32 outer_joint(const Team& team, const Joints& joints, u32 band) {
  return joints[band + (band >= team.middle())];
}

// Before a cut: moves the tables as the pixels will move. A warp takes a plane, and the first warps
// are left free to trace the seam meanwhile.
DEVICE void move_tables(const Team& team, const Joints& joints, bool from_right) {
  const u32 plane = WARPS - 1 - team.warp;
  for (u32 band = team.rank; band < team.bands(); band += team.p.team) {
    const i32 gap = outer_joint(team, joints, band);
    auto close = [&](auto* row) {
      if (from_right)
        close_gap<1>(row + gap, team.hi - 1 - gap);
      else
        close_gap<-1>(row + gap, gap - team.lo);
    };
    if (plane < TABLE_PLANES) close(table_plane(team, band, plane));
    if (plane == TABLE_PLANES) close(team.table(team.p.table_ends, band));
  }
}

// After it: builds the spoiled ones again. Another block may still be cutting the row above a band,
// so that is read from its copy, which has the seam's pixel yet.
template <bool GUIDED>
DEVICE void mend_tables(const Team& team, const Joints& joints, bool from_right,
                        TableSteps& steps) {
  for (u32 band = team.rank; band < team.bands(); band += team.p.team) {
    const u32* uncut = team.table(team.p.above, band);
    const i32 gap = joints[band], first = outer_joint(team, joints, band) - BUILT_COLUMNS / 2;
    auto above = [&](i32 x) { return uncut + (from_right ? x + (x >= gap) : x - (x <= gap)); };
    build_tables<GUIDED>(team, band, above, first, steps);
  }
}
