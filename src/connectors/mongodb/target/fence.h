#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mongodb/database.h"
#include "sdk/table_mapping.h"

namespace rowtide::mongodb {

// Waits out writes whose sender gave up or died. Safe to call from several threads.
//
// Such a write cannot still be in transit, because closing a socket discards its unsent data (see
// socket.h). So the server is either running the write or never will, and ends it at the time
// limit.
class Fence {
 public:
  explicit Fence(Database& database) : database_(database) {}

  void note_unknown_outcome() { last_unknown_outcome_ = Clock::now(); }

  // Whether the server can list all running writes. If not, wait() has to sit out the time limit.
  bool can_see_writes(Stop stop);

  // Returns once the writes that any Rowtide process has sent have ended: those to the mapping's
  // collection, to its staging collection and to the checkpoints.
  void wait(const TableMapping& mapping, Stop stop);

 private:
  using Clock = std::chrono::steady_clock;

  // The operation ids of Rowtide's running writes, or nothing if the server cannot tell.
  std::optional<std::vector<std::int64_t>> running_writes(const TableMapping& mapping, Stop stop);

  Database& database_;
  // Starts at the present, because an earlier process may have written until this one began.
  std::atomic<Clock::time_point> last_unknown_outcome_{Clock::now()};
};

}  // namespace rowtide::mongodb
