// Turns JPEGs' coefficients into upright frames, with libjpeg's arithmetic and so with its pixels.
// Only a window of each picture is made. Threads share nothing.
//
// `transform_blocks` makes a plane of samples for each component, and `colour_pixels` stretches and
// combines the planes.
#include "jpeg/dct.cuh"
#include "spread.cuh"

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

DEVICE const Block& block_at(const JpegPicture& picture, const JpegPlane& plane, u32 x, u32 y) {
  u64 mcu = y / plane.down * picture.mcus_across + x / plane.across;
  u32 slot = plane.first_slot + y % plane.down * plane.across + x % plane.across;
  return reinterpret_cast<const Block*>(picture.coefficients)[mcu * picture.mcu_blocks + slot];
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
  if (halfway.is_exceeded()) return false;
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
  return !finished.is_exceeded();
}

// False if a value is out of range. Each check comes at once, so that its values need not be kept.
DEVICE bool make_samples(const JpegPlane& plane, u32 x, u32 y, Block block, Block steps) {
  Range<13> frequencies;
  i32 columns[8][8];
#pragma unroll
  for (u32 i = 0; i < 64; i++) {
    const u32 place = zigzag(i % 8, i / 8);
    columns[i % 8][i / 8] =
        frequencies.note(block.coefficients[place] * u16(steps.coefficients[place]));
  }
  if (frequencies.is_exceeded()) return false;
  u8* corner = plane.samples + u64(y * plane.side) * plane.pitch + x * plane.side;
  return plane.side == 8   ? transform<8>(columns, corner, plane.pitch)
         : plane.side == 4 ? transform<4>(columns, corner, plane.pitch)
         : plane.side == 2 ? transform<2>(columns, corner, plane.pitch)
                           : transform<1>(columns, corner, plane.pitch);
}

DEVICE u32 area(const Rect& r) { return (r.right - r.left) * (r.bottom - r.top); }

