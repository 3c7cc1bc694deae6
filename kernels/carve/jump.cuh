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
#include "pass.cuh"

template <bool BACKWARD, bool GUIDED>
DEVICE void merge_rows(const Team& team) {
  const u32 windows = (team.hi - team.origin() + WINDOW_OWNS - 1) / WINDOW_OWNS;
  for (u32 task = team.team_warp(); task < windows * team.bands(); task += team.team_warps()) {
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

// A warp's paths, which end in the columns `bottom`.
DEVICE void offer(const Team& team, const Listing& listing, Choice c, u32 bottom) {
  if (team.p.per_pass > 1) return listing.add(team, {c, bottom, bottom});
  const u64 bid = u64(team.taken) << CHOICE_BITS | ~least_in_warp(c) & CHOICE_MASK;
  if (lane_id() == 0) atomicMax(&team.state().winner, bid);
}

// Calls visit(index, x) for `count` rows of columns, a warp to 32 neighbours.
template <typename Visit>
DEVICE void for_columns(const Team& team, u32 count, Visit visit) {
  const u32 runs = (team.hi - team.lo + 31) / 32;
  for (u32 task = team.team_warp(); task < runs * count; task += team.team_warps())
    visit(task / runs, min(i32(team.lo + task % runs * 32 + lane_id()), team.hi - 1));
}

DEVICE u32 group_count(const Team& team) {
  return (team.bands() + team.p.radix - 1) / team.p.radix;
}

DEVICE void merge_bands(const Team& team, const Listing& listing) {
  const CarveParams& p = team.p;
  const u32 groups = group_count(team);
  for_columns(team, groups, [&](u32 group, i32 start) {
    const u32 first = group * p.radix, count = min(p.radix, team.bands() - first);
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
      offer(team, listing, choice(sum, start), x);
    else
      team.table(p.leaps, group, groups)[start] = choice(sum, x);
  });
}

DEVICE void merge_groups(const Team& team, const Listing& listing) {
  const u32 groups = group_count(team);
  for_columns(team, 1, [&](u32, i32 start) {
    const Choice* leaps = team.table(team.p.leaps, 0, groups);
    u16* trail = team.table(team.p.group_trail, 0, groups) + start;
    for (u32 i = 1; i < groups; i++) prefetch(leaps + i * team.pitch() + start);
    u32 x = start, sum = 0;
    for (u32 i = 0; i < groups; i++, leaps += team.pitch(), trail += team.pitch()) {
      *trail = x;
      Choice leap = leaps[x];
      sum = min(sum + u32(leap >> 16), UNREACHABLE), x = leap & 0xffff;
    }
    offer(team, listing, choice(sum, start), x);
  });
}

// Offers the path from every top pixel.
template <bool BACKWARD, bool GUIDED>
DEVICE void search_ncsc(Team& team, const Listing& listing) {
  merge_rows<BACKWARD, GUIDED>(team);
  team.barrier();
  merge_bands(team, listing);
  team.barrier();
  if (group_count(team) == 1) return;
  merge_groups(team, listing);
  team.barrier();
}

// Where the path from column `start` enters and leaves a band.
DEVICE Crossing ncsc_crossing(const Team& team, u32 band, u32 start) {
  const CarveParams& p = team.p;
  const u32 group = band / p.radix;
  const u32 entry = group ? team.table(p.group_trail, group, group_count(team))[start] : start;
  return {band % p.radix ? team.table(p.band_trail, band - 1)[entry] : entry,
          team.table(p.band_trail, band)[entry]};
}

// Returns the winner's cost and first column, and fills in `joints` unless there is no seam.
DEVICE Choice ncsc_winner(const Team& team, Joints& joints) {
  const Choice best = ~static_cast<volatile u64&>(team.state().winner) & CHOICE_MASK;
  if (best >= NO_CHOICE) return best;
  const u32 blocks = team.p.team;
  for (u32 band = team.rank + threadIdx.x * blocks; band < team.bands(); band += THREADS * blocks) {
    const Crossing crossing = ncsc_crossing(team, band, best & 0xffff);
    // In a team of one, the band before supplies the top joint.
    if (blocks > 1 || band == 0) joints[band] = crossing.entry;
    joints[band + 1] = crossing.exit;
  }
  __syncthreads();
  return best;
}
