// An unsharp mask on CIELAB's lightness. One kernel blurs the lightness across, weighted by alpha.
// The other blurs it down, and adds to each pixel some of its difference from that. A thread takes
// a pixel. The twin is src/cpu/sharpen.rs, with its sums in the same order.
#include "effects/light.cuh"

// CIELAB's curve is a cube root, with a straight part below this root.
constexpr f32 KNEE = 6.0f / 29.0f;
constexpr f32 KNEE_SLOPE = 3.0f * KNEE * KNEE;
constexpr f32 CURVE_AT_ZERO = 4.0f / 29.0f;
// Lightness for each unit of that curve.
constexpr f32 LIGHTNESS_SCALE = 116.0f;

// A library's cube root would differ between the backends. This guess from the bits is within 4%.
DEVICE f32 cube_root(f32 number) {
  f32 root = __uint_as_float(__float_as_uint(number) / 3 + 0x2a514067);
  for (u32 round = 0; round < 2; round++) root = (2.0f * root + number / (root * root)) / 3.0f;
  return root;
}

DEVICE f32 row_times(const f32* matrix, u32 row, const f32 (&of)[3]) {
  return matrix[3 * row] * of[0] + matrix[3 * row + 1] * of[1] + matrix[3 * row + 2] * of[2];
}

// The pixel's X, Y or Z, through the curve.
template <class Pixel>
DEVICE f32 curved(const SharpenParams& p, Pixel pixel, u32 axis) {
  f32 lights[3];
  for (u32 c = 0; c < 3; c++) lights[c] = f32(light_of(p.curves, pixel, c));
  const f32 share = row_times(p.how.to_xyz, axis, lights);
  return share > KNEE * KNEE * KNEE ? cube_root(share) : share / KNEE_SLOPE + CURVE_AT_ZERO;
}

DEVICE f32 uncurved(f32 value) {
  return value > KNEE ? value * value * value : (value - CURVE_AT_ZERO) * KNEE_SLOPE;
}

// Each warp first fills a row of the tile and its margins. The barrier separates that from reading
// it.
template <class Pixel>
DEVICE void sum_across(const SharpenParams& p) {
  __shared__ f32 tile[TILE_HEIGHT][TILE_WIDTH + 2 * MAX_SHARPEN_REACH][2];
  const u32 x = tile_x(), y = tile_y();
  if (y >= p.height) return;
  const Pixel* row = pixels_of<Pixel>(p.source) + offset_of(blockIdx.z, 0, y, p.width, p.height);
  const i32 left = i32(blockIdx.x * TILE_WIDTH) - i32(p.how.reach);
  auto& own = tile[warp_id()];
  for (u32 i = lane_id(); i < TILE_WIDTH + 2 * p.how.reach; i += 32) {
    const Pixel pixel = __ldg(row + min(max(left + i32(i), 0), i32(p.width) - 1));
    const f32 alpha = f32(u32(level(pixel, 3)));
    own[i][0] = curved(p, pixel, 1) * alpha;
    own[i][1] = alpha;
  }
  __syncwarp();
  if (x >= p.width) return;
  f32 sums[2] = {};
  for (u32 tap = 0; tap <= 2 * p.how.reach; tap++)
    for (u32 part = 0; part < 2; part++)
      sums[part] += own[lane_id() + tap][part] * p.how.weights[tap];
  for (u32 part = 0; part < 2; part++)
    p.sums[2 * offset_of(blockIdx.z, x, y, p.width, p.height) + part] = sums[part];
}

KERNEL sharpen_across(SharpenParams p) { sum_across<u32>(p); }
KERNEL sharpen_across_16(SharpenParams p) { sum_across<u64>(p); }

// `around` is the mean of the curved Y round the pixel.
template <class Pixel>
DEVICE Pixel sharpened(const SharpenParams& p, Pixel pixel, f32 around) {
  const f32 own = curved(p, pixel, 1);
  const f32 detail = (own - around) * LIGHTNESS_SCALE;
  const f32 excess = detail - fminf(fmaxf(detail, -SHARPEN_THRESHOLD), SHARPEN_THRESHOLD);
  if (excess == 0.0f) return pixel;
  const f32 wanted = fminf(fmaxf(excess * SHARPEN_GAIN, -MAX_DARKENING), MAX_BRIGHTENING);
  const f32 change = fminf(fmaxf(own + wanted / LIGHTNESS_SCALE, CURVE_AT_ZERO), 1.0f) - own;
  // To move all three alike keeps a and b.
  f32 xyz[3];
  for (u32 axis = 0; axis < 3; axis++) xyz[axis] = uncurved(curved(p, pixel, axis) + change);
  Pixel out = level(pixel, 3) << 3 * DEPTH<Pixel>;
  for (u32 c = 0; c < 3; c++) {
    const f32 light = fminf(fmaxf(row_times(p.how.from_xyz, c, xyz), 0.0f), f32(FULL_LIGHT));
    out |= level_of<Pixel>(p.curves, i32(light + 0.5f), c) << DEPTH<Pixel> * c;
  }
  return out;
}

template <class Pixel>
DEVICE void sum_down(const SharpenParams& p) {
  const u32 x = tile_x(), y = tile_y();
  if (x >= p.width || y >= p.height) return;
  f32 sums[2] = {};
  for (u32 tap = 0; tap <= 2 * p.how.reach; tap++) {
    const u32 from = min(max(i32(y + tap) - i32(p.how.reach), 0), i32(p.height) - 1);
    const f32* across = p.sums + 2 * offset_of(blockIdx.z, x, from, p.width, p.height);
    for (u32 part = 0; part < 2; part++) sums[part] += __ldg(across + part) * p.how.weights[tap];
  }
  const u64 at = offset_of(blockIdx.z, x, y, p.width, p.height);
  const Pixel pixel = pixels_of<Pixel>(p.source)[at];
  pixels_of<Pixel>(p.frames)[at] = level(pixel, 3) ? sharpened(p, pixel, sums[0] / sums[1]) : pixel;
}

KERNEL sharpen_down(SharpenParams p) { sum_down<u32>(p); }
KERNEL sharpen_down_16(SharpenParams p) { sum_down<u64>(p); }
