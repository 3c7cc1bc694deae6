// Gives frames only the colours of a palette. Distances are between perceived colours.
//
// A still is dithered by diffusing errors, which looks best. An animation is dithered in a fixed
// pattern, and keeps what it showed where that is good enough, so that less of it changes.
//
// Each kernel's one barrier publishes the palette.
#include "dither.cuh"
#include "png/params.cuh"

struct Palette {
  u32 straight[PALETTE_COLOURS], as_perceived[PALETTE_COLOURS];

  DEVICE void stage(const Reduction& reduction, u32 threads) {
    for (u32 i = threadIdx.x; i < PALETTE_COLOURS; i += threads) {
      straight[i] = reduction.colours[i];
      as_perceived[i] = perceived(reduction.colours[i]);
    }
    __syncthreads();
  }

  // The squared distance to the nearest colour << 8 | its index. Ties go to the lowest index.
  DEVICE u32 nearest(const Reduction& reduction, u32 wanted, bool is_opaque) const {
    u32 best = NONE;
#pragma unroll 8
    for (u32 i = is_opaque ? reduction.first_opaque : 0; i < reduction.count; i++)
      best = min(best, squared_distance(wanted, as_perceived[i]) * 256 + i);
    return best;
  }
};

DEVICE u32 read(const ReduceParams& p, const u32* frame, u32 x, u32 y) {
  return pixel_in(frame, p.width, min(x, p.width - 1), min(y, p.height - 1), ALPHA_PERCEIVED);
}

// A thread owns a pixel through all frames.
KERNEL reduce_frames(const __grid_constant__ ReduceParams p) {
  __shared__ Palette palette;
  palette.stage(p.reduction, THREADS);
  const u32 x = tile_x(), y = tile_y();
  if (x >= p.width || y >= p.height) return;
  u32 shown = pixel_in(p.last, p.width, x, y, ALPHA_STRAIGHT), last_pixel = 0, best = 0;
  for (u32 number = 0; number < p.count; number++) {
    const u32* frame = p.frames + offset_of(number, 0, 0, p.width, p.height);
    const u32 pixel = read(p, frame, x, y), alpha = pixel >> 24;
    auto nearest = [&](u32 wanted) { return palette.nearest(p.reduction, wanted, alpha == 255); };
    if (pixel && pixel != last_pixel) best = nearest(pixel);
    last_pixel = pixel;
    u32& out = p.out[offset_of(number, x, y, p.width, p.height)];
    if (!pixel) {
      out = shown = 0;
      continue;
    }
    u32 index = best & 255;
    if (p.reduction.dither && best >> 8 > DITHER_ERROR &&
        contrast_at(frame, p.width, p.height, x, y, pixel, ALPHA_PERCEIVED) <= DITHER_SMOOTH)
      index = dither(palette.as_perceived, pixel, index, x, y, nearest);
    // What is opaque must show as that.
    const bool may_keep = (number || p.last) && (alpha < 255 || shown >> 24 == 255);
    if (!may_keep || squared_distance(pixel, perceived(shown)) > (best >> 8) + p.reduction.slack)
      shown = palette.straight[index];
    out = shown;
  }
}

// Errors have a signed byte for each channel.
DEVICE i32 error_in(u32 errors, u32 c) { return i8(errors >> 8 * c); }

// The errors of the pixels that pass some on to the next one.
struct Neighbours {
  u32 left = 0, above_left = 0, above = 0, above_right = 0;

  // Floyd and Steinberg's shares, in 16ths.
  DEVICE i32 sum(u32 c) const {
    return 7 * error_in(left, c) + error_in(above_left, c) + 5 * error_in(above, c) +
           3 * error_in(above_right, c);
  }
};

// Gives the pixel's colour, and its own errors.
DEVICE uint2 diffuse(const ReduceParams& p, const Palette& palette, const Neighbours& from, u32 x,
                     u32 y) {
  const u32 pixel = read(p, p.frames, x, y);
  if (!pixel) return {0, 0};
  const u32 contrast = difference(pixel, read(p, p.frames, x + 1, y)) +
                       difference(pixel, read(p, p.frames, x, y + 1));
  const i32 share = SMOOTH_SHARE - min(contrast / CONTRAST_STEP, SMOOTH_SHARE - BUSY_SHARE);
  const bool is_opaque = pixel >> 24 == 255;
  u32 wanted = is_opaque ? 0xff000000 : 0, errors = 0;
  for (u32 c = 0; c < 4; c++)
    wanted |= u32(min(max(i32(channel(pixel, c)) + (from.sum(c) * share + 128 >> 8), 0), 255))
              << 8 * c;
  const u32 index = palette.nearest(p.reduction, wanted, is_opaque) & 255;
  for (u32 c = 0; c < 4; c++) {
    const i32 error = channel(wanted, c) - channel(palette.as_perceived[index], c);
    errors |= u32(u8(min(max(error, -MAX_DIFFUSED), MAX_DIFFUSED))) << 8 * c;
  }
  return {palette.straight[index], errors};
}

// A warp takes a strip, and a lane a row. Each lane is two pixels behind the one above.
KERNEL_OF(32) diffuse_errors(const __grid_constant__ ReduceParams p) {
  __shared__ Palette palette;
  palette.stage(p.reduction, 32);
  // Above the picture and left of it, these wrap round.
  const u32 y = blockIdx.x * STRIP_ROWS + lane_id() - LEAD_ROWS;
  Neighbours from;
  for (u32 step = 0; step < p.width + 2 * 31; step++) {
    const u32 x = step - 2 * lane_id(), passed = __shfl_up_sync(ALL_LANES, from.left, 1);
    from = {from.left, from.above, from.above_right, lane_id() ? passed : 0};
    const bool is_inside = x < p.width && y < p.height;
    const uint2 made = is_inside ? diffuse(p, palette, from, x, y) : uint2{};
    if (is_inside && lane_id() >= LEAD_ROWS) p.out[u64(y) * p.width + x] = made.x;
    from.left = made.y;
  }
}