// A thread to a block. A picture's components follow one another.
KERNEL transform_blocks(const __grid_constant__ JpegPixelsParams p) {
  const Share share = share_of_block(p.blocks);
  const JpegPicture& picture = p.pictures[share.picture];
  u32 number = share.block * THREADS + threadIdx.x, component = 0;
  while (number >= area(picture.planes[component].blocks)) {
    number -= area(picture.planes[component].blocks);
    if (++component == picture.components) return;
  }
  const JpegPlane plane = picture.planes[component];
  const u32 row_blocks = plane.blocks.right - plane.blocks.left;
  const u32 x = plane.blocks.left + number % row_blocks, y = plane.blocks.top + number / row_blocks;
  const Block steps = reinterpret_cast<const Block&>(picture.steps[component]);
  if (!make_samples(plane, x, y, block_at(picture, plane, x, y), steps)) *picture.refused = true;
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

struct Quad {
  i32 of[QUAD];
};

// The samples of the pixels from `x` on, which is a multiple of QUAD. Those past `last_x` are of no
// use. The two usual kinds of plane share their loads among the four.
DEVICE Quad samples(const JpegPlane& plane, u32 x, u32 y, u32 last_x) {
  auto row = [&](u32 v) { return plane.samples + u64(v) * plane.pitch; };
  Quad quad;
  if (plane.stretch_x == 1 && plane.stretch_y == 1) {
    const u32 word = __ldg(reinterpret_cast<const u32*>(row(y) + x));
    for (u32 i = 0; i < QUAD; i++) quad.of[i] = channel(word, i);
  } else if (plane.stretch_x == 2 && plane.is_smooth) {
    const Neighbours down = neighbours(y, plane.stretch_y, plane.height);
    const u8 *near = row(down.near), *far = row(down.far);
    i32 columns[4];
    for (u32 i = 0; i < 4; i++) {
      const u32 u = min(max(x / 2 + i, 1) - 1, plane.width - 1);
      columns[i] = 3 * __ldg(near + u) + __ldg(far + u);
    }
    const i32 even_bias = plane.stretch_y == 1 ? 4 : 8, odd_bias = plane.stretch_y == 1 ? 8 : 7;
    for (u32 i = 0; i < 2; i++) {
      quad.of[2 * i] = 3 * columns[i + 1] + columns[i] + even_bias >> 4;
      quad.of[2 * i + 1] = 3 * columns[i + 1] + columns[i + 2] + odd_bias >> 4;
    }
  } else {
    for (u32 i = 0; i < QUAD; i++) quad.of[i] = sample(plane, min(x + i, last_x), y);
  }
  return quad;
}

DEVICE u32 opaque(i32 red, i32 green, i32 blue) {
  auto clamp = [](i32 level) { return u32(min(max(level, 0), 255)); };
  return clamp(red) | clamp(green) << 8 | clamp(blue) << 16 | 0xff000000;
}

DEVICE u32 from_ycbcr(i32 luma, i32 cb, i32 cr) {
  const i32 blue = cb - 128, red = cr - 128;
  return opaque(luma + drop_bits(91881 * red, 16),
                luma + drop_bits(-22554 * blue - 46802 * red, 16),
                luma + drop_bits(116130 * blue, 16));
}

// What `colour_pixels` keeps in registers of a picture.
struct Painter {
  JpegPlane planes[3];
  Rect window;
  u32* frame;
  u32 pitch;
  bool is_grey, is_rgb, flips_x, flips_y, transposes;

  DEVICE Painter(const JpegPicture& picture)
      : planes{picture.planes[0], picture.planes[1], picture.planes[2]},
        window(picture.window),
        frame(picture.frame),
        pitch(picture.frame_pitch),
        is_grey(picture.components == 1),
        is_rgb(picture.is_rgb),
        flips_x(picture.flips_x),
        flips_y(picture.flips_y),
        transposes(picture.transposes) {}

  DEVICE void paint_quad(u32 x, u32 y) const {
    const u32 last_x = window.right - 1;
    const Quad first = samples(planes[0], x, y, last_x);
    u32 pixels[QUAD];
    if (is_grey) {
      for (u32 i = 0; i < QUAD; i++) pixels[i] = first.of[i] * 0x010101 | 0xff000000;
    } else {
      const Quad second = samples(planes[1], x, y, last_x);
      const Quad third = samples(planes[2], x, y, last_x);
      if (is_rgb)
        for (u32 i = 0; i < QUAD; i++) pixels[i] = opaque(first.of[i], second.of[i], third.of[i]);
      else
        for (u32 i = 0; i < QUAD; i++)
          pixels[i] = from_ycbcr(first.of[i], second.of[i], third.of[i]);
    }
    store(x, y, pixels);
  }

  DEVICE void store(u32 x, u32 y, const u32 (&pixels)[QUAD]) const {
    const u32 across = flips_x ? window.right - 1 - x : x - window.left;
    const u32 down = flips_y ? window.bottom - 1 - y : y - window.top;
    u32* place = frame + (transposes ? u64(across) * pitch + down : u64(down) * pitch + across);
    const i32 step = (flips_x ? -1 : 1) * i32(transposes ? pitch : 1);
    if (step == 1 && x + QUAD <= window.right &&
        reinterpret_cast<u64>(place) % sizeof(uint4) == 0) {
      *reinterpret_cast<uint4*>(place) = {pixels[0], pixels[1], pixels[2], pixels[3]};
      return;
    }
    for (i32 i = 0; i < QUAD; i++)
      if (x + i < window.right) place[i * step] = pixels[i];
  }
};

// A block to a tile of the window. A warp's lanes lie along a row of the upright frame.
KERNEL colour_pixels(const __grid_constant__ JpegPixelsParams p) {
  const auto [picture, tile] = share_of_block(p.blocks);
  const Painter painter(p.pictures[picture]);
  const Rect window = painter.window;
  const u32 tiles_across = (window.right - window.left - 1) / COLOUR_TILE_WIDTH + 1;
  const u32 left = window.left + tile % tiles_across * COLOUR_TILE_WIDTH;
  const u32 top = window.top + tile / tiles_across * COLOUR_TILE_HEIGHT;
#pragma unroll 1
  for (u32 line = warp_id(); line < 32; line += WARPS) {
    const u32 x = left + QUAD * (painter.transposes ? line : lane_id());
    const u32 y = top + (painter.transposes ? lane_id() : line);
    if (x < window.right && y < window.bottom) painter.paint_quad(x, y);
  }
}
