// Chooses each macroblock's modes by their cost in bits and in error, and decodes the result for
// its neighbours. The twin is src/cpu/vp8/modes.rs.
//
// A macroblock needs those to its left and above it, so rows form a wavefront. A block takes a
// row, and stays a macroblock behind the row above by waiting for the words of its edges. Rows are
// taken in order from a counter, so a block waits only for one that is already running.
//
// The first warp tries split luma, while the second tries the whole modes. For each macroblock, the
// barriers wait for its subject, and then for the choices of both warps.
#include "vp8/split.cuh"
#include "vp8/whole.cuh"

static_assert(VP8_MODE_THREADS == 64);

struct Shared {
  alignas(16) Vp8Tables tables;
  Subject subject;
  Split split;
  Whole whole;
  f32 mode_bits[VP8_LUMA_BLOCKS];
  f32 spare_bits;
  u32 row;
};

// The words of a macroblock's samples that one lane of the second warp carries.
constexpr u32 LANE_WORDS = sizeof(Vp8Samples) / 4 / 32;

// A macroblock as it is fetched, while the one before is worked on.
struct Fetched {
  u32 words[LANE_WORDS];
  u32 hidden, activity;
};

DEVICE Fetched fetch(const Vp8Work& work, u32 macroblock) {
  Fetched fetched;
  const u32* words = reinterpret_cast<const u32*>(work.samples[macroblock].blocks);
#pragma unroll
  for (u32 i = 0; i < LANE_WORDS; i++) fetched.words[i] = warp_id() ? words[32 * i + lane_id()] : 0;
  fetched.hidden = work.macroblocks[macroblock].hidden;
  fetched.activity = work.macroblocks[macroblock].activity;
  return fetched;
}

DEVICE void take_samples(const Fetched& fetched, Subject& subject) {
#pragma unroll
  for (u32 i = 0; i < LANE_WORDS; i++) {
    auto at = [&](u32 c) { return f32(channel(fetched.words[i], c)); };
    reinterpret_cast<float4*>(subject.samples)[32 * i + lane_id()] = {at(0), at(1), at(2), at(3)};
  }
  if (lane_id() == 0) subject.hidden = fetched.hidden;
}

// This lane's word, once the block that has the row above has written it.
DEVICE u32 wait_for(Vp8Edge& edge) {
  u32 word;
  do word = *static_cast<volatile u32*>(edge.words + lane_id());
  while (!word);
  return word;
}

// `above` is this lane's word of the next edge above.
DEVICE void move_border(Border& border, u32 above) {
  const u32 lane = lane_id();
  if (lane >= 15 && lane % 8 == 7) border.corners[lane / 8 - 1] = border.above[lane] & 255;
  border.above[lane] = above;
}

// Modes grow dearer as the row's budget for them runs out.
DEVICE f32 mode_price(f32 spare_bits, u32 macroblocks_left) {
  const f32 free = spare_bits - VP8_MAX_MODE_BITS;
  const f32 shortage = VP8_USUAL_MODE_BITS * f32(macroblocks_left) / free;
  return free > 0 ? fminf(fmaxf(shortage * shortage, 1), VP8_MAX_MODE_PRICE) : VP8_MAX_MODE_PRICE;
}

// The choices of both warps together.
struct Outcome {
  const Shared& s;
  bool is_split;

  DEVICE const Choice& of(u32 block) const {
    return is_split && block < VP8_LUMA_BLOCKS ? s.split.choice : s.whole.choice;
  }
  DEVICE u32 mark(u32 block) const { return of(block).marks[block]; }
  DEVICE u32 luma_mode() const { return is_split ? VP8_SPLIT : s.whole.luma_mode; }

  // This lane's word of the last row or the last column. `before` is its word of the first.
  DEVICE u32 edge_word(bool is_row, u32 before) const {
    const u32 lane = lane_id(), side = lane < 16 ? 4 : 2;
    const u32 first = lane < 16 ? 0 : lane / 8 * 4 + 8, along = lane / 4 % side;
    const u32 block = first + (is_row ? side * (side - 1) + along : side * along + side - 1);
    const u32 sample =
        of(block).decoded.blocks[16 * block + (is_row ? 12 + lane % 4 : lane % 4 * 4 + 3)];
    const u32 dc = is_split ? before & HAS_DC_LEVELS : mark(VP8_DC_BLOCK) % 2 * HAS_DC_LEVELS;
    return IS_WRITTEN | dc | mark(block) << MARK_SHIFT | sample;
  }
};

