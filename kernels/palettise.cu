// The GIF writer's pixel work: what changed, which colours it has, and their palette indices.
// A thread owns one pixel at a time. No kernel here has a barrier; frames' totals are gathered by
// atomics whose results do not depend on their order.
#include "pixel.cuh"

// GIF has no partial transparency.
DEVICE u32 binary_alpha(u32 pixel) { return pixel >> 31 ? pixel | 0xff000000 : 0; }

template <typename Params>
DEVICE u32 pixel_in(const Params& p, u32 frame, u32 x, u32 y) {
  return binary_alpha(__ldg(p.frames + offset_of(frame, x, y, p.width, p.height)));
}

template <typename Params>
DEVICE u32 pixel_before(const Params& p, u32 frame, u32 x, u32 y) {
  if (frame) return pixel_in(p, frame - 1, x, y);
  return p.previous ? binary_alpha(__ldg(p.previous + u64(y) * p.width + x)) : 0;
}

// The columns of one row in which something holds, found 32 at a time.
struct Extent {
  u32 left = NONE, right = 0;

  DEVICE void add(u32 first, bool hit) {
    if (u32 hits = __ballot_sync(ALL_LANES, hit))
      left = min(left, first + __ffs(hits) - 1), right = first + 32 - __clz(hits);
  }
  DEVICE void report(Rect& bounds, u32 y) const {
    if (!right || lane_id() >= 4) return;
    const u32 lane = lane_id();
    atomicMax(&bounds.left + lane, lane == 0 ? ~left : lane == 1 ? ~y : lane == 2 ? right : y + 1);
  }
};

// A warp to a row.
KERNEL find_changes(ChangesParams p) {
  const u32 y = tile_y(), frame = blockIdx.z;
  if (y >= p.height) return;
  Extent changed, vanished, opaque;
#pragma unroll 4
  for (u32 first = 0; first < p.width; first += 32) {
    const u32 x = min(first + lane_id(), p.width - 1);
    const bool inside = first + lane_id() < p.width;
    const u32 now = pixel_in(p, frame, x, y), before = pixel_before(p, frame, x, y);
    changed.add(first, inside && now != before);
    vanished.add(first, inside && before && !now);
    opaque.add(first, inside && now);
  }
  changed.report(p.bounds[frame].changed, y);
  vanished.report(p.bounds[frame].vanished, y);
  opaque.report(p.bounds[frame].opaque, y);
}

DEVICE u32 scramble(u32 v) {
  v = (v ^ v >> 16) * 0x7feb352d;
  v = (v ^ v >> 15) * 0x846ca68b;
  return v ^ v >> 16;
}

DEVICE void insert(ColourSet& set, u32 colour) {
  volatile ColourSet& seen = set;
  u32 slot = scramble(colour);
  for (u32 tries = 0; tries < COLOUR_SLOTS && seen.colours <= 256; tries++, slot++) {
    u32 held = seen.slots[slot % COLOUR_SLOTS];
    if (!held) held = atomicCAS(&set.slots[slot % COLOUR_SLOTS], 0u, colour);
    if (!held) atomicAdd(&set.colours, 1u);
    if (!held || held == colour) return;
  }
}

// The grid covers the largest rectangle, and each frame's tiles start at its own corner.
KERNEL find_colours(ColoursParams p) {
  const u32 frame = blockIdx.z;
  const Region region = p.regions[frame];
  u32 x = region.rect.left + tile_x(), y = region.rect.top + tile_y(), colour = 0;
  if (contains(region.rect, x, y)) {
    colour = pixel_in(p, frame, x, y);
    if (p.whole)
      colour = max(colour, 1u);
    else if (colour == pixel_before(p, frame, x, y) && !contains(region.cleared, x, y))
      colour = 0;
  }
  u32 drawn = __ballot_sync(ALL_LANES, colour), left = __shfl_up_sync(ALL_LANES, colour, 1);
  if (drawn && !lane_id()) atomicAdd(&p.sets[frame].pixels, u32(__popc(drawn)));
  if (!colour) return;
  if (!lane_id() || colour != left) insert(p.sets[frame], colour);
  u32 priority = scramble(y * p.width + x + frame * 0x9e3779b9);
  u64* samples = p.samples + u64(frame) * p.sample_slots;
  atomicMax(samples + (priority & p.sample_slots - 1), u64(priority) << 32 | colour);
}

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

