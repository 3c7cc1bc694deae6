// Fills the carver's planes from clamped textures: a thread to a cell, padding included.
#include "pixel.cuh"

DEVICE u32 weight_of(u32 guide, u32 column_cost, u32 y, u32 anchor) {
  // Rows round a cost differently, so that it is right on average.
  u32 of_column = (column_cost + y * WEIGHT_DITHER % WEIGHT_UNIT) / WEIGHT_UNIT;
  u32 weight = min(channel(guide, 0) / 2 + of_column, WEIGHT_MOST);
  bool protect = channel(guide, 1), remove = channel(guide, 2);
  if (anchor == NONE) return protect ? BARRED | WEIGHT_MOST : weight;
  if (remove) return 0;
  return protect || y == anchor ? BARRED | WEIGHT_MOST : WEIGHT_BYSTANDER + weight / 2;
}

KERNEL carve_load(LoadParams p) {
  const Planes& planes = p.planes;
  if (tile_x() >= planes.pitch || tile_y() >= planes.rows) return;
  const i32 x = tile_x() - MARGIN, y = tile_y() - 1;
  u32 pixel = 0, energy = 0, weight = 0;
  if (u32(y) < p.height) {
    Texture texture = p.textures[blockIdx.z];
    auto fetch = [&](i32 dx, i32 dy) { return tex2D<u32>(texture, x + dx + 0.5f, y + dy + 0.5f); };
    pixel = fetch(0, 0);
    if (planes.energy) {
      u32 around[3][3];
      for (i32 i = 0; i < 9; i++) around[i / 3][i % 3] = fetch(i % 3 - 1, i / 3 - 1);
      energy = sobel(around);
    }
    if (planes.weights && u32(x) < p.width) {
      u32 guide_frame = p.guide_shared ? 0 : blockIdx.z;
      u32 guide = p.guide ? p.guide[offset_of(guide_frame, x, y, p.width, p.height)] : 0;
      u32 column_cost = p.column_costs ? p.column_costs[blockIdx.z * p.width + x] : 0;
      weight = weight_of(guide, column_cost, y, p.anchor);
    }
  }
  u64 at = offset_of(blockIdx.z, tile_x(), tile_y(), planes.pitch, planes.rows);
  planes.pixels[at] = pixel;
  if (planes.energy) planes.energy[at] = energy;
  if (!planes.weights || y < 0) return;
  u8* weights = planes.weights + offset_of(blockIdx.z, 0, 0, planes.pitch, planes.rows);
  weights[weight_offset(tile_x(), y, planes.pitch)] = weight;
}
