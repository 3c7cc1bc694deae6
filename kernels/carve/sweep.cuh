// The exact search, from the pixels. One sweep runs down from the top and one up from the bottom,
// and they meet in the middle, which halves the chain of dependent rows. They leave the costs at
// the middle, and each band's moves, for joints.cuh.
//
// A block takes one of the `strips`, a warp to a window. Its warps trade edges through shared
// memory after every band; blocks trade through global memory only after a stage of `stage_bands`
// bands, and recompute `strip_halo` columns of their neighbours to last that long. Costs in global
// memory carry a tag in place of their label, so a reader knows a fresh one when it sees it.
#pragma once
#include "band.cuh"

// Two buffers, so that one barrier a band will do.
using Edges = uint4[2][(WARPS * WINDOW_OWNS + 2 * WINDOW_HALO) / 4];

// The next band is fetched in slots that the sweep leaves idle: this many rows in each of its first
// rows. More at once would hold up its shuffles, and fewer would arrive too late.
constexpr u32 FETCHED_ROWS = 3;
// A rigid carve begins a row later, or it would spill registers.
constexpr i32 FIRST_FETCH = RIGID ? 1 : 0;

DEVICE u32* stage_costs(const Team& team, bool up, u32 stage) {
  return team.table(team.p.costs, 2 * stage + up, team.bands() + 1);
}

// A value's cost, saturated, with a new label or a tag.
DEVICE u32 relabelled(u32 value, u32 label) { return min(value, FAR) & ~(LABELS - 1) | label; }

// The strips narrow with the picture. This gives the columns and the warps of each.
struct Strips {
  i32 owns;
  u32 warps;

  DEVICE explicit Strips(const Team& team)
      : owns(((team.hi - team.origin() - 1) / team.p.strips / 4 + 1) * 4),
        warps((owns + 2 * (team.p.strip_halo - WINDOW_HALO) - 1) / WINDOW_OWNS + 1) {}
};

// One warp's part in one stage: its place in the strip, and the phases of its work.
template <bool BACKWARD, bool GUIDED, bool UP>
struct Window {
  using Rows = Band<BACKWARD, GUIDED>;

  const Team& team;
  Columns columns;
  // The lane's place among the edges.
  u32 slot;
  // Whether its columns are among those that the strip owns, and that any of its warps do.
  bool reports, has_neighbour;
  // The band in hand, and the lane's place in its rows. Pointers into the tables are made afresh
  // for each band, since there are no registers to keep them in.
  u32 band;
  typename Rows::Source source;
  // Values before the band in hand, and after it.
  uint4 edge{};
  Values v;

  DEVICE Window(const Team& team, Strips strips, i32 left, i32 x, u32 first_band, bool hard)
      : team(team),
        columns(team, x, OUTSIDE, hard),
        slot(team.warp * WINDOW_OWNS / 4 + lane_id()),
        reports(Columns::owned() && x >= left && x < min(left + strips.owns, team.hi)),
        has_neighbour(slot >= WINDOW_HALO / 4 && x >= team.origin() && x < team.hi &&
                      slot < (WINDOW_HALO + strips.warps * WINDOW_OWNS) / 4),
        band(first_band),
        source(team, first_band, x) {}

  DEVICE i32 stride() const { return UP ? -team.pitch() : team.pitch(); }

  // Waits for the costs that the stage before left. The warp loops as one: lanes that left early
  // would not rejoin, and every later shuffle would take a path many times slower.
  DEVICE void await_costs(u32 stage, u32 tag) {
    const bool wanted = columns.x >= team.origin() && columns.x < team.hi;
    const u32* costs = stage_costs(team, UP, stage - 1) + (wanted ? columns.x : 0);
    u32 stale;
    do {
      edge = load_volatile(costs);
      stale = ((edge.x ^ tag) | (edge.y ^ tag) | (edge.z ^ tag) | (edge.w ^ tag)) % LABELS;
    } while (__any_sync(ALL_LANES, wanted && stale));
  }

  DEVICE void label_values() {
    const Values before = {edge.x, edge.y, edge.z, edge.w};
    for (u32 k = 0; k < 4; k++)
      v[k] = relabelled(columns.penalty[k] ? FAR : before[k], Columns::label(k));
  }

