// Devices, contexts and error names.
#include <sstream>
#include <vector>

#include "driver.h"

constexpr u64 CARD_BYTES = u64(15) << 30;

// What the programming guide lists for compute capability 7.5, and the pitch that drivers report.
static const std::map<Attribute, u32> T4 = {
    {MAJOR, 7},
    {MINOR, 5},
    {MULTIPROCESSORS, 40},
    {COOPERATIVE_LAUNCH, 1},
    {WATCHDOG, 0},
    {MAX_THREADS, 1024},
    {MAX_GRID_X, 0x7fffffff},
    {MAX_GRID_Y, 65535},
    {MAX_GRID_Z, 65535},
    {MAX_SHARED_BYTES, 48 << 10},
    {MAX_COPY_PITCH, 0x7fffffff},
    {TEXTURE_ALIGNMENT, 512},
    {PITCH_ALIGNMENT, 32},
    {MAX_ARRAY_WIDTH, 131072},
    {MAX_ARRAY_HEIGHT, 65536},
    {MAX_TEXTURE_WIDTH, 131072},
    {MAX_TEXTURE_HEIGHT, 65000},
    {MAX_TEXTURE_PITCH, 2097120},
};

// How each kind of card differs from a T4.
static const std::map<std::string, std::map<Attribute, u32>> KINDS = {
    {"t4", {}},
    {"watchdog", {{WATCHDOG, 1}}},
    {"uncooperative", {{COOPERATIVE_LAUNCH, 0}}},
    {"pascal", {{MAJOR, 6}, {MINOR, 1}}},
};

// They outlive the program's threads, so they are never deleted.
static const std::vector<Card*>& cards = *[] {
  auto* made = new std::vector<Card*>;
  const char* kinds = getenv("STAND_IN_CARDS");
  std::istringstream list(kinds ? kinds : "t4,t4");
  for (std::string kind; getline(list, kind, ',');) {
    if (!KINDS.count(kind)) {
      fprintf(stderr, "stand-in: STAND_IN_CARDS names `%s`, which is no kind of card\n",
              kind.c_str());
      _Exit(2);
    }
    Card* card = new Card{};
    card->ordinal = made->size();
    card->name = "Stand-in " + kind;
    card->attributes = KINDS.at(kind);
    card->attributes.insert(T4.begin(), T4.end());
    card->free_bytes = CARD_BYTES;
    made->push_back(card);
  }
  return made;
}();

static std::atomic<bool> started;
static std::mutex retains_lock;
static thread_local std::vector<Card*> pushed;

static Card& card_of(i32 ordinal) {
  require(started, NOT_INITIALIZED);
  require(size_t(ordinal) < cards.size(), INVALID_DEVICE);
  return *cards[ordinal];
}

const Card* current_card() { return pushed.empty() ? nullptr : pushed.back(); }

Code call(const char* name, const std::function<void()>& body) {
  try {
    if (Code asked_for = count_call(name)) return asked_for;
    body();
    return SUCCESS;
  } catch (Code code) {
    return code;
  }
}

constexpr u32 GLOBAL_MODE = 0, RELAXED_MODE = 2;
static thread_local u32 capture_mode = GLOBAL_MODE;

Code call_in_context(const char* name, const std::function<void(Card&)>& body) {
  return call(name, [&] {
    require(!pushed.empty(), INVALID_CONTEXT);
    Card& card = *pushed.back();
    require(!card.sticky, card.sticky);
    // A real driver refuses only some calls, but this way no path is left out.
    static const bool another_captures = getenv("STAND_IN_CAPTURE");
    require(!another_captures || capture_mode == RELAXED_MODE, CAPTURE_UNSUPPORTED);
    body(card);
    require(!card.sticky, card.sticky);
  });
}

Code call_on_card(const char* name, const std::function<void(Card&)>& body) {
  return call_in_context(name, [&](Card& card) {
    std::lock_guard guard(card.busy);
    body(card);
  });
}

size_t count_handles() {
  size_t count = pushed.size() + (capture_mode != GLOBAL_MODE);
  for (Card* card : cards) {
    std::scoped_lock guard(retains_lock, card->objects_lock);
    count += card->retains + card->objects.size();
  }
  return count;
}

API cuInit(u32 flags) {
  return call(__func__, [&] {
    require(flags == 0);
    require(!cards.empty(), NO_DEVICE);
    started = true;
  });
}

API cuGetErrorString(Code code, const char** text) {
  static thread_local std::string last;
  last = "the stand-in's error " + std::to_string(code);
  *text = last.c_str();
  return SUCCESS;
}

API cuDeviceGetCount(i32* count) {
  return call(__func__, [&] {
    require(started, NOT_INITIALIZED);
    *count = cards.size();
  });
}

API cuDeviceGet(i32* device, i32 ordinal) {
  return call(__func__, [&] { *device = card_of(ordinal).ordinal; });
}

API cuDeviceGetName(char* name, i32 room, i32 device) {
  return call(__func__, [&] { snprintf(name, room, "%s", card_of(device).name.c_str()); });
}

API cuDeviceTotalMem_v2(size_t* bytes, i32 device) {
  return call(__func__, [&] {
    card_of(device);
    *bytes = CARD_BYTES;
  });
}

API cuDeviceGetAttribute(i32* value, Attribute attribute, i32 device) {
  return call(__func__, [&] {
    require(card_of(device).attributes.count(attribute));
    *value = card_of(device)[attribute];
  });
}

API cuDevicePrimaryCtxRetain(Card** context, i32 device) {
  return call(__func__, [&] {
    std::lock_guard guard(retains_lock);
    card_of(device).retains++;
    *context = &card_of(device);
  });
}

API cuDevicePrimaryCtxRelease_v2(i32 device) {
  return call(__func__, [&] {
    std::lock_guard guard(retains_lock);
    require(card_of(device).retains > 0, INVALID_CONTEXT);
    card_of(device).retains--;
  });
}

API cuThreadExchangeStreamCaptureMode(u32* mode) {
  std::swap(*mode, capture_mode);
  return SUCCESS;
}

API cuCtxPushCurrent_v2(Card* context) {
  return call(__func__, [&] {
    require(context, INVALID_CONTEXT);
    pushed.push_back(context);
  });
}

API cuCtxPopCurrent_v2(Card** context) {
  return call(__func__, [&] {
    require(!pushed.empty(), INVALID_CONTEXT);
    if (context) *context = pushed.back();
    pushed.pop_back();
  });
}

API cuCtxSetCurrent(Card* context) {
  return call(__func__, [&] {
    if (!pushed.empty()) pushed.pop_back();
    if (context) pushed.push_back(context);
  });
}

API cuCtxGetCurrent(Card** context) {
  return call(__func__, [&] { *context = pushed.empty() ? nullptr : pushed.back(); });
}
