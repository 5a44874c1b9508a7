#pragma once

#include <cstddef>
#include <memory>

#include "base/mutex.h"
#include "base/stop.h"

namespace rowtide {

// The memory that one target's lanes share. Batches get what the lanes themselves leave: work asks
// once, before it reads, and sizes its batches by what it gets.
class MemoryBudget {
 public:
  // Reserved bytes, which return to the budget when the grant is destroyed.
  class Grant {
   public:
    Grant(const Grant&) = delete;
    Grant& operator=(const Grant&) = delete;
    ~Grant() { shrink_to(0); }

    std::size_t bytes() const { return bytes_; }
    void shrink_to(std::size_t bytes);

   private:
    friend class MemoryBudget;
    Grant(MemoryBudget& budget, std::size_t bytes) : budget_(budget), bytes_(bytes) {}

    MemoryBudget& budget_;
    std::size_t bytes_;
  };

  static constexpr std::size_t smallest_grant = std::size_t{1} << 20;
  static constexpr std::size_t least_for_batches = 8 * smallest_grant;

  explicit MemoryBudget(std::size_t bytes) : total_(bytes) {}

  // Counts memory that is in use whatever the budget says, for as long as the result lasts.
  [[nodiscard]] std::shared_ptr<void> charge(std::size_t bytes);

  // Whether the charges leave less than `least_for_batches`, which batches get all the same.
  bool is_overdrawn();

  // Grants no more than half of what is free, so that a stuck lane cannot starve the others.
  Grant reserve(std::size_t wanted, Stop stop);

 private:
  std::size_t available() const REQUIRES(mutex_);

  const std::size_t total_;
  Mutex mutex_;
  ConditionVariable freed_;
  std::size_t granted_ GUARDED_BY(mutex_) = 0;
  std::size_t charged_ GUARDED_BY(mutex_) = 0;
};

}  // namespace rowtide
