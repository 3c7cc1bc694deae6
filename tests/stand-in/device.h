// What a running kernel may ask of the stand-in. Each call is on behalf of the current CUDA thread.
#pragma once
#include <cstddef>

#include "../../kernels/params.cuh"

#pragma GCC visibility push(default)
namespace device {

struct Index {
  u32 x, y, z;
};

// A module exports one for each kernel.
struct Kernel {
  void (*run)(const void* params);
  size_t params_bytes;
};

// block.cpp. None of the first three changes while a thread runs.
[[gnu::const]] u32 thread_index();
[[gnu::const]] Index block_index();
[[gnu::const]] u32 multiprocessor();
// Each of the next three waits for every thread of the block or warp that has not returned.
// `place` tells one barrier in the source from another.
bool any_in_block(bool vote, u32 place);
u32 ballot(u32 lanes, bool vote);
u64 shuffle(u32 lanes, u64 value, u32 from_lane);
// Lets other threads run, since this one may be waiting for them.
void spin();

// access.cpp
void check_atomic(const void* address, size_t bytes);

// textures.cpp
void sample(Texture texture, f32 x, f32 y, void* texel, size_t bytes);

}  // namespace device
#pragma GCC visibility pop
