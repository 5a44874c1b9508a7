#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/mutex.h"
#include "sdk/target.h"

namespace rowtide {

// Remembers a target's DatabaseIdentity for a moment, so that all of its lanes can check it cheaply
// before each write. They must, because a server can be replaced at its address, and a pool then
// connects to the new one without any failure. Safe to call from several threads.
class TargetWatch {
 public:
  using Clock = std::chrono::steady_clock;

  explicit TargetWatch(Target& target) : target_(target) {}

  // Asks the server.
  DatabaseIdentity ask(Stop stop);
  // For before a write: throws unless it is still the database with this id. It asks unless there
  // is an answer from a moment ago.
  void require(const std::string& id, Stop stop);
  // Asks the server again if a write has relied on the remembered answer. So an idle pipeline asks
  // nothing.
  void confirm(Stop stop);

  // Asks the server unless there is an answer from a moment ago. For when writes seem stuck.
  void probe(Stop stop) { recall(stop); }
  // Set once the server has left questions unanswered for a while. A write alone would take a
  // frozen server for a slow one for minutes.
  std::optional<Problem> silence() const;

  // Whether an answer has named another database than the one before it, since the last call.
  bool take_change();
  // Whether a write that ended at `time` may have gone to a database that had just taken over.
  bool is_in_doubt(Clock::time_point time);

 private:
  DatabaseIdentity recall(Stop stop);

  Target& target_;
  mutable Mutex mutex_;
  std::optional<Clock::time_point> unanswered_since_ GUARDED_BY(mutex_);
  DatabaseIdentity last_ GUARDED_BY(mutex_);
  Clock::time_point asked_at_ GUARDED_BY(mutex_);
  Clock::time_point valid_until_ GUARDED_BY(mutex_);
  // When the database before the present one was last asked for.
  Clock::time_point doubtful_since_ GUARDED_BY(mutex_) = Clock::time_point::max();
  bool was_recalled_ GUARDED_BY(mutex_) = false;
  bool has_changed_ GUARDED_BY(mutex_) = false;
};

}  // namespace rowtide
