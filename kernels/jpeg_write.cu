// Codes a frame as the scan of a baseline JPEG, with libjpeg's arithmetic and so with its bits.
//
// A block of threads takes a run of the scan, and a thread one 8x8 block of samples. Each thread
// transforms its block and counts its bits, a prefix sum places them, and the threads write them
// into shared memory. The finished run goes straight to the host, which joins the runs.
//
// The barriers wait, in turn, for the tables; the DC values; the cleared words; the written words.
#include "jpeg/dct.cuh"
#include "prefix.cuh"

constexpr u32 LEAD_THREADS = RUN_THREADS - RUN_BLOCKS;
static_assert(LEAD_THREADS >= 6 && RUN_BLOCKS % 6 == 0, "an MCU has up to 6 blocks");

// An odd number of words, so that threads reach different banks.
using Coefficients = i16[66];

struct Shared {
  JpegWriteTables tables[2];
  Coefficients blocks[RUN_THREADS];
  u32 words[RUN_WORDS];
  u32 sums[RUN_THREADS / 32];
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
  // How many blocks back the last one of its component is.
  u32 back;
};

DEVICE Place locate(const JpegWriteParams& p, u32 block) {
  u32 count = p.format.mcu_blocks, mcu = block / count, slot = block % count;
  u32 left = mcu % p.mcus_across * 8, top = mcu / p.mcus_across * 8;
  if (count < 6) return {slot, left, top, false, false, count};
  if (slot >= 4) return {slot - 3, left, top, true, false, count};
  u32 x = 2 * left + slot % 2 * 8, y = 2 * top + slot / 2 * 8;
  bool is_filler = x >= p.width || y >= p.height;
  if (y >= p.height) x = 2 * left + 8, y -= 8;
  if (x >= p.width) x -= 8;
  return {0, x, y, false, is_filler, slot == 0 ? 3u : 1u};
}

// Reads one component of a frame, centred on zero. Past the edges it repeats the last pixel.
struct Sampler {
  const JpegWriteParams& p;
  // In 2^16ths. The offset centres and rounds.
  i32 red, green, blue, offset;
  // Its low 16 bits are zero while every pixel has been grey.
  u32 colour;

  DEVICE i32 at(u32 x, u32 y) {
    u32 pixel = __ldg(p.frame + u64(min(y, p.height - 1)) * p.width + min(x, p.width - 1));
    if (pixel >> 24 != 255) pixel = flatten(pixel);
    colour |= pixel ^ pixel >> 8;
    auto level = [&](u32 c) { return i32(channel(pixel, c)); };
    return (red * level(0) + green * level(1) + blue * level(2) + offset) >> 16;
  }

