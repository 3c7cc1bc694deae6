// Cuts one seam out of the planes.
// A block takes every `team`-th band, WARPS of them at a time: a warp traces each, and then all
// warps share the rows. The barriers guard `Traces`.
#pragma once
#include "trace.cuh"

using Traces = u16[WARPS][BAND];

// Four neighbouring cells of a plane, as they move one column.
template <typename T, bool FROM_RIGHT>
struct Quad {
  static constexpr i32 WORDS = sizeof(T), BITS = 8 * sizeof(T);
  struct alignas(4 * WORDS) Cells {
    u32 words[WORDS];
  } own;
  u32 beside;

  // A row's quads are `stride` cells apart.
  DEVICE void load(const T* at, i32 stride) {
    own = *reinterpret_cast<const Cells*>(at);
    beside = reinterpret_cast<const u32*>(FROM_RIGHT ? at + stride
                                                     : at - stride)[FROM_RIGHT ? 0 : WORDS - 1];
  }

  // Only the cells from `split` rightwards move, or only those left of it.
  DEVICE void store(T* at, bool is_split, i32 split) const {
    Cells moved;
    for (i32 k = 0; k < WORDS; k++) {
      const u32 old = own.words[k];
      const u32 word = FROM_RIGHT
                           ? __funnelshift_rc(old, k + 1 < WORDS ? own.words[k + 1] : beside, BITS)
                           : __funnelshift_lc(k ? own.words[k - 1] : beside, old, BITS);
      const u32 left = __funnelshift_lc(NONE, 0, min(max(split * BITS - 32 * k, 0), 32));
      const u32 stays = !is_split ? 0 : FROM_RIGHT ? left : ~left;
      moved.words[k] = old & stays | word & ~stays;
    }
    *reinterpret_cast<Cells*>(at) = moved;
  }
};

// Half a warp closes the gap at `seam` in one row of every plane, by moving the columns on one side
// towards it. It starts at the seam, so nothing is overwritten before it is read. The halves move
// in step.
template <bool BACKWARD, bool GUIDED, bool FROM_RIGHT>
DEVICE void cut_row(const Team& team, u32 y, i32 seam) {
  // Quads that a lane has in flight: one round moves 512 columns.
  constexpr i32 DEPTH = 8, WAY = FROM_RIGHT ? 1 : -1;
  const bool real = y < team.p.height;
  const i32 lo = team.lo + !FROM_RIGHT, hi = team.hi - FROM_RIGHT, edge = FROM_RIGHT ? hi : lo - 1;
  const i32 first = seam / 4, count = real ? (edge / 4 - first) * WAY + 1 : 0;
  u32* pixels = team.row(team.p.planes.pixels, y);
  u16* energy = team.row(team.p.planes.energy, y);
  u8* weights = team.weight(0, y);
  for (i32 round = 0; __any_sync(ALL_LANES, round < count); round += 16 * DEPTH) {
    // Left unset, these would be given registers for the whole carve.
    Quad<u32, FROM_RIGHT> pixel_quads[DEPTH] = {};
    Quad<u16, FROM_RIGHT> energy_quads[DEPTH] = {};
    Quad<u8, FROM_RIGHT> weight_quads[DEPTH] = {};
#pragma unroll
    for (i32 j = 0; j < DEPTH; j++) {
      const i32 i = round + 16 * j + lane_id() % 16, x = 4 * (first + WAY * i);
      if (i >= count) continue;
      pixel_quads[j].load(pixels + x, 4);
      if (BACKWARD) energy_quads[j].load(energy + x, 4);
      if (GUIDED) weight_quads[j].load(weights + 4 * x, 16);
    }
    __syncwarp();
#pragma unroll
    for (i32 j = 0; j < DEPTH; j++) {
      const i32 i = round + 16 * j + lane_id() % 16, x = 4 * (first + WAY * i);
      if (i >= count) continue;
      const i32 split = seam + !FROM_RIGHT - x;
      pixel_quads[j].store(pixels + x, j == 0, split);
      if (BACKWARD) energy_quads[j].store(energy + x, j == 0, split);
      if (GUIDED) weight_quads[j].store(weights + 4 * x, j == 0, split);
    }
  }
  __syncwarp();
  if (real && lane_id() % 16 == 0 && (seam == team.lo || seam == team.hi - 1))
    pixels[lo - 1] = pixels[lo], pixels[hi] = pixels[hi - 1];
}

// Every row closes from the same side, the one nearer to column `x`, so that columns stay aligned.
DEVICE bool closes_from_right(const Team& team, i32 x) { return 2 * x >= team.lo + team.hi; }

template <bool BACKWARD, bool GUIDED>
DEVICE void cut(Team& team, bool from_right, Found found, const Joints& joints, Traces& traces) {
  static_assert(BAND == 2 * WARPS, "half a warp takes a row");
  for (u32 first = team.rank; first < team.bands(); first += team.team_warps()) {
    if (first != team.rank) __syncthreads();
    if (u32 band = first + team.warp * team.p.team; band < team.bands()) {
      u32 column = trace<BACKWARD, GUIDED>(team, band, joints[band], joints[band + 1], found);
      u32 y = band * BAND + lane_id();
      if (lane_id() < BAND) traces[team.warp][lane_id()] = column;
      if (lane_id() < BAND && y < team.p.height) team.column(y, team.taken) = column - team.lo;
    }
    __syncthreads();
    for (u32 i = 0, band = first; i < WARPS && band < team.bands(); i++, band += team.p.team) {
      const u32 row = threadIdx.x / 16;
      if (from_right)
        cut_row<BACKWARD, GUIDED, true>(team, band * BAND + row, traces[i][row]);
      else
        cut_row<BACKWARD, GUIDED, false>(team, band * BAND + row, traces[i][row]);
    }
  }
  team.hi -= from_right, team.lo += !from_right, team.taken++;
}

// Backward energy changes only in the four columns round each of the last `count` cuts: a thread to
// each. gap(y, i) is where the ith of them was.
template <typename Gap>
DEVICE void refresh_energy(const Team& team, u32 count, Gap gap) {
  const Planes& planes = team.p.planes;
  const i32 height = team.p.height;
  for (u32 i = team.team_warp() * 32 + lane_id(); i < 4 * height * count;
       i += THREADS * team.p.team) {
    const i32 y = i / 4 / count, x = team.lo + gap(y, i / 4 % count) - 2 + i % 4;
    if (!team.inside(x)) continue;
    u32 around[3][3];
    for (i32 j = 0; j < 9; j++)
      around[j / 3][j % 3] =
          team.row(planes.pixels, min(max(y + j / 3 - 1, 0), height - 1))[x + j % 3 - 1];
    team.row(planes.energy, y)[x] = sobel(around);
  }
}
