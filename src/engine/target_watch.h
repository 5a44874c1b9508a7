#pragma once

#include <chrono>
#include <mutex>
#include <optional>

#include "connector/target.h"

namespace rowtide {

// Who a target said that it was, for all of its lanes. A server can be replaced at its address
// while a lane is idle, and that lane would meet no failure to make it ask. Safe to call from
// several threads.
class TargetWatch {
 public:
  explicit TargetWatch(Target& target) : target_(target) {}

  // Asks the server.
  DatabaseIdentity ask(Stop stop);
  // Asks only if no lane has done so for a few seconds. An idle pipeline asks nothing.
  DatabaseIdentity recall(Stop stop);
  // Whether an answer has named another database than the one before it, since the last call.
  bool take_change();

 private:
  Target& target_;
  std::mutex mutex_;
  DatabaseIdentity last_;
  std::optional<std::chrono::steady_clock::time_point> answered_at_;
  bool has_changed_ = false;
};

}  // namespace rowtide
