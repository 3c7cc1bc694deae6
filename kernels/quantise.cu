// Fits a palette to a sample of colours, in integers. Clusters are split until there are enough,
// and then refined by k-means. But for the splitting, a thread takes one slot of the sample.
#include "prefix.cuh"

static_assert(THREADS == PALETTE_COLOURS, "a thread stages each colour");
static_assert(u64(SAMPLE_SLOTS) * 4 * 255 * 255 <= NONE, "sums of squares must fit");

// The squared distance to the nearest of `count` colours << 8 | its index. Ties go to the lowest.
// Colours that are 0 are none.
DEVICE u32 nearest(const u32* palette, u32 count, u32 pixel) {
  u32 best = NONE;
#pragma unroll 8
  for (u32 i = 0; i < count; i++)
    best = min(best, palette[i] ? squared_distance(pixel, palette[i]) * 256 + i : NONE);
  return best;
}

// The barrier publishes the palette.
KERNEL measure_misfit(const __grid_constant__ MisfitParams p) {
  __shared__ u32 palette[PALETTE_COLOURS];
  __shared__ u64 sums[WARPS];
  palette[threadIdx.x] = p.palette[threadIdx.x];
  __syncthreads();
  const u32 slot = blockIdx.x * THREADS + threadIdx.x, colour = p.slots[slot];
  const u32 error = nearest(palette, p.colours, colour) >> 8;
  if (p.strays) p.strays[slot] = error > p.tolerated ? colour : 0;
  if (!p.misfits) return;
  const u64 total = prefix_sum(colour ? u64(error) << 32 | 1 : 0, sums).total;
  if (threadIdx.x == 0) p.misfits[blockIdx.x] = {u32(total), u32(total >> 32)};
}

// A cluster's count, the sum of each channel, and that of its squares.
constexpr u32 MOMENTS = 9;
// A round's new clusters are summed in as many copies as fit in this many slots, which keeps the
// lanes' atomics apart.
constexpr u32 PARTIAL_SLOTS = 512;
constexpr u32 HELD = SAMPLE_SLOTS / SPLIT_THREADS;
static_assert(HELD <= 32 && HELD % 4 == 0);

// A colour to its channels as a `Cluster` has them, and back.
DEVICE u32 invert_alpha(u32 colour) { return colour ^ 0xff000000; }

// Samples whose `channel` is over `level` go to the round's new cluster `target`.
struct alignas(4) Cut {
  u8 channel, level, target;
};
constexpr Cut NO_CUT = {0, 255, 0};

struct Splitting {
  u32 moments[PALETTE_COLOURS][MOMENTS];
  u32 errors[PALETTE_COLOURS];
  Cut cuts[PALETTE_COLOURS];
  // For each of the round's new clusters, the one that it comes out of.
  u8 parents[PALETTE_COLOURS / 2];
  u32 partials[MOMENTS][PARTIAL_SLOTS];
  u32 sums[SPLIT_THREADS / 32];
  u32 samples;
};

DEVICE u32 copies_for(u32 made) { return min(PARTIAL_SLOTS >> 32 - __clz(made - 1), 32u); }

DEVICE void add_sample(Splitting& s, u32 target, u32 copies, u32 levels) {
  const u32 slot = target * copies + (lane_id() & copies - 1);
  atomicAdd(&s.partials[0][slot], 1);
  for (u32 c = 0; c < 4; c++) {
    if (c == 3 && !channel(levels, c)) break;
    atomicAdd(&s.partials[1 + c][slot], channel(levels, c));
    atomicAdd(&s.partials[5 + c][slot], channel(levels, c) * channel(levels, c));
  }
}

// Makes the samples that were added into `made` clusters after the first `count`: a thread to a
// moment. The barriers part that from the adding, and from the next use of the moments.
DEVICE void settle_clusters(Splitting& s, u32 count, u32 made) {
  __syncthreads();
  for (u32 task = threadIdx.x; task < made * MOMENTS; task += SPLIT_THREADS) {
    const u32 target = task / MOMENTS, m = task % MOMENTS, copies = copies_for(made);
    u32 sum = 0;
    for (u32 i = target * copies; i < (target + 1) * copies; i++)
      sum += s.partials[m][i], s.partials[m][i] = 0;
    s.moments[count + target][m] = sum;
    if (count) s.moments[s.parents[target]][m] -= sum;
  }
  __syncthreads();
}

// A cut through the mean of the channel that spreads most. Also gives the cluster's squared error.
DEVICE Cut widest_cut(const u32 (&moments)[MOMENTS], u32& error) {
  u32 widest = 0, most = 0;
  for (u32 c = 0; c < 4; c++) {
    const u32 spread = moments[5 + c] - u64(moments[1 + c]) * moments[1 + c] / moments[0];
    error += spread;
    if (spread > most) widest = c, most = spread;
  }
  return {u8(widest), u8(moments[1 + widest] / moments[0]), 0};
}

// A split saves about half of a cluster's error, and the nth colour adds about 1/n bits to each
// pixel. So this much error is not worth one.
DEVICE u64 bearable_error(const Pricing& pricing, u32 samples, u32 count) {
  const u64 of_colour = pricing.colour_price * samples / pricing.pixels;
  return 2 * (of_colour + pricing.pixel_price * samples / (pricing.others + count));
}