  DEVICE i32 halved_at(u32 x, u32 y) {
    u32 top = 2 * min(y, (p.height - 1) / 2);
    i32 sum = at(2 * x, top) + at(2 * x + 1, top) + at(2 * x, top + 1) + at(2 * x + 1, top + 1);
    // Halves round down and up by turns.
    return (sum + 1 + i32(x % 2)) >> 2;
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

DEVICE Sampler sampler_of(const JpegWriteParams& p, u32 component) {
  if (component == 0) return {p, 19595, 38470, 7471, 32768 - (128 << 16), 0};
  if (component == 1) return {p, -11059, -21709, 32768, 32767, 0};
  return {p, 32768, -27439, -5329, 32767, 0};
}

DEVICE void transform_rows(Sampler& sampler, const Place& place, Coefficients& block) {
#pragma unroll 1
  for (u32 y = 0; y < 8; y++) {
    i32 row[8];
    if (place.is_halved) {
#pragma unroll
      for (u32 x = 0; x < 8; x++) row[x] = sampler.halved_at(place.left + x, place.top + y);
    } else {
#pragma unroll
      for (u32 x = 0; x < 8; x++) row[x] = sampler.at(place.left + x, place.top + y);
    }
    forward_dct(row, FIRST_PASS_BITS);
    for (u32 x = 0; x < 8; x++) block[8 * y + x] = row[x];
  }
}

// The frequency is 8 times too large. Halves round away from zero.
DEVICE i32 quantise(i32 frequency, u32 divisor) {
  i32 steps = (abs(frequency) + 4 * (divisor & 255)) / 8 * (divisor >> 8) >> 20;
  return frequency < 0 ? -steps : steps;
}

// Leaves the block quantised and in the order of a file. Gives a bit for each value that is not 0.
DEVICE u64 transform_columns(const JpegWriteTables& tables, Coefficients& block) {
  i32 columns[8][8];
#pragma unroll
  for (u32 i = 0; i < 64; i++) columns[i % 8][i / 8] = block[i];
  u64 set = 0;
#pragma unroll
  for (u32 x = 0; x < 8; x++) {
    forward_dct(columns[x], SECOND_PASS_BITS);
#pragma unroll
    for (u32 y = 0; y < 8; y++) {
      i32 value = quantise(columns[x][y], tables.divisors[8 * y + x]);
      block[zigzag(x, y)] = value;
      set |= u64(value != 0) << zigzag(x, y);
    }
  }
  return set;
}

// Calls put(bits, length) for each of a block's codes. `set` is from `transform_columns`.
template <class Put>
DEVICE void code_block(const JpegWriteTables& tables, const Coefficients& block, i32 dc_difference,
                       u64 set, Put put) {
  // The code for the number of bits in the value, and then those bits.
  auto code_value = [&](const u32* codes, i32 value) {
    u32 size = 32 - __clz(abs(value)), code = codes[size];
    put(code >> 8 << size | (value - (value < 0)) & (1 << size) - 1, (code & 255) + size);
  };
  code_value(tables.dc, dc_difference);
  u32 at = 0;
  for (u64 others = set >> 1; others;) {
    u32 zeros = __ffsll(others) - 1;
    others >>= zeros + 1;
    at += zeros + 1;
    for (; zeros >= 16; zeros -= 16) code_value(tables.ac + SIXTEEN_ZEROS, 0);
    code_value(tables.ac + 16 * zeros, block[at]);
  }
  if (at < 63) code_value(tables.ac + END_OF_BLOCK, 0);
}

// Adds bits to cleared words, whose first and last it may share with other threads.
struct BitWriter {
  u32* word;
  u32 count;
  u64 pending;

  DEVICE void put(u32 bits, u32 length) {
    pending = pending << length | bits;
    count += length;
    if (count < 32) return;
    count -= 32;
    atomicOr(word++, u32(pending >> count));
  }

  DEVICE void finish() {
    if (count) atomicOr(word, u32(pending << (32 - count)));
  }
};

KERNEL_OF(RUN_THREADS) code_runs(const __grid_constant__ JpegWriteParams p) {
  __shared__ Shared s;
  for (u32 i = threadIdx.x; i < sizeof s.tables / 4; i += RUN_THREADS)
    reinterpret_cast<u32*>(s.tables)[i] = reinterpret_cast<const u32*>(p.format.tables)[i];
  __syncthreads();

  // Before the first block of all, this wraps round.
  u32 number = p.first_block + blockIdx.x * RUN_BLOCKS + threadIdx.x - LEAD_THREADS;
  Place place = locate(p, number);
  const JpegWriteTables& tables = s.tables[place.component > 0];
  Coefficients& block = s.blocks[threadIdx.x];
  Sampler sampler = sampler_of(p, place.component);
  u64 set = 0;
  block[0] = 0;
  if (number < p.blocks) {
    transform_rows(sampler, place, block);
    set = transform_columns(tables, block);
    if (place.is_filler) set = 0;
  }
  bool has_colour = __syncthreads_or(sampler.colour & 0xffff);

  bool codes = number < p.blocks && threadIdx.x >= LEAD_THREADS;
  i32 difference = codes ? block[0] - s.blocks[threadIdx.x - place.back][0] : 0;
  u32 bits = 0;
  if (codes) code_block(tables, block, difference, set, [&](u32, u32 length) { bits += length; });
  auto [start, total] = prefix_sum(bits, s.sums);
  u32 words = (total + 31) / 32;
  for (u32 i = threadIdx.x; i < words; i += RUN_THREADS) s.words[i] = 0;
  __syncthreads();

  if (codes) {
    BitWriter writer{s.words + start / 32, start % 32, 0};
    auto put = [&](u32 code, u32 length) { writer.put(code, length); };
    code_block(tables, block, difference, set, put);
    writer.finish();
  }
  __syncthreads();

  JpegRun& run = p.runs[blockIdx.x];
  for (u32 i = threadIdx.x; i < words; i += RUN_THREADS) run.words[i] = s.words[i];
  if (threadIdx.x == 0) run.bits = total, run.has_colour = has_colour;
}
