#include "base/stop.h"

#include "base/mutex.h"
#include "base/problem.h"

namespace rowtide {

void throw_if_stopped(Stop stop) {
  if (stop.stop_requested()) throw Cancelled{};
}

bool sleep_unless_stopped(std::chrono::microseconds duration, Stop stop) {
  Mutex mutex;
  Lock lock(mutex);
  ConditionVariable().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

void sleep_for(std::chrono::microseconds duration, Stop stop) {
  if (!sleep_unless_stopped(duration, stop)) throw Cancelled{};
}

}  // namespace rowtide
