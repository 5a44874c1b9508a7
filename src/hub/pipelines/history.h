#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "engine/status.h"
#include "hub/json.h"
#include "hub/storage/hub_store.h"

namespace rowtide::supervisor {

// One point of a pipeline's charts. Where it stands for many readings, the rate is their mean and
// the rest are their peaks, so that no spike is lost.
struct HistorySample {
  hub::Time time;
  double per_second = 0;
  Lag lag;  // Absent if no reading knew it.
  std::uint64_t journal_bytes = 0;
  std::optional<std::uint64_t> slot_bytes;
  std::uint64_t readings = 1;
};

// A stretch of history up to now, and the time between its samples.
struct HistorySpan {
  std::string_view name;
  std::chrono::seconds length;
  std::chrono::seconds interval;
};

inline constexpr std::array<HistorySpan, 3> history_spans{
    {{"hour", std::chrono::hours(1), std::chrono::seconds(5)},
     {"day", std::chrono::days(1), std::chrono::minutes(5)},
     {"week", std::chrono::weeks(1), std::chrono::minutes(30)}}};

// A week of one pipeline's rate and lag, kept in the hub's store. A time when no hub ran the
// pipeline has no sample. Safe to call from several threads.
//
// The store has one record for each five minutes, so that a save writes only one. A record has the
// single samples for an hour, and after that only their summary.
class History {
 public:
  History(hub::HubStore& store, const std::string& pipeline);

  // Reads what is stored, and from then on takes readings.
  void resume();
  // Takes no more readings, and saves no more, since another hub may be doing both.
  void halt();
  // Halts, and removes what is stored.
  void forget();

  // To be called about once a second. It waits for no store.
  void add(const HistorySample& reading);
  bool has_unsaved() const;
  void save();

  // The oldest first.
  std::vector<HistorySample> samples(const HistorySpan& span, hub::Time now) const;

 private:
  struct Period {
    HistorySample summary;
    std::vector<HistorySample> samples;
  };

  void thin(hub::Time now) REQUIRES(mutex_);

  hub::HubStore& store_;
  const std::string collection_;
  mutable Mutex mutex_;
  bool is_recording_ GUARDED_BY(mutex_) = false;
  std::map<hub::Time, Period> periods_ GUARDED_BY(mutex_);  // By their starts.
  std::set<hub::Time> unsaved_ GUARDED_BY(mutex_);          // Periods that changed or were dropped.
};

}  // namespace rowtide::supervisor
