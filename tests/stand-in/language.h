// As much of CUDA C++ as the kernels use, for the host's compiler.
#pragma once
#include <cmath>
#include <cstdlib>
#include <type_traits>

#include "device.h"

#define __device__
#define __global__ __attribute__((flatten))
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))
// A block has an OS thread to itself.
#define __shared__ static thread_local
#define threadIdx (device::Index{device::thread_index(), 0, 0})
#define blockIdx (device::block_index())

template <class Params>
Params params_of(void (*kernel)(Params));

#define EXPORT_KERNEL(NAME)                                                           \
  extern "C" const device::Kernel kernel_##NAME = {                                   \
      [](const void* p) { NAME(*static_cast<const decltype(params_of(NAME))*>(p)); }, \
      sizeof(params_of(NAME))};

struct alignas(8) uint2 {
  u32 x, y;
};
struct alignas(16) uint4 {
  u32 x, y, z, w;
};
struct alignas(16) float4 {
  f32 x, y, z, w;
};

// ---- Arithmetic

template <class A, class B, class Either = std::common_type_t<A, B>>
__forceinline__ Either min(A a, B b) {
  return Either(a) < Either(b) ? a : b;
}
template <class A, class B, class Either = std::common_type_t<A, B>>
__forceinline__ Either max(A a, B b) {
  return Either(a) > Either(b) ? a : b;
}

__forceinline__ u32 __float_as_uint(f32 v) { return __builtin_bit_cast(u32, v); }
__forceinline__ f32 __uint_as_float(u32 v) { return __builtin_bit_cast(f32, v); }
__forceinline__ f32 __fmaf_rn(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }

__forceinline__ i32 __popc(u32 v) { return __builtin_popcount(v); }
__forceinline__ i32 __ffs(u32 v) { return __builtin_ffs(v); }
__forceinline__ i32 __ffsll(u64 v) { return __builtin_ffsll(v); }
__forceinline__ i32 __clz(u32 v) { return v ? __builtin_clz(v) : 32; }

__forceinline__ u64 joined(u32 low, u32 high) { return u64(high) << 32 | low; }
__forceinline__ u32 __funnelshift_r(u32 low, u32 high, u32 by) {
  return joined(low, high) >> by % 32;
}
__forceinline__ u32 __funnelshift_rc(u32 low, u32 high, u32 by) {
  return joined(low, high) >> min(by, 32u);
}
__forceinline__ u32 __funnelshift_l(u32 low, u32 high, u32 by) {
  return joined(low, high) << by % 32 >> 32;
}
__forceinline__ u32 __funnelshift_lc(u32 low, u32 high, u32 by) {
  return joined(low, high) << min(by, 32u) >> 32;
}

__forceinline__ u32 byte_of(u64 v, u32 i) { return v >> 8 * i & 255; }
__forceinline__ u32 __byte_perm(u32 low, u32 high, u32 picks) {
  u32 out = 0;
  for (u32 i = 0; i < 4; i++) out |= byte_of(joined(low, high), picks >> 4 * i & 7) << 8 * i;
  return out;
}

using Bytes [[gnu::vector_size(4)]] = u8;
__forceinline__ u32 __vminu4(u32 p, u32 q) {
  return u32(Bytes(p) < Bytes(q) ? Bytes(p) : Bytes(q));
}
__forceinline__ u32 __vmaxu4(u32 p, u32 q) {
  return u32(Bytes(p) > Bytes(q) ? Bytes(p) : Bytes(q));
}
__forceinline__ u32 __vabsdiffu4(u32 p, u32 q) { return __vmaxu4(p, q) - __vminu4(p, q); }
__forceinline__ u32 __dp4a(u32 p, u32 q, u32 sum) {
  for (u32 i = 0; i < 4; i++) sum += byte_of(p, i) * byte_of(q, i);
  return sum;
}
__forceinline__ u32 __dp2a_lo(u32 halves, u32 bytes, u32 sum) {
  return sum + (halves & 0xffff) * byte_of(bytes, 0) + (halves >> 16) * byte_of(bytes, 1);
}
__forceinline__ u32 __vsadu4(u32 p, u32 q) { return __dp4a(__vabsdiffu4(p, q), 0x01010101, 0); }

