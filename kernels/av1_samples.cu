// Turns a frame into the samples of AV1's planes. The twin is src/cpu/av1/samples.rs.
//
// A thread block takes a unit. Its first barrier waits for the unit's pixels. Where some are not
// opaque, faint samples move towards the mean of the smallest block round them in which anything
// shows. For each plane, further barriers then wait for those blocks' sums to be cleared, to be
// made, and to be used.
#include "av1/work.cuh"
#include "intra/samples.cuh"

// A unit's pixels, and one more on each side.
constexpr u32 WINDOW = AV1_UNIT + 2;

struct Weighed {
  i32 sum, weight;
};
// For the blocks of each size, row by row.
using Blocks = Weighed[AV1_SIZES][AV1_UNIT_CELLS];

DEVICE Weighed& block_round(Blocks& blocks, u32 size, u32 x, u32 y) {
  const u32 side = AV1_CELL << size;
  return blocks[size][y / side * (AV1_UNIT / AV1_CELL) + x / side];
}

template <class Pixel>
struct Converter {
  const Av1SamplesParams& p;
  const Pixel (&pixels)[WINDOW][WINDOW];
  u32 plane;

  DEVICE i32 grey() const { return 1 << p.work.layout.bits - 1; }

  // In 64ths of a level.
  DEVICE Sample fine(u32 x, u32 y) const {
    const Pixel pixel = pixels[y][x];
    f32 sum = plane ? 64 * grey() : 0;
#pragma unroll
    for (u32 c = 0; c < 4; c++) sum += p.mixes.shares[4 * plane + c] * f32(u32(level(pixel, c)));
    constexpr u32 LEVELS = HIGHEST<Pixel> / 255;
    return {i32(sum), i32((u32(level(pixel, 3)) + LEVELS - 1) / LEVELS)};
  }

  DEVICE Sample sample(u32 x, u32 y) const {
    if (shift_of(p.work.layout, plane))
      return halved_chroma(
          [&](u32 across, u32 down) { return fine(2 * x + across, 2 * y + down); });
    const Sample own = fine(1 + x, 1 + y);
    return {(own.value + 32) >> 6, own.alpha};
  }

  // Calls each(x, y, sample) for this thread's share of the plane.
  template <class Each>
  DEVICE void for_samples(Each each) const {
    const u32 side = AV1_UNIT >> shift_of(p.work.layout, plane);
#pragma unroll 1
    for (u32 i = threadIdx.x; i < side * side; i += THREADS)
      each(i % side, i / side, sample(i % side, i / side));
  }

  DEVICE void weigh(Blocks& blocks) const {
    static_assert(THREADS == AV1_SIZES * AV1_UNIT_CELLS);
    __syncthreads();
    blocks[threadIdx.x / AV1_UNIT_CELLS][threadIdx.x % AV1_UNIT_CELLS] = {};
    __syncthreads();
    for_samples([&](u32 x, u32 y, Sample sample) {
      for (u32 size = 0; size < AV1_SIZES && sample.alpha; size++) {
        atomicAdd(&block_round(blocks, size, x, y).sum, sample.value * weight_of(sample));
        atomicAdd(&block_round(blocks, size, x, y).weight, weight_of(sample));
      }
    });
    __syncthreads();
  }

  DEVICE i32 mean_round(Blocks& blocks, u32 x, u32 y) const {
    for (u32 size = 0; size < AV1_SIZES; size++) {
      const Weighed block = block_round(blocks, size, x, y);
      if (block.weight) return weighted_mean(block.sum, block.weight);
    }
    return grey();
  }
};

template <class Pixel>
DEVICE void convert_unit(const Av1SamplesParams& p) {
  __shared__ Pixel pixels[WINDOW][WINDOW];
  __shared__ Blocks blocks;
  const Av1Layout& layout = p.work.layout;
  const Point origin = unit_position(layout, blockIdx.x);
  bool has_alpha = false;
  // Outside the frame its edge repeats.
  for (u32 i = threadIdx.x; i < WINDOW * WINDOW; i += THREADS) {
    const u32 x = min(max(origin.x + i % WINDOW, 1u), p.frame_width) - 1;
    const u32 y = min(max(origin.y + i / WINDOW, 1u), p.frame_height) - 1;
    const Pixel pixel = __ldg(pixels_of<Pixel>(p.frame) + u64(y) * p.frame_width + x);
    pixels[i / WINDOW][i % WINDOW] = pixel;
    has_alpha |= level(pixel, 3) != HIGHEST<Pixel>;
  }
  has_alpha = __syncthreads_or(has_alpha);
  if (has_alpha && threadIdx.x == 0) atomicOr(p.has_alpha, 1);

  const bool fades = has_alpha && layout.planes > 1;
#pragma unroll 1
  for (u32 plane = 0; plane < layout.planes; plane++) {
    const Converter<Pixel> converter{p, pixels, plane};
    if (fades) converter.weigh(blocks);
    i16* out = p.work.values + unit_start(layout, blockIdx.x) + plane_start(layout, plane);
    converter.for_samples([&](u32 x, u32 y, Sample sample) {
      const i32 value = fades ? faded(sample, converter.mean_round(blocks, x, y)) : sample.value;
      out[y * (AV1_UNIT >> shift_of(layout, plane)) + x] = min(value, 2 * converter.grey() - 1);
    });
  }
}

KERNEL convert_units(const __grid_constant__ Av1SamplesParams p) { convert_unit<u32>(p); }
KERNEL convert_deep_units(const __grid_constant__ Av1SamplesParams p) { convert_unit<u64>(p); }
