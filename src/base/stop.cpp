#include "base/stop.h"

#include <condition_variable>
#include <mutex>

#include "base/problem.h"

namespace rowtide {

void throw_if_stopped(Stop stop) {
  if (stop.stop_requested()) throw Cancelled{};
}

bool sleep_unless_stopped(std::chrono::microseconds duration, Stop stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

void sleep_for(std::chrono::microseconds duration, Stop stop) {
  if (!sleep_unless_stopped(duration, stop)) throw Cancelled{};
}

}  // namespace rowtide
