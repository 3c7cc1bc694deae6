// Finds the squares of an animation that change from frame to frame. The twin is
// src/cpu/vp8/changes.rs.
//
// A square is compared with what it was when it last changed, and not with the frame before. So slow
// changes add up until they count, and nothing drifts. A square's history depends on no other's, so a
// thread follows one through the whole batch. There are no barriers.
#include "pixel.cuh"

constexpr u32 SQUARE_PIXELS = VP8_SQUARE * VP8_SQUARE;

// The whole warp calls. Its squares lie in one row.
DEVICE void report(Vp8Change& change, const Rect& square, bool has_changed, bool needs_replacing) {
  const u32 lanes = __ballot_sync(ALL_LANES, has_changed);
  const bool any_needs_replacing = __any_sync(ALL_LANES, has_changed && needs_replacing);
  if (!has_changed) return;
  if (lane_id() == 31 - __clz(lanes)) atomicMax(&change.bounds.right, square.right);
  if (lane_id() != __ffs(lanes) - 1) return;
  atomicMax(&change.bounds.left, ~square.left);
  atomicMax(&change.bounds.top, ~square.top);
  atomicMax(&change.bounds.bottom, square.bottom);
  if (any_needs_replacing) atomicOr(&change.needs_replacing, 1);
}

KERNEL find_changed_squares(const __grid_constant__ Vp8ChangesParams p) {
  const u32 left = VP8_SQUARE * tile_x(), top = VP8_SQUARE * tile_y();
  if (top >= p.height) return;
  const Rect square{left, top, min(left + VP8_SQUARE, p.width), min(top + VP8_SQUARE, p.height)};
  auto is_inside = [&](u32 i) { return contains(square, left + i % VP8_SQUARE, top + i / VP8_SQUARE); };
  auto offset = [&](u32 frame, u32 i) {
    return offset_of(frame, left + i % VP8_SQUARE, top + i / VP8_SQUARE, p.width, p.height);
  };
  u32 screen[SQUARE_PIXELS];
#pragma unroll
  for (u32 i = 0; i < SQUARE_PIXELS; i++) screen[i] = is_inside(i) && !p.is_fresh ? p.screen[offset(0, i)] : 0;

  const u32 across = (p.width + VP8_SQUARE - 1) / VP8_SQUARE, down = (p.height + VP8_SQUARE - 1) / VP8_SQUARE;
  for (u32 frame = 0; frame < p.count; frame++) {
    u32 pixels[SQUARE_PIXELS];
    u32 differences = 0, error = 0;
    bool needs_replacing = false;
#pragma unroll
    for (u32 i = 0; i < SQUARE_PIXELS; i++) {
      const u32 pixel = is_inside(i) ? __ldg(p.frames + offset(frame, i)) : 0;
      // The colour of a transparent pixel does not count.
      pixels[i] = pixel >> 24 ? pixel : 0;
      differences = __vmaxu4(differences, __vabsdiffu4(pixels[i], screen[i]));
      error += squared_distance(pixels[i], screen[i]);
      needs_replacing |= pixels[i] != screen[i] && pixel >> 24 != 255;
    }
    const u32 difference = max(max(channel(differences, 0), channel(differences, 1)), channel(differences, 2));
    const bool differs = differences >> 24 || difference > p.tolerance.difference || error > p.tolerance.error;
    const bool has_changed = left < p.width && (differs || p.is_fresh && frame == 0);
#pragma unroll
    for (u32 i = 0; i < SQUARE_PIXELS; i++) screen[i] = has_changed ? pixels[i] : screen[i];
    if (left < p.width) p.changed[offset_of(frame, tile_x(), tile_y(), across, down)] = has_changed;
    report(p.changes[frame], square, has_changed, needs_replacing);
  }
#pragma unroll
  for (u32 i = 0; i < SQUARE_PIXELS; i++)
    if (is_inside(i)) p.screen[offset(0, i)] = screen[i];
}
