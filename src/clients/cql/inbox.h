#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/stop.h"
#include "clients/cql/transport.h"

namespace rowtide::cql {

using Clock = std::chrono::steady_clock;

// Where one thread waits for the answers to its requests. They may come after it has gone.
class Inbox {
 public:
  struct Letter {
    std::size_t tag = 0;
    Response response;
  };

  Channel::Handler handler_for(std::size_t tag) const {
    return [shared = shared_, tag](Response response) {
      {
        const std::lock_guard lock(shared->mutex);
        shared->letters.push_back({tag, std::move(response)});
      }
      shared->arrived.notify_one();
    };
  }

  // All that have come. None if `deadline` passes first.
  std::vector<Letter> take(Clock::time_point deadline, Stop stop) {
    std::unique_lock lock(shared_->mutex);
    shared_->arrived.wait_until(lock, stop, deadline, [&] { return !shared_->letters.empty(); });
    throw_if_stopped(stop);
    return std::exchange(shared_->letters, {});
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable_any arrived;
    std::vector<Letter> letters;
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace rowtide::cql
