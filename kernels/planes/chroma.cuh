// Interpolates chroma between the four nearest samples. The twin is src/cpu/chroma.rs.
#pragma once
#include "../pixel.cuh"

// The two samples round a pixel, and the second's share in quarters.
struct Between {
  u32 first, second, share;
};

DEVICE Between locate(const ChromaAxis& axis, u32 pixel) {
  u32 at = max(pixel * axis.step, axis.lag) - axis.lag;
  return {min(at / 4, axis.size - 1), min(at / 4 + 1, axis.size - 1), at % 4};
}

// In 16ths of a level, where 0 is no colour. `f` is a YuvFormat or a PlaneFormat.
template <class Format, class Sample>
DEVICE i32 chroma(const Format& f, const Sample* plane, Between x, Between y) {
  auto down = [&](u32 column) {
    return __ldg(plane + y.first * f.x.size + column) * (4 - y.share) +
           __ldg(plane + y.second * f.x.size + column) * y.share;
  };
  return i32(down(x.first) * (4 - x.share) + down(x.second) * x.share) - (8 << f.bits);
}
