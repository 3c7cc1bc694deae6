// Turns a frame into the quantised blocks of a JPEG. A thread takes one 8x8 block of samples.
//
// It transforms them with libjpeg's arithmetic. Then it drops the small values that the eye would
// not miss: more of them in a busy block, which hides errors, and after zeros, where they cost
// most.
//
// The barriers wait for the quantisers, and for the finished blocks, which are stored side by side.
#include "jpeg/dct.cuh"

// An odd number of words, so that threads reach different banks.
using Coefficients = i16[66];

struct Shared {
  JpegQuantiser quantisers[2];
  Coefficients blocks[RUN_BLOCKS];
};

struct Place {
  u32 component;
  // Among that component's samples.
  u32 left, top;
  // Each sample is the mean of 2x2 pixels.
  bool is_halved;
  // It lies outside the frame and only fills its MCU. It then has the place of the last block
  // inside, whose DC value it repeats.
  bool is_filler;
};

DEVICE Place locate(const JpegQuantiseParams& p, u32 block) {
  u32 count = p.format.mcu_blocks, mcu = block / count, slot = block % count;
  u32 left = mcu % p.out.mcus_across * 8, top = mcu / p.out.mcus_across * 8;
  if (count < 6) return {slot, left, top, false, false};
  if (slot >= 4) return {slot - 3, left, top, true, false};
  u32 x = 2 * left + slot % 2 * 8, y = 2 * top + slot / 2 * 8;
  bool is_filler = x >= p.width || y >= p.height;
  if (y >= p.height) x = 2 * left + 8, y -= 8;
  if (x >= p.width) x -= 8;
  return {0, x, y, false, is_filler};
}

// Reads one component of a frame, centred on zero. Past the edges it repeats the last pixel.
struct Sampler {
  const JpegQuantiseParams& p;
  // In 2^16ths. The offset centres and rounds.
  i32 red, green, blue, offset;
  // Its low 16 bits are zero while every pixel has been grey.
  u32 colour;

  // No branch parts the loads, so they are in flight together.
  template <u32 COUNT>
  DEVICE void read(u32 left, u32 y, i32 (&samples)[COUNT]) {
    const u32* row = p.frame + u64(min(y, p.height - 1)) * p.width;
    u32 pixels[COUNT], shared_bits = ~0u;
#pragma unroll
    for (u32 x = 0; x < COUNT; x++) {
      pixels[x] = __ldg(row + min(left + x, p.width - 1));
      shared_bits &= pixels[x];
    }
    if (shared_bits >> 24 != 255) {
#pragma unroll
      for (u32& pixel : pixels) pixel = flatten(pixel);
    }
#pragma unroll
    for (u32 x = 0; x < COUNT; x++) {
      colour |= pixels[x] ^ pixels[x] >> 8;
      auto level = [&](u32 c) { return i32(channel(pixels[x], c)); };
      samples[x] = (red * level(0) + green * level(1) + blue * level(2) + offset) >> 16;
    }
  }

  // `left` is even.
  DEVICE void read_halved(u32 left, u32 y, i32 (&samples)[8]) {
    const u32 top = 2 * min(y, (p.height - 1) / 2);
    i32 upper[16], lower[16];
    read(2 * left, top, upper);
    read(2 * left, top + 1, lower);
#pragma unroll
    for (u32 x = 0; x < 8; x++) {
      const i32 sum = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1];
      // Halves round down and up by turns.
      samples[x] = (sum + 1 + i32(x % 2)) >> 2;
    }
  }

  // What `over` comes to on an opaque colour.
  DEVICE u32 flatten(u32 pixel) const {
    u32 alpha = pixel >> 24, out = 0;
    for (u32 c = 0; c < 3; c++) {
      u32 sum = channel(pixel, c) * alpha + channel(p.format.background, c) * (255 - alpha);
      out |= (sum + 127) / 255 << 8 * c;
    }
    return out;
  }
};

DEVICE Sampler sampler_of(const JpegQuantiseParams& p, u32 component) {
  if (component == 0) return {p, 19595, 38470, 7471, 32768 - (128 << 16), 0};
  if (component == 1) return {p, -11059, -21709, 32768, 32767, 0};
  return {p, 32768, -27439, -5329, 32767, 0};
}

