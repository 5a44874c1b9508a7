#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>

#include "base/mutex.h"
#include "engine/status.h"
#include "sdk/change_log.h"

namespace rowtide {

// Works out how far the journal is behind the source. A quiet stream alone proves nothing, since it
// may be stuck, so the source is probed about once a second. A probe has *passed* once the journal
// has all that the log had at that moment. Safe to call from several threads.
class CaptureLag {
 public:
  using Time = std::chrono::system_clock::time_point;

  // A probe is answered and passes within this time, unless something is wrong.
  static constexpr std::chrono::seconds grace{4};

  void note_probe(LogStatus status, Time asked_at, Time answered_at);
  // The journal now reaches `position`. `latest` is the commit that the stream last delivered.
  void note_append(const Position& position, CommitTime latest, bool is_drained, Time now);

  // The age of the oldest commit that the journal may lack.
  Lag lag(Time now) const;
  // Allows for a source whose clock is not in step with this machine's.
  std::chrono::milliseconds age_of(CommitTime commit, Time now) const;
  // See LogStatus::held_bytes. Absent unless the source has told it just now.
  std::optional<std::uint64_t> held_bytes(Time now) const;

 private:
  struct Probe {
    Time asked_at;
    decltype(LogStatus::is_reached_at) is_reached_at;
  };

  // A commit that the stream has delivered, by this machine's clock.
  struct Delivery {
    Time committed_at;
    Time appended_at;
  };

  bool is_answering(Time now) const REQUIRES(mutex_) { return now - answered_at_ <= grace; }

  mutable Mutex mutex_;
  Time answered_at_ GUARDED_BY(mutex_);
  std::optional<std::uint64_t> held_bytes_ GUARDED_BY(mutex_);
  bool has_commit_times_ GUARDED_BY(mutex_) = false;
  Time::duration clock_lead_ GUARDED_BY(mutex_){};  // How far the source's clock is ahead.
  std::deque<Probe> waiting_ GUARDED_BY(mutex_);
  std::optional<Time> passed_ GUARDED_BY(mutex_);  // When the last probe that passed was asked.
  CommitTime latest_commit_ GUARDED_BY(mutex_);
  std::optional<Delivery> delivery_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
