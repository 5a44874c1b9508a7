#include "engine/pipeline/saved_clock.h"

#include <algorithm>

namespace rowtide {

std::int64_t SavedClock::next(Stop stop) {
  constexpr std::chrono::microseconds lead = std::chrono::milliseconds(250);
  const Lock lock(mutex_);
  if (!saved_) {
    last_ = std::max(last_, store_.clock());
    // After a quick restart, wait for the saved time: a write dated in the future would win over
    // other clients' later writes.
    const std::chrono::microseconds ahead(last_ - system_time());
    if (ahead.count() > 0 && ahead <= lead) sleep_for(ahead, stop);
    saved_ = last_;
  }
  last_ = std::max(last_ + 1, system_time());
  if (last_ > *saved_) {
    store_.save_clock(last_ + lead.count());
    saved_ = last_ + lead.count();
  }
  return last_;
}

void SavedClock::catch_up() {
  const Lock lock(mutex_);
  saved_.reset();
}

std::int64_t SavedClock::system_time() const {
  return std::chrono::floor<std::chrono::microseconds>(now_().time_since_epoch()).count();
}

}  // namespace rowtide