DEVICE void transform_rows(Sampler& sampler, const Place& place, Coefficients& block) {
#pragma unroll 1
  for (u32 y = 0; y < 8; y++) {
    i32 row[8];
    if (place.is_halved)
      sampler.read_halved(place.left, place.top + y, row);
    else
      sampler.read(place.left, place.top + y, row);
    forward_dct(row, FIRST_PASS_BITS);
    for (u32 x = 0; x < 8; x++) block[8 * y + x] = row[x];
  }
}

// Leaves frequencies that are 8 times too large, in the order of a file. Gives the sum of the AC
// ones' magnitudes.
DEVICE u32 transform_columns(Coefficients& block) {
  i32 columns[8][8];
#pragma unroll
  for (u32 i = 0; i < 64; i++) columns[i % 8][i / 8] = block[i];
  u32 sum = 0;
#pragma unroll
  for (u32 x = 0; x < 8; x++) {
    forward_dct(columns[x], SECOND_PASS_BITS);
#pragma unroll
    for (u32 y = 0; y < 8; y++) {
      block[zigzag(x, y)] = columns[x][y];
      if (x + y) sum += abs(columns[x][y]);
    }
  }
  return sum;
}

// It grows by 16 each time that the sum doubles.
DEVICE i32 activity_of(u32 sum) {
  const u32 padded = sum / 8 + 16, doublings = 27 - __clz(padded);
  return i32(16 * doublings + (padded >> doublings)) - 80;
}

// Gives a bit for each AC value that is not 0.
DEVICE u64 quantise(const JpegQuantiser& quantiser, i32 activity, Coefficients& block) {
  auto parts_at = [&](u32 at) { return u32(abs(block[at])) * quantiser.scales[at] >> 11; };
  auto store = [&](u32 at, u32 steps) { block[at] = block[at] < 0 ? -i32(steps) : i32(steps); };
  store(0, (parts_at(0) + STEP_PARTS / 2) / STEP_PARTS);
  u64 set = 0;
  u32 zeros = 0;
#pragma unroll 9
  for (u32 at = 1; at < 64; at++) {
    const i32 usual = quantiser.zones[at] + (quantiser.slopes[at] * activity >> 6);
    const u32 zone =
        max(usual, i32(STEP_PARTS / 2)) + quantiser.zone_after_zeros * (32 - __clz(zeros));
    const u32 parts = parts_at(at), steps = (parts + quantiser.rounding) / STEP_PARTS;
    const bool stays = parts >= zone;
    store(at, stays ? min(max(steps, 1u), MAX_AC_VALUE) : 0);
    set |= u64(stays) << at;
    zeros = stays ? 0 : zeros + 1;
  }
  return set;
}

KERNEL_OF(RUN_BLOCKS) quantise_blocks(const __grid_constant__ JpegQuantiseParams p) {
  __shared__ Shared s;
  for (u32 i = threadIdx.x; i < sizeof s.quantisers / 4; i += RUN_BLOCKS)
    reinterpret_cast<u32*>(s.quantisers)[i] = reinterpret_cast<const u32*>(p.format.quantisers)[i];
  __syncthreads();

  const u32 first = blockIdx.x * RUN_BLOCKS, number = first + threadIdx.x;
  const Place place = locate(p, number);
  Sampler sampler = sampler_of(p, place.component);
  if (number < p.count) {
    Coefficients& block = s.blocks[threadIdx.x];
    transform_rows(sampler, place, block);
    const i32 activity = activity_of(transform_columns(block));
    const u64 set = quantise(s.quantisers[place.component > 0], activity, block);
    p.out.sets[number] = place.is_filler ? 0 : set;
  }
  const bool has_colour = __syncthreads_or(sampler.colour & 0xffff);

  if (has_colour && p.has_colour && threadIdx.x == 0) *p.has_colour = 1;
  constexpr u32 BLOCK_WORDS = sizeof(JpegBlock) / 4;
  u32* out = reinterpret_cast<u32*>(p.out.blocks + first);
  for (u32 i = threadIdx.x; i < min(p.count - first, RUN_BLOCKS) * BLOCK_WORDS; i += RUN_BLOCKS)
    out[i] = reinterpret_cast<const u32*>(s.blocks[i / BLOCK_WORDS])[i % BLOCK_WORDS];
}
