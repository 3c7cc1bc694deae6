// The exact search, from the tables. It leaves what sweep.cuh does, and trades costs between blocks
// in the same way. A block takes a strip through a stage, a thread to a column:
//
//    |            THREADS columns             |   Each band spoils BAND more on either side,
//      \                                    /     and their tables are not read.
//        \______|  TABLE_STRIP_OWNS  |____/
//
// A multiprocessor takes as long to fetch a stage's tables as to use them. So a stage goes to other
// blocks than the one before, where there are enough, and they fetch while they wait for it.
#pragma once
#include "joints.cuh"
#include "table.cuh"

constexpr u32 TABLE_HALO = (TABLE_STAGE_BANDS - 1) * BAND;
static_assert(TABLE_STRIP_OWNS + 2 * TABLE_HALO == THREADS);

// A warp reads 64 values, whose labels must rise from left to right. So even and odd warps have a
// copy each. There are two buffers of both, so that one barrier a band will do.
using StripValues = u32[2][2][THREADS + 2 * BAND];

// One column's table.
struct Table {
  uint4 planes[TABLE_PLANES];
  u32 end;

  DEVICE void load(const Team& team, u32 band, i32 x) {
    const uint4* first = table_plane(team, band, 0) + x;
    for (u32 i = 0; i < TABLE_PLANES; i++) planes[i] = first[i * team.pitch()];
    end = team.table(team.p.table_ends, band)[x];
  }

  // The cheapest way across, from the values of the columns that can lead here.
  DEVICE u32 cross(const u32* values) const {
    u32 best[4] = {values[2 * BAND] + end * LABELS, NONE, NONE, NONE};
#pragma unroll
    for (u32 i = 0; i < TABLE_PLANES; i++) {
      const u32 pairs[4] = {planes[i].x, planes[i].y, planes[i].z, planes[i].w};
      for (u32 k = 0; k < 4; k++) {
        const u32* from = values + 8 * i + 2 * k;
        best[k] = min(best[k], min(__dp2a_lo(pairs[k], LABELS, from[0]),
                                   __dp2a_lo(pairs[k], LABELS << 8, from[1])));
      }
    }
    return min(min(best[0], best[1]), min(best[2], best[3]));
  }
};

DEVICE void share_value(u32 (&copies)[2][THREADS + 2 * BAND], u32 at, u32 value) {
  copies[0][at] = relabelled(value, at % 64);
  copies[1][at] = relabelled(value, (at + 32) % 64);
}

// Waits for the costs that the stage before left in the columns from `left` on. A warp loops as
// one.
DEVICE void await_strip(const Team& team, bool up, u32 stage, u32 tag, i32 left, u32 spare,
                        StripValues& values) {
  const u32 places[2] = {threadIdx.x, THREADS + threadIdx.x};
  const volatile u32* costs = stage_costs(team, up, max(stage, 1u) - 1);
  u32 found[2];
  bool stale;
  do {
    stale = false;
    for (u32 k = 0; k < 2; k++) {
      const i32 x = left + places[k];
      const bool wanted = team.inside(x) && places[k] - spare < THREADS + 2 * BAND - 2 * spare;
      found[k] = !wanted ? FAR | tag : stage ? costs[x] : tag;
    }
    for (u32 k = 0; k < 2; k++) stale |= found[k] % LABELS != tag;
  } while (__any_sync(ALL_LANES, stale));
  // The values of the last strip may still be being read.
  __syncthreads();
  share_value(values[0], places[0], found[0]);
  if (threadIdx.x < 2 * BAND) share_value(values[0], places[1], found[1]);
}

template <bool GUIDED>
DEVICE void leap_strip(const Team& team, u32 strip, bool up, u32 stage, u32 tag,
                       StripValues& values) {
  const u32 first = stage * TABLE_STAGE_BANDS;
  if (first >= team.half_bands(up)) return;
  // A short stage leaves out the widest steps.
  const u32 skipped = TABLE_STAGE_BANDS - min(team.half_bands(up) - first, TABLE_STAGE_BANDS);
  const i32 left = team.origin() + strip * TABLE_STRIP_OWNS - TABLE_HALO, x = left + threadIdx.x;
  auto band_of = [&](u32 step) { return team.band_after(first + step - skipped, up); };
  auto matters = [&](u32 step) { return threadIdx.x - step * BAND < THREADS - 2 * step * BAND; };

  Table tables[TABLE_STAGE_BANDS] = {};
#pragma unroll
  for (u32 step = 0; step < TABLE_STAGE_BANDS; step++)
    if (step >= skipped && matters(step) && team.inside(x))
      tables[step].load(team, band_of(step), x);
  await_strip(team, up, stage, tag, left - BAND, skipped * BAND, values);

  // Moves wait in registers, so that nothing but the values lies between one band and the next.
  i8 moves[TABLE_STAGE_BANDS] = {};
  u32 value = FAR;
#pragma unroll
  for (u32 step = 0; step < TABLE_STAGE_BANDS; step++) {
    if (step < skipped) continue;
    __syncthreads();
    if (!matters(step)) continue;
    const u32* from = values[(step - skipped) % 2][team.warp % 2] + threadIdx.x;
    value = team.inside(x) ? tables[step].cross(from) : FAR | lane_id();
    if (step + 1 < TABLE_STAGE_BANDS)
      share_value(values[(step - skipped + 1) % 2], threadIdx.x + BAND, value);
    const u32 entry = value % LABELS - lane_id();
    const bool unsure = GUIDED && (value - from[entry]) / LABELS == TABLE_FULL;
    moves[step] = unsure ? UNSURE_MOVE : i8(entry - BAND);
  }

  if (!matters(TABLE_STAGE_BANDS - 1) || !team.inside(x)) return;
  static_cast<volatile u32*>(stage_costs(team, up, stage))[x] = relabelled(value, tag);
#pragma unroll
  for (u32 step = 0; step < TABLE_STAGE_BANDS; step++)
    if (step >= skipped) team.table(team.p.moves, band_of(step))[x] = moves[step];
}

// The trace needs the row above its band, which another block may be cutting by then.
DEVICE void save_rows_above(const Team& team) {
  for (u32 band = team.rank; band < team.bands(); band += team.p.team) {
    const u32* row = team.row(team.p.planes.pixels, i32(band * BAND) - 1);
    u32* copy = team.table(team.p.above, band);
#pragma unroll 2
    for (i32 x = team.origin() + 4 * threadIdx.x; x < team.hi; x += 4 * THREADS)
      *reinterpret_cast<uint4*>(copy + x) = *reinterpret_cast<const uint4*>(row + x);
  }
}

template <bool GUIDED>
DEVICE void sweep_tables(const Team& team, u32 tag, StripValues& values) {
  const u32 strips = (team.hi - team.origin() + TABLE_STRIP_OWNS - 1) / TABLE_STRIP_OWNS;
  const u32 stages = (team.half_bands(true) + TABLE_STAGE_BANDS - 1) / TABLE_STAGE_BANDS;
  const u32 tasks = stages * strips * 2;
  for (u32 task = team.rank; task < max(tasks, team.p.team); task += team.p.team) {
    if (task < tasks)
      leap_strip<GUIDED>(team, task / 2 % strips, task % 2, task / 2 / strips, tag, values);
    // Here no stage waits for it.
    if (task == team.rank) save_rows_above(team);
  }
}
