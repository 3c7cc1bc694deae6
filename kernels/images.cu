// Resizes a table of opaque pictures into a tensor, by the filter `bilinear` or `bicubic`.
//
// 1. `weigh_taps`: a block works out the weights of one axis of one picture, by the very arithmetic
//    of src/pixels/resize/fixed.rs. That spares the host and the bus.
// 2. `first_pass` filters along one axis.
// 3. `second_pass` filters along the other, and writes each level as the tensor's element.
//
// The CPU gives the same bytes by its twins of fixed_resample.cu, arrange.cu and tensor.cu.
#include "images/sum.cuh"
#include "spread.cuh"

// PyTorch keeps each weight in an i16.
constexpr double TORCH_WEIGHTS = 32768.0;

// The filter, laid over the source for one scaled pixel.
struct Stencil {
  double centre, step, total = 0;
  u32 first, end;
  bool is_cubic;

  DEVICE Stencil(const ImageAxis& axis, u32 scaled, bool is_cubic) : is_cubic(is_cubic) {
    const double ratio = double(axis.source) / double(axis.scaled);
    const double stretch = fmax(ratio, 1.0), reach = is_cubic ? 2.0 * stretch : stretch;
    centre = (double(scaled) + 0.5) * ratio;
    step = 1.0 / stretch;
    first = max(i32(centre - reach + 0.5), 0);
    end = min(u32(centre + reach + 0.5), axis.source);
    for (u32 pixel = first; pixel < end; pixel++) total += weight(pixel);
  }

  DEVICE double weight(u32 pixel) const {
    const double x = fabs((double(pixel) - centre + 0.5) * step);
    if (!is_cubic) return fmax(1.0 - x, 0.0);
    if (x < 1.0) return (1.5 * x - 2.5) * x * x + 1.0;
    return x < 2.0 ? (((x - 5.0) * x + 8.0) * x - 4.0) * -0.5 : 0.0;
  }

  DEVICE double share(u32 pixel) const { return weight(pixel) / total; }
};

// How many bits below the point PyTorch's weights keep. The barriers wait for the first value, and
// for every thread's.
DEVICE u32 coarse_precision(const ImageAxis& axis, bool is_cubic) {
  __shared__ u32 least;
  if (threadIdx.x == 0) least = FIXED_BITS;
  __syncthreads();
  u32 bits = FIXED_BITS;
  // The first pixel of an enlargement has a weight of 1 or a little more.
  const u32 telling = axis.scaled > axis.source ? 1 : axis.scaled;
  for (u32 scaled = threadIdx.x; scaled < telling; scaled += THREADS) {
    const Stencil stencil(axis, scaled, is_cubic);
    for (u32 pixel = stencil.first; pixel < stencil.end; pixel++)
      while (bits > 0 && 0.5 + stencil.share(pixel) * double(1 << bits) >= TORCH_WEIGHTS) bits--;
  }
  atomicMin(&least, bits);
  __syncthreads();
  return least;
}

KERNEL weigh_taps(const __grid_constant__ ImagesParams p) {
  const Image& image = p.images[blockIdx.z];
  const ImageAxis axis = blockIdx.x == 0 ? image.x : image.y;
  const u32 bits = p.is_coarse ? coarse_precision(axis, p.is_cubic) : FIXED_BITS;
  for (u32 place = threadIdx.x; place < axis.size; place += THREADS) {
    const u32 scaled = (axis.is_reversed ? axis.size - 1 - place : place) - axis.offset;
    if (scaled >= axis.scaled) {
      axis.readings[place] = {0, 0};
      continue;
    }
    const Stencil stencil(axis, scaled, p.is_cubic);
    axis.readings[place] = {stencil.first - axis.origin, stencil.end - stencil.first};
    for (u32 pixel = stencil.first; pixel < stencil.end; pixel++) {
      const double share = stencil.share(pixel);
      const i32 weight = i32(share * double(1 << bits) + (share < 0 ? -0.5 : 0.5));
      axis.weights[(pixel - stencil.first) * axis.size + place] = weight * (1 << FIXED_BITS - bits);
    }
  }
}

