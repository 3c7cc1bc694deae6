// Measures what the loop filter of RFC 6386, section 15, would do to a macroblock's luma. The twin
// is src/cpu/vp8/filter.rs.
//
// No prediction uses filtered samples, so the encoder needs only to rank the levels. It filters
// each row and each column of the macroblock on its own, a lane to each. A decoder filters the
// columns after the rows, and each macroblock after its neighbours.
#pragma once
#include "work.cuh"

// It starts with four samples of the macroblock before.
using Line = i32[20];

DEVICE void load_line(const Vp8Samples& own, const Vp8Samples& before, Line& line) {
  const u32 across = lane_id() % 16;
  const bool is_row = lane_id() < 16;
  const u32 start = is_row ? across / 4 * 64 + across % 4 * 4 : across / 4 * 16 + across % 4;
#pragma unroll
  for (u32 i = 0; i < 20; i++) {
    const u32 along = (i + 12) % 16;
    const u32 offset = is_row ? along / 4 * 16 + along % 4 : along / 4 * 64 + along % 4 * 4;
    line[i] = __ldg((i < 4 ? before : own).blocks + start + offset);
  }
}

DEVICE i32 signed_byte(i32 value) { return min(max(value, -128), 127); }

// Filters across the edge that lies four samples after `START`.
template <u32 START>
DEVICE void filter_edge(Line& line, i32 level) {
  constexpr bool IS_OUTER = START == 0;
  const i32 p3 = line[START], q3 = line[START + 7];
  i32 &p2 = line[START + 1], &p1 = line[START + 2], &p0 = line[START + 3];
  i32 &q0 = line[START + 4], &q1 = line[START + 5], &q2 = line[START + 6];
  const i32 near = max(abs(p1 - p0), abs(q1 - q0));
  const i32 far = max(max(abs(p3 - p2), abs(p2 - p1)), max(abs(q3 - q2), abs(q2 - q1)));
  const i32 step = 2 * abs(p0 - q0) + (abs(p1 - q1) >> 1);
  if (step > 3 * level + (IS_OUTER ? 4 : 0) || max(near, far) > level) return;

  const bool varies = near > (level >= 15) + (level >= 40);
  const i32 force = signed_byte((varies || IS_OUTER ? signed_byte(p1 - q1) : 0) + 3 * (q0 - p0));
  auto pull = [](i32& p, i32& q, i32 up, i32 down) {
    p = clamp_sample(p + up);
    q = clamp_sample(q - down);
  };
  auto share = [&](i32 parts) { return (parts * force + 63) >> 7; };
  if (IS_OUTER && !varies) {
    pull(p0, q0, share(27), share(27));
    pull(p1, q1, share(18), share(18));
    pull(p2, q2, share(9), share(9));
    return;
  }
  const i32 down = signed_byte(force + 4) >> 3;
  pull(p0, q0, signed_byte(force + 3) >> 3, down);
  if (!varies) pull(p1, q1, (down + 1) >> 1, (down + 1) >> 1);
}

// Adds the squared error at each of `levels` to `errors`.
DEVICE void measure_filter(const Vp8Work& work, const Spot& spot, const u8* levels, u32* errors) {
  const Vp8Macroblock& macroblock = work.macroblocks[spot.macroblock];
  const bool has_inner_edges = macroblock.luma_mode == VP8_SPLIT || !macroblock.is_skipped;
  const bool is_row = lane_id() < 16;
  const bool has_outer_edge = (is_row ? spot.x : spot.y) > 0;
  const u32 back = is_row ? 1 : work.patches[spot.patch].layout.columns;
  const u32 before = spot.macroblock - (has_outer_edge ? back : 0);
  Line wanted, decoded;
  load_line(work.samples[spot.macroblock], work.samples[before], wanted);
  load_line(work.decoded[spot.macroblock], work.decoded[before], decoded);
#pragma unroll 1
  for (u32 trial = 0; trial < VP8_FILTER_TRIALS; trial++) {
    const i32 level = levels[trial];
    Line line;
#pragma unroll
    for (u32 i = 0; i < 20; i++) line[i] = decoded[i];
    if (level > 0 && has_outer_edge) filter_edge<0>(line, level);
    if (level > 0 && has_inner_edges) {
      filter_edge<4>(line, level);
      filter_edge<8>(line, level);
      filter_edge<12>(line, level);
    }
    u32 error = 0;
#pragma unroll
    for (u32 i = 0; i < 20; i++) error += (line[i] - wanted[i]) * (line[i] - wanted[i]);
    error = sum_of_lanes(error);
    if (lane_id() == 0) atomicAdd(errors + trial, error);
  }
}
