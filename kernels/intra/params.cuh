// What the writers of VP8 and AV1 share with the host. build.rs turns it into Rust, as it does
// ../params.cuh.
#pragma once
#include "../params.cuh"

// ---- Samples

// An activity is the logarithm of this plus the variance of luma, in quarters of an octave.
constexpr f32 FLAT_VARIANCE = 16.0;
constexpr u32 ACTIVITIES = 40;
// A pixel with less alpha shows so little that its colour may move towards the mean round it.
constexpr u32 FAINT_ALPHA = 16;

// ---- range_coder.cuh

// Symbols are coded in runs of about this many, side by side.
constexpr u32 RUN_SYMBOLS = 512;
// The states that a run can start from.
constexpr u32 CODER_RANGES = 128;
// Each codes a run. Small blocks spread the few that a picture has over the GPU.
constexpr u32 CODER_THREADS = 64;

// Symbols that become one number: a partition of VP8, or a tile of AV1.
struct Message {
  u32 first_run;
  u32 runs;
  // The coder's state before the first symbol.
  u32 range;
  u32 bits;
};

// The coder's state before a run.
struct RunStart {
  u64 bits;
  u32 range;
  u32 message;
};

struct RunParams {
  const Message* messages;
  // Each message has whole runs, and what it does not fill of them is zero.
  const u8* symbols;
  // For each run and each range before it: the range after it, plus 65,536 times its bits.
  // Zero where a run has handed all of its symbols back to the one before.
  u32* outcomes;
  RunStart* starts;
  // Of each message, in bits.
  u64* lengths;
  // Zeroed, and summed as `Digits` sums its own.
  u64* digits;
  // Where those of each message begin.
  const u64* first_digits;
  u32 runs;
  u32 unused;
};