// What one pass reads, and the size of what it makes.
struct Pass {
  const u32* pixels;
  u32 pitch;
  const Reading* readings;
  const i32* weights;
  u32 width, height;
};

// The rows of a thread share their weights.
template <class Put>
DEVICE void filter_across(const Pass& pass, u32 x, u32 top, Put put) {
  const Reading reading = pass.readings[x];
  const u32* rows[PASS_ROWS];
  for (u32 i = 0; i < PASS_ROWS; i++)
    rows[i] = pass.pixels + (min(top + i, pass.height - 1) * pass.pitch + reading.first);
  FixedSum sums[PASS_ROWS];
#pragma unroll 2
  for (u32 t = 0; t < reading.count; t++) {
    const i32 weight = __ldg(pass.weights + (t * pass.width + x));
    for (u32 i = 0; i < PASS_ROWS; i++) sums[i].add(__ldg(rows[i] + t), weight);
  }
  for (u32 i = 0; i < PASS_ROWS; i++)
    if (top + i < pass.height) put(top + i, sums[i]);
}

template <class Put>
DEVICE void filter_down(const Pass& pass, u32 x, u32 top, Put put) {
#pragma unroll 1
  for (u32 y = top; y < min(top + PASS_ROWS, pass.height); y++) {
    const Reading reading = pass.readings[y];
    FixedSum sum;
#pragma unroll 2
    for (u32 t = 0; t < reading.count; t++) {
      const u32 pixel = __ldg(pass.pixels + ((reading.first + t) * pass.pitch + x));
      sum.add(pixel, __ldg(pass.weights + (t * pass.height + y)));
    }
    put(y, sum);
  }
}

KERNEL first_pass(const __grid_constant__ ImagesParams p) {
  const auto [number, tile] = share_of_block(p.blocks);
  const Image& image = p.images[number];
  const ImageAxis& axis = image.is_across_first ? image.x : image.y;
  const Pass pass{image.pixels, image.pitch,         axis.readings,
                  axis.weights, image.between_width, image.between_height};
  const u32 tiles_across = (pass.width + TILE_WIDTH - 1) / TILE_WIDTH;
  const u32 x = tile % tiles_across * TILE_WIDTH + lane_id();
  const u32 top = (tile / tiles_across * TILE_HEIGHT + warp_id()) * PASS_ROWS;
  if (x >= pass.width || top >= pass.height) return;
  u32* column = image.between + x;
  auto put = [&](u32 y, const FixedSum& sum) { column[y * pass.width] = sum.pixel(); };
  if (image.is_across_first)
    filter_across(pass, x, top, put);
  else
    filter_down(pass, x, top, put);
}

template <class Element>
DEVICE void finish_image(const ImagesParams& p) {
  const Image& image = p.images[blockIdx.z];
  const ImageAxis& axis = image.is_across_first ? image.y : image.x;
  const Pass pass{image.between, image.between_width, axis.readings,
                  axis.weights,  image.x.size,        image.y.size};
  const u32 x = tile_x(), top = tile_y() * PASS_ROWS;
  if (x >= pass.width || top >= pass.height) return;
  const bool is_beside = image.x.readings[x].count == 0;
  const Reading* rows = image.y.readings;
  Element* elements = reinterpret_cast<Element*>(image.elements);
  auto put = [&](u32 y, const FixedSum& sum) {
    const bool is_padding = is_beside || __ldg(&rows[y].count) == 0;
    Element* place = elements + (y * pass.width + x) * p.pixel_spacing;
    for (u32 c = 0; c < 3; c++) {
      const u32 level = is_padding ? channel(p.background, c) : sum.level(c);
      place[c * p.channel_spacing] = __ldg(p.levels + 256 * c + level);
    }
  };
  if (image.is_across_first)
    filter_down(pass, x, top, put);
  else
    filter_across(pass, x, top, put);
}

KERNEL second_pass_8(const __grid_constant__ ImagesParams p) { finish_image<u8>(p); }
KERNEL second_pass_16(const __grid_constant__ ImagesParams p) { finish_image<u16>(p); }
KERNEL second_pass_32(const __grid_constant__ ImagesParams p) { finish_image<u32>(p); }
