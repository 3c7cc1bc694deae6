// Reads the pictures that the video decoder leaves. Each kernel has a layer of its grid for each
// plane, and no barrier. The twins are `Planes::rows_in` and `is_saturated`, in src/backend.
#include "pixel.cuh"
#include "planes/params.cuh"

// The sample at a place in a plane, where chroma is `halved` or has the full size.
template <class Sample>
DEVICE Sample sample_at(const Surface& surface, bool halved, u32 plane, u32 x, u32 y) {
  const bool is_shared = halved && plane > 0;
  const u64 row = u64(is_shared ? 1 : plane) * surface.height + y;
  const Sample* samples = reinterpret_cast<const Sample*>(surface.samples + row * surface.pitch);
  return samples[is_shared ? 2 * x + plane - 1 : x];
}

// Copies a surface into its place in a picture's planes: a thread to a sample.
template <class Sample>
DEVICE void gather_sample(const SurfaceParams& p) {
  const PlaneFormat& f = p.format;
  const u32 plane = blockIdx.z;
  const bool halved = f.x.step == 2;
  const u32 shift = halved && plane > 0;
  const u32 x = (p.place.left >> shift) + tile_x(), y = (p.place.top >> shift) + tile_y();
  if (x << shift >= p.place.right || y << shift >= p.place.bottom) return;
  const Sample sample = sample_at<Sample>(p.surface, halved, plane, (p.left >> shift) + tile_x(),
                                          (p.top >> shift) + tile_y());
  const u64 start = plane == 0 ? 0 : u64(f.width) * f.height + u64(plane - 1) * f.x.size * f.y.size;
  const u64 at = start + u64(y) * (plane == 0 ? f.width : f.x.size) + x;
  reinterpret_cast<Sample*>(p.planes)[at] = sample >> (8 * sizeof(Sample) - f.bits);
}

KERNEL gather_surface(SurfaceParams p) { gather_sample<u8>(p); }
KERNEL gather_surface_16(SurfaceParams p) { gather_sample<u16>(p); }

// A thread to a block of 4x4 samples.
KERNEL find_saturation(SaturationParams p) {
  const u32 plane = blockIdx.z, shift = plane > 0;
  const u32 x = 4 * tile_x(), y = 4 * tile_y();
  if (x << shift >= p.surface.width || y << shift >= p.surface.height) return;
  u32 count = 0;
  for (u32 at = 0; at < 16; at++) {
    const u8 sample = sample_at<u8>(p.surface, true, plane, x + at % 4, y + at / 4);
    count += sample == 0 || sample == 255;
  }
  if (count >= SATURATED_SAMPLES) *p.found = 1;
}
