// Turns planar video into opaque RGBA: a thread to a pixel, a grid layer to a frame. Chroma is
// interpolated between the four nearest samples. All of it is in integers, so the twin agrees.
#include "pixel.cuh"

// The two samples round a pixel, and the second's share in quarters.
struct Between {
  u32 first, second, share;
};

DEVICE Between locate(const ChromaAxis& axis, u32 pixel) {
  u32 at = max(pixel * axis.step, axis.lag) - axis.lag;
  return {min(at / 4, axis.size - 1), min(at / 4 + 1, axis.size - 1), at % 4};
}

DEVICE i32 chroma(const u8* plane, u32 width, Between x, Between y) {
  auto down = [&](u32 column) {
    return __ldg(plane + y.first * width + column) * (4 - y.share) +
           __ldg(plane + y.second * width + column) * y.share;
  };
  return i32(down(x.first) * (4 - x.share) + down(x.second) * x.share) - NEUTRAL_CHROMA;
}

// From 16ths of a level, times a gain.
DEVICE u32 to_level(i32 sum) { return min(max((sum + (1 << 19)) >> 20, 0), 255); }

KERNEL convert_yuv(YuvParams p) {
  const YuvFormat& f = p.format;
  u32 x = tile_x(), y = tile_y();
  if (x >= f.width || y >= f.height) return;
  u64 luma_bytes = u64(f.width) * f.height, chroma_bytes = u64(f.x.size) * f.y.size;
  const u8* planes = p.planes + blockIdx.z * (luma_bytes + 2 * chroma_bytes);
  i32 luma = 16 * (planes[y * f.width + x] - f.black) * f.luma_gain, u = 0, v = 0;
  if (chroma_bytes) {
    Between across = locate(f.x, x), down = locate(f.y, y);
    u = chroma(planes + luma_bytes, f.x.size, across, down);
    v = chroma(planes + luma_bytes + chroma_bytes, f.x.size, across, down);
  }
  p.frames[offset_of(blockIdx.z, x, y, f.width, f.height)] =
      to_level(luma + f.red_by_v * v) | to_level(luma + f.green_by_u * u + f.green_by_v * v) << 8 |
      to_level(luma + f.blue_by_u * u) << 16 | 0xff000000;
}
