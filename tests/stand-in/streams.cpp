// Streams and events. A stream has an OS thread, so its work overlaps the host's as on a GPU.
#include <condition_variable>
#include <deque>
#include <thread>

#include "driver.h"

using namespace std::chrono_literals;

static bool is_done(const Done& done) { return done.wait_for(0s) == std::future_status::ready; }

static Done finished() {
  std::promise<void> promise;
  promise.set_value();
  return promise.get_future();
}

struct Stream : Object {
  std::mutex lock;
  std::condition_variable added;
  // An empty task ends the thread.
  std::deque<std::packaged_task<void()>> tasks;
  Done last = finished();

  void add(std::packaged_task<void()> task) {
    std::lock_guard guard(lock);
    if (task.valid()) last = task.get_future();
    tasks.push_back(std::move(task));
    added.notify_one();
  }
  Done queued_so_far() {
    std::lock_guard guard(lock);
    return last;
  }
  void work() {
    for (;;) {
      std::unique_lock guard(lock);
      added.wait(guard, [&] { return !tasks.empty(); });
      auto task = std::move(tasks.front());
      tasks.pop_front();
      guard.unlock();
      if (!task.valid()) return;
      task();
    }
  }
};

struct Event : Object {
  Done recorded = finished();
};

static std::shared_ptr<Stream> start_stream() {
  auto stream = std::make_shared<Stream>();
  std::thread(&Stream::work, stream).detach();
  return stream;
}

static std::shared_ptr<Stream> stream_of(Card& card, const void* handle) {
  if (handle) return card.find<Stream>(handle);
  std::lock_guard guard(card.objects_lock);
  if (!card.default_stream) card.default_stream = start_stream();
  return std::static_pointer_cast<Stream>(card.default_stream);
}

Done enqueue(Card& card, const void* handle, std::function<void()> work) {
  const auto stream = stream_of(card, handle);
  stream->add(std::packaged_task<void()>([&card, work] {
    if (!card.sticky) work();
  }));
  card.unfinished.remove_if(is_done);
  return card.unfinished.emplace_back(stream->queued_so_far());
}

void wait_for_idle(Card& card) {
  for (const Done& done : card.unfinished) done.wait();
}

API cuStreamCreateWithPriority(Stream** stream, u32, i32) {
  return call_on_card(__func__, [&](Card& card) { *stream = card.add(start_stream()); });
}

API cuStreamDestroy_v2(void* stream) {
  return call_on_card(__func__, [&](Card& card) { card.remove<Stream>(stream)->add({}); });
}

API cuStreamGetId(void* stream, u64* id) {
  return call_in_context(__func__, [&](Card& card) { *id = u64(stream_of(card, stream).get()); });
}

API cuStreamQuery(void* stream) {
  return call_in_context(__func__, [&](Card& card) {
    require(is_done(stream_of(card, stream)->queued_so_far()), NOT_READY);
  });
}

API cuStreamSynchronize(void* stream) {
  return call_in_context(__func__,
                         [&](Card& card) { stream_of(card, stream)->queued_so_far().wait(); });
}

API cuStreamWaitEvent(void* stream, void* event, u32) {
  return call_on_card(__func__, [&](Card& card) {
    enqueue(card, stream, [done = card.find<Event>(event)->recorded] { done.wait(); });
  });
}

API cuLaunchHostFunc(void* stream, void (*function)(void*), void* argument) {
  return call_on_card(__func__,
                      [&](Card& card) { enqueue(card, stream, [=] { function(argument); }); });
}

API cuEventCreate(Event** event, u32) {
  return call_on_card(__func__, [&](Card& card) { *event = card.add(std::make_shared<Event>()); });
}

API cuEventDestroy_v2(void* event) {
  return call_on_card(__func__, [&](Card& card) { card.remove<Event>(event); });
}

API cuEventRecord(void* event, void* stream) {
  return call_on_card(__func__, [&](Card& card) {
    card.find<Event>(event)->recorded = stream_of(card, stream)->queued_so_far();
  });
}

API cuCtxRecordEvent(void*, void* event) {
  return call_on_card(__func__, [&](Card& card) {
    std::packaged_task<void()> wait([queued = card.unfinished] {
      for (const Done& done : queued) done.wait();
    });
    card.find<Event>(event)->recorded = wait.get_future();
    std::thread(std::move(wait)).detach();
  });
}

API cuEventQuery(void* event) {
  return call_in_context(__func__, [&](Card& card) {
    require(is_done(card.find<Event>(event)->recorded), NOT_READY);
  });
}

API cuEventSynchronize(void* event) {
  return call_in_context(__func__, [&](Card& card) { card.find<Event>(event)->recorded.wait(); });
}
