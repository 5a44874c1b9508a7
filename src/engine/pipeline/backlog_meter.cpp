#include "engine/pipeline/backlog_meter.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "state/journal/entry.h"

namespace rowtide {
namespace {

constexpr std::chrono::milliseconds time_to_measure{20};
constexpr std::chrono::seconds stale_measure{2};
// A reading stands for an entity that has moved on since, but only for this long.
constexpr std::chrono::seconds reading_lifetime{10};

}  // namespace

std::optional<CommitTime> first_commit_from(JournalReader& journal, std::string_view stream,
                                            Offset offset) {
  std::optional<CommitTime> first;
  journal.read(stream, offset, [&](std::string_view entry) {
    first = read_first_commit(entry);
    return !first;
  });
  return first == CommitTime() ? std::nullopt : first;
}

void BacklogMeter::measure(const std::function<std::vector<Place>()>& list_behind) {
  const Time began = std::chrono::system_clock::now();
  const Lag captured = capture_.lag(began);
  const std::vector<Place> behind = list_behind();
  const auto deadline = std::chrono::steady_clock::now() + time_to_measure;
  std::map<std::string, Reading> readings;
  std::vector<std::pair<const Place*, Reading*>> turns;
  {
    const Lock lock(mutex_);
    for (const Place& place : behind) {
      const auto earlier = readings_.find(place.entity);
      Reading& reading = readings[place.entity];
      if (earlier != readings_.end()) reading = earlier->second;
      turns.emplace_back(&place, &reading);
    }
  }
  std::ranges::sort(turns, {}, [](const auto& turn) { return turn.second->taken_at; });
  for (const auto& [place, reading] : turns) {
    try {
      update(*place, *reading, deadline);
    } catch (const Error& error) {
      // The entries have been applied and trimmed meanwhile, or the lane will meet the damage too.
      log::debug(place->entity, error.what());
    }
    if (std::chrono::steady_clock::now() > deadline) break;
  }
  const Lock lock(mutex_);
  readings_ = std::move(readings);
  measured_at_ = began;
  measured_capture_lag_ = captured;
}

// Changes are counted only for an entity that stands still, so each entry is read just once more.
void BacklogMeter::update(const Place& place, Reading& reading,
                          std::chrono::steady_clock::time_point deadline) {
  const bool has_moved = !reading.taken_at || reading.checkpoint != place.checkpoint;
  if (has_moved) {
    reading = {.checkpoint = place.checkpoint,
               .taken_at = std::chrono::system_clock::now(),
               .oldest = first_commit_from(journal_, place.stream, place.checkpoint),
               .counted_until = place.checkpoint};
    return;
  }
  reading.taken_at = std::chrono::system_clock::now();
  const Offset end = journal_.range(place.stream).end;
  if (reading.counted_until == end) return;
  if (!reading.oldest) reading.oldest = first_commit_from(journal_, place.stream, place.checkpoint);
  journal_.read(place.stream, reading.counted_until, [&](std::string_view entry) {
    reading.changes += read_entry_header(entry).changes;
    ++reading.counted_until;
    return std::chrono::steady_clock::now() < deadline;
  });
  reading.is_counted = reading.counted_until >= end;
}

void BacklogMeter::describe(const std::string& entity, Lag capture_lag,
                            EntityStatus& status) const {
  if (!status.checkpoint || status.history != journal_.history()) return;
  if (status.backlog == 0) {
    status.changes_to_apply = 0;
    // The problem may be one that keeps its changes out of the journal.
    if (!status.problem) status.lag = capture_lag;
    return;
  }
  const Lock lock(mutex_);
  const auto found = readings_.find(entity);
  const Reading* reading = found == readings_.end() ? nullptr : &found->second;
  if (reading != nullptr && reading->is_counted && reading->checkpoint == *status.checkpoint)
    status.changes_to_apply = reading->changes;
  status.lag = lag_of(reading, *status.checkpoint, std::chrono::system_clock::now());
}

Lag BacklogMeter::lag_of(const Reading* reading, Offset checkpoint, Time now) const {
  // With no reading, its backlog is of changes that capture had yet to read at the last measure().
  if (reading == nullptr)
    return now - measured_at_ < stale_measure ? measured_capture_lag_ : std::nullopt;
  if (!reading->taken_at || !reading->oldest) return std::nullopt;
  if (reading->checkpoint == checkpoint) return capture_.age_of(*reading->oldest, now);
  if (now - *reading->taken_at > reading_lifetime) return std::nullopt;
  return capture_.age_of(*reading->oldest, *reading->taken_at);
}

}  // namespace rowtide
