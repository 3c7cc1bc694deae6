// Blurs by three box filters, across and then down. Four neighbouring lanes walk one row or one
// column, each with a channel, and there is no barrier. The twin is src/cpu/blur.rs.
//
// The third difference of the three boxes has only six taps, however wide they are. So a lane reads
// six pixels a step, and sums three times. The sums are whole numbers, so they never drift.
#include "effects/params.cuh"
#include "pixel.cuh"

// Steps whose reads are in flight together. A line waits for memory once for each such run.
constexpr i32 RUN = 8;

// The highest alpha of a premultiplied pixel.
template <class Pixel>
constexpr u32 OPAQUE = DEPTH<Pixel> == 8 ? 255 * 255 : HIGHEST<Pixel>;

// A sum of some values, the sum of that sum, and the sum of that.
struct Sums {
  i64 once, twice, thrice;

  DEVICE void add(i32 value) {
    once += value;
    twice += once;
    thrice += twice;
  }

  // What they would be after `value` had been added so many times.
  DEVICE Sums repeated(i32 value, i64 times) const {
    const i64 triangle = times * (times + 1) / 2, pyramid = triangle * (times + 2) / 3;
    return {once + times * value, twice + times * once + triangle * value,
            thrice + times * twice + triangle * once + pyramid * value};
  }
};

// The sums just before a line's first result. The boxes then reach into the line with only three of
// their taps, so one plain pass over that part gives them.
template <class Read>
DEVICE Sums lead_in(const Boxes& boxes, i32 length, Read read) {
  const i32 first = read(0), last = read(length - 1);
  Sums plain = {};
  i32 done = 0;
  auto before = [&](i32 end) {
#pragma unroll RUN
    for (; done < min(end, length); done++) plain.add(read(done) - first);
    return plain.repeated(last - first, max(end - done, 0));
  };
  const Sums far = before(i32(boxes.reach) - i32(boxes.odd_width));
  const Sums near = before(i32(boxes.reach) - i32(boxes.width));
  const Sums front = before(boxes.reach);
  const i64 flat = i64(first) * boxes.width * boxes.width * boxes.odd_width;
  return {front.once - 2 * near.once - far.once, front.twice - 2 * near.twice - far.twice,
          front.thrice - 2 * near.thrice - far.thrice + flat};
}

// `read` gives the line's value at a place. `write` takes a place and the mean there.
template <class Read, class Write>
DEVICE void blur_line(const Boxes& boxes, i32 length, Read read, Write write) {
  const i32 width = boxes.width, odd_width = boxes.odd_width, reach = boxes.reach;
  auto at = [&](i32 place) { return read(min(max(place, 0), length - 1)); };
  auto bend = [&](i32 front) { return at(front) - 2 * at(front - width) + at(front - 2 * width); };
  Sums sums = lead_in(boxes, length, read);
  for (i32 start = 0; start < length; start += RUN) {
    i32 changes[RUN];
#pragma unroll
    for (i32 i = 0; i < RUN; i++)
      changes[i] = bend(start + i + reach) - bend(start + i + reach - odd_width);
#pragma unroll
    for (i32 i = 0; i < RUN; i++) {
      sums.add(changes[i]);
      if (start + i < length) write(start + i, f32(sums.thrice) * boxes.scale);
    }
  }
}

template <class Pixel>
DEVICE void blur_row(const BlurParams& p) {
  constexpr u32 excess = HIGHEST<Pixel> * HIGHEST<Pixel> / OPAQUE<Pixel>;
  const u64 row = u64(blockIdx.x) * BLURRED_LINES + threadIdx.x / 4;
  const u32 c = threadIdx.x % 4;
  if (row >= u64(p.height) * p.count) return;
  const Pixel* source = pixels_of<Pixel>(p.source) + row * p.width;
  u16* between = p.between + 4 * row * p.width + c;
  auto read = [&](i32 x) {
    const Pixel pixel = __ldg(source + x);
    const u32 own = c < 3 ? u32(level(pixel, c)) : HIGHEST<Pixel>;
    return i32((own * u32(level(pixel, 3)) + excess / 2) / excess);
  };
  blur_line(p.boxes, p.width, read, [&](i32 x, f32 mean) { between[4 * x] = u32(mean + 0.5f); });
}

KERNEL_OF(BLUR_THREADS) blur_across(BlurParams p) { blur_row<u32>(p); }
KERNEL_OF(BLUR_THREADS) blur_across_16(BlurParams p) { blur_row<u64>(p); }

// `Level` is the type of one of a pixel's channels. Lanes past the last column repeat it and write
// nothing, since a shuffle needs all of them.
template <class Pixel, class Level>
DEVICE void blur_column(const BlurParams& p) {
  constexpr f32 highest = HIGHEST<Pixel>;
  const u32 x = blockIdx.x * BLURRED_LINES + threadIdx.x / 4, c = threadIdx.x % 4;
  const u64 top = 4 * offset_of(blockIdx.y, min(x, p.width - 1), 0, p.width, p.height) + c;
  const u32 pitch = 4 * p.width;
  auto read = [&](i32 y) { return i32(__ldg(p.between + top + u64(u32(y)) * pitch)); };
  auto write = [&](i32 y, f32 mean) {
    const f32 mean_alpha = __shfl_sync(ALL_LANES, mean, lane_id() | 3);
    const u32 alpha = u32(mean_alpha * (highest / OPAQUE<Pixel>)+0.5f);
    const u32 colour = u32(mean * (highest / fmaxf(mean_alpha, 0.5f)) + 0.5f);
    if (x >= p.width) return;
    reinterpret_cast<Level*>(p.frames)[top + u64(u32(y)) * pitch] = c < 3 && alpha ? colour : alpha;
  };
  blur_line(p.boxes, p.height, read, write);
}

KERNEL_OF(BLUR_THREADS) blur_down(BlurParams p) { blur_column<u32, u8>(p); }
KERNEL_OF(BLUR_THREADS) blur_down_16(BlurParams p) { blur_column<u64, u16>(p); }
