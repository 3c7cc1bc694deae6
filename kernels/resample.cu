// Resampling on premultiplied colour: a thread to an output pixel, a grid layer to a frame.
//
// Sums run down columns first and then across, in tap order and without fused multiply-adds, as
// they do on the CPU, so the separable filters agree bit for bit. Kernels named _16 are for 16 bits
// a channel.
#include "pixel.cuh"

// Colour times alpha, and alpha, all exact. A conversion to a float runs at an eighth of the rate
// of a product. So a colour's byte becomes the low bits of 2^23, which the product takes off again.
DEVICE float4 weigh(u32 pixel) {
  const f32 alpha = f32(pixel >> 24);
  auto at = [&](u32 c) {
    const f32 raised = __uint_as_float(__byte_perm(pixel, 0x4b000000, 0x7440 + c));
    return __fmaf_rn(raised, alpha, -0x1p23f * alpha);
  };
  return {at(0), at(1), at(2), alpha};
}

DEVICE float4 weigh(u64 pixel) {
  auto at = [&](u32 c) { return f32(u32(level(pixel, c))); };
  return {at(0) * at(3), at(1) * at(3), at(2) * at(3), at(3)};
}

DEVICE void add(float4& sum, float4 v, f32 weight) {
  sum = {sum.x + v.x * weight, sum.y + v.y * weight, sum.z + v.z * weight, sum.w + v.w * weight};
}

// A weighted sum as a pixel with straight alpha.
template <class Pixel>
DEVICE Pixel unpremultiply(float4 sum) {
  if (sum.w < 0.5f) return 0;
  auto put = [](f32 v, u32 c) {
    return Pixel(u32(fminf(fmaxf(v + 0.5f, 0.0f), f32(HIGHEST<Pixel>)))) << DEPTH<Pixel> * c;
  };
  f32 scale = 1.0f / sum.w;
  return put(sum.x * scale, 0) | put(sum.y * scale, 1) | put(sum.z * scale, 2) | put(sum.w, 3);
}

template <class Pixel>
DEVICE float4 sum_column(const ResampleParams& p, u32 x, u32 y) {
  const Pixel* source =
      pixels_of<Pixel>(p.source) + offset_of(blockIdx.z, x, p.y.first[y], p.width, p.height);
  const f32* weights = p.y.weights + u64(y) * p.y.taps;
  float4 sum{};
  for (u32 t = 0; t < p.y.taps; t++) add(sum, weigh(__ldg(source + u64(t) * p.width)), weights[t]);
  return sum;
}

// The vertical pass, for filters with too many taps to repeat it for each output pixel.
template <class Pixel>
DEVICE void filter_down(const ResampleParams& p) {
  u32 x = tile_x(), y = tile_y();
  if (x >= p.width || y >= p.y.size) return;
  reinterpret_cast<float4*>(p.columns)[offset_of(blockIdx.z, x, y, p.width, p.y.size)] =
      sum_column<Pixel>(p, x, y);
}

KERNEL resample_columns(ResampleParams p) { filter_down<u32>(p); }
KERNEL resample_columns_16(ResampleParams p) { filter_down<u64>(p); }

// The horizontal pass, which does the vertical one too unless that has been done.
template <class Pixel>
DEVICE void filter_across(const ResampleParams& p) {
  u32 x = tile_x(), y = tile_y();
  if (x >= p.x.size || y >= p.y.size) return;
  const float4* columns = reinterpret_cast<const float4*>(p.columns);
  float4 sum{};
  for (u32 t = 0, from = p.x.first[x]; t < p.x.taps; t++, from++) {
    float4 column = columns ? columns[offset_of(blockIdx.z, from, y, p.width, p.y.size)]
                            : sum_column<Pixel>(p, from, y);
    add(sum, column, p.x.weights[u64(x) * p.x.taps + t]);
  }
  pixels_of<Pixel>(p.frames)[offset_of(blockIdx.z, x, y, p.x.size, p.y.size)] =
      unpremultiply<Pixel>(sum);
}

KERNEL resample(ResampleParams p) { filter_across<u32>(p); }
KERNEL resample_16(ResampleParams p) { filter_across<u64>(p); }

// Both passes for RESAMPLED_TOGETHER frames of 8 bits a channel. They share the taps, and their
// loads are in flight together.
KERNEL resample_several(ResampleParams p) {
  const u32 x = tile_x(), y = tile_y(), first = blockIdx.z * RESAMPLED_TOGETHER;
  if (x >= p.x.size || y >= p.y.size) return;
  const u32* corners[RESAMPLED_TOGETHER];
  for (u32 i = 0; i < RESAMPLED_TOGETHER; i++) {
    const u32 frame = min(first + i, p.count - 1);
    corners[i] = p.source + offset_of(frame, p.x.first[x], p.y.first[y], p.width, p.height);
  }
  float4 sums[RESAMPLED_TOGETHER] = {};
#pragma unroll 1
  for (u32 u = 0; u < p.x.taps; u++) {
    float4 columns[RESAMPLED_TOGETHER] = {};
#pragma unroll 2
    for (u32 v = 0; v < p.y.taps; v++) {
      const f32 weight = p.y.weights[u64(y) * p.y.taps + v];
      for (u32 i = 0; i < RESAMPLED_TOGETHER; i++)
        add(columns[i], weigh(__ldg(corners[i] + (u64(v) * p.width + u))), weight);
    }
    const f32 weight = p.x.weights[u64(x) * p.x.taps + u];
    for (u32 i = 0; i < RESAMPLED_TOGETHER; i++) add(sums[i], columns[i], weight);
  }
  for (u32 i = 0; i < RESAMPLED_TOGETHER; i++)
    if (first + i < p.count)
      p.frames[offset_of(first + i, x, y, p.x.size, p.y.size)] = unpremultiply<u32>(sums[i]);
}

KERNEL fill_texels(TexelsParams p) {
  u32 x = tile_x(), y = tile_y(), from_x = p.rect.left + x, from_y = p.rect.top + y;
  if (!contains(p.rect, from_x, from_y)) return;
  u32 pixel = p.source[offset_of(blockIdx.z, from_x, from_y, p.width, p.height)];
  u8* row = p.texels + blockIdx.z * p.frame_bytes + u64(y) * p.row_bytes;
  if (p.as_floats)
    reinterpret_cast<float4*>(row)[x] = weigh(pixel);
  else
    reinterpret_cast<u32*>(row)[x] = premultiply(pixel);
}

// The texture unit filters down each of two columns and supplies whatever lies past the edges.
// Asking it for both axes at once would round the products of its 8-bit weights, which shifts the
// colour of faint pixels by far more than two levels.
KERNEL resample_linear(LinearParams p) {
  u32 x = tile_x(), y = tile_y();
  if (x >= p.width || y >= p.height) return;
  i32 u = p.xs[x], v = p.ys[y];
  float4 sum{};
  if (u != PADDING && v != PADDING) {
    Texture texture = p.textures[blockIdx.z];
    f32 left = f32(u >> 8) + 0.5f, row = f32(v + 128) / 256.0f, share = f32(u & 255) / 256.0f;
    add(sum, tex2D<float4>(texture, left, row), 1.0f - share);
    add(sum, tex2D<float4>(texture, left + 1.0f, row), share);
  }
  p.frames[offset_of(blockIdx.z, x, y, p.width, p.height)] = unpremultiply<u32>(sum);
}
