// Cuts each unit into blocks, and finds the angle of each. The twin is src/cpu/av1/plan.rs.
//
// Every block that a unit could have is priced, with three modes and the DCT. It is predicted from
// the picture's own samples and not from decoded ones, so all can be priced at once. A block is split
// if its four parts cost less. Its angle comes from its gradients, with no search.
//
// A thread block takes a unit, and each of its warps one mode. Barriers separate the phases of
// `plan_units`.
#include "av1/predict.cuh"
#include "av1/trial.cuh"
#include "intra/samples.cuh"

// The blocks of all sizes, from the smallest up.
constexpr u32 BLOCKS = 85;
static_assert(BLOCKS <= AV1_PLAN_THREADS);
constexpr i32 IMPOSSIBLE = 0x7fffffff;

DEVICE u32 first_block(u32 size) { return (4 * AV1_UNIT_CELLS - (4 * AV1_UNIT_CELLS >> 2 * size)) / 3; }

// For one cell.
struct Sums {
  u32 samples, squares;
  // Of its gradients: how far they are across and not down, and on one diagonal and not the other.
  i32 upright, slanted;
};

// A unit's luma, with the row above it and the column to its left.
using Window = i16[AV1_UNIT + 1][AV1_UNIT + 1];

struct Shared {
  WarpGrids grids[AV1_PLAN_THREADS / 32];
  f32 scales[AV1_POSITIONS];
  Sums sums[AV1_UNIT_CELLS];
  i32 costs[BLOCKS];
  Window window;
  u8 activities[BLOCKS], angles[BLOCKS];
  bool is_split[BLOCKS];
};

// Beyond the unit its last sample repeats.
struct WindowBorder {
  const Window& window;
  Point block;

  DEVICE i32 at(bool is_left, i32 i) const {
    const u32 along = min((is_left ? block.y : block.x) + 1 + i, AV1_UNIT);
    return window[is_left ? along : block.y][is_left ? block.x : along];
  }
  DEVICE bool is_real(bool) const { return true; }
};

DEVICE void load_window(const Av1Work& work, Point origin, Window& window) {
  constexpr u32 SIDE = AV1_UNIT + 1;
#pragma unroll 4
  for (u32 i = threadIdx.x; i < SIDE * SIDE; i += AV1_PLAN_THREADS) {
    const u32 x = max(origin.x + i % SIDE, 1u) - 1, y = max(origin.y + i / SIDE, 1u) - 1;
    window[i / SIDE][i % SIDE] = __ldg(work.values + value_index(work.layout, 0, x, y));
  }
}

DEVICE Sums sums_of(const Window& window, u32 cell) {
  const Point first = cell_position(cell);
  Sums sums{};
#pragma unroll
  for (u32 i = 0; i < AV1_CELL * AV1_CELL; i++) {
    const u32 x = first.x + i % AV1_CELL, y = first.y + i / AV1_CELL;
    const i32 sample = window[y + 1][x + 1];
    const i32 falling = sample - window[y][x], rising = window[y][x + 1] - window[y + 1][x];
    sums.samples += sample;
    sums.squares += sample * sample;
    sums.upright += 2 * falling * rising;
    sums.slanted += falling * falling - rising * rising;
  }
  return sums;
}

DEVICE Sums total_of(const Sums* cells, u32 count) {
  Sums total{};
  for (u32 i = 0; i < count; i++) {
    total.samples += cells[i].samples;
    total.squares += cells[i].squares;
    total.upright += cells[i].upright;
    total.slanted += cells[i].slanted;
  }
  return total;
}

// The mean of those of each four cells.
DEVICE u32 block_activity(const Sums* sums, u32 first, u32 size, u32 bits) {
  const u32 count = (cells_in(size) + 3) / 4;
  u32 sum = 0;
  for (u32 i = 0; i < count; i++) {
    const Sums four = total_of(sums + 4 * (first / 4 + i), 4);
    sum += activity_of(64 * four.squares - four.samples * four.samples >> 2 * bits - 4);
  }
  return (sum + count / 2) / count;
}

DEVICE u32 block_angle(const Sums* sums, u32 first, u32 size, const Av1Tables& tables) {
  const Sums total = total_of(sums + first, cells_in(size));
  const u32 stride = size ? 1 : AV1_ANGLE_GROUP;
  f32 best_fit = -INFINITY;
  u32 best = 0;
#pragma unroll 8
  for (u32 angle = stride / 2; angle < AV1_ANGLES; angle += stride) {
    const f32* direction = tables.modes[angle].direction;
    const f32 fit = f32(total.slanted) * __ldg(direction + 1) - f32(total.upright) * __ldg(direction);
    best = fit > best_fit ? angle : best;
    best_fit = fmaxf(fit, best_fit);
  }
  return best;
}