// The first warp writes the modes and the contexts, pays for the modes, and keeps the right edge.
DEVICE void write_modes(Shared& s, const Outcome& outcome, bool has_flags, Vp8Macroblock& out) {
  Border& border = s.subject.border;
  const u32 lane = lane_id(), block = min(lane, VP8_BLOCKS - 1);
  const Neighbours neighbours =
      border.neighbours(block, [&](u32 other) { return outcome.mark(other); });
  const u32 mark = lane < VP8_BLOCKS + !outcome.is_split ? outcome.mark(lane) : 0;
  if (lane <= VP8_DC_BLOCK)
    out.contexts[lane] = lane < VP8_BLOCKS ? neighbours.context() : border.dc_context();
  if (lane < VP8_LUMA_BLOCKS) {
    out.block_modes[lane] = mark / 2;
    out.mode_contexts[lane] = neighbours.mode_context();
    s.mode_bits[lane] =
        s.tables.block_mode_bits[VP8_BLOCK_MODES * neighbours.mode_context() + mark / 2];
  }
  const u32 right = outcome.edge_word(false, border.left[lane]);
  const bool has_levels = __any_sync(ALL_LANES, mark % 2);
  __syncwarp();
  border.left[lane] = right;
  if (lane > 0) return;
  out.luma_mode = outcome.luma_mode();
  out.chroma_mode = s.whole.chroma_mode;
  out.is_skipped = has_flags && !has_levels;
  f32 bits =
      s.tables.luma_mode_bits[outcome.luma_mode()] + s.tables.chroma_mode_bits[s.whole.chroma_mode];
#pragma unroll
  for (u32 i = 0; i < VP8_LUMA_BLOCKS; i++) bits += outcome.is_split ? s.mode_bits[i] : 0;
  s.spare_bits -= bits - VP8_MIN_MODE_BITS;
}

// The second warp writes the levels and the samples. A lane takes a block.
DEVICE void write_blocks(const Outcome& outcome, const Vp8Work& work, u32 macroblock, u32 hidden) {
  const u32 block = lane_id();
  if (block > VP8_DC_BLOCK) return;
  const Choice& choice = outcome.of(block);
  auto quad = [](auto* blocks, u32 at) -> auto& { return reinterpret_cast<uint4*>(blocks)[at]; };
  auto own = [](const auto* blocks, u32 at) { return reinterpret_cast<const uint4*>(blocks)[at]; };
  quad(work.levels[macroblock].blocks, 2 * block) = own(choice.levels.blocks, 2 * block);
  quad(work.levels[macroblock].blocks, 2 * block + 1) = own(choice.levels.blocks, 2 * block + 1);
  if (block == VP8_DC_BLOCK) return;
  const uint4 decoded = own(choice.decoded.blocks, block);
  quad(work.decoded[macroblock].blocks, block) = decoded;
  // What is hidden has no error for the loop filter to mend.
  if (hidden >> block & 1) quad(work.samples[macroblock].blocks, block) = decoded;
}

DEVICE void choose_row(const Vp8Params& p, Vp8Row row, Shared& s) {
  const Vp8Work& work = p.work;
  const Vp8Patch& patch = work.patches[row.patch];
  const u32 columns = patch.layout.columns;
  const bool has_flags = patch.layout.has_flags;
  const u32 first = patch.first_macroblock + row.y * columns;
  Border& border = s.subject.border;

  Fetched next = fetch(work, first);
  if (warp_id() == 0) {
    border.left[lane_id()] = LEFT_OF_PICTURE;
    // The first corners come from here.
    border.above[lane_id()] = row.y ? LEFT_OF_PICTURE : ABOVE_PICTURE;
    if (lane_id() == 0) s.spare_bits = patch.layout.spare_bits;
  }
  for (u32 x = 0; x < columns; x++) {
    const Fetched fetched = next;
    if (x + 1 < columns) next = fetch(work, first + x + 1);
    if (warp_id() == 0)
      move_border(border, row.y ? wait_for(work.edges[first - columns + x]) : ABOVE_PICTURE);
    else
      take_samples(fetched, s.subject);
    __syncthreads();

    Vp8Activity activity = p.quality.activities[fetched.activity];
    if (!has_flags) activity.segment = VP8_ONLY_SEGMENT;
    const Settings settings{s.tables, p.quality, activity, mode_price(s.spare_bits, columns - x)};
    if (warp_id() == 0)
      s.split.choose(s.subject, settings);
    else
      s.whole.choose(s.subject, settings, row.y > 0, x > 0);
    __syncthreads();

    const Outcome outcome{s, s.split.choice.luma_cost < s.whole.choice.luma_cost};
    if (warp_id() == 0) {
      volatile u32& below = work.edges[first + x].words[lane_id()];
      below = outcome.edge_word(true, border.above[lane_id()]);
      write_modes(s, outcome, has_flags, work.macroblocks[first + x]);
    } else {
      write_blocks(outcome, work, first + x, fetched.hidden);
      if (lane_id() == 0) work.macroblocks[first + x].segment = activity.segment;
    }
  }
}

KERNEL_OF(VP8_MODE_THREADS) choose_modes(const __grid_constant__ Vp8Params p) {
  __shared__ Shared s;
  for (u32 i = threadIdx.x; i < sizeof s.tables / 4; i += VP8_MODE_THREADS)
    reinterpret_cast<u32*>(&s.tables)[i] = __ldg(reinterpret_cast<const u32*>(p.tables) + i);
  while (true) {
    if (threadIdx.x == 0) s.row = atomicAdd(p.work.rows_taken, 1);
    __syncthreads();
    if (s.row >= p.row_count) return;
    choose_row(p, p.work.rows[s.row], s);
  }
}
