// Draws one frame of an APNG or an animated WebP on a copy of its canvas: a thread to a pixel, with
// no barrier. The twin is src/cpu/layer.rs.
#include "pixel.cuh"
#include "planes/params.cuh"

KERNEL draw_layer(LayerParams p) {
  const u32 x = tile_x(), y = tile_y();
  if (x >= p.width || y >= p.height) return;
  const Rect& drawn = p.how.drawn;
  const u64 at = u64(y) * p.width + x;
  u32 pixel = contains(p.how.cleared, x, y) ? 0 : p.before[at];
  if (contains(drawn, x, y)) {
    const u32 above = p.picture[u64(y - drawn.top) * (drawn.right - drawn.left) + x - drawn.left];
    pixel = over(above, p.how.blends ? pixel : 0u);
  }
  p.after[at] = pixel;
}
