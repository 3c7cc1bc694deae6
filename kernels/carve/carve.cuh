// Removes a run of seams from a batch of pictures in one launch: a team of blocks to a picture.
// The next launch goes on from the planes and the `TeamState`.
//
// In each pass the team searches, which leaves seams' columns at the top of every band, and cuts:
//
//                  search                           joints       cut
//   NCSC           jump.cuh                         jump.cuh     one seam: cut.cuh
//   exact          sweep.cuh, from the pixels       joints.cuh   several, chosen by pass.cuh:
//   exact, alone   leap.cuh, from table.cuh's       joints.cuh     compact.cuh
//
// If barred pixels stop NCSC, the exact search looks for a way round them; if there is none, it
// looks again with the bars lifted.
//
// Each variant is a module of its own, so that the driver compiles only those that are used.
#pragma once
#include "compact.cuh"
#include "cut.cuh"
#include "jump.cuh"
#include "leap.cuh"

struct Shared {
  // A barrier parts each phase that uses one of these from the next.
  union {
    Edges edges;
    StripValues values;
    Reach reach;
    TableSteps steps;
  };
  Joints joints;
  Pass pass;
  Traces traces;
};

template <bool BACKWARD, bool GUIDED>
struct Carver {
  Team team;
  Shared& shared;
  Listing listing{};
  u32 tag = 0;
  // What the last search found: `count` seams. If it looked for one, `x` is a column of it.
  Found found{};
  u32 count = 0, x = 0;

  DEVICE bool takes_several() const { return team.p.per_pass > 1; }
  DEVICE bool leads() const { return team.rank == 0 && threadIdx.x == 0; }
  DEVICE volatile TeamState& state() const { return team.state(); }
  DEVICE u32 next_tag() { return tag = tag % (LABELS - 1) + 1; }

  DEVICE bool accept(Choice best) {
    x = best & 0xffff;
    return count = best < NO_CHOICE;
  }

  DEVICE bool search_by_tables() {
    sweep_tables<GUIDED>(team, next_tag(), shared.values);
    team.barrier();
    found = {false, true};
    return accept(meet(team, TABLE_STAGE_BANDS, shared.reach)) &&
           find_joints<GUIDED>(team, x, shared.reach, shared.joints);
  }

  // Leaves `count` at 0 if there is no way as `found` says.
  DEVICE void search_pixels() {
    if (found.greedy) {
      search_ncsc<BACKWARD, GUIDED>(team, listing);
      if (!takes_several()) accept(ncsc_winner(team, shared.joints));
    } else {
      sweep_pixels<BACKWARD, GUIDED>(team, next_tag(), found.hard, shared.edges);
      team.barrier();
      if (takes_several()) {
        list_exact_seams(team, listing, shared.reach);
        team.barrier();
      } else if (accept(meet(team, team.p.stage_bands, shared.reach))) {
        find_joints<false>(team, x, shared.reach, shared.joints);
      }
    }
    if (takes_several()) count = choose_seams(team, listing, shared.pass);
  }

  // Says whether there is a seam whose cost does not overflow.
  DEVICE bool search() {
    // Each is tried only if the one before finds no seam. Without a guide no pixel is barred.
    enum Attempt { NCSC, EXACT, IGNORING_BARS, LAST = GUIDED ? IGNORING_BARS : EXACT };
    for (u32 attempt = team.p.ncsc ? NCSC : EXACT;; attempt++) {
      found = {attempt == NCSC, attempt != IGNORING_BARS};
      search_pixels();
      if (count) return true;
      if (attempt == LAST) return false;
      if (attempt == EXACT && leads()) state().forced = state().forced + 1;
      // Nobody may search again while another block still reads what this search left.
      team.barrier();
    }
  }

  DEVICE void cut_seams(bool has_tables) {
    if (takes_several()) {
      auto crossing = [&](u32 band, u32 x) {
        return found.greedy ? ncsc_crossing(team, band, x) : exact_crossing(team, band, x);
      };
      trace_several<BACKWARD, GUIDED>(team, shared.pass, count, found, crossing);
      team.barrier();
      return cut_several<BACKWARD, GUIDED>(team, shared.pass, count);
    }
    const bool from_right = closes_from_right(team, x);
    if (has_tables) move_tables(team, shared.joints, from_right);
    cut<BACKWARD, GUIDED>(team, from_right, found, shared.joints, shared.traces);
    if (has_tables) mend_tables<GUIDED>(team, shared.joints, from_right, shared.steps);
  }

  // Waits for the whole cut, and says whether to go on.
  DEVICE bool finish_pass(u32 pass) {
    const bool polls = (pass + 1 & team.p.poll_mask) == 0;
    if (polls && leads()) {
      volatile Mailbox& mailbox = *team.p.mailbox;
      if (team.picture == 0) mailbox.progress = team.taken;
      state().stop = mailbox.stop;
    }
    team.barrier();
    if (polls && state().stop) return false;
    if (!BACKWARD) return true;
    refresh_energy(team, count, [&](u32 y, u32 place) -> i32 {
      if (takes_several())
        return column_of(team, shared.pass.seams[place], team.taken - count, y) - place;
      return team.column(y, team.taken - 1);
    });
    team.barrier();
    return true;
  }

  DEVICE void run() {
    bool has_tables = !BACKWARD && team.p.tables;
    if (has_tables) {
      build_all_tables<GUIDED>(team, shared.steps);
      team.barrier();
    }
    for (u32 pass = 0; pass < team.p.passes && team.taken < team.p.seams; pass++) {
      if (has_tables && !search_by_tables()) {
        // Later seams would cost as much, so the rest of the launch does without.
        has_tables = false;
        team.barrier();
      }
      if (!has_tables && !search()) {
        if (leads()) state().overflowed = 1;
        return;
      }
      cut_seams(has_tables);
      if (!finish_pass(pass)) return;
    }
    if (leads()) state().shift = team.lo - MARGIN, state().taken = team.taken;
  }
};

#define CARVE_KERNEL(BACKWARD, GUIDED)                     \
  extern "C" __global__ void __launch_bounds__(THREADS, 1) \
      carve_seams(const __grid_constant__ CarveParams p) { \
    __shared__ Shared shared;                              \
    Carver<BACKWARD, GUIDED>{Team(p), shared}.run();       \
  }
