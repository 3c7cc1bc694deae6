// Adds margins to frames, and finds those that they have. A thread takes a pixel, with no barrier.
// The twin is src/cpu/margins.rs.
#include "effects/params.cuh"
#include "pixel.cuh"

// The share of a pixel that round corners leave. Its place counts from the picture's top left.
DEVICE f32 coverage(const Padding& padding, u32 x, u32 y) {
  const Rect& picture = padding.picture;
  auto past_centre = [&](u32 place, u32 side) {
    return padding.radius - (f32(min(place, side - 1 - place)) + 0.5f);
  };
  const f32 across = past_centre(x, picture.right - picture.left);
  const f32 down = past_centre(y, picture.bottom - picture.top);
  if (across <= 0.0f || down <= 0.0f) return 1.0f;
  return fminf(fmaxf(padding.radius - sqrtf(across * across + down * down) + 0.5f, 0.0f), 1.0f);
}

template <class Pixel>
DEVICE Pixel padded(const PadParams& p, u32 x, u32 y) {
  constexpr Pixel COLOURS = Pixel(-1) >> DEPTH<Pixel>;
  const Rect& picture = p.padding.picture;
  if (!contains(picture, x, y)) return 0;
  const u32 width = picture.right - picture.left, height = picture.bottom - picture.top;
  x -= picture.left;
  y -= picture.top;
  const Pixel pixel = pixels_of<Pixel>(p.source)[offset_of(blockIdx.z, x, y, width, height)];
  const Pixel alpha = u32(f32(u32(level(pixel, 3))) * coverage(p.padding, x, y) + 0.5f);
  return alpha ? pixel & COLOURS | alpha << 3 * DEPTH<Pixel> : 0;
}

template <class Pixel>
DEVICE void pad_pixels(const PadParams& p) {
  const u32 x = tile_x(), y = tile_y(), width = p.padding.width, height = p.padding.height;
  if (x >= width || y >= height) return;
  pixels_of<Pixel>(p.frames)[offset_of(blockIdx.z, x, y, width, height)] = padded<Pixel>(p, x, y);
}

KERNEL pad(PadParams p) { pad_pixels<u32>(p); }
KERNEL pad_16(PadParams p) { pad_pixels<u64>(p); }

template <class Pixel>
DEVICE bool differs(Pixel pixel, Pixel other, u32 tolerance) {
  constexpr u32 one_level = HIGHEST<Pixel> * HIGHEST<Pixel> / 255;
  u32 largest = 0;
  for (u32 c = 0; c < 4; c++) {
    auto premultiplied = [&](Pixel it) {
      return (c < 3 ? u32(level(it, c)) : HIGHEST<Pixel>)*u32(level(it, 3));
    };
    const u32 a = premultiplied(pixel), b = premultiplied(other);
    largest = max(largest, max(a, b) - min(a, b));
  }
  return largest > tolerance * one_level;
}

// Most warps lie inside what is known already, and then only read.
DEVICE void raise_to(u32* bound, u32 value) {
  if (*(volatile u32*)bound < value) atomicMax(bound, value);
}

template <class Pixel>
DEVICE void bound_content(const ContentParams& p) {
  const u32 x = p.border.within.left + tile_x(), y = p.border.within.top + tile_y();
  bool is_content = false;
  if (contains(p.border.within, x, y)) {
    const Pixel pixel = pixels_of<Pixel>(p.source)[offset_of(blockIdx.z, x, y, p.width, p.height)];
    is_content = differs(pixel, Pixel(p.border.color), p.border.tolerance);
  }
  const u32 lanes = __ballot_sync(ALL_LANES, is_content);
  if (lanes == 0 || lane_id() != 0) return;
  raise_to(&p.bounds->left, ~(x + __ffs(lanes) - 1));
  raise_to(&p.bounds->top, ~y);
  raise_to(&p.bounds->right, x + 32 - __clz(lanes));
  raise_to(&p.bounds->bottom, y + 1);
}

KERNEL find_content(ContentParams p) { bound_content<u32>(p); }
KERNEL find_content_16(ContentParams p) { bound_content<u64>(p); }