// Cuts each cluster that has over half of the worst one's error, from the worst down while there is
// room: a thread to a cluster. Gives their number. The first barrier publishes the errors, and
// those of the sum the cuts.
DEVICE u32 choose_cuts(Splitting& s, const Pricing& pricing, u32 count) {
  const u32 own = threadIdx.x;
  u32 error = 0;
  Cut cut = NO_CUT;
  if (own < count) cut = widest_cut(s.moments[own], error), s.errors[own] = error;
  __syncthreads();
  bool splits = false;
  if (own < count) {
    u32 worst = 0, rank = 0;
#pragma unroll 8
    for (u32 other = 0; other < count; other++) {
      worst = max(worst, s.errors[other]);
      rank += s.errors[other] + (other < own) > error;
    }
    splits = error > max(u64(worst / 2), bearable_error(pricing, s.samples, count)) &&
             count + rank < pricing.max_colours;
    cut.target = rank;
    s.cuts[own] = splits ? cut : NO_CUT;
    if (splits) s.parents[rank] = own;
  }
  return prefix_sum(u32(splits), s.sums).total;
}

KERNEL_OF(SPLIT_THREADS) split_clusters(SplitParams p) {
  __shared__ Splitting s;
  // For each, `owners` has its cluster in a byte, and `strays` a bit that says if it takes part.
  u32 held[HELD], owners[HELD / 4] = {}, strays = 0, own_samples = 0;
#pragma unroll
  for (u32 i = 0; i < HELD; i++) {
    const u32 slot = i * SPLIT_THREADS + threadIdx.x;
    own_samples += p.slots[slot] != 0;
    strays |= (p.strays[slot] != 0) << i;
    held[i] = invert_alpha(p.strays[slot]);
  }
  for (u32 i = threadIdx.x; i < MOMENTS * PARTIAL_SLOTS; i += SPLIT_THREADS)
    s.partials[i / PARTIAL_SLOTS][i % PARTIAL_SLOTS] = 0;
  const u32 samples = prefix_sum(own_samples, s.sums).total;
  if (threadIdx.x == 0) s.samples = samples;
#pragma unroll
  for (u32 i = 0; i < HELD; i++)
    if (strays >> i & 1) add_sample(s, 0, copies_for(1), held[i]);
  settle_clusters(s, 0, 1);

  u32 count = __syncthreads_or(strays) ? 1 : 0;
  while (const u32 made = count ? choose_cuts(s, p.pricing, count) : 0) {
#pragma unroll
    for (u32 i = 0; i < HELD; i++) {
      const Cut cut = s.cuts[channel(owners[i / 4], i % 4)];
      recompute_from(held[i]);
      if (!(strays >> i & 1) || channel(held[i], cut.channel) <= cut.level) continue;
      owners[i / 4] = owners[i / 4] & ~(255u << i % 4 * 8) | count + cut.target << i % 4 * 8;
      add_sample(s, cut.target, copies_for(made), held[i]);
    }
    settle_clusters(s, count, made);
    count += made;
  }

  for (u32 i = threadIdx.x; i < (1 + REFINING_ROUNDS) * PALETTE_COLOURS; i += SPLIT_THREADS) {
    const u32* m = s.moments[i % PALETTE_COLOURS];
    p.clusters[i] = i < count ? Cluster{m[0], {m[1], m[2], m[3], m[4]}} : Cluster{};
  }
}

DEVICE u32 mean_colour(const Cluster& cluster) {
  if (!cluster.count) return 0;
  u32 levels = 0;
  for (u32 c = 0; c < 4; c++)
    levels |= (cluster.sums[c] + cluster.count / 2) / cluster.count << 8 * c;
  return invert_alpha(levels);
}

// Whether a colour is a twin of a more common one, among `rivals`: colours with their counts.
DEVICE bool yields(uint2 own, const uint2* rivals, u32 twin_distance) {
  bool any = false;
#pragma unroll 8
  for (u32 other = 0; other < PALETTE_COLOURS; other++) {
    const uint2 rival = rivals[other];
    any |= squared_distance(own.x, rival.x) <= twin_distance &&
           rival.y + (other < threadIdx.x) > own.y;
  }
  return any;
}

// A thread's colour, or 0 if it is a twin of a more common one which is no twin itself. The
// barriers publish all colours, and then those that lead.
DEVICE u32 without_twins(const Cluster& cluster, uint2 (&rivals)[2][PALETTE_COLOURS],
                         u32 distance) {
  const uint2 own = rivals[0][threadIdx.x] = {mean_colour(cluster), cluster.count};
  __syncthreads();
  const bool leads = !own.x || !yields(own, rivals[0], distance);
  rivals[1][threadIdx.x] = leads ? own : uint2{};
  __syncthreads();
  return leads || !yields(own, rivals[1], distance) ? own.x : 0;
}

// One round of k-means. The barriers publish the palette, and then the block's sums.
KERNEL refine_clusters(RefineParams p) {
  __shared__ u32 palette[PALETTE_COLOURS];
  __shared__ Cluster own[PALETTE_COLOURS];
  __shared__ uint2 rivals[2][PALETTE_COLOURS];
  palette[threadIdx.x] = without_twins(p.clusters[threadIdx.x], rivals, p.twin_distance);
  own[threadIdx.x] = {};
  __syncthreads();
  if (const u32 colour = p.strays[blockIdx.x * THREADS + threadIdx.x]) {
    Cluster& cluster = own[nearest(palette, PALETTE_COLOURS, colour) & 255];
    atomicAdd(&cluster.count, 1);
    for (u32 c = 0; c < 4; c++) atomicAdd(&cluster.sums[c], channel(invert_alpha(colour), c));
  }
  __syncthreads();
  const Cluster sum = own[threadIdx.x];
  if (!sum.count) return;
  Cluster& all = p.clusters[PALETTE_COLOURS + threadIdx.x];
  atomicAdd(&all.count, sum.count);
  for (u32 c = 0; c < 4; c++) atomicAdd(&all.sums[c], sum.sums[c]);
}
