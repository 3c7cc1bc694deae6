// One pass of the filters `bilinear` and `bicubic`: a thread to an output pixel, a grid layer to a
// frame, and no barrier. The twin is src/cpu/fixed_resample.rs.
//
// Opaque pixels of 8 bits a channel are summed as Pillow sums them. Any others count by their
// alpha.
#include "images/sum.cuh"

template <class Pixel>
DEVICE Pixel rounded_level(i64 sum, i64 whole) {
  return min(max((sum + whole / 2) / whole, i64(0)), i64(HIGHEST<Pixel>));
}

struct Taps {
  const i32* weights;
  u32 count;
  // Pixels from one to the next.
  u32 stride;
};

template <class Pixel>
DEVICE Pixel blend(const Pixel* first, Taps taps) {
  i64 colour[3] = {}, coverage = 0;
  for (u32 t = 0; t < taps.count; t++) {
    const Pixel pixel = __ldg(first + u64(t) * taps.stride);
    const i64 share = i64(taps.weights[t]) * i64(level(pixel, 3));
    for (u32 c = 0; c < 3; c++) colour[c] += share * i64(level(pixel, c));
    coverage += share;
  }
  const Pixel alpha = rounded_level<Pixel>(coverage, 1 << FIXED_BITS);
  if (alpha == 0) return 0;
  Pixel out = alpha << 3 * DEPTH<Pixel>;
  for (u32 c = 0; c < 3; c++) out |= rounded_level<Pixel>(colour[c], coverage) << DEPTH<Pixel> * c;
  return out;
}

DEVICE u64 filtered(const u64* first, Taps taps) { return blend(first, taps); }

DEVICE u32 filtered(const u32* first, Taps taps) {
  FixedSum sum;
  u32 common_bits = ~0u;
  for (u32 t = 0; t < taps.count; t++) {
    const u32 pixel = __ldg(first + u64(t) * taps.stride);
    sum.add(pixel, __ldg(taps.weights + t));
    common_bits &= pixel;
  }
  return common_bits >> 24 == 255 ? sum.pixel() : blend(first, taps);
}

template <class Pixel>
DEVICE void filter_lines(const FixedPassParams& p) {
  const u32 x = tile_x(), y = tile_y();
  if (x >= p.width || y >= p.height) return;
  const u32 place = p.is_across ? x : y;
  const u32 from_x = p.is_across ? p.first[x] : p.first_line + x;
  const u32 from_y = p.is_across ? p.first_line + y : p.first[y];
  const u64 first = offset_of(blockIdx.z, from_x, from_y, p.source_width, p.source_height);
  const Taps taps{p.weights + u64(place) * p.taps, p.taps, p.is_across ? 1 : p.source_width};
  pixels_of<Pixel>(p.frames)[offset_of(blockIdx.z, x, y, p.width, p.height)] =
      filtered(pixels_of<Pixel>(p.source) + first, taps);
}

KERNEL fixed_pass(FixedPassParams p) { filter_lines<u32>(p); }
KERNEL fixed_pass_16(FixedPassParams p) { filter_lines<u64>(p); }
