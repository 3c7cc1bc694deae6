// Lays one picture on every frame: a thread to a pixel, a grid layer to a frame. The texture's
// border is transparent, so the kernel need not know where the overlay ends. Its floats hold whole
// numbers exactly, and the rest is in integers, so the twin agrees.
#include "pixel.cuh"

// Source-over. The overlay has 8 bits a channel, whatever the frames have.
template <class Pixel>
DEVICE Pixel lay(float4 above, Pixel below, u32 opacity) {
  constexpr u64 whole = 255 * FULL_OPACITY, opaque = HIGHEST<Pixel>;
  const u64 alpha = u64(above.w) * opacity;
  if (alpha == 0) return below;
  const u64 shows = level(below, 3) * (whole - alpha), total = alpha * opaque + shows;
  const f32 colours[3] = {above.x, above.y, above.z};
  Pixel out = Pixel((total + whole / 2) / whole) << 3 * DEPTH<Pixel>;
  for (u32 c = 0; c < 3; c++) {
    const u64 covers = u64(colours[c]) * (opaque / 255) * opacity * opaque;
    out |= Pixel((covers + level(below, c) * shows + total / 2) / total) << DEPTH<Pixel> * c;
  }
  return out;
}

template <class Pixel>
DEVICE void overlay_pixels(const OverlayParams& p) {
  u32 x = tile_x(), y = tile_y();
  if (x >= p.width || y >= p.height) return;
  const f32 u = f32(i32(x) - p.placing.left) + 0.5f, v = f32(i32(y) - p.placing.top) + 0.5f;
  const u64 at = offset_of(blockIdx.z, x, y, p.width, p.height);
  pixels_of<Pixel>(p.frames)[at] =
      lay(tex2D<float4>(*p.texture, u, v), pixels_of<Pixel>(p.source)[at], p.placing.opacity);
}

KERNEL overlay(OverlayParams p) { overlay_pixels<u32>(p); }
KERNEL overlay_16(OverlayParams p) { overlay_pixels<u64>(p); }
