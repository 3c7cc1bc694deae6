// One warp takes a window of 128 columns through one band, four columns to a lane, in registers.
//
//    |  halo  |        owned: WINDOW_OWNS        |  halo  |   each row spoils one more column
//     \       |                                  |       /    on each side, so only the owned
//      \______|__________________________________|______/     columns come out right
//
// A value's label is the window column in which its path entered the band. Taking the minimum of
// values therefore breaks ties to the left and carries the label along for free.
#pragma once
#include "team.cuh"

// Added to each pixel outside the picture. It exceeds any real step, so no best path goes there.
constexpr u32 OUTSIDE = 0x4000;
// Sobel's gradients come to at most this, over four channels.
constexpr u32 DEAREST_ENERGY = 4 * 8 * 255;
static_assert(DEAREST_ENERGY + WEIGHT_MOST * WEIGHT_UNIT + DEAREST_TURN < OUTSIDE);

// The four bars are gathered in one byte, which a single instruction turns into predicates.
constexpr u32 FIRST_BAR = BARRED * 4;

using Values = u32[4];

// For each of a lane's columns, something of the column to its left and of that to its right.
struct Beside {
  Values left, right;
};

DEVICE Beside beside(const Values& for_right, const Values& for_left) {
  return {{__shfl_up_sync(ALL_LANES, for_right[3], 1), for_right[0], for_right[1], for_right[2]},
          {for_left[1], for_left[2], for_left[3], __shfl_down_sync(ALL_LANES, for_left[0], 1)}};
}
DEVICE Beside beside(const Values& v) { return beside(v, v); }

// What it costs to enter a pixel from above, and the extra from either upper corner.
struct Steps {
  Values above, upper_left, upper_right;
  u32 bars;  // FIRST_BAR << k if pixel k is barred

  DEVICE bool barred(u32 k) const { return bars & FIRST_BAR << k; }
};

// From the cheapest ways to the row before, to those to this row.
DEVICE void step_down(Values& v, const Steps& s) {
  const Beside from = beside(v);
  for (u32 k = 0; k < 4; k++) {
    const u32 best = min(min(v[k], from.left[k] + s.upper_left[k] * LABELS),
                         from.right[k] + s.upper_right[k] * LABELS);
    v[k] = s.barred(k) ? FAR : best + s.above[k] * LABELS;
  }
}

// From the cheapest ways to finish from this row, to those from the row before.
DEVICE void step_up(Values& v, const Steps& s) {
  Values from_left, from_right;
  for (u32 k = 0; k < 4; k++) {
    v[k] = s.barred(k) ? FAR : v[k] + s.above[k] * LABELS;
    from_left[k] = v[k] + s.upper_left[k] * LABELS;
    from_right[k] = v[k] + s.upper_right[k] * LABELS;
  }
  const Beside to = beside(from_right, from_left);
  for (u32 k = 0; k < 4; k++) v[k] = min(min(v[k], to.left[k]), to.right[k]);
}

// As step_up, but each pixel takes its cheapest step whatever follows it.
DEVICE void step_greedily(Values& v, const Steps& s, bool may_turn) {
  Values straight, from_left, from_right;
  for (u32 k = 0; k < 4; k++) {
    straight[k] = s.above[k] + (s.barred(k) ? NCSC_BARRED : 0);
    from_left[k] = straight[k] + s.upper_left[k];
    from_right[k] = straight[k] + s.upper_right[k];
  }
  const Beside to = beside(from_right, from_left), below = beside(v);
  for (u32 k = 0; k < 4; k++) {
    u32 step = straight[k], rest = v[k];
    if (may_turn && to.left[k] < step) step = to.left[k], rest = below.left[k];
    if (may_turn && to.right[k] < step) step = to.right[k], rest = below.right[k];
    v[k] = rest + step * LABELS;
  }
}

// Steps that begin or end outside the picture's rows are free, so paths would drift and merge
// there. A price on turning keeps a path's joints at its true ends, and changes no cheapest cost.
DEVICE u32 straight_rows(const Team& team, u32 band) {
  return NONE << min(team.p.height - band * BAND, BAND) | (band == 0);
}

// What is constant about a lane's four columns.
struct Columns {
  i32 x;
  u32 penalty[4];
  u32 outside_bars, bar_mask, turn;
  // A bit for each row of the band in hand into which no step should turn: see `straight_rows`.
  u32 straight = 0;

  DEVICE Columns(const Team& team, i32 first, u32 outside, bool hard)
      : x(first), outside_bars(0), bar_mask(hard ? BARRED * 0x01010101 : 0), turn(team.turn()) {
    for (u32 k = 0; k < 4; k++) {
      penalty[k] = team.inside(x + k) ? 0 : outside;
      if (penalty[k]) outside_bars |= BARRED << 8 * k;
    }
  }
  DEVICE static bool owned() {
    return lane_id() >= WINDOW_HALO / 4 && lane_id() < (WINDOW_HALO + WINDOW_OWNS) / 4;
  }
  DEVICE static u32 label(u32 k) { return lane_id() * 4 + k; }
};

