#include "base/threads.h"

#include <algorithm>
#include <atomic>

namespace rowtide {

std::jthread start_thread(std::function<void(Stop)> work, std::string pipeline) {
  return std::jthread([run = std::move(work), name = std::move(pipeline)](Stop stop) {
    log::set_pipeline(name);
    run(stop);
  });
}

void ThreadGroup::start(std::function<void(Stop)> work) {
  threads_.push_back(start_thread([this, run = std::move(work)](Stop) {
    try {
      run(stop_.get_token());
    } catch (...) {
      {
        const Lock lock(mutex_);
        if (!failure_) failure_ = std::current_exception();
      }
      stop_.request_stop();
    }
  }));
}

void ThreadGroup::join() {
  threads_.clear();
  const Lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void for_each_in_parallel(std::size_t count, std::size_t threads,
                          const std::function<void(std::size_t, Stop)>& work, Stop stop) {
  std::atomic<std::size_t> next = 0;
  ThreadGroup group(stop);
  for (std::size_t i = 0; i < std::min(count, threads); ++i) {
    group.start([&](Stop group_stop) {
      for (std::size_t index = next++; index < count; index = next++) {
        throw_if_stopped(group_stop);
        work(index, group_stop);
      }
    });
  }
  group.join();
}

}  // namespace rowtide
