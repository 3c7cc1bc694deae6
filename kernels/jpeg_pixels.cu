// Turns a JPEG's coefficients into an upright frame, with libjpeg's arithmetic and so with its
// pixels.
//
// `transform_blocks` makes a plane of samples for each component, and `colour_pixels` stretches and
// combines the planes.
#include "jpeg/dct.cuh"

// Far outside the range that pictures need, libjpeg's plain and SIMD forms wrap and saturate each
// in their own way. This notices such values, so that the file can be left to whichever is built
// in.
template <u32 BITS>
struct Range {
  u32 raised = 0;

  DEVICE i32 note(i32 value) {
    raised |= value + (1 << (BITS - 1));
    return value;
  }

  DEVICE bool is_exceeded() const { return raised >> BITS; }
};

struct alignas(16) Block {
  i16 coefficients[64];
};

DEVICE const Block& block_at(const JpegPixelsParams& p, const JpegPlane& plane, u32 x, u32 y) {
  u64 mcu = y / plane.down * p.mcus_across + x / plane.across;
  u32 slot = plane.first_slot + y % plane.down * plane.across + x % plane.across;
  return reinterpret_cast<const Block*>(p.coefficients)[mcu * p.mcu_blocks + slot];
}

template <u32 SIDE>
struct alignas(SIDE) Samples {
  u8 levels[SIDE];
};

// Columns first and then rows. False if a value is out of range.
template <u32 SIDE>
DEVICE bool transform(const i32 (&columns)[8][8], u8* corner, u32 pitch) {
  Range<15> halfway;
  i32 rows[SIDE][8];
#pragma unroll
  for (u32 x = 0; x < 8; x++) {
    i32 column[SIDE];
    inverse_dct(columns[x], column, FIRST_PASS_BITS);
    for (u32 y = 0; y < SIDE; y++) rows[y][x] = halfway.note(column[y]);
  }
  Range<10> finished;
#pragma unroll
  for (u32 y = 0; y < SIDE; y++) {
    i32 row[SIDE];
    inverse_dct(rows[y], row, SECOND_PASS_BITS + 3);
    Samples<SIDE> samples;
    for (u32 x = 0; x < SIDE; x++)
      samples.levels[x] = min(max(finished.note(row[x]) + 128, 0), 255);
    *reinterpret_cast<Samples<SIDE>*>(corner + y * pitch) = samples;
  }
  return !halfway.is_exceeded() && !finished.is_exceeded();
}

// A thread to a block, and a grid layer to a component.
KERNEL transform_blocks(const __grid_constant__ JpegPixelsParams p) {
  const JpegPlane& plane = p.planes[blockIdx.z];
  u32 left = tile_x() * plane.side, top = tile_y() * plane.side;
  if (left >= plane.width || top >= plane.height) return;
  Block block = block_at(p, plane, tile_x(), tile_y());
  Range<13> frequencies;
  i32 columns[8][8];
#pragma unroll
  for (u32 i = 0; i < 64; i++) {
    i32 steps = p.is_zigzag ? block.coefficients[zigzag(i % 8, i / 8)] : block.coefficients[i];
    columns[i % 8][i / 8] = frequencies.note(steps * plane.quantisers[i]);
  }
  u8* corner = plane.samples + u64(top) * plane.pitch + left;
  bool is_in_range = plane.side == 8   ? transform<8>(columns, corner, plane.pitch)
                     : plane.side == 4 ? transform<4>(columns, corner, plane.pitch)
                     : plane.side == 2 ? transform<2>(columns, corner, plane.pitch)
                                       : transform<1>(columns, corner, plane.pitch);
  if (!is_in_range || frequencies.is_exceeded()) *p.refused = true;
}

// Along one axis, the sample that a pixel lies in and the next nearest.
struct Neighbours {
  u32 near, far;
};

DEVICE Neighbours neighbours(u32 pixel, u32 stretch, u32 samples) {
  if (stretch == 1) return {pixel, pixel};
  u32 near = pixel / 2;
  return {near, pixel % 2 ? min(near + 1, samples - 1) : max(near, 1) - 1};
}

DEVICE i32 sample(const JpegPlane& plane, u32 x, u32 y) {
  auto at = [&](u32 u, u32 v) { return __ldg(plane.samples + u64(v) * plane.pitch + u); };
  if (plane.stretch_x == 1 && plane.stretch_y == 1) return at(x, y);
  if (!plane.is_smooth) return at(x / plane.stretch_x, y / plane.stretch_y);
  Neighbours across = neighbours(x, plane.stretch_x, plane.width);
  Neighbours down = neighbours(y, plane.stretch_y, plane.height);
  auto column = [&](u32 u) { return 3 * at(u, down.near) + at(u, down.far); };
  // Halves round up and down by turns.
  u32 bias = plane.stretch_y == 1   ? 4 + x % 2 * 4
             : plane.stretch_x == 1 ? 4 + y % 2 * 4
                                    : 8 - x % 2;
  return (3 * column(across.near) + column(across.far) + bias) / 16;
}

DEVICE u32 opaque(i32 red, i32 green, i32 blue) {
  auto clamp = [](i32 level) { return u32(min(max(level, 0), 255)); };
  return clamp(red) | clamp(green) << 8 | clamp(blue) << 16 | 0xff000000;
}

DEVICE u32 colour_at(const JpegPixelsParams& p, u32 x, u32 y) {
  i32 first = sample(p.planes[0], x, y);
  if (p.components == 1) return opaque(first, first, first);
  i32 second = sample(p.planes[1], x, y), third = sample(p.planes[2], x, y);
  if (p.is_rgb) return opaque(first, second, third);
  i32 blue = second - 128, red = third - 128;
  return opaque(first + drop_bits(91881 * red, 16),
                first + drop_bits(-22554 * blue - 46802 * red, 16),
                first + drop_bits(116130 * blue, 16));
}

// A thread to a pixel of the upright frame.
KERNEL colour_pixels(const __grid_constant__ JpegPixelsParams p) {
  u32 x = p.transposes ? tile_y() : tile_x(), y = p.transposes ? tile_x() : tile_y();
  if (x >= p.width || y >= p.height) return;
  p.frame[u64(tile_y()) * (p.transposes ? p.height : p.width) + tile_x()] =
      colour_at(p, p.flips_x ? p.width - 1 - x : x, p.flips_y ? p.height - 1 - y : y);
}
