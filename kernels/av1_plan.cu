// Cuts each unit into blocks, and shortlists their modes and transforms. The twin is
// src/cpu/av1/plan.rs.
//
// Here blocks are predicted from the picture's own samples and not from decoded ones, so all can be
// priced at once. A block's angle comes from its gradients, with no search. There are three rounds:
//
// 1. Every block that a unit could have tries three modes with the DCT. It is split if its four
// parts
//    cost less.
// 2. The blocks that remain try five more modes.
// 3. Their best two modes try the other four transforms.
//
// A thread block takes a unit, and a trial has a lane for each column. Barriers separate the steps
// of `plan_units`.
#include "av1/predict.cuh"
#include "av1/reach.cuh"
#include "av1/trial.cuh"
#include "intra/samples.cuh"

// The blocks of all sizes, from the smallest up.
constexpr u32 BLOCKS = 85;
static_assert(BLOCKS <= AV1_PLAN_THREADS);
constexpr u32 SIZE_TRIALS = 3;

DEVICE u32 first_block(u32 size) {
  return (4 * AV1_UNIT_CELLS - (4 * AV1_UNIT_CELLS >> 2 * size)) / 3;
}

// For one cell.
struct Sums {
  u32 samples, squares;
  // Of its gradients: how far they are across and not down, and on one diagonal and not the other.
  i32 upright, slanted;
};

// A unit's luma, with the row above it and the column to its left.
using Window = i16[AV1_UNIT + 1][AV1_UNIT + 1];

struct Shared {
  // Each warp has its own, since they may be at different sizes.
  Grids<32> grids[AV1_PLAN_THREADS / 32];
  Sums sums[AV1_UNIT_CELLS];
  // Those with the DCT, and then the others. Each is its cost times 16 plus its number, so none are
  // equal.
  i32 trials[BLOCKS][2 * AV1_TRIALS];
  // Of each block's best way to be coded, whole or split.
  i32 costs[BLOCKS];
  // For each size: how many blocks are tried, and which, from the size's `first_block` on.
  u32 counts[AV1_SIZES];
  u8 tried[BLOCKS];
  Window window;
  u8 activities[BLOCKS], angles[BLOCKS];
  bool is_split[BLOCKS];
  // The numbers of each block's two best modes.
  u8 best_modes[BLOCKS][2];
  u8 shortlists[BLOCKS][AV1_TRIALS];
};

// Where a tile ends, the picture's samples stand in.
struct WindowBorder {
  const Window& window;
  Point block;
  u32 across, down;

  DEVICE i32 at(bool is_left, i32 i) const {
    const u32 along = min(u32(1 + i), is_left ? down : across);
    return window[block.y + (is_left ? along : 0)][block.x + (is_left ? 0 : along)];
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
    const f32 fit =
        f32(total.slanted) * __ldg(direction + 1) - f32(total.upright) * __ldg(direction);
    best = fit > best_fit ? angle : best;
    best_fit = fmaxf(fit, best_fit);
  }
  return best;
}

// As `Av1Cell::shortlist` has it.
DEVICE u32 trial_name(const Shared& s, u32 block, u32 trial) {
  if (trial < AV1_TRIALS) return trial;
  return s.best_modes[block][trial / 4 % 2] + AV1_TRIALS * (1 + trial % 4);
}

// Makes `count` trials from `first` on, for each block of side N that is tried.
template <u32 N>
DEVICE void price(const Av1Work& work, Point origin, u32 segment, u32 first, u32 count, Shared& s) {
  using Columns = Team<N, N>;
  Grid<N>& grid = s.grids[warp_id()].at<N>(lane_id() / N);
  const u32 own = Columns::line(), blocks = s.counts[SIZE<N>];
#pragma unroll 1
  for (u32 lane = threadIdx.x; lane - lane_id() < N * blocks * count; lane += AV1_PLAN_THREADS) {
    const u32 item = min(lane / N, blocks * count - 1), trial = first + item / blocks;
    const u32 number = s.tried[first_block(SIZE<N>) + item % blocks];
    const u32 block = first_block(SIZE<N>) + number;
    const u32 name = trial_name(s, block, trial), kind = name / AV1_TRIALS;
    const u32 mode = listed_mode(name % AV1_TRIALS, SIZE<N>, s.angles[block]);
    const Point place = cell_position(number * cells_in(SIZE<N>));
    const Reach reach =
        reach_of({origin.x + place.x, origin.y + place.y}, N, {0, 0, NONE, NONE}, 0);
    const WindowBorder border{s.window, place, max(reach.across, N), max(reach.down, N)};
    predict<Columns>(border, mode, border_mean<N>(border), *work.tables, [&](u32 y, i32 predicted) {
      grid[y][own] = s.window[place.y + 1 + y][place.x + 1 + own] - predicted;
    });

    const f32 weight = __ldg(work.quality->weights + ACTIVITIES * segment + s.activities[block]);
    const f32* scales = steps_of(*work.quality, segment, 0, kind).scales + first_position(N) + own;
    i32 cost = 0;
    transform<Columns>(grid, kind, *work.tables, [&](u32 column, f32 coefficient) {
      cost += rough_cost(coefficient * __ldg(scales + column * N), weight);
    });
    cost = sum_of_lanes<N>(cost) + __ldg(work.tables->modes[mode].costs + (N > AV1_CELL));
    bool is_wanted = reach.allows(mode);
    // The last two modes may be among the four angles.
    if (trial >= 6 && trial < AV1_TRIALS)
      for (u32 other = 2; other < 6; other++)
        is_wanted &= listed_mode(other, SIZE<N>, s.angles[block]) != mode;
    if (lane == N * item) s.trials[block][trial] = 16 * (is_wanted ? cost : AV1_IMPOSSIBLE) + trial;
  }
}

