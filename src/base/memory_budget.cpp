#include "base/memory_budget.h"

#include <algorithm>

#include "base/problem.h"

namespace rowtide {

void MemoryBudget::Grant::shrink_to(std::size_t bytes) {
  if (bytes >= bytes_) return;
  const Lock lock(budget_.mutex_);
  budget_.free_ += bytes_ - bytes;
  bytes_ = bytes;
  budget_.freed_.notify_all();
}

MemoryBudget::Grant MemoryBudget::reserve(std::size_t wanted, Stop stop) {
  Lock lock(mutex_);
  const auto has_room = [this]() REQUIRES(mutex_) { return free_ >= smallest_grant; };
  if (!freed_.wait(lock, stop, has_room)) throw Cancelled{};
  const std::size_t granted = std::min(wanted, std::max(smallest_grant, free_ / 2));
  free_ -= granted;
  return {*this, granted};
}

}  // namespace rowtide
