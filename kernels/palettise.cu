// Maps the GIF writer's frames to their palettes. A thread owns a pixel through all of them.
#include "dither.cuh"

// The squared distance to the nearest colour << 8 | its index. Ties go to the lowest index.
DEVICE u32 nearest(const MapFrame& plan, u32 pixel) {
  u32 best = NONE;
#pragma unroll 4
  for (u32 i = 0; i < plan.colours; i += 4) {
    uint4 c = __ldg(reinterpret_cast<const uint4*>(plan.palette + i));
    best = min(best, min(squared_distance(pixel, c.x) * 256 + i,
                         squared_distance(pixel, c.y) * 256 + i + 1));
    best = min(best, min(squared_distance(pixel, c.z) * 256 + i + 2,
                         squared_distance(pixel, c.w) * 256 + i + 3));
  }
  return best;
}

// Remembers its last answer, since most pixels stay as they are.
struct Finder {
  const u32* palette = nullptr;
  u32 pixel = 0, best = 0;

  DEVICE u32 find(const MapFrame& plan, u32 wanted) {
    if (plan.palette != palette || wanted != pixel) best = nearest(plan, wanted);
    palette = plan.palette, pixel = wanted;
    return best;
  }
};

// The leeway that is left to a cell whose colour is already `error` from a pixel that it stands
// for.
DEVICE u32 leeway_after(u32 error, u32 tolerated) {
  if (error >= tolerated) return 0;
  return u32(f32(FULL_LEEWAY) * (1.0f - sqrtf(f32(error) / f32(tolerated))));
}

// What a pixel shows, but for how the compressor strays.
struct Shown {
  u32 colour = 0, leeway = 0;
  // The cell that drew it, if that is in this batch. Until then its leeway can be cut.
  u16* cell = nullptr;

  DEVICE void cut_leeway(u32 most) {
    if (!cell || leeway <= most) return;
    *cell -= (leeway - most) << LEEWAY_SHIFT;
    leeway = most;
  }
};

KERNEL map_to_palette(MapParams p) {
  u32 x = tile_x(), y = tile_y();
  if (x >= p.width || y >= p.height) return;
  const u32 tolerated = p.tolerance.error;
  u32& state = p.shown[u64(y) * p.width + x];
  Finder finder;
  Shown shown;
  if (!p.fresh && state) shown = {state | 0xff000000, ~state >> 24};
  for (u32 frame = 0; frame < p.count; frame++) {
    const MapFrame plan = p.plans[frame];
    const Rect r = plan.region.rect;
    if (contains(plan.region.cleared, x, y)) shown = {};
    if (!contains(r, x, y)) continue;
    u16* cell = plan.cells + u64(y - r.top) * (r.right - r.left) + x - r.left;
    const u32 pixel = pixel_in(plan.region.frame, p.width, x, y);
    if (!pixel) {
      *cell = CELL_KEEP;
      continue;
    }
    const bool can_keep = shown.colour && plan.can_keep;
    const bool still = can_keep && pixel == pixel_in(plan.region.before, p.width, x, y);
    u32 best = finder.find(plan, still ? shown.colour : pixel), index = best & 255;
    const bool may_dither = plan.dither && best >> 8 > DITHER_ERROR;
    if (!still && (may_dither || plan.stand_ins)) {
      const u32 contrast =
          contrast_at(plan.region.frame, p.width, p.height, x, y, pixel, ALPHA_BINARY);
      if (may_dither && contrast <= DITHER_SMOOTH)
        index = dither(plan.palette, pixel, index, x, y, [&](u32 of) { return nearest(plan, of); });
      if (plan.stand_ins && contrast >= HARD_EDGE) index = __ldg(plan.stand_ins + index);
    }
    const u32 colour = plan.palette[index], error = squared_distance(pixel, shown.colour);
    const u32 leeway = leeway_after(error, tolerated);
    const bool good_enough =
        colour == shown.colour || error <= max((best >> 8) + plan.slack, tolerated);
    if (still || (can_keep && good_enough && (shown.cell || shown.leeway <= leeway))) {
      shown.cut_leeway(leeway);
      *cell = colour == shown.colour ? CELL_KEEP | CELL_DRAW | index : CELL_KEEP;
    } else {
      const Shown drawn = {colour, leeway_after(squared_distance(pixel, colour), tolerated), cell};
      *cell = CELL_DRAW | index | drawn.leeway << LEEWAY_SHIFT;
      if (!plan.restores) shown = drawn;
    }
  }
  shown.cut_leeway(p.tolerance.lasting_leeway);
  state = shown.colour - (shown.leeway << 24);
}
