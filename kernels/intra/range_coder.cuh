// The arithmetic coders of VP8 and AV1, run on all parts of a message at once. They give the same
// numbers as src/backend/bool_writer.rs and src/cpu/av1/code.rs, which take one symbol after
// another.
//
// All that a run of symbols inherits from those before it is the coder's range and a count of bits.
// A guess at the range would not correct itself soon, but only 128 ranges differ in effect. So:
//
// 1. `try_ranges` goes through each run from every such range, a thread to each.
// 2. `link_runs` follows the true range from run to run, by one look-up for each.
// 3. `code_run` gives each run to a thread, which adds its part to the message's digits.
//
// A `Codec` has the type of its `Symbol`, and says what one does to a range:
//
// - RANGE_BITS is a range's length, and PRECISION how far its last bit is into the open part of the
//   number.
// - NOTHING is a symbol that leaves it as it is.
// - `narrowed` is what is left of it, from the symbol's `narrowing_of`.
// - `skipped` is what comes before that, and is added to the number.
// - `may_start_run` says that what is left depends only on the range's first 8 bits.
//
// Each barrier waits for a block to fill its shared memory, or to finish with it.
#pragma once
#include "../instructions.cuh"
#include "params.cuh"

template <class Codec>
DEVICE const typename Codec::Symbol* symbols_of(const RunParams& p, u32 run) {
  return reinterpret_cast<const typename Codec::Symbol*>(p.symbols) + u64(run) * RUN_SYMBOLS;
}

// The symbols at the start of a run that must still be coded with the run before.
template <class Codec>
DEVICE u32 handed_back(const RunParams& p, u32 run) {
  u32 count = 0;
  while (run < p.runs && !Codec::may_start_run(symbols_of<Codec>(p, run)[count])) count++;
  return count;
}

// The bits that bring a narrowed range back to its full length.
template <class Codec>
DEVICE u32 shortfall(u32 range) {
  return __clz(range) - (32 - Codec::RANGE_BITS);
}

template <class Codec>
DEVICE void try_ranges(const RunParams& p) {
  __shared__ typename Codec::Narrowing narrowings[RUN_SYMBOLS];
  const auto* symbols = symbols_of<Codec>(p, blockIdx.x);
  const u32 first = handed_back<Codec>(p, blockIdx.x);
  const u32 end = RUN_SYMBOLS + handed_back<Codec>(p, blockIdx.x + 1);
  u32 range = (CODER_RANGES + threadIdx.x) << (Codec::RANGE_BITS - 8);
  u32 bits = 0;
  for (u32 done = first; done < end; done += RUN_SYMBOLS) {
    const u32 count = min(end - done, RUN_SYMBOLS);
    __syncthreads();
    for (u32 i = threadIdx.x; i < count; i += CODER_RANGES)
      narrowings[i] = Codec::narrowing_of(symbols[done + i]);
    __syncthreads();
#pragma unroll 16
    for (u32 i = 0; i < count; i++) {
      range = Codec::narrowed(range, narrowings[i]);
      const u32 shift = shortfall<Codec>(range);
      range <<= shift;
      bits += shift;
    }
  }
  p.outcomes[u64(blockIdx.x) * CODER_RANGES + threadIdx.x] = first < end ? bits << 16 | range : 0;
}

// The runs whose outcomes fit in shared memory.
constexpr u32 LINKED_RUNS = 64;

// A block takes a message. All of its threads fetch outcomes, and the first follows them.
template <class Codec>
DEVICE void link_runs(const RunParams& p) {
  constexpr u32 RUN_QUADS = CODER_RANGES / 4;
  __shared__ uint4 quads[LINKED_RUNS * RUN_QUADS];
  const Message message = p.messages[blockIdx.x];
  RunStart start{message.bits, message.range, blockIdx.x};
  for (u32 done = 0; done < message.runs; done += LINKED_RUNS) {
    const u32 first = message.first_run + done;
    const u32 count = min(message.runs - done, LINKED_RUNS);
    const uint4* outcomes = reinterpret_cast<const uint4*>(p.outcomes) + u64(first) * RUN_QUADS;
    __syncthreads();
#pragma unroll 8
    for (u32 i = threadIdx.x; i < count * RUN_QUADS; i += THREADS) quads[i] = __ldg(outcomes + i);
    __syncthreads();
    for (u32 run = 0; threadIdx.x == 0 && run < count; run++) {
      p.starts[first + run] = start;
      const u32 tried = (start.range >> (Codec::RANGE_BITS - 8)) - CODER_RANGES;
      const u32 outcome = reinterpret_cast<u32*>(quads)[run * CODER_RANGES + tried];
      start.bits += outcome >> 16;
      if (outcome) start.range = outcome & 0xffff;
    }
  }
  if (threadIdx.x == 0) p.lengths[blockIdx.x] = start.bits;
}

// As `Digits`, on digits that it shares with the runs before and after.
template <class Codec>
struct RunWriter {
  static constexpr u32 FRACTION_BITS = 24;
  u64* digit;
  u64 window;
  u32 offset;
  u32 range;

  DEVICE void put(u32 symbol) {
    const u32 left = Codec::narrowed(range, Codec::narrowing_of(symbol));
    window += u64(Codec::skipped(range, symbol))
              << (FRACTION_BITS + 32 - Codec::PRECISION - offset);
    const u32 shift = shortfall<Codec>(left);
    range = left << shift;
    offset += shift;
    if (offset >= 32) {
      end_digit();
      offset -= 32;
    }
  }

  DEVICE void end_digit() {
    atomicAdd(digit++, window >> FRACTION_BITS);
    window = window % (1 << FRACTION_BITS) << 32;
  }
};

template <class Codec>
DEVICE void code_run(const RunParams& p) {
  constexpr u32 SYMBOL_BITS = 8 * sizeof(typename Codec::Symbol);
  constexpr u32 QUAD_SYMBOLS = 128 / SYMBOL_BITS, QUADS = RUN_SYMBOLS / QUAD_SYMBOLS;
  // In quads: a cache line.
  constexpr u32 AHEAD = 8;
  const u32 run = blockIdx.x * CODER_THREADS + threadIdx.x;
  if (run >= p.runs) return;
  const u32 first = handed_back<Codec>(p, run);
  if (first >= RUN_SYMBOLS) return;
  const RunStart start = p.starts[run];
  u64* digit = p.digits + p.first_digits[start.message] + start.bits / 32;
  RunWriter<Codec> writer{digit, 0, u32(start.bits % 32), start.range};

  const uint4* quads = reinterpret_cast<const uint4*>(symbols_of<Codec>(p, run));
  uint4 next = __ldg(quads);
#pragma unroll 1
  for (u32 quad = 0; quad < QUADS; quad++) {
    const u32 words[4] = {next.x, next.y, next.z, next.w};
    next = __ldg(quads + (quad + 1) % QUADS);
    prefetch(quads + (quad + AHEAD) % QUADS);
#pragma unroll
    for (u32 i = 0; i < QUAD_SYMBOLS; i++) {
      const typename Codec::Symbol symbol = words[i * SYMBOL_BITS / 32] >> i * SYMBOL_BITS % 32;
      writer.put(quad * QUAD_SYMBOLS + i >= first ? symbol : Codec::NOTHING);
    }
  }
  const u32 later = handed_back<Codec>(p, run + 1);
  for (u32 i = 0; i < later; i++) writer.put(symbols_of<Codec>(p, run + 1)[i]);
  writer.end_digit();
  writer.end_digit();
}
