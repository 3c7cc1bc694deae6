// Traces the seam through each band between its known joints, and cuts it out of the planes.
// A block takes every `team`-th band, WARPS of them at a time: a warp traces each, and then all
// warps share the rows. The barriers guard `Traces`.
#pragma once
#include "band.cuh"

using Traces = u16[WARPS][BAND];

// One warp, a column to a lane. No path between the joints strays over 9 columns from their
// midpoint. Returns the seam's column in the band's row `lane`.
template <bool BACKWARD, bool GUIDED>
DEVICE u32 trace(const Team& team, u32 band, i32 entry, i32 exit, bool greedy, bool hard) {
  const Planes& planes = team.p.planes;
  const i32 left = (entry + exit) / 2 - 16, x = left + lane_id(), top = band * BAND;
  u32 cells[BAND + 1], weights[BAND];
  __syncwarp();
  cells[0] = BACKWARD ? 0 : team.table(team.p.above, band)[x];
#pragma unroll
  for (i32 i = 0; i < BAND; i++) {
    const i32 at = i * team.pitch() + x;
    cells[i + 1] = BACKWARD ? team.row(planes.energy, top)[at] : team.row(planes.pixels, top)[at];
    weights[i] = GUIDED ? team.row(planes.weights, top)[at] : 0;
  }

  // Upwards, each pixel notes its best step: 0 left, 1 straight, 2 right.
  u32 rest = x == exit ? 0 : UNREACHABLE, turns = 0;
#pragma unroll
  for (i32 i = BAND - 1; i >= 0; i--) {
    u32 straight = cells[i + 1], from_left = 0, from_right = 0;
    if (!BACKWARD) {
      u32 l = __shfl_up_sync(ALL_LANES, straight, 1), r = __shfl_down_sync(ALL_LANES, straight, 1);
      straight = difference(l, r);
      from_left = difference(cells[i], l), from_right = difference(cells[i], r);
    }
    straight += (weights[i] & WEIGHT_MOST) * WEIGHT_UNIT;
    if (!team.inside(x) || (hard && weights[i] & BARRED)) straight = UNREACHABLE;
    if (!greedy) straight += rest;
    const u32 to_left = __shfl_up_sync(ALL_LANES, straight + from_right, 1);
    const u32 to_right = __shfl_down_sync(ALL_LANES, straight + from_left, 1);
    rest = min(min(to_left, straight), to_right);
    u32 turn = to_left == rest ? 0 : straight == rest ? 1 : 2;
    if (greedy && (straight == rest || (i == 0 && band == 0))) turn = 1;
    turns = turns << 2 | turn;
  }

  u32 at = entry - left, column = 0;
#pragma unroll
  for (u32 i = 0; i < BAND; i++) {
    at += (__shfl_sync(ALL_LANES, turns, at) >> 2 * i & 3) - 1;
    if (lane_id() == i) column = left + at;
  }
  return column;
}

// Half a warp closes the gap at `seam` in one row, by moving the columns from there to `edge`
// towards it. It starts at the seam, so nothing is overwritten before it is read. The halves move
// in step; an idle one passes a null row.
template <typename T, bool FROM_RIGHT>
DEVICE void close_gap(T* row, i32 seam, i32 edge) {
  constexpr i32 SIZE = sizeof(T), BITS = 8 * SIZE, WAY = FROM_RIGHT ? 1 : -1;
  // Vectors that a lane has in flight: one round moves 512 pixels.
  constexpr i32 DEPTH = 2 * SIZE;
  uint4* vectors = reinterpret_cast<uint4*>(row);
  const i32 first = seam * SIZE / 16, count = row ? (edge * SIZE / 16 - first) * WAY + 1 : 0;
  for (i32 round = 0; __any_sync(ALL_LANES, round < count); round += 16 * DEPTH) {
    uint4 own[DEPTH];
    u32 beside[DEPTH];
#pragma unroll
    for (i32 j = 0; j < DEPTH; j++) {
      const i32 i = round + 16 * j + lane_id() % 16, at = first + WAY * i;
      if (i >= count) continue;
      own[j] = vectors[at];
      beside[j] = FROM_RIGHT ? vectors[at + 1].x : vectors[at - 1].w;
    }
    __syncwarp();
#pragma unroll
    for (i32 j = 0; j < DEPTH; j++) {
      const i32 i = round + 16 * j + lane_id() % 16, at = first + WAY * i;
      if (i >= count) continue;
      const u32 old[6] = {beside[j], own[j].x, own[j].y, own[j].z, own[j].w, beside[j]};
      u32 moved[4];
      for (i32 k = 0; k < 4; k++) {
        moved[k] = FROM_RIGHT ? __funnelshift_rc(old[k + 1], old[k + 2], BITS)
                              : __funnelshift_lc(old[k], old[k + 1], BITS);
        if (j > 0) continue;
        // Bytes of this word that lie before the first to move, or up to the last.
        const i32 low = (seam + !FROM_RIGHT) * SIZE - at * 16 - 4 * k;
        const u32 mask = __funnelshift_lc(NONE, 0, 8 * min(max(low, 0), 4));
        moved[k] = FROM_RIGHT ? old[k + 1] & mask | moved[k] & ~mask
                              : moved[k] & mask | old[k + 1] & ~mask;
      }
      vectors[at] = {moved[0], moved[1], moved[2], moved[3]};
    }
  }
}

