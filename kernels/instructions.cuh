// The few instructions that CUDA C++ cannot spell. Each has a twin in tests/stand-in/language.h.
#pragma once
#include "pixel.cuh"

#ifdef __CUDACC__

DEVICE void increment_release(u32* counter) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}

DEVICE u32 load_acquire(const u32* word) {
  u32 value;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
  return value;
}

// A word that other threads are changing by atomics, as it was at some moment.
DEVICE u32 load_racing(u32* word) { return *static_cast<volatile u32*>(word); }

// Four words that another block may be writing. Each word is read whole.
DEVICE uint4 load_volatile(const u32* words) {
  uint4 v;
  asm volatile("ld.volatile.global.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "l"(words)
               : "memory");
  return v;
}

DEVICE void store_volatile(u32* words, uint4 v) {
  asm volatile("st.volatile.global.v4.u32 [%4], {%0, %1, %2, %3};" ::"r"(v.x), "r"(v.y), "r"(v.z),
               "r"(v.w), "l"(words)
               : "memory");
}

DEVICE u32 multiprocessor_id() {
  u32 id;
  asm("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

DEVICE void prefetch(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

// As __syncthreads(), for warps that come to it from different places in the code. That one is
// `aligned`, so PTX defines it only if the whole block executes the very same instruction.
DEVICE void sync_from_anywhere() { asm volatile("barrier.sync 0;" ::: "memory"); }

// difference(p, q) + sum. It is one instruction, but four on compute capability 12.0.
DEVICE u32 add_difference(u32 p, u32 q, u32 sum) {
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(p), "r"(q));
  return sum;
}

#endif
