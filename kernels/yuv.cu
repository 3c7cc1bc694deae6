// Turns planar video into RGBA: a thread to a pixel, a grid layer to a frame, with no barrier.
// The twin is src/cpu/yuv.rs.
#include "planes/chroma.cuh"

// Luma and chroma are in 16ths of a level, from black and from grey.
struct Samples {
  i32 luma, u, v;
  u32 alpha;
};

template <class Sample>
DEVICE Samples samples_at(const YuvParams& p, u32 x, u32 y) {
  const YuvFormat& f = p.format;
  u64 pixels = u64(f.width) * f.height, chromas = u64(f.x.size) * f.y.size;
  u64 frame_samples = (1 + f.has_alpha) * pixels + 2 * chromas;
  const Sample* lumas = reinterpret_cast<const Sample*>(p.planes) + blockIdx.z * frame_samples;
  const Sample* alphas = lumas + pixels + 2 * chromas;
  u32 at = y * f.width + x, opaque = (1u << f.bits) - 1;
  Samples samples = {16 * (lumas[at] - f.black), 0, 0, opaque};
  if (chromas) {
    Between across = locate(f.x, x), down = locate(f.y, y);
    samples.u = chroma(f, lumas + pixels, across, down);
    samples.v = chroma(f, lumas + pixels + chromas, across, down);
  }
  if (f.has_alpha) samples.alpha = min(u32(alphas[at]), opaque);
  return samples;
}

// From 16ths of a level, times a gain.
DEVICE u32 to_level(i32 sum) { return min(max((sum + (1 << 19)) >> 20, 0), 255); }
DEVICE u64 to_deep_level(f32 sum) {
  return u32(fminf(fmaxf(sum * (1.0f / (1 << 20)) + 0.5f, 0.0f), 65535.0f));
}

KERNEL convert_yuv(YuvParams p) {
  const YuvFormat& f = p.format;
  u32 x = tile_x(), y = tile_y();
  if (x >= f.width || y >= f.height) return;
  const auto [luma, u, v, alpha] = samples_at<u8>(p, x, y);
  i32 grey = luma * f.luma_gain;
  p.frames[offset_of(blockIdx.z, x, y, f.width, f.height)] =
      to_level(grey + f.red_by_v * v) | to_level(grey + f.green_by_u * u + f.green_by_v * v) << 8 |
      to_level(grey + f.blue_by_u * u) << 16 | alpha << 24;
}

// Its sums would overflow 32 bits, so they are floats. The twin adds them in the same order.
KERNEL convert_yuv_16(YuvParams p) {
  const YuvFormat& f = p.format;
  u32 x = tile_x(), y = tile_y();
  if (x >= f.width || y >= f.height) return;
  const auto [luma, u, v, alpha] = samples_at<u16>(p, x, y);
  f32 grey = f32(luma) * f32(f.luma_gain);
  u64 red = to_deep_level(grey + f32(f.red_by_v) * f32(v));
  u64 green = to_deep_level(grey + f32(f.green_by_u) * f32(u) + f32(f.green_by_v) * f32(v));
  u64 blue = to_deep_level(grey + f32(f.blue_by_u) * f32(u));
  // Repeating its bits takes the highest level to 65535.
  u64 deep_alpha = alpha << (16 - f.bits) | alpha >> (2 * f.bits - 16);
  pixels_of<u64>(p.frames)[offset_of(blockIdx.z, x, y, f.width, f.height)] =
      red | green << 16 | blue << 32 | deep_alpha << 48;
}
