// Runs a grid. A warp goes as far ahead as it can, and the last to reach a barrier is the first to
// leave it, so a missing barrier shows.
#include "block.h"

#include <algorithm>
#include <cstdarg>
#include <cstring>
#include <thread>

using std::chrono::steady_clock;

// A kernel that spins for this long is taken to be stuck.
constexpr std::chrono::seconds PATIENCE{120};

[[gnu::tls_model("initial-exec")]] __thread Block* block;

// Saves the callee-saved registers on this stack, and takes them from the other. x86-64 only.
extern "C" void switch_stacks(void** save, void* other);
asm(R"(.pushsection .text
switch_stacks:
  push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi); mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
  ret
.popsection)");
constexpr u32 SAVED_REGISTERS = 6;

extern "C" void* __tls_get_addr(const size_t (&module_and_offset)[2]);

[[noreturn]] static void leave_block() {
  switch_stacks(&block->stack_pointers[block->thread], block->host_stack_pointer);
  __builtin_unreachable();
}

void fault(Code code, const char* format, ...) {
  char what[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  const auto [x, y, z] = block->index;
  fprintf(stderr, "stand-in: %s, block (%u, %u, %u), thread %u: %s\n",
          block->launch->function->name.c_str(), x, y, z, block->thread, what);
  block->launch->card.sticky = code;
  leave_block();
}

// Returns when this thread has been made ready again, and its turn has come.
static void run_another() {
  Block& b = *block;
  if (b.ready.empty()) fault(LAUNCH_FAILED, "threads wait at barriers that the others never reach");
  const u32 from = b.thread;
  b.thread = b.ready.front();
  b.ready.pop_front();
  if (b.thread != from) switch_stacks(&b.stack_pointers[from], b.stack_pointers[b.thread]);
}

static void open_barrier_if_full(Block& b) {
  if (b.at_barrier.size() < b.running) return;
  if (b.running < b.launch->threads)
    fault(LAUNCH_FAILED, "threads wait at a barrier, and others of their block have returned");
  b.ready.insert(b.ready.end(), b.at_barrier.rbegin(), b.at_barrier.rend());
  b.at_barrier.clear();
  b.votes[++b.barriers % 2] = false;
}

static void end_meeting_if_full(Block& b, Warp& warp) {
  if (warp.waiting != warp.running) return;
  for (; warp.waiting; warp.waiting &= warp.waiting - 1)
    b.ready.push_front(b.thread / 32 * 32 + __builtin_ctz(warp.waiting));
  warp.votes[++warp.meetings % 2] = 0;
}

// Waits for the warp, and gives which of its two sets of votes and values this meeting used.
static u32 meet(Warp& warp, u32 lanes, bool vote, u64 value) {
  if (lanes != ~0u) fault(LAUNCH_FAILED, "the stand-in has no operations on part of a warp");
  const u32 set = warp.meetings % 2, lane = block->thread % 32;
  warp.votes[set] |= u32(vote) << lane;
  warp.values[set][lane] = value;
  warp.waiting |= 1u << lane;
  end_meeting_if_full(*block, warp);
  run_another();
  return set;
}

u32 device::thread_index() { return block->thread; }
device::Index device::block_index() { return block->index; }
u32 device::multiprocessor() { return block->index.x % block->launch->card[MULTIPROCESSORS]; }

bool device::any_in_block(bool vote, u32 place) {
  Block& b = *block;
  if (!b.at_barrier.empty() && place != b.barrier_place)
    fault(LAUNCH_FAILED, "it waits at another barrier than thread %u does", b.at_barrier[0]);
  b.barrier_place = place;
  bool& any = b.votes[b.barriers % 2];
  any |= vote;
  b.at_barrier.push_back(b.thread);
  open_barrier_if_full(b);
  run_another();
  return any;
}

u32 device::ballot(u32 lanes, bool vote) {
  Warp& warp = block->warps[block->thread / 32];
  return warp.votes[meet(warp, lanes, vote, 0)];
}

u64 device::shuffle(u32 lanes, u64 value, u32 from_lane) {
  Warp& warp = block->warps[block->thread / 32];
  return warp.values[meet(warp, lanes, false, value)][from_lane];
}

void device::spin() {
  Block& b = *block;
  if (++b.spins % 32 == 0) {
    if (b.launch->card.sticky) leave_block();
    if (steady_clock::now() - b.start > PATIENCE) fault(LAUNCH_TIMEOUT, "it spins for ever");
    if (b.launch->cooperative) std::this_thread::yield();
  }
  b.ready.push_back(b.thread);
  run_another();
}

static void thread_main() {
  Block& b = *block;
  b.launch->function->kernel.run(b.launch->params.data());
  if (--b.running == 0) leave_block();
  Warp& warp = b.warps[b.thread / 32];
  warp.running &= ~(1u << b.thread % 32);
  end_meeting_if_full(b, warp);
  open_barrier_if_full(b);
  run_another();
}

static void run_block(Block& b, u64 number, bool backwards) {
  const Launch& launch = *b.launch;
  const auto [width, height, depth] = launch.grid;
  b.index = {u32(number % width), u32(number / width % height), u32(number / width / height)};
  b.running = launch.threads;
  b.votes[++b.barriers % 2] = false;
  b.at_barrier.clear();
  b.ready.clear();
  std::fill_n(b.shared, launch.function->shared_bytes, 0xa5);
  std::fill_n(b.warps, (launch.threads + 31) / 32, Warp{});
  for (u32 thread = 0; thread < launch.threads; thread++) {
    // As if thread_main had been called and had at once switched stacks.
    void** frame = reinterpret_cast<void**>(b.stack(thread + 1)) - 2;
    *frame = reinterpret_cast<void*>(thread_main);
    b.stack_pointers[thread] = frame - SAVED_REGISTERS;
    b.warps[thread / 32].running |= 1u << thread % 32;
    backwards ? b.ready.push_front(thread) : b.ready.push_back(thread);
  }
  b.thread = b.ready.front();
  b.ready.pop_front();
  switch_stacks(&b.host_stack_pointer, b.stack_pointers[b.thread]);
}

// Runs blocks [first, last) one after another on this OS thread.
static void run_blocks(const Launch& launch, u64 first, u64 last, bool backwards) {
  // Fresh stacks are slow to touch, so they are kept.
  static std::mutex spares_lock;
  static auto& spares = *new std::vector<Block*>;
  std::unique_lock guard(spares_lock);
  if (spares.empty()) spares.push_back(new Block{});
  block = spares.back();
  spares.pop_back();
  guard.unlock();

  const Function& function = *launch.function;
  block->launch = &launch;
  block->start = steady_clock::now();
  block->shared = function.shared_bytes
                      ? static_cast<char*>(__tls_get_addr({function.tls_module, 0}))
                      : nullptr;
  block->shared_uses.resize(function.shared_bytes);
  block->last_word_reads.resize(function.shared_bytes);
  for (u64 i = first; i < last && !launch.card.sticky; i++)
    run_block(*block, backwards ? first + last - 1 - i : i, backwards ^ i % 2);

  guard.lock();
  spares.push_back(block);
}

// A GPU promises no order among blocks or warps, so each launch reverses the last one's.
void run(const Launch& launch) {
  static std::atomic<u32> launches;
  const bool backwards = launches++ % 2;
  const u64 blocks = u64(launch.grid.x) * launch.grid.y * launch.grid.z;
  if (!launch.cooperative) return run_blocks(launch, 0, blocks, backwards);
  std::vector<std::thread> resident;
  for (u64 i = 0; i < blocks; i++)
    resident.emplace_back([&, i] { run_blocks(launch, i, i + 1, backwards); });
  for (std::thread& thread : resident) thread.join();
}