// Calls each(block, trial, rank) for the first `count` trials of each block that is tried.
template <class Each>
DEVICE void rank_trials(const Shared& s, u32 size, u32 count, Each each) {
  for (u32 i = threadIdx.x; i < s.counts[size] * count; i += AV1_PLAN_THREADS) {
    const u32 block = first_block(size) + s.tried[first_block(size) + i / count];
    u32 rank = 0;
    for (u32 other = 0; other < count; other++)
      rank += s.trials[block][other] < s.trials[block][i % count];
    each(block, i % count, rank);
  }
}

// Settles whether a block is split, once its parts are settled. What is outside costs nothing.
DEVICE void settle(u32 size, u32 number, Point room, Shared& s) {
  const Point first = cell_position(number * cells_in(size));
  const u32 block = first_block(size) + number, side = AV1_CELL << size;
  const bool fits = first.x + side <= room.x && first.y + side <= room.y;
  i32 split = size == 1 ? AV1_CELL_SPLIT_COST : AV1_SPLIT_COST;
  for (u32 part = 0; part < 4; part++) split += s.costs[first_block(size - 1) + 4 * number + part];
  s.is_split[block] = !fits || split < s.costs[block];
  if (s.is_split[block]) s.costs[block] = first.x < room.x && first.y < room.y ? split : 0;
}

// Of the block that has a cell.
DEVICE u32 settled_size(const Shared& s, u32 cell) {
  u32 size = LARGEST_SIZE;
  while (size > 0 && s.is_split[first_block(size) + cell / cells_in(size)]) size--;
  return size;
}

// After the first round. From here on only the blocks that remain are tried, in any order.
DEVICE void settle_sizes(Point room, Shared& s) {
  const u32 own = threadIdx.x;
  if (own < BLOCKS)
    s.costs[own] = min(min(s.trials[own][0], s.trials[own][1]), s.trials[own][2]) / 16;
  if (own < AV1_SIZES) s.counts[own] = 0;
  __syncthreads();
  for (u32 size = 1; size < AV1_SIZES; size++) {
    if (own < AV1_UNIT_CELLS / cells_in(size)) settle(size, own, room, s);
    __syncthreads();
  }
  if (own >= AV1_UNIT_CELLS || cell_position(own).x >= room.x || cell_position(own).y >= room.y)
    return;
  const u32 size = settled_size(s, own);
  if (own % cells_in(size) == 0)
    s.tried[first_block(size) + atomicAdd(s.counts + size, 1)] = own / cells_in(size);
}

DEVICE void measure_blocks(const Av1Work& work, Shared& s) {
  const u32 own = threadIdx.x;
  if (own < AV1_SIZES) s.counts[own] = AV1_UNIT_CELLS / cells_in(own);
  if (own >= BLOCKS) return;
  const u32 size = (own >= first_block(1)) + (own >= first_block(2)) + (own >= first_block(3));
  const u32 number = own - first_block(size);
  s.activities[own] = block_activity(s.sums, number * cells_in(size), size, work.layout.bits);
  s.angles[own] = block_angle(s.sums, number * cells_in(size), size, *work.tables);
  s.tried[own] = number;
}

DEVICE void write_cell(const Av1Work& work, Point origin, u32 segment, const Shared& s) {
  const u32 size = settled_size(s, threadIdx.x);
  const u32 block = first_block(size) + threadIdx.x / cells_in(size);
  Av1Cell cell{u8(size), u8(segment), s.activities[block], s.angles[block], {}, {AV1_NO_MODE}};
  const Point place = cell_position(threadIdx.x);
  const u32 x = origin.x + place.x, y = origin.y + place.y;
#pragma unroll
  for (u32 i = 0; i < AV1_TRIALS; i++)
    if (x < work.layout.width && y < work.layout.height) cell.shortlist[i] = s.shortlists[block][i];
  cell_at(work, x, y) = cell;
}

KERNEL_OF_BLOCKS(AV1_PLAN_THREADS, 4) plan_units(const __grid_constant__ Av1PlanParams p) {
  __shared__ Shared s;
  const Av1Work& work = p.work;
  const Point origin = unit_position(work.layout, blockIdx.x);
  load_window(work, origin, s.window);
  __syncthreads();
  if (threadIdx.x < AV1_UNIT_CELLS) s.sums[threadIdx.x] = sums_of(s.window, threadIdx.x);
  __syncthreads();
  measure_blocks(work, s);
  __syncthreads();

  u32 segment = __ldg(work.quality->segments + s.activities[BLOCKS - 1]);
#pragma unroll 1
  for (u32 round = 0, first = 0; round < 3; round++) {
    recompute_from(segment);
    const u32 end = round == 0 ? SIZE_TRIALS : round * AV1_TRIALS;
    if (round < 2) price<32>(work, origin, segment, first, end - first, s);
    price<16>(work, origin, segment, first, end - first, s);
    price<8>(work, origin, segment, first, end - first, s);
    price<4>(work, origin, segment, first, end - first, s);
    first = end;
    __syncthreads();
    if (round == 0) settle_sizes({work.layout.width - origin.x, work.layout.height - origin.y}, s);
    auto keep = [&](u32 block, u32 trial, u32 rank) {
      if (round == 1 && rank < 2) s.best_modes[block][rank] = trial;
      if (round == 2 && rank < AV1_TRIALS) s.shortlists[block][rank] = trial_name(s, block, trial);
    };
    for (u32 size = 0; size < AV1_SIZES && round > 0; size++)
      rank_trials(s, size, size < LARGEST_SIZE ? end : AV1_TRIALS, keep);
    __syncthreads();
  }
  if (threadIdx.x < AV1_UNIT_CELLS) write_cell(work, origin, segment, s);
}
