// Checks every load and store of a kernel, through the hooks that the compiler has put in it.
#include <utility>

#include "block.h"

enum Access { READ, WRITE, ATOMIC };
static const char* const VERBS[] = {"reads", "writes", "updates"};

// Two warps race if both use a byte between the same two barriers, and one of them writes it.
[[gnu::always_inline]] inline void check_shared(size_t offset, size_t bytes, Access access) {
  if (access == ATOMIC) return;
  const u32 warp = 1u << block->thread / 32;
  if (access == READ && bytes == 4) {
    // Most reads repeat one that this warp has made since the barrier, and add nothing to it.
    const u64 this_read = u64(block->barriers) << 32 | warp;
    if (std::exchange(block->last_word_reads[offset], this_read) == this_read) return;
  }
  for (size_t at = offset; at < offset + bytes; at++) {
    SharedUse& use = block->shared_uses[at];
    if (use.barriers != block->barriers) use = {block->barriers, 0, 0};
    if (u32 others = (use.writers | (access == WRITE ? use.readers : 0)) & ~warp)
      fault(LAUNCH_FAILED, "it %s byte %zu of shared memory, with no barrier since warp %d used it",
            VERBS[access], at, __builtin_ctz(others));
    (access == WRITE ? use.writers : use.readers) |= warp;
  }
}

static bool is_in(u64 address, size_t bytes, const char* start, size_t size) {
  return address >= u64(start) && address + bytes <= u64(start) + size;
}

[[noreturn]] static void report_stray(u64 address, size_t bytes, Access access) {
  if (const Allocation* in = allocation_at(address))
    fault(ILLEGAL_ADDRESS, "it %s %zu bytes at offset %u of %u bytes%s", VERBS[access], bytes,
          u32(address), in->bytes,
          in->card == &block->launch->card ? "" : " that are not this card's");
  fault(ILLEGAL_ADDRESS, "it %s %zu bytes at %#llx", VERBS[access], bytes, address);
}

[[gnu::always_inline]] inline void check(const void* pointer, size_t bytes, Access access) {
  const u64 address = reinterpret_cast<u64>(pointer);
  const Launch& launch = *block->launch;
  if (is_in(address, bytes, block->stack(block->thread), STACK_BYTES)) return;
  if (is_in(address, bytes, block->shared, launch.function->shared_bytes))
    return check_shared(address - u64(block->shared), bytes, access);
  if (access == READ && is_in(address, bytes, launch.params.data(), launch.params.size())) return;
  if (!can_reach(launch.card, address, bytes)) report_stray(address, bytes, access);
}

void device::check_atomic(const void* address, size_t bytes) { check(address, bytes, ATOMIC); }

#define HOOKS(BYTES)                                                       \
  API __tsan_read##BYTES(void* at) { check(at, BYTES, READ); }             \
  API __tsan_write##BYTES(void* at) { check(at, BYTES, WRITE); }           \
  API __tsan_volatile_write##BYTES(void* at) { check(at, BYTES, ATOMIC); } \
  API __tsan_volatile_read##BYTES(void* at) {                              \
    check(at, BYTES, ATOMIC);                                              \
    device::spin();                                                        \
  }
HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)
API __tsan_read_range(void* at, size_t bytes) { check(at, bytes, READ); }
API __tsan_write_range(void* at, size_t bytes) { check(at, bytes, WRITE); }
API __tsan_init() {}

struct Place {
  const char* file;
  u32 line;
};

API __ubsan_handle_out_of_bounds(const Place* place, size_t index) {
  fault(ILLEGAL_ADDRESS, "%s:%u: index %zd is outside its array", place->file, place->line, index);
}

API __ubsan_handle_type_mismatch_v1(const Place* place, void* address) {
  fault(MISALIGNED_ADDRESS, "%s:%u: %p is misaligned", place->file, place->line, address);
}