DEVICE bool is_smooth(const MapParams& p, u32 frame, u32 x, u32 y, u32 pixel) {
  auto close = [&](u32 u, u32 v) {
    return difference(pixel, pixel_in(p, frame, u, v)) <= DITHER_SMOOTH;
  };
  return close(max(x, 1u) - 1, y) && close(min(x + 1, p.width - 1), y) &&
         close(x, max(y, 1u) - 1) && close(x, min(y + 1, p.height - 1));
}

// Ordered dithering between the nearest colour and the one that lies beyond the pixel from it.
DEVICE u32 dither(const MapFrame& plan, u32 pixel, u32 index, u32 x, u32 y) {
  u32 near = plan.palette[index], beyond = 0xff000000, threshold = 0;
  auto from_near = [&](u32 colour, u32 c) { return i32(channel(colour, c) - channel(near, c)); };
  for (u32 c = 0; c < 3; c++)
    beyond |= min(max(i32(channel(near, c)) + 3 * from_near(pixel, c), 0), 255) << 8 * c;
  u32 other = nearest(plan, beyond) & 255, far = plan.palette[other];
  i32 along = 0;
  for (u32 c = 0; c < 3; c++) along += from_near(pixel, c) * from_near(far, c);
  for (u32 bit = 0; bit < 2; bit++)
    threshold = threshold << 2 | ((x ^ y) >> bit & 1) << 1 | y >> bit & 1;
  return along * 32 > i32(squared_distance(near, far) * (2 * threshold + 1)) ? other : index;
}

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

// A thread carries what its pixel shows through every frame of the batch.
KERNEL map_to_palette(MapParams p) {
  u32 x = tile_x(), y = tile_y();
  if (x >= p.width || y >= p.height) return;
  const u32 tolerated = p.tolerance.error;
  u32& state = p.shown[u64(y) * p.width + x];
  Shown shown;
  if (!p.fresh && state) shown = {state | 0xff000000, ~state >> 24};
  for (u32 frame = 0; frame < p.count; frame++) {
    const MapFrame plan = p.plans[frame];
    const Rect r = plan.region.rect;
    if (contains(plan.region.cleared, x, y)) shown = {};
    if (!contains(r, x, y)) continue;
    u16* cell = plan.cells + u64(y - r.top) * (r.right - r.left) + x - r.left;
    const u32 pixel = pixel_in(p, frame, x, y);
    if (!pixel) {
      *cell = CELL_KEEP;
      continue;
    }
    const bool can_keep = shown.colour && plan.can_keep;
    const bool still = can_keep && pixel == pixel_before(p, frame, x, y);
    u32 best = nearest(plan, still ? shown.colour : pixel), index = best & 255;
    if (!still && plan.dither && best >> 8 > DITHER_ERROR && is_smooth(p, frame, x, y, pixel))
      index = dither(plan, pixel, index, x, y);
    const u32 colour = plan.palette[index], error = squared_distance(pixel, shown.colour);
    const u32 leeway = leeway_after(error, tolerated);
    const bool good_enough =
        colour == shown.colour || error <= max((best >> 8) + plan.slack, tolerated);
    if (still || (can_keep && good_enough && (shown.cell || shown.leeway <= leeway))) {
      shown.cut_leeway(leeway);
      *cell = colour == shown.colour ? CELL_KEEP | CELL_DRAW | index : CELL_KEEP;
    } else {
      shown = {colour, leeway_after(squared_distance(pixel, colour), tolerated), cell};
      *cell = CELL_DRAW | index | shown.leeway << LEEWAY_SHIFT;
    }
  }
  shown.cut_leeway(p.tolerance.lasting_leeway);
  state = shown.colour - (shown.leeway << 24);
}
