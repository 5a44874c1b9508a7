#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "base/housekeeping.h"
#include "base/mutex.h"
#include "base/problem.h"
#include "base/stop.h"

namespace rowtide {

// Lends out at most `capacity` connections, opening them as they are needed. A connection whose
// `bool reusable()` is false, on its way back or out, is closed instead, and so is one that nobody
// has borrowed for `idle_limit`.
template <typename Connection>
class Pool {
  struct GiveBack {
    Pool* pool;
    void operator()(Connection* connection) const noexcept {
      pool->give_back(std::unique_ptr<Connection>(connection));
    }
  };

 public:
  using Lease = std::unique_ptr<Connection, GiveBack>;
  using Opener = std::function<std::unique_ptr<Connection>(Stop)>;

  Pool(std::size_t capacity, Opener open,
       std::chrono::milliseconds idle_limit = std::chrono::seconds(30))
      : free_places_(capacity), open_(std::move(open)), idle_limit_(idle_limit) {
    idle_.reserve(capacity);
  }

  // Waits for a free place. A thread that holds such a lease must not wait for a second.
  Lease lease(Stop stop) { return lend(take_place(0, stop), stop); }

  // For a holder that may need a lease() as well. These never take the last place, so that one
  // always comes free.
  Lease lease_for_long(Stop stop) { return lend(take_place(1, stop), stop); }

 private:
  using Clock = std::chrono::steady_clock;

  Lease lend(std::unique_ptr<Connection> connection, Stop stop) {
    try {
      if (!connection || !connection->reusable()) connection = open_(stop);
    } catch (...) {
      give_back(nullptr);
      throw;
    }
    return Lease(connection.release(), GiveBack{this});
  }

  struct Idle {
    std::unique_ptr<Connection> connection;
    Clock::time_point since;
  };

  std::unique_ptr<Connection> take_place(std::size_t places_to_leave, Stop stop) {
    Lock lock(mutex_);
    if (!place_freed_.wait(lock, stop,
                           [&]() REQUIRES(mutex_) { return free_places_ > places_to_leave; }))
      throw Cancelled{};
    --free_places_;
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Connection> connection = std::move(idle_.back().connection);
    idle_.pop_back();
    return connection;
  }

  void give_back(std::unique_ptr<Connection> connection) noexcept {
    if (connection && !connection->reusable()) connection.reset();
    const Lock lock(mutex_);
    if (connection) idle_.push_back({std::move(connection), Clock::now()});
    ++free_places_;
    place_freed_.notify_all();
  }

  void close_unused() {
    // Declared first, so that they close after the lock is released.
    std::vector<std::unique_ptr<Connection>> unused;
    const Lock lock(mutex_);
    while (!idle_.empty() && Clock::now() - idle_.front().since >= idle_limit_) {
      unused.push_back(std::move(idle_.front().connection));
      idle_.erase(idle_.begin());
    }
  }

  Mutex mutex_;
  ConditionVariable place_freed_;
  std::size_t free_places_ GUARDED_BY(mutex_);
  // The most recently returned is at the back, and is lent first.
  std::vector<Idle> idle_ GUARDED_BY(mutex_);
  Opener open_;
  const std::chrono::milliseconds idle_limit_;
  Housekeeping housekeeping_{[this] { close_unused(); }};
};

}  // namespace rowtide