template <bool BACKWARD, bool GUIDED, bool FROM_RIGHT>
DEVICE void cut_row(const Team& team, u32 y, i32 seam) {
  const Planes& planes = team.p.planes;
  const bool real = y < team.p.height;
  auto row = [&](auto* plane) { return real ? team.row(plane, y) : nullptr; };
  const i32 lo = team.lo + !FROM_RIGHT, hi = team.hi - FROM_RIGHT, edge = FROM_RIGHT ? hi : lo - 1;
  u32* pixels = row(planes.pixels);
  close_gap<u32, FROM_RIGHT>(pixels, seam, edge);
  if (BACKWARD) close_gap<u16, FROM_RIGHT>(row(planes.energy), seam, edge);
  if (GUIDED) close_gap<u8, FROM_RIGHT>(row(planes.weights), seam, edge);
  __syncwarp();
  if (real && lane_id() % 16 == 0 && (seam == team.lo || seam == team.hi - 1))
    pixels[lo - 1] = pixels[lo], pixels[hi] = pixels[hi - 1];
}

DEVICE u16& column_of(const Team& team, u32 y, u32 seam) {
  return team.p.columns[(u64(team.picture) * team.p.height + y) * team.p.seams + seam];
}

// Every row closes from the same side, the one nearer to `x`, so that columns stay aligned.
template <bool BACKWARD, bool GUIDED>
DEVICE void cut(Team& team, u32 seam, i32 x, bool greedy, bool hard, const Joints& joints,
                Traces& traces) {
  static_assert(BAND == 2 * WARPS, "half a warp takes a row");
  const bool from_right = 2 * x >= team.lo + team.hi;
  for (u32 first = team.rank; first < team.bands; first += WARPS * team.p.team) {
    if (first != team.rank) __syncthreads();
    if (u32 band = first + team.warp * team.p.team; band < team.bands) {
      u32 column =
          trace<BACKWARD, GUIDED>(team, band, joints[band], joints[band + 1], greedy, hard);
      u32 y = band * BAND + lane_id();
      if (lane_id() < BAND) traces[team.warp][lane_id()] = column;
      if (lane_id() < BAND && y < team.p.height) column_of(team, y, seam) = column - team.lo;
    }
    __syncthreads();
    for (u32 i = 0, band = first; i < WARPS && band < team.bands; i++, band += team.p.team) {
      const u32 row = threadIdx.x / 16;
      if (from_right)
        cut_row<BACKWARD, GUIDED, true>(team, band * BAND + row, traces[i][row]);
      else
        cut_row<BACKWARD, GUIDED, false>(team, band * BAND + row, traces[i][row]);
    }
  }
  team.hi -= from_right, team.lo += !from_right;
}

// Backward energy changes only in the four columns round the cut: a thread to each.
DEVICE void refresh_energy(const Team& team, u32 seam) {
  const Planes& planes = team.p.planes;
  const i32 height = team.p.height;
  for (i32 i = (team.warp * team.p.team + team.rank) * 32 + lane_id(); i < 4 * height;
       i += THREADS * team.p.team) {
    const i32 y = i / 4, x = team.lo + column_of(team, y, seam) - 2 + i % 4;
    if (!team.inside(x)) continue;
    u32 around[3][3];
    for (i32 j = 0; j < 9; j++)
      around[j / 3][j % 3] =
          team.row(planes.pixels, min(max(y + j / 3 - 1, 0), height - 1))[x + j % 3 - 1];
    team.row(planes.energy, y)[x] = sobel(around);
  }
}
