#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

#include "base/mutex.h"
#include "engine/capture/capture_lag.h"
#include "sdk/source.h"
#include "state/store/store.h"

namespace rowtide {

// Finds out what the change stream does not show: whether the source is still the same database,
// whether it still answers, and how far its log goes. Safe to call from several threads.
//
// Capture stays off a different database until some entity has been approved to use it. So a wrong
// URL leaves nothing on that server, and the journal keeps its history.
class SourceMonitor {
 public:
  SourceMonitor(Source& source, Store& store) : source_(source), store_(store) {}

  // Asks the source which database it is, and returns whether capture may read that one. Saves an
  // admitted database in the pipeline's record.
  bool admits(Stop stop);
  // Set while the last answer of admits() was no. Never waits.
  std::optional<Problem> refusal() const;
  // Throws that problem unless admits().
  void require_admitted(Stop stop);
  // Whether a refusal has begun since the last call.
  bool take_new_refusal() { return has_new_refusal_.exchange(false); }
  // Grows each time that the source turns out to be another database than the one last admitted.
  std::uint64_t moves() const { return moves_; }

  // Asks the source how its log stands. One thread calls this about once a second.
  void probe(Stop stop);
  CaptureLag& lag() { return lag_; }
  const CaptureLag& lag() const { return lag_; }
  // Set once probes have gone unanswered for a while. Capture alone would take a frozen server for
  // a quiet one for minutes.
  std::optional<Problem> silence() const;

 private:
  using Clock = std::chrono::steady_clock;

  Source& source_;
  Store& store_;
  Mutex saving_;  // Makes calls of admits() take turns at the pipeline's record.
  std::atomic<bool> refuses_ = false;
  std::atomic<bool> has_new_refusal_ = false;
  std::atomic<std::uint64_t> moves_ = 0;
  CaptureLag lag_;

  mutable Mutex mutex_;
  std::optional<Clock::time_point> unanswered_since_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
