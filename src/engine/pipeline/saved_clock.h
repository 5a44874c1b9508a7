#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

#include "sdk/write_clock.h"
#include "state/store/store.h"

namespace rowtide {

// Saves a time a little ahead of those that it gives, so that most calls cost no write to disk and
// the next process still starts above them all.
class SavedClock final : public WriteClock {
 public:
  using Now = std::function<std::chrono::system_clock::time_point()>;

  explicit SavedClock(Store& store, Now now = std::chrono::system_clock::now)
      : store_(store), now_(std::move(now)) {}

  std::int64_t next(Stop stop) override;
  // Goes on above what other processes have saved meanwhile.
  void catch_up();

 private:
  std::int64_t system_time() const;

  Store& store_;
  const Now now_;
  std::mutex mutex_;
  std::optional<std::int64_t> saved_;
  std::int64_t last_ = 0;
};

}  // namespace rowtide
