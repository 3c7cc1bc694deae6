// What a resize should spare: motion over an animation, a thread to a pixel, and a picture's
// detail, a thread to a cell.
#include "pixel.cuh"

// Adds a batch to each pixel's history. Writes its mean, and as its motion the range of its values.
KERNEL summarise(SummariseParams p) {
  u32 at = blockIdx.x * THREADS + threadIdx.x;
  if (at >= p.pixels) return;
  PixelHistory h = p.earlier ? p.history[at] : PixelHistory{{}, NONE, 0};
#pragma unroll 4
  for (u32 frame = 0; frame < p.count; frame++) {
    u32 pixel = premultiply(__ldg(p.source + u64(frame) * p.pixels + at));
    for (u32 c = 0; c < 4; c++) h.sums[c] += channel(pixel, c);
    h.lowest = __vminu4(h.lowest, pixel), h.highest = __vmaxu4(h.highest, pixel);
  }
  p.history[at] = h;
  u32 frames = p.earlier + p.count, alpha = (h.sums[3] + frames / 2) / frames, mean = alpha << 24;
  for (u32 c = 0; c < 3 && alpha; c++)
    mean |= min(((h.sums[c] + frames / 2) / frames * 255 + alpha / 2) / alpha, 255u) << 8 * c;
  p.mean[at] = mean;
  p.motion[at] = min(difference(h.lowest, h.highest) / 2, 255u) | 0xff000000;
}

// Sums up the colours and gradients of each cell of a thumbnail, from a clamped texture.
KERNEL measure(MeasureParams p) {
  u32 column = tile_x(), row = tile_y();
  if (column >= p.width || row >= p.height) return;
  const Texture texture = *p.texture;
  Cell cell{};
  for (u32 at = 0; at < CELL_SIDE * CELL_SIDE; at++) {
    f32 x = column * CELL_SIDE + at % CELL_SIDE + 0.5f;
    f32 y = row * CELL_SIDE + at / CELL_SIDE + 0.5f;
    u32 around[3][3];
    for (i32 i = 0; i < 9; i++)
      around[i / 3][i % 3] = tex2D<u32>(texture, x + (i % 3 - 1), y + (i / 3 - 1));
    u32 squares = 0;
    for (u32 c = 0; c < 4; c++) {
      const auto [across, down] = gradient(around, c);
      cell.levels[c] += channel(around[1][1], c);
      cell.xx += across * across;
      cell.yy += down * down;
      cell.xy += across * down;
      squares += across * across + down * down;
    }
    u32 steepness = sqrtf(squares);
    cell.gradient += steepness;
    cell.edges += min(steepness, EDGE_GRADIENT);
  }
  p.cells[row * p.width + column] = cell;
}
