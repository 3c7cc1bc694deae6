// The stand-in's state, and the frame that each of the driver's functions runs in.
#pragma once
#include <atomic>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "device.h"

#define API extern "C" [[gnu::visibility("default")]] auto

// The codes of cuda.h that the stand-in gives of its own accord.
enum Code : u32 {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NOT_INITIALIZED = 3,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_CONTEXT = 201,
  INVALID_PTX = 218,
  JIT_DISABLED = 223,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  NOT_READY = 600,
  ILLEGAL_ADDRESS = 700,
  LAUNCH_TIMEOUT = 702,
  MISALIGNED_ADDRESS = 716,
  LAUNCH_FAILED = 719,
  COOPERATIVE_LAUNCH_TOO_LARGE = 720,
  NOT_SUPPORTED = 801,
  CAPTURE_UNSUPPORTED = 900,
};

// The attributes of cuda.h that a card has.
enum Attribute : i32 {
  MAX_THREADS = 1,
  MAX_GRID_X = 5,
  MAX_GRID_Y = 6,
  MAX_GRID_Z = 7,
  MAX_SHARED_BYTES = 8,
  MAX_COPY_PITCH = 11,
  TEXTURE_ALIGNMENT = 14,
  MULTIPROCESSORS = 16,
  WATCHDOG = 17,
  MAX_ARRAY_WIDTH = 22,
  MAX_ARRAY_HEIGHT = 23,
  PITCH_ALIGNMENT = 51,
  MAX_TEXTURE_WIDTH = 70,
  MAX_TEXTURE_HEIGHT = 71,
  MAX_TEXTURE_PITCH = 72,
  MAJOR = 75,
  MINOR = 76,
  COOPERATIVE_LAUNCH = 95,
};

// Ends the driver call with `code` unless the condition holds.
inline void require(bool condition, Code code = INVALID_VALUE) {
  if (!condition) throw code;
}

// Anything that the driver hands out. Its handle is its address.
struct Object {
  virtual ~Object() = default;
};

using Done = std::shared_future<void>;

// A device and its primary context.
struct Card {
  i32 ordinal;
  std::string name;
  std::map<Attribute, u32> attributes;
  u64 free_bytes;
  u32 retains = 0;
  std::atomic<Code> sticky{SUCCESS};
  // Held by calls that give the card work or memory, so that all wait while one of them does.
  std::mutex busy;
  std::list<Done> unfinished;

  u32 operator[](Attribute attribute) const { return attributes.at(attribute); }

  template <class T>
  T* add(std::shared_ptr<T> object) {
    std::lock_guard guard(objects_lock);
    objects[object.get()] = object;
    return object.get();
  }
  template <class T>
  std::shared_ptr<T> find(const void* handle) {
    std::lock_guard guard(objects_lock);
    auto found = objects.find(handle);
    auto object = found == objects.end() ? nullptr : std::dynamic_pointer_cast<T>(found->second);
    require(object != nullptr, INVALID_HANDLE);
    return object;
  }
  template <class T>
  std::shared_ptr<T> remove(const void* handle) {
    auto object = find<T>(handle);
    std::lock_guard guard(objects_lock);
    objects.erase(handle);
    return object;
  }

  std::mutex objects_lock;
  std::map<const void*, std::shared_ptr<Object>> objects;
  std::shared_ptr<Object> default_stream;
};

// ---- cards.cpp

// A call's body runs unless a test has asked for it to fail. The first form needs no context; the
// second needs a sound one; the third also holds `Card::busy`.
Code call(const char* name, const std::function<void()>& body);
Code call_in_context(const char* name, const std::function<void(Card&)>& body);
Code call_on_card(const char* name, const std::function<void(Card&)>& body);
// The one whose context is current on this thread, or null.
const Card* current_card();
// Contexts retained, objects not destroyed, and contexts pushed or a mode changed on this thread.
size_t count_handles();

// ---- control.cpp

// Counts a call or a kernel, and gives the code that it has been told to fail with.
Code count_call(const std::string& name);

// ---- memory.cpp

// An allocation has a slot of addresses to itself, so an overrun never reaches another.
constexpr u32 SLOT_BITS = 32;
constexpr u32 SLOTS = 8192;
struct Allocation {
  // 0 if the slot is free.
  u32 bytes;
  const Card* card;
  bool pinned;
};
extern const u64 first_slot;
extern Allocation allocations[SLOTS];

inline const Allocation* allocation_at(u64 address) {
  const u64 slot = (address - first_slot) >> SLOT_BITS;
  return slot < SLOTS ? &allocations[slot] : nullptr;
}
inline bool can_reach(const Card& card, u64 address, u64 bytes) {
  const Allocation* in = allocation_at(address);
  return in && u32(address) + bytes <= in->bytes && (in->pinned || in->card == &card);
}

u64 allocate(Card& card, u64 bytes, bool pinned);
void release(Card& card, u64 address, bool pinned);

// Rows of texels. A CUDA array is some with no padding.
struct Rows : Object {
  u64 address;
  u32 format, channels;
  u64 width, height, pitch;

  u64 texel_bytes() const;
};

// ---- streams.cpp

// Both need `Card::busy` held. Work is skipped once the card has a sticky error.
Done enqueue(Card& card, const void* stream, std::function<void()> work);
void wait_for_idle(Card& card);

// ---- block.cpp

struct Function : Object {
  std::string name;
  device::Kernel kernel;
  // The module's thread-local variables are its shared memory.
  size_t tls_module, shared_bytes;
};

struct Launch {
  Card& card;
  std::shared_ptr<Function> function;
  device::Index grid;
  u32 threads;
  bool cooperative;
  std::string params;
};

void run(const Launch& launch);
