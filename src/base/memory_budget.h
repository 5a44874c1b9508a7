#pragma once

#include <cstddef>

#include "base/mutex.h"
#include "base/stop.h"

namespace rowtide {

// The memory that one target's lanes share for their batches. Work asks once, before it reads, and
// sizes its batches by what it gets.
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

  explicit MemoryBudget(std::size_t bytes) : free_(bytes) {}

  // Grants no more than half of what is free, so that a stuck lane cannot starve the others.
  Grant reserve(std::size_t wanted, Stop stop);

 private:
  Mutex mutex_;
  ConditionVariable freed_;
  std::size_t free_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
