#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/mutex.h"
#include "base/problem.h"
#include "base/stop.h"

namespace rowtide {

// Runs `work` on a new thread, whose log lines carry the name `pipeline`.
std::jthread start_thread(std::function<void(Stop)> work, std::string pipeline = log::pipeline());

// Threads that succeed or fail as one. The first to throw stops the others.
class ThreadGroup {
 public:
  explicit ThreadGroup(Stop parent) : forward_stop_(parent, RequestStop{stop_}) {}
  ~ThreadGroup() { stop_.request_stop(); }

  void start(std::function<void(Stop)> work);

  // Waits for every thread, and rethrows the first failure.
  void join();

 private:
  std::stop_source stop_;
  std::stop_callback<RequestStop> forward_stop_;
  Mutex mutex_;
  std::exception_ptr failure_ GUARDED_BY(mutex_);
  std::vector<std::jthread> threads_;
};

// Calls `work` for each index below `count`, on up to `threads` threads.
void for_each_in_parallel(std::size_t count, std::size_t threads,
                          const std::function<void(std::size_t, Stop)>& work, Stop stop);

// Passes items from some threads to others, holding at most one itself.
template <typename Item>
class Handoff {
 public:
  void put(Item item, Stop stop) {
    Lock lock(mutex_);
    if (!changed_.wait(lock, stop, [this]() REQUIRES(mutex_) { return !item_; })) throw Cancelled{};
    item_ = std::move(item);
    changed_.notify_all();
  }

  // Returns nothing once close() has been called and no item is left.
  std::optional<Item> take(Stop stop) {
    Lock lock(mutex_);
    if (!changed_.wait(lock, stop, [this]() REQUIRES(mutex_) { return item_ || closed_; }))
      throw Cancelled{};
    changed_.notify_all();
    return std::exchange(item_, std::nullopt);
  }

  void close() {
    const Lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  Mutex mutex_;
  ConditionVariable changed_;
  std::optional<Item> item_ GUARDED_BY(mutex_);
  bool closed_ GUARDED_BY(mutex_) = false;
};

}  // namespace rowtide
