#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "base/problem.h"
#include "base/stop.h"

namespace rowtide {

// Threads that succeed or fail as one. The first to throw stops the others.
class ThreadGroup {
 public:
  explicit ThreadGroup(Stop parent) : forward_stop_(parent, RequestStop{&stop_}) {}
  ~ThreadGroup() { stop_.request_stop(); }

  void start(std::function<void(Stop)> work);

  // Waits for all that were started, and throws what the first to fail threw.
  void join();

 private:
  struct RequestStop {
    std::stop_source* source;
    void operator()() const noexcept { source->request_stop(); }
  };

  std::stop_source stop_;
  std::stop_callback<RequestStop> forward_stop_;
  std::mutex mutex_;
  std::exception_ptr failure_;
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
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [this] { return !item_; })) throw Cancelled{};
    item_ = std::move(item);
    changed_.notify_all();
  }

  // Returns nothing once it is closed and empty.
  std::optional<Item> take(Stop stop) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [this] { return item_ || closed_; })) throw Cancelled{};
    changed_.notify_all();
    return std::exchange(item_, std::nullopt);
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Item> item_;
  bool closed_ = false;
};

}  // namespace rowtide
