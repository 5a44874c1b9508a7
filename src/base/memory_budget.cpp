#include "base/memory_budget.h"

#include <algorithm>

#include "base/problem.h"

namespace rowtide {

void MemoryBudget::Grant::shrink_to(std::size_t bytes) {
  if (bytes >= bytes_) return;
  const Lock lock(budget_.mutex_);
  budget_.granted_ -= bytes_ - bytes;
  bytes_ = bytes;
  budget_.freed_.notify_all();
}

MemoryBudget::Grant MemoryBudget::reserve(std::size_t wanted, Stop stop) {
  Lock lock(mutex_);
  const auto has_room = [this]() REQUIRES(mutex_) { return available() >= smallest_grant; };
  if (!freed_.wait(lock, stop, has_room)) throw Cancelled{};
  const std::size_t granted = std::min(wanted, std::max(smallest_grant, available() / 2));
  granted_ += granted;
  return {*this, granted};
}

std::shared_ptr<void> MemoryBudget::charge(std::size_t bytes) {
  const Lock lock(mutex_);
  charged_ += bytes;
  return {this, [bytes](MemoryBudget* budget) {
            const Lock releasing(budget->mutex_);
            budget->charged_ -= bytes;
            budget->freed_.notify_all();
          }};
}

bool MemoryBudget::is_overdrawn() {
  const Lock lock(mutex_);
  return charged_ > 0 && charged_ + least_for_batches > total_;
}

std::size_t MemoryBudget::available() const {
  const std::size_t left = total_ - std::min(total_, charged_);
  const std::size_t for_batches = std::max(left, std::min(total_, least_for_batches));
  return for_batches - std::min(for_batches, granted_);
}

}  // namespace rowtide
