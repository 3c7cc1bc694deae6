// Turns a picture's planes into upright RGBA: a thread to a pixel of the result, with no barrier.
// The twin is src/cpu/paint.rs.
#include "planes/chroma.cuh"
#include "planes/params.cuh"

// Chroma is in 16ths of a level, from grey.
struct Colour {
  i32 luma, cb, cr;
};

template <class Sample>
DEVICE Colour colour_at(const PaintParams& p, u32 x, u32 y) {
  const PlaneFormat& f = p.colour_format;
  const u64 pixels = u64(f.width) * f.height, chromas = u64(f.x.size) * f.y.size;
  const Sample* lumas = reinterpret_cast<const Sample*>(p.colour);
  const i32 luma = __ldg(lumas + u64(y) * f.width + x);
  if (chromas == 0) return {luma, 0, 0};
  const Between across = locate(f.x, x), down = locate(f.y, y);
  return {luma, chroma(f, lumas + pixels, across, down),
          chroma(f, lumas + pixels + chromas, across, down)};
}

// From 0 to 1.
DEVICE f32 alpha_at(const PaintParams& p, u32 x, u32 y) {
  if (!p.alpha) return 1.0f;
  const PlaneFormat &f = p.alpha_format, &whole = p.colour_format;
  const u64 at = u64(y) * f.height / whole.height * f.width + u64(x) * f.width / whole.width;
  const u32 sample = f.bits > 8 ? reinterpret_cast<const u16*>(p.alpha)[at] : p.alpha[at];
  return f32(sample) * p.how.alpha_gain + p.how.alpha_offset;
}

template <class Pixel>
DEVICE Pixel to_level(f32 share) {
  return u32(fminf(fmaxf(share, 0.0f), 1.0f) * f32(HIGHEST<Pixel>) + 0.5f);
}

// BT.601 in video's range. Each product is cut to 64ths of a level before it is added.
DEVICE u32 webp_rgb(Colour colour) {
  const i32 cb = 128 + ((colour.cb + 8) >> 4), cr = 128 + ((colour.cr + 8) >> 4);
  const i32 grey = colour.luma * 19077 >> 8;
  auto level = [](i32 sum) { return u32(min(max(sum >> 6, 0), 255)); };
  return level(grey + (cr * 26149 >> 8) - 14234) |
         level(grey - (cb * 6419 >> 8) - (cr * 13320 >> 8) + 8708) << 8 |
         level(grey + (cb * 33050 >> 8) - 17685) << 16;
}

template <class Pixel>
DEVICE Pixel matrix_rgb(const Painting& how, Colour colour, f32 alpha) {
  const f32 gain = how.is_premultiplied && alpha > 0.0f ? 1.0f / alpha : 1.0f;
  Pixel rgb = 0;
#pragma unroll
  for (u32 c = 0; c < 3; c++) {
    const f32 share = how.matrix[4 * c] * f32(colour.luma) +
                      how.matrix[4 * c + 1] * f32(colour.cb) +
                      how.matrix[4 * c + 2] * f32(colour.cr) + how.matrix[4 * c + 3];
    rgb |= to_level<Pixel>(share * gain) << DEPTH<Pixel> * c;
  }
  return rgb;
}

template <class Pixel>
DEVICE void paint_pixel(const PaintParams& p) {
  const Painting& how = p.how;
  const u32 width = how.kept.right - how.kept.left, height = how.kept.bottom - how.kept.top;
  const u32 column = how.transposes ? tile_y() : tile_x();
  const u32 row = how.transposes ? tile_x() : tile_y();
  if (column >= width || row >= height) return;
  const u32 x = how.flips_x ? how.kept.right - 1 - column : how.kept.left + column;
  const u32 y = how.flips_y ? how.kept.bottom - 1 - row : how.kept.top + row;

  const Colour colour = p.colour_format.bits > 8 ? colour_at<u16>(p, x, y) : colour_at<u8>(p, x, y);
  const f32 alpha = alpha_at(p, x, y);
  const Pixel rgb = how.is_webp ? webp_rgb(colour) : matrix_rgb<Pixel>(how, colour, alpha);
  const u64 at = u64(tile_y()) * (how.transposes ? height : width) + tile_x();
  pixels_of<Pixel>(p.frame)[at] = rgb | to_level<Pixel>(alpha) << 3 * DEPTH<Pixel>;
}

KERNEL paint(PaintParams p) { paint_pixel<u32>(p); }
KERNEL paint_16(PaintParams p) { paint_pixel<u64>(p); }
