// Finds the squares of an animation that change from frame to frame. The twin is
// src/cpu/vp8/changes.rs.
//
// A square is compared with what it was when it last changed, and not with the frame before. So
// slow changes add up until they count, and nothing drifts. When one square of a group changes,
// those that have changed a little go with it, or a moving sky would turn into a patchwork.
//
// A group's history depends on no other's. So a thread follows one square through the whole batch,
// and a warp has two groups side by side. There are no barriers.
#include "pixel.cuh"
#include "vp8/params.cuh"

constexpr u32 SQUARE_PIXELS = VP8_SQUARE * VP8_SQUARE;

constexpr u32 WARP_COLUMNS = 32 / VP8_GROUP_SQUARES;
static_assert(WARP_COLUMNS == 8);
constexpr u32 WARPS_ACROSS = TILE_WIDTH / WARP_COLUMNS;
// The lanes of a warp's first group. Each byte is a row.
constexpr u32 FIRST_GROUP = 0x0f0f0f0f;

DEVICE i32 brightness(u32 pixel) { return __dp4a(pixel, 0x010101u, 0u); }

// The whole warp calls.
DEVICE void report(Vp8Change& change, const Rect& square, bool has_changed, bool needs_replacing) {
  const u32 lanes = __ballot_sync(ALL_LANES, has_changed);
  const bool any_needs_replacing = __any_sync(ALL_LANES, has_changed && needs_replacing);
  if (!lanes) return;
  // The first row's lanes stand for their columns.
  const u32 columns = (lanes | lanes >> 8 | lanes >> 16 | lanes >> 24) & 255;
  if (lane_id() == __ffs(columns) - 1) atomicMax(&change.bounds.left, ~square.left);
  if (lane_id() == 31 - __clz(columns)) atomicMax(&change.bounds.right, square.right);
  if (lane_id() == 31 - __clz(lanes)) atomicMax(&change.bounds.bottom, square.bottom);
  if (lane_id() != __ffs(lanes) - 1) return;
  atomicMax(&change.bounds.top, ~square.top);
  if (any_needs_replacing) atomicOr(&change.needs_replacing, 1);
}

KERNEL find_changed_squares(const __grid_constant__ Vp8ChangesParams p) {
  const u32 x =
      blockIdx.x * TILE_WIDTH + warp_id() % WARPS_ACROSS * WARP_COLUMNS + lane_id() % WARP_COLUMNS;
  const u32 y = blockIdx.y * TILE_HEIGHT + warp_id() / WARPS_ACROSS * VP8_GROUP_SQUARES +
                lane_id() / WARP_COLUMNS;
  const u32 left = VP8_SQUARE * x, top = VP8_SQUARE * y;
  const bool exists = left < p.width && top < p.height;
  const Rect square{left, top, min(left + VP8_SQUARE, p.width), min(top + VP8_SQUARE, p.height)};
  auto is_inside = [&](u32 i) {
    return contains(square, left + i % VP8_SQUARE, top + i / VP8_SQUARE);
  };
  auto offset = [&](u32 frame, u32 i) {
    return offset_of(frame, left + i % VP8_SQUARE, top + i / VP8_SQUARE, p.width, p.height);
  };
  u32 screen[SQUARE_PIXELS];
#pragma unroll
  for (u32 i = 0; i < SQUARE_PIXELS; i++)
    screen[i] = is_inside(i) && !p.is_fresh ? p.screen[offset(0, i)] : 0;

  const u32 across = (p.width + VP8_SQUARE - 1) / VP8_SQUARE,
            down = (p.height + VP8_SQUARE - 1) / VP8_SQUARE;
  for (u32 frame = 0; frame < p.count; frame++) {
    u32 pixels[SQUARE_PIXELS];
    u32 differences = 0, error = 0;
    i32 shift = 0;
    bool needs_replacing = false;
#pragma unroll
    for (u32 i = 0; i < SQUARE_PIXELS; i++) {
      const u32 pixel = is_inside(i) ? __ldg(p.frames + offset(frame, i)) : 0;
      // The colour of a transparent pixel does not count.
      pixels[i] = pixel >> 24 ? pixel : 0;
      differences = __vmaxu4(differences, __vabsdiffu4(pixels[i], screen[i]));
      error += squared_distance(pixels[i], screen[i]);
      shift += brightness(pixels[i]) - brightness(screen[i]);
      needs_replacing |= pixels[i] != screen[i] && pixel >> 24 != 255;
    }
    error += u32(shift * shift) / VP8_SHIFT_DIVISOR;
    const u32 difference =
        max(max(channel(differences, 0), channel(differences, 1)), channel(differences, 2));
    const bool differs =
        differences >> 24 || difference > p.tolerance.difference || error > p.tolerance.error;
    const u32 group = FIRST_GROUP << (lane_id() & VP8_GROUP_SQUARES);
    const bool follows =
        __ballot_sync(ALL_LANES, differs) & group && error > p.tolerance.following_error;
    const bool has_changed = exists && (differs || follows || p.is_fresh && frame == 0);
#pragma unroll
    for (u32 i = 0; i < SQUARE_PIXELS; i++) screen[i] = has_changed ? pixels[i] : screen[i];
    if (exists) p.changed[offset_of(frame, x, y, across, down)] = has_changed;
    report(p.changes[frame], square, has_changed, needs_replacing);
  }
#pragma unroll
  for (u32 i = 0; i < SQUARE_PIXELS; i++)
    if (is_inside(i)) p.screen[offset(0, i)] = screen[i];
}
