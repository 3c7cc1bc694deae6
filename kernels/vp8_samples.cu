// Turns patches into macroblocks of YUV, and measures each one's activity. The twin is
// src/cpu/vp8/samples.rs.
//
// A warp takes a macroblock. It loads the pixels into its own shared memory, and then gives each
// half of its lanes one block at a time. Warps do not wait for each other.
#include "intra/samples.cuh"
#include "vp8/work.cuh"

// A macroblock's pixels, and one more on each side.
constexpr u32 WINDOW = 18;
using Window = u32[WINDOW][WINDOW];

// Outside the patch its edge repeats. A hole is transparent.
DEVICE u32 read_pixel(const Vp8Patch& patch, u32 frame_width, i32 x, i32 y) {
  const Rect& rect = patch.layout.rect;
  const u32 column = min(rect.left + max(x, 0), rect.right - 1);
  const u32 row = min(rect.top + max(y, 0), rect.bottom - 1);
  const u32 pixel = __ldg(patch.frame + row * frame_width + column);
  if (!patch.layout.has_holes) return pixel;
  const u32 across = (frame_width + VP8_SQUARE - 1) / VP8_SQUARE;
  const bool has_changed = __ldg(patch.changed + row / VP8_SQUARE * across + column / VP8_SQUARE);
  return has_changed && pixel >> 24 == 255 ? pixel : 0;
}

// By BT.601, in the limited range, as decoders of WebP expect. The weights are in 65536ths.
DEVICE i32 weighted(u32 pixel, i32 red, i32 green, i32 blue) {
  return red * i32(channel(pixel, 0)) + green * i32(channel(pixel, 1)) +
         blue * i32(channel(pixel, 2));
}

DEVICE Sample luma_at(const Window& pixels, u32 x, u32 y) {
  const u32 pixel = pixels[1 + y][1 + x];
  return {(weighted(pixel, 16829, 33039, 6416) + (33 << 15)) >> 16, i32(pixel >> 24)};
}

DEVICE Sample chroma_at(const Window& pixels, bool is_u, u32 x, u32 y) {
  return halved_chroma([&](u32 across, u32 down) {
    const u32 pixel = pixels[2 * y + down][2 * x + across];
    const i32 sum =
        weighted(pixel, is_u ? -9714 : 28784, is_u ? -19070 : -24103, is_u ? 28784 : -4681);
    return Sample{(sum + (128 << 16)) >> 10, i32(pixel >> 24)};
  });
}

// Moves faint samples towards the mean of their block. Says whether any of it shows.
DEVICE bool smooth_faint(Sample& sample) {
  const i32 total = sum_of_lanes<16>(weight_of(sample));
  const i32 sum = sum_of_lanes<16>(sample.value * weight_of(sample));
  sample.value = faded(sample, weighted_mean(sum, total));
  return total > 0;
}

// The variance of luma in each quarter of a macroblock, where it shows.
struct Variance {
  u32 deviation, shown;

  // Each lane gives the sums of the samples that it has in the quarter.
  DEVICE void add_quarter(u32 count, u32 sum, u32 squares) {
    const u32 both = sum_of_lanes(count << 16 | sum);
    count = both >> 16;
    sum = both & 0xffff;
    deviation += sum_of_lanes(squares) - sum * sum / max(count, 1u);
    shown += count;
  }

  DEVICE u32 activity() const { return activity_of(deviation / max(shown, 1u)); }
};

// Says whether any pixel is not opaque.
DEVICE bool load_window(const Vp8Params& p, const Vp8Patch& patch, const Spot& spot,
                        Window& pixels) {
  const u32 width = patch.layout.rect.right - patch.layout.rect.left;
  const u32 height = patch.layout.rect.bottom - patch.layout.rect.top;
  bool has_alpha = false;
#pragma unroll 4
  for (u32 i = lane_id(); i < WINDOW * WINDOW; i += 32) {
    const u32 column = i % WINDOW, row = i / WINDOW;
    const u32 x = 16 * spot.x + column - 1, y = 16 * spot.y + row - 1;
    const u32 pixel = pixels[row][column] = read_pixel(patch, p.frame_width, x, y);
    has_alpha |= pixel >> 24 != 255;
    const bool is_own = column - 1 < 16 && row - 1 < 16;
    if (is_own && x < width && y < height) patch.alpha[y * width + x] = pixel >> 24;
  }
  __syncwarp();
  return __any_sync(ALL_LANES, has_alpha);
}

KERNEL convert_macroblocks(const __grid_constant__ Vp8Params p) {
  __shared__ Window windows[WARPS];
  const Spot spot = find_spot(p.work);
  if (!spot.is_inside) return;
  const Vp8Patch patch = p.work.patches[spot.patch];
  const Rect& rect = patch.layout.rect;
  Window& pixels = windows[warp_id()];
  const bool has_alpha = load_window(p, patch, spot, pixels);

  u32 hidden = 0;
  // Makes two blocks, and gives this lane's sample. Its alpha is 1 if its block shows, and else 0.
  auto convert_pair = [&](u32 first) {
    const u32 block = first + lane_id() / 16;
    const Place place = place_of(block);
    const u32 x = 4 * place.x + lane_id() % 4, y = 4 * place.y + lane_id() / 4 % 4;
    Sample sample = place.plane ? chroma_at(pixels, place.plane == 1, x, y) : luma_at(pixels, x, y);
    const u32 along = place.plane ? 8 : 4;
    bool shows = rect.left + 16 * spot.x + place.x * along < rect.right &&
                 rect.top + 16 * spot.y + place.y * along < rect.bottom;
    if (has_alpha) shows &= smooth_faint(sample);
    p.work.samples[spot.macroblock].blocks[16 * first + lane_id()] = sample.value;
    const u32 lanes = __ballot_sync(ALL_LANES, !shows);
    hidden |= (lanes & 1 | lanes >> 15 & 2) << first;
    return Sample{sample.value, shows};
  };
  Variance variance{};
#pragma unroll 1
  for (u32 quarter = 0; quarter < 4; quarter++) {
    const u32 first = quarter / 2 * 8 + quarter % 2 * 2;
    const Sample upper = convert_pair(first), lower = convert_pair(first + 4);
    const u32 a = upper.value * upper.alpha, b = lower.value * lower.alpha;
    variance.add_quarter(upper.alpha + lower.alpha, a + b, a * a + b * b);
  }
#pragma unroll 1
  for (u32 first = VP8_LUMA_BLOCKS; first < VP8_BLOCKS; first += 2) convert_pair(first);

  // The next kernels need their edges and their counters to start as zero.
  p.work.edges[spot.macroblock].words[lane_id()] = 0;
  if (lane_id() > 0) return;
  if (spot.x == 0) p.work.row_bools[spot.row] = {};
  if (spot.macroblock == 0) *p.work.rows_taken = 0;
  Vp8Macroblock& macroblock = p.work.macroblocks[spot.macroblock];
  macroblock.hidden = hidden;
  macroblock.activity = variance.activity();
  if (has_alpha) atomicOr(&p.work.totals[spot.patch].statistics.has_alpha, 1);
}
