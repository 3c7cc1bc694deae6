// One warp takes a window of 128 columns through one band, four columns to a lane, in registers.
//
//    |  halo  |        owned: WINDOW_OWNS        |  halo  |   each row spoils one more column
//     \       |                                  |       /    on each side, so only the owned
//      \______|__________________________________|______/     columns come out right
//
// A value is a cost << 7 | a label: the window column in which its path entered the band. Taking
// the minimum of values therefore breaks ties to the left and carries the label along for free.
#pragma once
#include "team.cuh"

constexpr u32 LABELS = 128;
constexpr u32 FAR = UNREACHABLE * LABELS;
// Added to each pixel outside the picture. It exceeds any real step, so no best path goes there.
constexpr u32 OUTSIDE = 0x4000;
// Sobel's gradients come to at most this, over four channels.
constexpr u32 DEAREST_ENERGY = 4 * 8 * 255;
static_assert(DEAREST_ENERGY + WEIGHT_MOST * WEIGHT_UNIT + DEAREST_TURN < OUTSIDE);

// The four bars are gathered in one byte, which a single instruction turns into predicates.
constexpr u32 FIRST_BAR = BARRED * 4;

using Values = u32[4];

// What it costs to enter a pixel from above, and the extra from either upper corner.
struct Steps {
  u32 above[4], upper_left[4], upper_right[4];
  u32 bars;  // FIRST_BAR << k if pixel k is barred
};

// What is constant about a lane's four columns.
struct Columns {
  i32 x;
  u32 penalty[4];
  u32 outside_bars, bar_mask, turn;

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

  // Whether the window has any weight or bar. Most of a picture with a mask has none.
  DEVICE bool is_weighed() const {
    if constexpr (!GUIDED) return false;
    u32 any = 0;
#pragma unroll
    for (u32 weight : weights) any |= weight;
    return __any_sync(ALL_LANES, any);
  }

  template <bool WEIGHED>
  DEVICE Steps steps(u32 i, const Columns& columns) const {
    Steps s{};
    for (u32 k = 0; k < 4; k++) s.above[k] = columns.penalty[k];
    if constexpr (WEIGHED) {
      u32 units = weights[i] & WEIGHT_MOST * 0x01010101;
      for (u32 k = 0; k < 4; k++) s.above[k] = __dp4a(units, WEIGHT_UNIT << 8 * k, s.above[k]);
      s.bars = __dp4a(weights[i] & columns.bar_mask | columns.outside_bars, 0x20100804u, 0u);
    }
    if constexpr (BACKWARD) {
      for (u32 k = 0; k < 4; k++)
        s.above[k] = __dp2a_lo(k < 2 ? energy[i].x : energy[i].y, k % 2 ? 0x100u : 1u, s.above[k]);
    } else {
      const uint4 r = pixels[i + 1], u = pixels[i];
      const u32 up[4] = {u.x, u.y, u.z, u.w};
      const u32 row[6] = {__shfl_up_sync(ALL_LANES, r.w, 1),  r.x, r.y, r.z, r.w,
                          __shfl_down_sync(ALL_LANES, r.x, 1)};
      for (u32 k = 0; k < 4; k++) {
        s.above[k] = add_difference(row[k], row[k + 2], s.above[k]);
        s.upper_left[k] = difference(up[k], row[k]);
        s.upper_right[k] = difference(up[k], row[k + 2]);
      }
    }
    for (u32 k = 0; k < 4; k++) s.upper_left[k] += columns.turn, s.upper_right[k] += columns.turn;
    return s;
  }

  DEVICE static bool barred(const Steps& s, u32 k) { return s.bars & FIRST_BAR << k; }

  // From the cheapest ways to reach the row above the band to those to reach its last row.
  // Calls meanwhile(n) in its nth row.
  template <bool WEIGHED, typename Work>
  DEVICE void sweep_down(Values& v, const Columns& columns, Work meanwhile) const {
#pragma unroll
    for (u32 i = 0; i < BAND; i++) {
      const Steps s = steps<WEIGHED>(i, columns);
      meanwhile(i);
      const u32 from[6] = {__shfl_up_sync(ALL_LANES, v[3], 1),  v[0], v[1], v[2], v[3],
                           __shfl_down_sync(ALL_LANES, v[0], 1)};
      for (u32 k = 0; k < 4; k++) {
        u32 best = min(min(from[k + 1], from[k] + s.upper_left[k] * LABELS),
                       from[k + 2] + s.upper_right[k] * LABELS);
        v[k] = barred(s, k) ? FAR : best + s.above[k] * LABELS;
      }
    }
  }

  // From the cheapest ways to finish from the band's last row to those from the row above it.
  template <bool WEIGHED, typename Work>
  DEVICE void sweep_up(Values& v, const Columns& columns, Work meanwhile) const {
#pragma unroll
    for (i32 i = BAND - 1; i >= 0; i--) {
      const Steps s = steps<WEIGHED>(i, columns);
      meanwhile(BAND - 1 - i);
      u32 leftward[5], rightward[5];
      for (u32 k = 0; k < 4; k++) {
        v[k] = barred(s, k) ? FAR : v[k] + s.above[k] * LABELS;
        leftward[k + 1] = v[k] + s.upper_right[k] * LABELS;
        rightward[k] = v[k] + s.upper_left[k] * LABELS;
      }
      leftward[0] = __shfl_up_sync(ALL_LANES, leftward[4], 1);
      rightward[4] = __shfl_down_sync(ALL_LANES, rightward[0], 1);
      for (u32 k = 0; k < 4; k++) v[k] = min(min(v[k], leftward[k]), rightward[k + 1]);
    }
  }

  // As sweep_up, but each pixel takes its cheapest next step whatever follows it. A seam's first
  // step, into row 0, is straight.
  DEVICE void follow_pointers(Values& v, const Columns& columns, bool first_band) const {
#pragma unroll
    for (i32 i = BAND - 1; i >= 0; i--) {
      Steps s = steps<GUIDED>(i, columns);
      u32 leftward[5], rightward[5];
      for (u32 k = 0; k < 4; k++) {
        if (barred(s, k)) s.above[k] += NCSC_BARRED;
        leftward[k + 1] = s.above[k] + s.upper_right[k];
        rightward[k] = s.above[k] + s.upper_left[k];
      }
      leftward[0] = __shfl_up_sync(ALL_LANES, leftward[4], 1);
      rightward[4] = __shfl_down_sync(ALL_LANES, rightward[0], 1);
      const u32 below[6] = {__shfl_up_sync(ALL_LANES, v[3], 1),  v[0], v[1], v[2], v[3],
                            __shfl_down_sync(ALL_LANES, v[0], 1)};
      const bool may_turn = i > 0 || !first_band;
      for (u32 k = 0; k < 4; k++) {
        u32 step = s.above[k], rest = below[k + 1];
        if (may_turn && leftward[k] < step) step = leftward[k], rest = below[k];
        if (may_turn && rightward[k + 1] < step) step = rightward[k + 1], rest = below[k + 2];
        v[k] = rest + step * LABELS;
      }
    }
  }
};
