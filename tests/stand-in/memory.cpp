// Allocations and copies.
#include <sys/mman.h>

#include <cstring>

#include "driver.h"

constexpr u64 SLOT_BYTES = u64(1) << SLOT_BITS;

static void* pointer_to(u64 address) { return reinterpret_cast<void*>(address); }

static void* map(u64 address, u64 bytes, int protection) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
  void* mapped = mmap(pointer_to(address), bytes, protection, flags, -1, 0);
  if (mapped == MAP_FAILED) perror("stand-in: mmap"), abort();
  return mapped;
}

const u64 first_slot = (u64(map(0, (SLOTS + 1) * SLOT_BYTES, PROT_NONE)) | (SLOT_BYTES - 1)) + 1;
Allocation allocations[SLOTS];
static std::mutex allocations_lock;

// Slots are taken in rotation, so that a freed one stays out of bounds for as long as it can.
u64 allocate(Card& card, u64 bytes, bool pinned) {
  static u32 slot;
  std::lock_guard guard(allocations_lock);
  require(bytes > 0);
  require(bytes < SLOT_BYTES && (pinned || bytes <= card.free_bytes), OUT_OF_MEMORY);
  for (u32 tried = 0; allocations[slot = (slot + 1) % SLOTS].bytes; tried++)
    require(tried < SLOTS, OUT_OF_MEMORY);
  const u64 address = first_slot + slot * SLOT_BYTES;
  // Nothing may count on fresh memory being zero.
  memset(map(address, bytes, PROT_READ | PROT_WRITE), 0xa5, bytes);
  allocations[slot] = {u32(bytes), &card, pinned};
  if (!pinned) card.free_bytes -= bytes;
  return address;
}

// As NVIDIA's driver does, it first waits for all work on the card.
void release(Card& card, u64 address, bool pinned) {
  wait_for_idle(card);
  std::lock_guard guard(allocations_lock);
  const Allocation* in = allocation_at(address);
  require(in && in->bytes && u32(address) == 0 && in->pinned == pinned && in->card == &card);
  if (!pinned) card.free_bytes += in->bytes;
  map(address, in->bytes, PROT_NONE);
  allocations[in - allocations].bytes = 0;
}

API cuMemAlloc_v2(u64* address, size_t bytes) {
  return call_on_card(__func__, [&](Card& card) { *address = allocate(card, bytes, false); });
}

API cuMemAllocPitch_v2(u64* address, size_t* pitch, size_t row_bytes, size_t rows, u32) {
  return call_on_card(__func__, [&](Card& card) {
    *pitch = (row_bytes + 511) / 512 * 512;
    *address = allocate(card, *pitch * rows, false);
  });
}

API cuMemHostAlloc(u64* address, size_t bytes, u32) {
  return call_on_card(__func__, [&](Card& card) { *address = allocate(card, bytes, true); });
}

API cuMemFree_v2(u64 address) {
  return call_on_card(__func__, [&](Card& card) { release(card, address, false); });
}

API cuMemFreeHost(u64 address) {
  return call_on_card(__func__, [&](Card& card) { release(card, address, true); });
}

API cuPointerGetAttribute(i32* ordinal, u32 attribute, u64 address) {
  constexpr u32 DEVICE_ORDINAL = 9;
  return call(__func__, [&] {
    const Allocation* in = allocation_at(address);
    require(attribute == DEVICE_ORDINAL && in && u32(address) < in->bytes);
    *ordinal = in->card->ordinal;
  });
}

API cuMemsetD8Async(u64 address, u8 value, size_t bytes, void* stream) {
  return call_on_card(__func__, [&](Card& card) {
    require(can_reach(card, address, bytes));
    enqueue(card, stream, [=] { memset(pointer_to(address), value, bytes); });
  });
}

// One side of a copy, laid out as in CUDA_MEMCPY2D.
struct Side {
  enum Kind : u32 { HOST = 1, DEVICE, ARRAY };
  size_t left, top;
  Kind kind;
  u64 host, device;
  void* array;
  size_t pitch;
};

struct Copy {
  Side from, to;
  size_t row_bytes, rows;
};

// Checks a side, and gives the address of its first byte.
static u64 locate(Card& card, Side& side, const Copy& copy) {
  u64 address = side.kind == Side::HOST ? side.host : side.device;
  if (side.kind == Side::ARRAY) {
    const auto array = card.find<Rows>(side.array);
    address = array->address, side.pitch = array->pitch;
  }
  require(side.left + copy.row_bytes <= side.pitch);
  require(copy.rows == 1 || side.pitch <= card[MAX_COPY_PITCH]);
  address += side.top * side.pitch + side.left;
  const bool pageable = side.kind == Side::HOST && !allocation_at(address);
  require(pageable || can_reach(card, address, (copy.rows - 1) * side.pitch + copy.row_bytes));
  return address;
}

// A copy to or from pageable memory is over when its call returns.
static Code start_copy(const char* name, Copy copy, void* stream) {
  Done done;
  const Code code = call_on_card(name, [&](Card& card) {
    if (copy.row_bytes == 0 || copy.rows == 0) return;
    const u64 from = locate(card, copy.from, copy), to = locate(card, copy.to, copy);
    const Done queued = enqueue(card, stream, [=] {
      for (size_t y = 0; y < copy.rows; y++)
        memcpy(pointer_to(to + y * copy.to.pitch), pointer_to(from + y * copy.from.pitch),
               copy.row_bytes);
    });
    if (!allocation_at(from) || !allocation_at(to)) done = queued;
  });
  if (done.valid()) done.wait();
  return code;
}

static Copy flat(Side::Kind to_kind, u64 to, Side::Kind from_kind, u64 from, size_t bytes) {
  return {{0, 0, from_kind, from, from, nullptr, bytes},
          {0, 0, to_kind, to, to, nullptr, bytes},
          bytes,
          1};
}

API cuMemcpy2DAsync_v2(const Copy* copy, void* stream) {
  return start_copy(__func__, *copy, stream);
}

API cuMemcpyHtoDAsync_v2(u64 to, u64 from, size_t bytes, void* stream) {
  return start_copy(__func__, flat(Side::DEVICE, to, Side::HOST, from, bytes), stream);
}

API cuMemcpyDtoHAsync_v2(u64 to, u64 from, size_t bytes, void* stream) {
  return start_copy(__func__, flat(Side::HOST, to, Side::DEVICE, from, bytes), stream);
}

API cuMemcpyDtoDAsync_v2(u64 to, u64 from, size_t bytes, void* stream) {
  return start_copy(__func__, flat(Side::DEVICE, to, Side::DEVICE, from, bytes), stream);
}

API cuMemcpyHtoD_v2(u64 to, u64 from, size_t bytes) {
  return start_copy(__func__, flat(Side::DEVICE, to, Side::HOST, from, bytes), nullptr);
}

API cuMemcpyDtoH_v2(u64 to, u64 from, size_t bytes) {
  return start_copy(__func__, flat(Side::HOST, to, Side::DEVICE, from, bytes), nullptr);
}