  DEVICE void cross(const Rows& now, Rows& next, bool has_next) {
    source.advance(has_next ? stride() * i32(BAND) : 0);
    auto fetch = [&](i32 n) {
      if (n < FIRST_FETCH) return;
      next.load(source, FETCHED_ROWS * (n - FIRST_FETCH), FETCHED_ROWS * (n - FIRST_FETCH + 1));
    };
    columns.straight = straight_rows(team, band);
    if (reports) now.save_row_above(team.table(team.p.above, band) + columns.x);
    __syncwarp();
    now.template sweep<UP>(v, columns, fetch);
  }

  // The barrier publishes the band's edges. Idle warps meet it from `sweep_strip`.
  DEVICE void trade_edges(uint4* edges) {
    edge = {v[0], v[1], v[2], v[3]};
    if (Columns::owned()) edges[slot] = edge;
    sync_from_anywhere();
    if (has_neighbour) edge = edges[slot];
  }

  // Each byte is a label less the lane's own, which is a move of at most BAND either way.
  DEVICE void record_moves() const {
    const u32 labels =
        __byte_perm(__byte_perm(v[0], v[1], 0x40), __byte_perm(v[2], v[3], 0x40), 0x5410);
    const u32 own = Columns::label(0) * 0x01010101 + 0x03020100;
    i8* moves = team.table(team.p.moves, band) + columns.x;
    if (reports) *reinterpret_cast<u32*>(moves) = (labels | 0x80808080) - own ^ 0x80808080;
  }

  DEVICE void take_band(const Rows& now, Rows& next, bool has_next, uint4* edges) {
    label_values();
    cross(now, next, has_next);
    trade_edges(edges);
    record_moves();
    band = UP ? band - 1 : band + 1;
  }

  DEVICE void publish_costs(u32 stage, u32 tag) const {
    const uint4 costs = {relabelled(v[0], tag), relabelled(v[1], tag), relabelled(v[2], tag),
                         relabelled(v[3], tag)};
    if (reports) store_volatile(stage_costs(team, UP, stage) + columns.x, costs);
  }
};

// One block, one stage.
template <bool BACKWARD, bool GUIDED, bool UP>
DEVICE void sweep_strip(const Team& team, Strips strips, u32 strip, u32 stage, u32 tag, bool hard,
                        Edges& edges) {
  const CarveParams& p = team.p;
  const u32 first = stage * p.stage_bands, last = min(first + p.stage_bands, team.half_bands(UP));
  if (first >= last) return;
  // The edges of the last strip may still be being read.
  __syncthreads();
  const i32 left = team.origin() + strip * strips.owns;
  const i32 start = left - p.strip_halo + team.warp * WINDOW_OWNS;
  if (team.warp >= strips.warps || start + i32(WINDOW_HALO) >= team.hi ||
      start + i32(WINDOW_HALO + WINDOW_OWNS) <= team.lo) {
#pragma unroll 1
    for (u32 i = first; i < last; i++) sync_from_anywhere();
    return;
  }

  Window<BACKWARD, GUIDED, UP> window(team, strips, left, start + lane_id() * 4,
                                      team.band_after(first, UP), hard);
  Band<BACKWARD, GUIDED> even, odd;
  even.load(window.source, 0, BAND + 1);
  if (stage) window.await_costs(stage, tag);
  for (u32 i = first; i < last; i += 2) {
    window.take_band(even, odd, i + 1 < last, edges[0]);
    if (i + 1 == last) break;
    window.take_band(odd, even, i + 2 < last, edges[1]);
  }
  window.publish_costs(stage, tag);
}

template <bool BACKWARD, bool GUIDED>
DEVICE void sweep_pixels(const Team& team, u32 tag, bool hard, Edges& edges) {
  const CarveParams& p = team.p;
  const Strips strips(team);
  const u32 tasks = 2 * ((team.hi - team.origin() - 1) / strips.owns + 1);
  for (u32 stage = 0; stage * p.stage_bands < team.half_bands(true); stage++)
    for (u32 task = team.rank; task < tasks; task += p.team) {
      if (task % 2)
        sweep_strip<BACKWARD, GUIDED, true>(team, strips, task / 2, stage, tag, hard, edges);
      else
        sweep_strip<BACKWARD, GUIDED, false>(team, strips, task / 2, stage, tag, hard, edges);
    }
}
