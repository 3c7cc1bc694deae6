// Chooses several seams from one search. docs/seamcarve.md defines the choice.
//
// The search lists its candidates in global memory, in any order. After a team barrier, every block
// makes the same choice from them.
#pragma once
#include "team.cuh"

DEVICE bool clash(const Candidate& a, const Candidate& b) {
  return a.top == b.top || a.bottom == b.bottom;
}

// One search's part of the team's count of candidates, which only ever grows.
struct Listing {
  u32 first = 0;

  DEVICE static Candidate* list(const Team& team) { return team.table(team.p.candidates, 0, 1); }

  // A warp's candidates, from left to right. Of neighbours with the same two ends, only the
  // cheapest could be chosen.
  DEVICE void add(const Team& team, Candidate own) const {
    const u32 ends = own.choice < NO_CHOICE ? own.top << 16 | own.bottom : NONE;
    for (u32 step = 1; step < 32; step *= 2) {
      const Choice earlier = __shfl_up_sync(ALL_LANES, own.choice, step);
      if (__shfl_up_sync(ALL_LANES, ends, step) == ends) own.choice = min(own.choice, earlier);
    }
    const bool is_last = __shfl_down_sync(ALL_LANES, ends, 1) != ends || lane_id() == 31;
    if (is_last && ends != NONE) list(team)[atomicAdd(&team.state().listed, 1) - first] = own;
  }

  // After the barrier: how many there are. The next search's follow them in the count.
  DEVICE u32 close(const Team& team) {
    const u32 count = static_cast<volatile u32&>(team.state().listed) - first;
    first += count;
    return count;
  }
};

// A chosen seam.
struct Taken {
  // The column by which its search knows it.
  u16 x;
  // Its place in the pass from the cheapest up, and how many that come before it lie to its left.
  u8 order, earlier_to_left;
};

struct Pass {
  // From the cheapest up, and from left to right.
  Candidate chosen[MAX_PER_PASS];
  Taken seams[MAX_PER_PASS];
  // Each warp's best. Two buffers, so that one barrier a round will do.
  Candidate bests[2][WARPS];
};

// The most that a seam may cost beside one that costs `cheapest`.
DEVICE u32 dearest_beside(const Team& team, u32 cheapest) {
  const u32 grown = FIRST_TOLERANCE + TOLERANCE_GROWTH * team.taken / team.p.width;
  return cheapest + min(cheapest * min(grown, MAX_TOLERANCE) / 256, team.p.max_excess);
}

// Of a thread's share of the list, the cheapest that clashes neither with the first `count` that
// were chosen nor with `latest`.
DEVICE Candidate best_left(const Team& team, u32 listed, const Pass& pass, u32 count,
                           const Candidate& latest) {
  Candidate best = {NO_CHOICE, NONE, NONE};
  for (u32 i = threadIdx.x; i < listed; i += THREADS) {
    const Candidate next = Listing::list(team)[i];
    bool is_better = next.choice < best.choice && !clash(next, latest);
    for (u32 j = 0; is_better && j < count; j++) is_better = !clash(next, pass.chosen[j]);
    if (is_better) best = next;
  }
  return best;
}

DEVICE Candidate best_in_block(const Candidate& own, Candidate (&bests)[WARPS]) {
  const u32 leaders = __ballot_sync(ALL_LANES, own.choice == least_in_warp(own.choice));
  if (lane_id() + 1 == __ffs(leaders)) bests[warp_id()] = own;
  __syncthreads();
  Candidate best = bests[0];
  for (u32 w = 1; w < WARPS; w++)
    if (bests[w].choice < best.choice) best = bests[w];
  return best;
}

// The barriers publish the chosen seams, and then their order.
DEVICE void sort_seams(Pass& pass, u32 count) {
  __syncthreads();
  if (const u32 order = threadIdx.x; order < count) {
    const u16 x = pass.chosen[order].choice;
    u8 place = 0, earlier_to_left = 0;
    for (u32 other = 0; other < count; other++) {
      const bool is_left = u16(pass.chosen[other].choice) < x;
      place += is_left, earlier_to_left += is_left && other < order;
    }
    pass.seams[place] = {x, u8(order), earlier_to_left};
  }
  __syncthreads();
}

// Returns how many seams were chosen. Each thread holds its best candidate, and looks for another
// only once that clashes.
DEVICE u32 choose_seams(const Team& team, Listing& listing, Pass& pass) {
  const u32 listed = listing.close(team);
  const u32 most = min(team.p.per_pass, team.p.seams - team.taken);
  Candidate own = best_left(team, listed, pass, 0, {NO_CHOICE, NONE, NONE});
  u32 count = 0;
  for (u32 dearest = UNREACHABLE - 1; count < most; count++) {
    const Candidate best = best_in_block(own, pass.bests[count % 2]);
    if (best.choice >> 16 > dearest) break;
    if (count == 0) dearest = min(dearest, dearest_beside(team, best.choice >> 16));
    if (threadIdx.x == 0) pass.chosen[count] = best;
    if (clash(own, best)) own = best_left(team, listed, pass, count, best);
  }
  sort_seams(pass, count);
  return count;
}