// ---- Blocks and warps

// Each use is a place of its own, at which the whole block must meet.
#define __syncthreads() void(device::any_in_block(false, __COUNTER__ + 1))
#define __syncthreads_or(vote) device::any_in_block(vote, __COUNTER__ + 1)
__forceinline__ void sync_from_anywhere() { device::any_in_block(false, 0); }
__forceinline__ void __syncwarp(u32 lanes = ~0u) { device::ballot(lanes, false); }
__forceinline__ u32 __ballot_sync(u32 lanes, bool vote) { return device::ballot(lanes, vote); }
__forceinline__ bool __any_sync(u32 lanes, bool vote) { return device::ballot(lanes, vote); }

template <class T>
__forceinline__ T __shfl_sync(u32 lanes, T value, u32 from) {
  static_assert(std::is_integral_v<T> || std::is_same_v<T, f32>);
  if constexpr (std::is_integral_v<T>)
    return device::shuffle(lanes, value, from % 32);
  else
    return __uint_as_float(device::shuffle(lanes, __float_as_uint(value), from % 32));
}
template <class T>
__forceinline__ T __shfl_up_sync(u32 lanes, T value, u32 by) {
  return __shfl_sync(lanes, value, threadIdx.x - (threadIdx.x % 32 >= by ? by : 0));
}
template <class T>
__forceinline__ T __shfl_down_sync(u32 lanes, T value, u32 by) {
  return __shfl_sync(lanes, value, threadIdx.x + (threadIdx.x % 32 + by < 32 ? by : 0));
}
template <class T>
__forceinline__ T __shfl_xor_sync(u32 lanes, T value, u32 bits) {
  return __shfl_sync(lanes, value, threadIdx.x ^ bits);
}

// ---- Memory

template <class T>
__forceinline__ T __ldg(const T* address) {
  return *address;
}

template <class T>
__forceinline__ T tex2D(Texture texture, f32 x, f32 y) {
  T texel;
  device::sample(texture, x, y, &texel, sizeof(T));
  return texel;
}

// Replaces a word with change(word), and gives what it was.
template <class T, class Change>
[[gnu::no_sanitize_thread]] T update(T* word, Change change) {
  device::check_atomic(word, sizeof(T));
  T old = *word;
  while (!__atomic_compare_exchange_n(word, &old, change(old), false, __ATOMIC_SEQ_CST,
                                      __ATOMIC_SEQ_CST)) {
  }
  return old;
}
template <class T>
T atomicAdd(T* word, std::decay_t<T> v) {
  return update(word, [=](T old) { return old + v; });
}
template <class T>
T atomicAnd(T* word, std::decay_t<T> v) {
  return update(word, [=](T old) { return old & v; });
}
template <class T>
T atomicOr(T* word, std::decay_t<T> v) {
  return update(word, [=](T old) { return old | v; });
}
template <class T>
T atomicMin(T* word, std::decay_t<T> v) {
  return update(word, [=](T old) { return min(old, v); });
}
template <class T>
T atomicMax(T* word, std::decay_t<T> v) {
  return update(word, [=](T old) { return max(old, v); });
}
template <class T>
T atomicCAS(T* word, T expected, T v) {
  return update(word, [=](T old) { return old == expected ? v : old; });
}

// ---- The twins of kernels/instructions.cuh. A volatile read lets other threads run.

inline void increment_release(u32* counter) { atomicAdd(counter, 1); }
inline u32 load_acquire(const u32* word) { return *static_cast<const volatile u32*>(word); }
inline u32 load_racing(u32* word) { return atomicOr(word, 0); }
inline uint4 load_volatile(const u32* words) {
  device::spin();
  return *reinterpret_cast<const uint4*>(words);
}
inline void store_volatile(u32* words, uint4 v) { *reinterpret_cast<uint4*>(words) = v; }
inline u32 multiprocessor_id() { return device::multiprocessor(); }
inline void prefetch(const void*) {}
__forceinline__ u32 add_difference(u32 p, u32 q, u32 sum) { return __vsadu4(p, q) + sum; }
