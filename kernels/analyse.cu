// What seams should avoid: motion over an animation, and salient things. A thread to a pixel.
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

// Scores 0 to 255 how rare a pixel's colour is elsewhere at its height. Backgrounds (sky, sea,
// ground, walls) run across a picture; subjects do not. Near columns are left out, so that a
// subject does not vouch for itself.
KERNEL saliency(SaliencyParams p) {
  u32 x = tile_x(), y = tile_y();
  if (x >= p.width || y >= p.height) return;
  u32 pixel = premultiply(p.thumbnail[y * p.width + x]), compared = 0, alike = 0;
  for (u32 v = max(y, SALIENCY_ROWS) - SALIENCY_ROWS; v < min(y + SALIENCY_ROWS + 1, p.height); v++)
    for (u32 u = 0; u < p.width; u++) {
      if (u32(abs(i32(u - x))) <= p.width / 8) continue;
      u32 apart = difference(pixel, premultiply(__ldg(p.thumbnail + v * p.width + u)));
      u32 likeness = SALIENCY_ALIKE - min(apart, SALIENCY_ALIKE);
      compared++, alike += likeness * likeness;
    }
  u64 whole = u64(compared) * SALIENCY_ALIKE * SALIENCY_ALIKE;
  p.scores[y * p.width + x] = 255 * whole / (whole + u64(alike) * SALIENCY_RARE + 1);
}
