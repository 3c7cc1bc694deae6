// Composites a batch of GIF patches. A pixel's history depends on no other pixel, so a thread
// carries its pixels through every patch in registers. It applies a patch's disposal as soon as
// the frame is written, which leaves the canvas as the only state between batches.
//
// A block stages THREADS patches at a time in shared memory; the barriers guard that array.
#include "pixel.cuh"

// Where row `y` of an interlaced patch lies in the stream.
DEVICE u32 interlaced_row(u32 y, u32 height) {
  if (y % 8 == 0) return y / 8;
  if (y % 4 == 0) return (height + 7) / 8 + y / 8;
  if (y % 2 == 0) return (height + 3) / 4 + y / 4;
  return (height + 1) / 2 + y / 2;
}

template <u32 N>
struct alignas(4 * N) Pixels {
  u32 at[N];
};

// Returns what `canvas` shows with the patch on it, and leaves it as the disposal says.
template <u32 N>
DEVICE Pixels<N> draw(const PatchParams& patch, u32 x, u32 y, Pixels<N>& canvas) {
  const Rect r = patch.rect;
  Pixels<N> shown = canvas;
  if (y < r.top || y >= r.bottom || x + N <= r.left || x >= r.right) return shown;
  u32 row = patch.interlaced ? interlaced_row(y - r.top, r.bottom - r.top) : y - r.top;
  u32 start = row * (r.right - r.left) + x - r.left, index[N];
  for (u32 i = 0; i < N; i++) {
    bool drawn = contains(r, x + i, y) && start + i < patch.decoded;
    index[i] = drawn ? __ldg(patch.indices + (start + i)) : patch.transparent;
  }
  for (u32 i = 0; i < N; i++)
    if (index[i] != patch.transparent) shown.at[i] = __ldg(patch.palette + index[i]);
  for (u32 i = 0; i < N; i++) {
    if (patch.disposal == DISPOSE_KEEP) canvas.at[i] = shown.at[i];
    if (patch.disposal == DISPOSE_CLEAR && contains(r, x + i, y)) canvas.at[i] = 0;
  }
  return shown;
}

// N neighbouring pixels a thread; N divides the width.
template <u32 N>
DEVICE void composite(const CompositeParams& p) {
  __shared__ PatchParams patches[THREADS];
  const u64 pixels = u64(p.width) * p.height, at = (u64(blockIdx.x) * THREADS + threadIdx.x) * N;
  const u32 x = at % p.width, y = at / p.width;
  const bool active = at < pixels;
  Pixels<N> canvas{};
  if (active && !p.fresh) canvas = *reinterpret_cast<Pixels<N>*>(p.canvas + at);

  for (u32 first = 0; first < p.count; first += THREADS) {
    u32 count = min(THREADS, p.count - first);
    __syncthreads();
    if (threadIdx.x < count) patches[threadIdx.x] = p.patches[first + threadIdx.x];
    __syncthreads();
    for (u32 i = 0; active && i < count; i++) {
      Pixels<N> shown = draw(patches[i], x, y, canvas);
      if (patches[i].slot != NONE)
        *reinterpret_cast<Pixels<N>*>(p.frames + patches[i].slot * pixels + at) = shown;
    }
  }
  if (active) *reinterpret_cast<Pixels<N>*>(p.canvas + at) = canvas;
}

KERNEL composite_by_1(CompositeParams p) { composite<1>(p); }
KERNEL_OF_BLOCKS(THREADS, 4) composite_by_4(CompositeParams p) { composite<4>(p); }
