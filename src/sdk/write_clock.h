#pragma once

#include <cstdint>

#include "base/stop.h"

namespace rowtide {

// Orders a pipeline's writes on a target where the highest timestamp wins. Safe to call from
// several threads.
class WriteClock {
 public:
  virtual ~WriteClock() = default;

  // Microseconds since 1970, and more than it has ever given, in this process or an earlier one.
  // It is ahead of the system's clock only after that has been set back.
  virtual std::int64_t next(Stop stop) = 0;
};

}  // namespace rowtide
