// Blurs by three box filters, across and then down. A thread walks one row or one column, with no
// barrier. The twin is src/cpu/blur.rs.
//
// The third difference of the three boxes has only six taps, however wide they are. So a thread
// reads six pixels a step, and sums three times. The sums are whole numbers, so they never drift.
#include "effects/params.cuh"
#include "pixel.cuh"

struct Channels {
  i32 of[4];
};

// Premultiplied, with this for the highest alpha.
template <class Pixel>
constexpr u32 OPAQUE = DEPTH<Pixel> == 8 ? 255 * 255 : HIGHEST<Pixel>;

template <class Pixel>
DEVICE Channels premultiplied(Pixel pixel) {
  constexpr u32 excess = HIGHEST<Pixel> * HIGHEST<Pixel> / OPAQUE<Pixel>;
  Channels out;
  for (u32 c = 0; c < 4; c++) {
    const u32 own = c < 3 ? u32(level(pixel, c)) : HIGHEST<Pixel>;
    out.of[c] = (own * u32(level(pixel, 3)) + excess / 2) / excess;
  }
  return out;
}

// `read` gives the line's pixel at a place. `write` takes a place and the four means there.
template <class Read, class Write>
DEVICE void blur_line(const Boxes& boxes, i32 length, Read read, Write write) {
  const i32 width = boxes.width, odd_width = boxes.odd_width, reach = boxes.reach;
  auto at = [&](i32 place) { return read(min(max(place, 0), length - 1)); };
  // Before the line begins, all is as its first pixel.
  const Channels first = at(0);
  i32 once[4] = {};
  i64 twice[4] = {};
  i64 thrice[4];
  for (u32 c = 0; c < 4; c++) thrice[c] = i64(first.of[c]) * width * width * odd_width;

#pragma unroll 2
  for (i32 front = 0; front < length + reach; front++) {
    const i32 back = front - odd_width;
    const Channels added[3] = {at(front), at(front - width), at(front - 2 * width)};
    const Channels taken[3] = {at(back), at(back - width), at(back - 2 * width)};
    f32 means[4];
    for (u32 c = 0; c < 4; c++) {
      auto change = [&](u32 tap) { return added[tap].of[c] - taken[tap].of[c]; };
      once[c] += change(0) - 2 * change(1) + change(2);
      twice[c] += once[c];
      thrice[c] += twice[c];
      means[c] = f32(thrice[c]) * boxes.scale;
    }
    if (front >= reach) write(front - reach, means);
  }
}

template <class Pixel>
DEVICE void blur_row(const BlurParams& p) {
  const u64 row = u64(blockIdx.x) * BLUR_THREADS + threadIdx.x;
  if (row >= u64(p.height) * p.count) return;
  const Pixel* source = pixels_of<Pixel>(p.source) + row * p.width;
  auto read = [&](i32 x) { return premultiplied(__ldg(source + x)); };
  auto write = [&](i32 x, const f32(&means)[4]) {
    u64 out = 0;
    for (u32 c = 0; c < 4; c++) out |= u64(u32(means[c] + 0.5f)) << 16 * c;
    p.between[row * p.width + x] = out;
  };
  blur_line(p.boxes, p.width, read, write);
}

KERNEL_OF(BLUR_THREADS) blur_across(BlurParams p) { blur_row<u32>(p); }
KERNEL_OF(BLUR_THREADS) blur_across_16(BlurParams p) { blur_row<u64>(p); }

template <class Pixel>
DEVICE void blur_column(const BlurParams& p) {
  constexpr f32 highest = HIGHEST<Pixel>;
  const u32 x = blockIdx.x * BLUR_THREADS + threadIdx.x;
  if (x >= p.width) return;
  auto place = [&](i32 y) { return offset_of(blockIdx.y, x, y, p.width, p.height); };
  auto read = [&](i32 y) {
    const u64 pixel = __ldg(p.between + place(y));
    Channels out;
    for (u32 c = 0; c < 4; c++) out.of[c] = level(pixel, c);
    return out;
  };
  auto write = [&](i32 y, const f32(&means)[4]) {
    const Pixel alpha = u32(means[3] * (highest / OPAQUE<Pixel>)+0.5f);
    Pixel out = alpha << 3 * DEPTH<Pixel>;
    const f32 scale = highest / fmaxf(means[3], 0.5f);
    for (u32 c = 0; c < 3; c++) out |= Pixel(u32(means[c] * scale + 0.5f)) << DEPTH<Pixel> * c;
    pixels_of<Pixel>(p.frames)[place(y)] = alpha ? out : 0;
  };
  blur_line(p.boxes, p.height, read, write);
}

KERNEL_OF(BLUR_THREADS) blur_down(BlurParams p) { blur_column<u32>(p); }
KERNEL_OF(BLUR_THREADS) blur_down_16(BlurParams p) { blur_column<u64>(p); }
