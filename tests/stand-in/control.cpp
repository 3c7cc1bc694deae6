// What tests can ask of the stand-in: to fail a call, and what has been called and is still held.
#include <sstream>

#include "driver.h"

// "NAME CODE [SKIP [TIMES]]": after SKIP calls of that function or launches of that kernel, the
// next TIMES fail with CODE. By default all do. "NAME@CARD" counts only those in that card's
// context.
struct Rule {
  std::string name;
  u32 code = SUCCESS;
  u64 skip = 0, times = ~0ull;

  explicit Rule(const char* text) {
    std::istringstream(text ? text : "") >> name >> code >> skip >> times;
  }
};

static std::mutex lock;
static Rule& rule = *new Rule(getenv("STAND_IN_FAIL"));
static auto& counts = *new std::map<std::string, u64>;

Code count_call(const std::string& name) {
  std::lock_guard guard(lock);
  counts[name]++;
  const Card* card = current_card();
  const bool on_its_card = card && name + "@" + std::to_string(card->ordinal) == rule.name;
  if ((name != rule.name && !on_its_card) || rule.times == 0) return SUCCESS;
  if (rule.skip > 0) return rule.skip--, SUCCESS;
  rule.times--;
  return Code(rule.code);
}

// For the stand-in of the video decoders, whose calls count and fail as the driver's do.
API stand_in_count(const char* name) { return count_call(name); }

// Replaces the rule, and starts the counts again.
API stand_in_fail(const char* text) {
  std::lock_guard guard(lock);
  rule = Rule(text);
  counts.clear();
}

// A line of "NAME COUNT" for each function and kernel. It is good until the thread asks again.
API stand_in_counts() {
  static thread_local std::string text;
  std::lock_guard guard(lock);
  text.clear();
  for (auto& [name, count] : counts) text += name + " " + std::to_string(count) + "\n";
  return text.c_str();
}

// How many things have been taken from the driver and not given back.
API stand_in_held() {
  size_t count = count_handles();
  for (const Allocation& allocation : allocations) count += allocation.bytes > 0;
  return count;
}
