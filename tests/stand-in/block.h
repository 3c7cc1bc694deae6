// A block as it runs: an OS thread, which takes the block's CUDA threads in turn as fibres.
#pragma once
#include <chrono>
#include <deque>
#include <vector>

#include "driver.h"

constexpr u32 BLOCK_THREADS = 1024;
// The odd cache line keeps the stacks' tops from sharing one set of the cache.
constexpr size_t STACK_BYTES = (32 << 10) + 64;

struct Warp {
  u32 running, waiting, meetings;
  // Lanes leave a meeting one by one while others reach the next, so there are two of each.
  u32 votes[2];
  u64 values[2][32];
};

// The warps that have used a byte of shared memory since a barrier.
struct SharedUse {
  u32 barriers, readers, writers;
};

struct Block {
  const Launch* launch;
  std::chrono::steady_clock::time_point start;
  device::Index index;
  u32 thread;

  std::unique_ptr<char[]> stacks{new char[BLOCK_THREADS * STACK_BYTES]};
  void* stack_pointers[BLOCK_THREADS];
  void* host_stack_pointer;
  std::deque<u32> ready;
  u32 running, spins;

  Warp warps[BLOCK_THREADS / 32];
  std::vector<u32> at_barrier;
  u32 barrier_place;
  // It never goes back, so that `shared_uses` needs no clearing.
  u32 barriers;
  bool votes[2];

  char* shared;
  std::vector<SharedUse> shared_uses;
  // For each offset: the barrier and the warp of the last read of four bytes there.
  std::vector<u64> last_word_reads;

  char* stack(u32 of_thread) { return &stacks[of_thread * STACK_BYTES]; }
};

[[gnu::tls_model("initial-exec")]] extern __thread Block* block;

// Reports what the current thread did wrong, ends the kernel, and leaves the card with a sticky
// error.
[[noreturn, gnu::format(printf, 2, 3)]] void fault(Code code, const char* format, ...);
