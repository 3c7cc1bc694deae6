// The NCSC search, as pointer jumping in three rounds with a team barrier after each.
//
//   rows  -> bands    a warp to a window of a band, in registers
//   bands -> groups   a thread to a column of a group of `radix` bands
//   groups -> seams   a thread to a starting column
//
// Merging in pairs would take log2(height) barriers, and a barrier costs as much as many hops.
// Each round records where its paths went, so the winner's joints take two look-ups.
#pragma once
#include "band.cuh"

template <bool BACKWARD, bool GUIDED>
DEVICE void merge_rows(const Team& team) {
  const u32 windows = (team.hi - team.origin() + WINDOW_OWNS - 1) / WINDOW_OWNS;
  for (u32 task = team.warp * team.p.team + team.rank; task < windows * team.bands;
       task += WARPS * team.p.team) {
    const u32 band = task / windows;
    const i32 x = team.origin() + task % windows * WINDOW_OWNS - WINDOW_HALO + lane_id() * 4;
    Band<BACKWARD, GUIDED> rows;
    __syncwarp();
    rows.load({team, band, x}, 0, BAND + 1);
    Values v;
    for (u32 k = 0; k < 4; k++) v[k] = Columns::label(k);
    rows.follow_pointers(v, Columns(team, x, OUTSIDE, true), band == 0);
    if (!Columns::owned() || x >= team.hi) continue;
    for (u32 k = 0; k < 4; k++) v[k] += BAND - Columns::label(k);
    *reinterpret_cast<uint4*>(team.table(team.p.hops, band) + x) = {v[0], v[1], v[2], v[3]};
    rows.save_row_above(team.table(team.p.above, band) + x);
  }
}

// The winner is the highest offer. The seam's number leads, so it never needs resetting.
constexpr u32 CHOICE_BITS = 44;
constexpr u64 CHOICE_MASK = (u64(1) << CHOICE_BITS) - 1;

DEVICE void offer(const Team& team, u32 seam, Choice c) {
  c = least_in_warp(c);
  if (lane_id() == 0) atomicMax(&team.state().winner, u64(seam) << CHOICE_BITS | ~c & CHOICE_MASK);
}

// Calls visit(index, x) for `count` rows of columns, a warp to 32 neighbours.
template <typename Visit>
DEVICE void for_columns(const Team& team, u32 count, Visit visit) {
  const u32 runs = (team.hi - team.lo + 31) / 32;
  for (u32 task = team.warp * team.p.team + team.rank; task < runs * count;
       task += WARPS * team.p.team)
    visit(task / runs, min(i32(team.lo + task % runs * 32 + lane_id()), team.hi - 1));
}

// Returns the seam's cost and first column, and fills in `joints` unless there is no seam.
template <bool BACKWARD, bool GUIDED>
DEVICE Choice search_ncsc(Team& team, u32 seam, Joints& joints) {
  const CarveParams& p = team.p;
  const u32 groups = (team.bands + p.radix - 1) / p.radix;
  merge_rows<BACKWARD, GUIDED>(team);
  team.barrier();

  for_columns(team, groups, [&](u32 group, i32 start) {
    const u32 first = group * p.radix, count = min(p.radix, team.bands - first);
    const u32* hops = team.table(p.hops, first);
    u16* trail = team.table(p.band_trail, first) + start;
    for (u32 i = 1; i < count; i++) prefetch(hops + i * team.pitch() + start);
    u32 x = start, sum = 0;
    for (u32 i = 0; i < count; i++, hops += team.pitch(), trail += team.pitch()) {
      u32 hop = hops[x], cost = hop / LABELS;
      sum = cost < NCSC_BARRED ? min(sum + cost, UNREACHABLE) : UNREACHABLE;
      x += hop % LABELS - BAND;
      *trail = x;
    }
    if (groups == 1)
      offer(team, seam, choice(sum, start));
    else
      team.table(p.leaps, group, groups)[start] = choice(sum, x);
  });
  team.barrier();

  if (groups > 1) {
    for_columns(team, 1, [&](u32, i32 start) {
      const Choice* leaps = team.table(p.leaps, 0, groups);
      u16* trail = team.table(p.group_trail, 0, groups) + start;
      for (u32 i = 1; i < groups; i++) prefetch(leaps + i * team.pitch() + start);
      u32 x = start, sum = 0;
      for (u32 i = 0; i < groups; i++, leaps += team.pitch(), trail += team.pitch()) {
        *trail = x;
        Choice leap = leaps[x];
        sum = min(sum + u32(leap >> 16), UNREACHABLE), x = leap & 0xffff;
      }
      offer(team, seam, choice(sum, start));
    });
    team.barrier();
  }

  const Choice best = ~static_cast<volatile u64&>(team.state().winner) & CHOICE_MASK;
  if (best >= NO_CHOICE) return best;
  for (u32 band = team.rank + threadIdx.x * p.team; band < team.bands; band += THREADS * p.team) {
    const u32 group = band / p.radix, start = best & 0xffff;
    const u32 entry = group ? team.table(p.group_trail, group, groups)[start] : start;
    // In a team of one, the band before supplies the top joint.
    if (p.team > 1 || band == 0)
      joints[band] = band % p.radix ? team.table(p.band_trail, band - 1)[entry] : entry;
    joints[band + 1] = team.table(p.band_trail, band)[entry];
  }
  __syncthreads();
  return best;
}