// Each warp prices all blocks of side N with its own mode.
template <u32 N>
DEVICE void price_blocks(const Av1Work& work, u32 segment, Shared& s) {
  Grid<N>& grid = own_grid<N>(s.grids);
  const u32 own = threadIdx.x % N;
  const f32* scales = s.scales + first_position(N);
  constexpr i32 ANGLE_BITS = N == AV1_CELL ? AV1_PLAN_CELL_ANGLE_BITS : AV1_PLAN_ANGLE_BITS;
  const i32 bits = warp_id() == 0 ? AV1_PLAN_MEAN_BITS : warp_id() == 1 ? AV1_PLAN_SMOOTH_BITS : ANGLE_BITS;
#pragma unroll 1
  for (u32 number = lane_id() / N; number < UNIT_AREA / (N * N); number += 32 / N) {
    const u32 block = first_block(SIZE<N>) + number;
    const WindowBorder border{s.window, cell_position(number * cells_in(SIZE<N>))};
    const u32 mode = warp_id() == 0 ? AV1_MEAN : warp_id() == 1 ? AV1_SMOOTH : s.angles[block];
    predict<N>(border, mode, border_mean<N>(border), *work.tables, [&](u32 y, i32 predicted) {
      grid[y][own] = s.window[border.block.y + 1 + y][border.block.x + 1 + own] - predicted;
    });
    const f32 weight = __ldg(work.quality->weights + ACTIVITIES * segment + s.activities[block]);
    i32 cost = 0;
    transform<N>(grid, AV1_DCT, *work.tables, [&](u32 column, f32 coefficient) {
      cost += rough_cost(coefficient * scales[column * N + own], weight);
    });
    cost = sum_of_lanes<N>(cost);
    if (own == 0) atomicMin(s.costs + block, cost + bits * AV1_PLAN_BIT);
  }
}

// Settles whether a block is split, once its parts are settled. What is outside costs nothing.
DEVICE void settle(u32 size, u32 number, Point room, Shared& s) {
  const Point first = cell_position(number * cells_in(size));
  const u32 block = first_block(size) + number, side = AV1_CELL << size;
  const bool fits = first.x + side <= room.x && first.y + side <= room.y;
  i32 split = (size == 1 ? AV1_PLAN_CELL_SPLIT_BITS : AV1_PLAN_SPLIT_BITS) * AV1_PLAN_BIT;
  for (u32 part = 0; part < 4; part++) split += s.costs[first_block(size - 1) + 4 * number + part];
  s.is_split[block] = !fits || split < s.costs[block];
  if (s.is_split[block]) s.costs[block] = first.x < room.x && first.y < room.y ? split : 0;
}

KERNEL_OF(AV1_PLAN_THREADS) plan_units(const __grid_constant__ Av1PlanParams p) {
  __shared__ Shared s;
  const Av1Work& work = p.work;
  const Point origin = unit_position(work.layout, blockIdx.x);
  const u32 own = threadIdx.x;
  load_window(work, origin, s.window);
  __syncthreads();

  if (own < AV1_UNIT_CELLS) s.sums[own] = sums_of(s.window, own);
  __syncthreads();

  if (own < BLOCKS) {
    const u32 size = (own >= first_block(1)) + (own >= first_block(2)) + (own >= first_block(3));
    const u32 first = (own - first_block(size)) * cells_in(size);
    s.activities[own] = block_activity(s.sums, first, size, work.layout.bits);
    s.angles[own] = block_angle(s.sums, first, size, *work.tables);
    s.costs[own] = IMPOSSIBLE;
  }
  __syncthreads();

  const u32 segment = __ldg(work.quality->segments + s.activities[BLOCKS - 1]);
  for (u32 side = AV1_CELL; side <= AV1_UNIT; side *= 2)
    for (u32 i = own; i < side * side; i += AV1_PLAN_THREADS)
      s.scales[first_position(side) + i] = scale_of(step_at(*work.quality, segment, 0, side, i, true));
  __syncthreads();

  price_blocks<4>(work, segment, s);
  price_blocks<8>(work, segment, s);
  price_blocks<16>(work, segment, s);
  price_blocks<32>(work, segment, s);
  __syncthreads();

  const Point room{work.layout.width - origin.x, work.layout.height - origin.y};
  for (u32 size = 1; size < AV1_SIZES; size++) {
    if (own < AV1_UNIT_CELLS / cells_in(size)) settle(size, own, room, s);
    __syncthreads();
  }

  if (own >= AV1_UNIT_CELLS) return;
  auto block_of = [&](u32 size) { return first_block(size) + own / cells_in(size); };
  u32 size = LARGEST_SIZE;
  while (size > 0 && s.is_split[block_of(size)]) size--;
  const Point position = cell_position(own);
  cell_at(work, origin.x + position.x, origin.y + position.y) = {
      u8(size), u8(segment), s.activities[block_of(size)], s.angles[block_of(size)], {AV1_NO_MODE}};
}
