#pragma once

#include <cstddef>
#include <memory>

#include "base/mutex.h"
#include "base/stop.h"

namespace rowtide {

// How many chunks one target's copies may read at once. A reader keeps its connection to the source
// while it waits for the target, so a target that hangs must not be able to hold them all. Safe to
// call from several threads.
class SourceShare {
 public:
  explicit SourceShare(std::size_t readers) : free_(readers) {}

  // Waits for a place, which is taken for as long as the result lasts.
  [[nodiscard]] std::shared_ptr<void> take(Stop stop);

 private:
  Mutex mutex_;
  ConditionVariable freed_;
  std::size_t free_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
