#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "sdk/target.h"

namespace rowtide {

// Who a target said that it was, for all of its lanes. A server can be replaced at its address, and
// a pool connects again without a word, so no lane would meet a failure to make it ask. Safe to
// call from several threads.
class TargetWatch {
 public:
  using Clock = std::chrono::steady_clock;

  explicit TargetWatch(Target& target) : target_(target) {}

  // Asks the server.
  DatabaseIdentity ask(Stop stop);
  // For before a write: throws unless it is still the database with this id. It asks unless there
  // is an answer from a moment ago.
  void require(const std::string& id, Stop stop);
  // Asks if an answer has been recalled since. So an idle pipeline asks nothing.
  void confirm(Stop stop);

  // Whether an answer has named another database than the one before it, since the last call.
  bool take_change();
  // Whether a write that ended at `time` may have gone to a database that had just taken over.
  bool is_in_doubt(Clock::time_point time);

 private:
  DatabaseIdentity recall(Stop stop);

  Target& target_;
  std::mutex mutex_;
  DatabaseIdentity last_;
  Clock::time_point asked_at_;
  Clock::time_point valid_until_;
  // When the database before the present one was last asked for.
  Clock::time_point doubtful_since_ = Clock::time_point::max();
  bool was_recalled_ = false;
  bool has_changed_ = false;
};

}  // namespace rowtide
