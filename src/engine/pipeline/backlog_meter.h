#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "engine/capture/capture_lag.h"
#include "engine/status.h"
#include "state/journal/journal.h"

namespace rowtide {

// When the first of a stream's changes from `offset` on was committed. Absent if there is none, or
// the journal does not say. Throws as JournalReader::read() does.
std::optional<CommitTime> first_commit_from(JournalReader& journal, std::string_view stream,
                                            Offset offset);

// Gives each entity its lag, from the journal's entries that it has yet to apply. So the lag does
// not depend on a lane that may be stuck, paused or elsewhere, and is the same after a restart.
//
// Reading the journal may wait, so one thread calls measure() every so often, and describe() only
// looks at the results. Safe to call from several threads.
class BacklogMeter {
 public:
  // Where an entity stands in the journal.
  struct Place {
    std::string entity;
    std::string stream;
    Offset checkpoint = 0;
  };

  // Borrows both.
  BacklogMeter(JournalReader& journal, const CaptureLag& capture)
      : journal_(journal), capture_(capture) {}

  // `list_behind` gives the entities that have a backlog. Takes a few milliseconds at most, and
  // leaves what it has no time for to the next call.
  void measure(const std::function<std::vector<Place>()>& list_behind);
  // To be read before the backlogs are, or changes could pass from the one to the other unseen.
  Lag capture_lag() const { return capture_.lag(std::chrono::system_clock::now()); }
  // Sets the lag and the changes yet to apply, given the checkpoint and the backlog.
  void describe(const std::string& entity, Lag capture_lag, EntityStatus& status) const;

 private:
  using Time = CaptureLag::Time;

  struct Reading {
    Offset checkpoint = 0;
    std::optional<Time> taken_at;  // Absent until there has been time for it.
    std::optional<CommitTime> oldest;
    Offset counted_until = 0;
    std::uint64_t changes = 0;  // Between those two offsets.
    bool is_counted = false;    // The count has reached the stream's end.
  };

  void update(const Place& place, Reading& reading, std::chrono::steady_clock::time_point deadline);
  Lag lag_of(const Reading* reading, Offset checkpoint, Time now) const REQUIRES(mutex_);

  JournalReader& journal_;
  const CaptureLag& capture_;
  mutable Mutex mutex_;
  std::map<std::string, Reading> readings_ GUARDED_BY(mutex_);
  Time measured_at_ GUARDED_BY(mutex_);
  Lag measured_capture_lag_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
