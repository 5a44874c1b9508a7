#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "base/mutex.h"
#include "sdk/target.h"
#include "state/store/store.h"

namespace rowtide {

// A WriteClock that is kept in the store. It saves a time a little ahead of those that it returns,
// so most calls write nothing to disk, and the next process still starts above them all.
class SavedClock final : public WriteClock {
 public:
  using Now = std::function<std::chrono::system_clock::time_point()>;

  explicit SavedClock(Store& store, Now now = std::chrono::system_clock::now)
      : store_(store), now_(std::move(now)) {}

  std::int64_t next(Stop stop) override;
  // Makes the next time higher than any that other processes have saved meanwhile.
  void catch_up();

 private:
  std::int64_t system_time() const;

  Store& store_;
  const Now now_;
  Mutex mutex_;
  std::optional<std::int64_t> saved_ GUARDED_BY(mutex_);
  std::int64_t last_ GUARDED_BY(mutex_) = 0;
};

}  // namespace rowtide