template <bool BACKWARD, bool GUIDED>
struct Band {
  uint4 pixels[BACKWARD ? 1 : BAND + 1];  // the row above first
  uint2 energy[BACKWARD ? BAND : 1];
  u32 weights[GUIDED ? BAND : 1];

  // A lane's place in the planes: in the row above a band, and for weights, in its first tile.
  struct Source {
    const u32* pixels;
    const u16* energy;
    const u8* weights;
    i32 pitch;

    DEVICE Source(const Team& team, u32 band, i32 x) : pitch(team.pitch()) {
      const Planes& planes = team.p.planes;
      const i32 y = i32(band * BAND) - 1;
      x = min(max(x, 0), pitch - 4);
      pixels = team.row(planes.pixels, y) + x;
      energy = team.row(planes.energy, y) + x;
      weights = team.weight(x, y + 1);
    }
    DEVICE void advance(i32 cells) { pixels += cells, energy += cells, weights += cells; }
  };

  // Loads rows [first, last), where row 0 is the one above the band.
  DEVICE void load(const Source& from, u32 first, u32 last) {
#pragma unroll
    for (u32 i = first; i < last; i++) {
      if (i > BAND) continue;
      const i32 at = i * from.pitch;
      if constexpr (!BACKWARD) pixels[i] = *reinterpret_cast<const uint4*>(from.pixels + at);
      if (i == 0) continue;
      if constexpr (BACKWARD) energy[i - 1] = *reinterpret_cast<const uint2*>(from.energy + at);
      if constexpr (GUIDED) {
        if (i % 4 != 1) continue;
        const uint4 tile = *reinterpret_cast<const uint4*>(from.weights + (at - from.pitch));
        weights[i - 1] = tile.x, weights[i] = tile.y;
        weights[i + 1] = tile.z, weights[i + 2] = tile.w;
      }
    }
  }

  // The trace needs the row above its band, which another block may be cutting by then.
  DEVICE void save_row_above(u32* to) const {
    if constexpr (!BACKWARD) *reinterpret_cast<uint4*>(to) = pixels[0];
  }

  DEVICE void add_weights(Steps& s, u32 i, const Columns& columns) const {
    const u32 units = weights[i] & WEIGHT_MOST * 0x01010101;
    for (u32 k = 0; k < 4; k++) s.above[k] = __dp4a(units, WEIGHT_UNIT << 8 * k, s.above[k]);
    s.bars = __dp4a(weights[i] & columns.bar_mask | columns.outside_bars, 0x20100804u, 0u);
  }

  DEVICE void add_backward_energy(Steps& s, u32 i) const {
    for (u32 k = 0; k < 4; k++)
      s.above[k] = __dp2a_lo(k < 2 ? energy[i].x : energy[i].y, k % 2 ? 0x100u : 1u, s.above[k]);
  }

  DEVICE void add_forward_energy(Steps& s, u32 i) const {
    const uint4 r = pixels[i + 1], u = pixels[i];
    const u32 up[4] = {u.x, u.y, u.z, u.w};
    const Beside row = beside({r.x, r.y, r.z, r.w});
    for (u32 k = 0; k < 4; k++) {
      s.above[k] = add_difference(row.left[k], row.right[k], s.above[k]);
      s.upper_left[k] = add_difference(up[k], row.left[k], s.upper_left[k]);
      s.upper_right[k] = add_difference(up[k], row.right[k], s.upper_right[k]);
    }
  }

  // The steps into row `i`.
  DEVICE Steps steps(u32 i, const Columns& columns) const {
    Steps s{};
    for (u32 k = 0; k < 4; k++) {
      s.above[k] = columns.penalty[k];
      s.upper_left[k] = s.upper_right[k] = columns.turn + (columns.straight & 1 << i);
    }
    if constexpr (GUIDED) add_weights(s, i, columns);
    if constexpr (BACKWARD) add_backward_energy(s, i);
    if constexpr (!BACKWARD) add_forward_energy(s, i);
    return s;
  }

  // From the cheapest ways to reach the row above the band to those to reach its last row, or if
  // UP, from the cheapest ways to finish from its last row to those from the row above it. Calls
  // meanwhile(n) in its nth row.
  template <bool UP, typename Work>
  DEVICE void sweep(Values& v, const Columns& columns, Work meanwhile) const {
#pragma unroll
    for (u32 n = 0; n < BAND; n++) {
      const Steps s = steps(UP ? BAND - 1 - n : n, columns);
      meanwhile(n);
      UP ? step_up(v, s) : step_down(v, s);
    }
  }

  // As a sweep up, but by NCSC's steps. A seam's first step, into row 0, is straight.
  DEVICE void follow_pointers(Values& v, const Columns& columns, bool first_band) const {
#pragma unroll
    for (i32 i = BAND - 1; i >= 0; i--) step_greedily(v, steps(i, columns), i > 0 || !first_band);
  }
};
