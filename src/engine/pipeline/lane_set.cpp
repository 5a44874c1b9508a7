#include "engine/pipeline/lane_set.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/log.h"

namespace rowtide {

std::uint64_t next_lane_number() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

bool LaneSet::NewLane::needs_changes() const {
  return !entity.is_held() || (record && record->phase != EntityRecord::Phase::starting);
}

bool LaneSet::NewLane::begins() const {
  const auto& restart = entity.desired.restart;
  return !entity.is_held() && (!record || record->phase == EntityRecord::Phase::starting ||
                               (restart && restart->id != record->order));
}

LaneSet::LaneSet(const PipelineConfig& config, Store& store, Journal& journal, Retention& retention,
                 Capture& capture, const CaptureLag& capture_lag, Placement& placement,
                 std::filesystem::path scratch)
    : store_(store),
      journal_(journal),
      retention_(retention),
      capture_(capture),
      placement_(placement),
      scratch_(std::move(scratch)),
      resources_(resources_for(config)),
      meter_(journal, capture_lag) {}

LaneSet::~LaneSet() { stop(); }

void LaneSet::stop() {
  placement_.recall();
  for (auto& [target, resources] : resources_) resources.stop();
}

LaneContext LaneSet::context_for(const Entity& entity) {
  TargetResources& resources = resources_.at(entity.config.target);
  return {store_, resources, scratch_, log_access()};
}

void LaneSet::add(NewLane new_lane) {
  auto entry = std::make_unique<LaneEntry>(
      LaneEntry{new_lane.entity, new_lane.entity.stream(), next_lane_number(),
                new_lane.entity.target->traits().least_interval});
  const Entity& entity = entry->entity;
  EntityState state(store_, new_lane.record.value_or(blank_record(entity)));
  // A record that was taken over from the entity's former id must be saved before the former one is
  // removed.
  if (!state->shape && !state->resync_reason.empty()) state.adopt();
  // The journal is older than the checkpoint, as after a restore. Record that now: once the journal
  // has grown past the checkpoint, nothing shows it.
  if (state->checkpoint > journal_.range(entry->stream).end && !state->history.empty()) {
    state.forget_history();
  }
  if (entity.is_held()) {
    entry->on_hold = std::make_unique<EntityStatus>(keep_place(entity, state.record()));
  } else {
    entry->lane = make_lane(std::move(new_lane), state);
  }
  const Lock lock(mutex_);
  entries_by_table_.emplace(entity.config.table, entry.get());
  entries_.push_back(std::move(entry));
}

std::unique_ptr<PlacedLane> LaneSet::make_lane(NewLane new_lane, EntityState& state) {
  Entity& entity = new_lane.entity;
  // The lane itself carries out a request to resync.
  const auto& restart = entity.desired.restart;
  if (restart && restart->id != state->order && !restart->is_resync) {
    // A copy over the rows that are there still needs the deletes that wait in the journal.
    const bool keeps_place = entity.keeps_rows() && restart->start == Start::full_copy &&
                             restart->existing == Existing::merge;
    state.restart(restart->id, keeps_place);
  }
  if (state->phase == EntityRecord::Phase::starting) retention_.release(state->id);
  if (new_lane.is_new_table && !restart) entity.config.start = Start::full_copy;
  const LaneContext context = context_for(entity);
  return placement_.place(std::move(entity), state.record(), context, new_lane.is_checked);
}

EntityStatus LaneSet::keep_place(const Entity& entity, const EntityRecord& record) {
  if (record.phase != EntityRecord::Phase::starting && find_gap(record, log_access()).empty()) {
    retention_.hold(record.id, entity.stream(), record.checkpoint);
  } else {
    retention_.release(record.id);
  }
  return {.table = entity.config.table,
          .target = entity.config.target,
          .to = entity.to,
          .reason = entity.desired.hold,
          .resync_reason = record.resync_reason,
          .history = complete_history(record)};
}

void LaneSet::wake_new() {
  const Lock lock(mutex_);
  for (const auto& entry : entries_) {
    if (!entry->lane || std::exchange(entry->is_woken, true)) continue;
    entry->lane->tell(WakeReason::appended);
  }
}

void LaneSet::remove(const std::string& id) {
  Lock lock(mutex_);
  const auto found =
      std::ranges::find_if(entries_, [&](const auto& entry) { return entry->entity.id == id; });
  const std::unique_ptr<LaneEntry> entry = std::move(*found);
  entries_.erase(found);
  std::erase_if(entries_by_table_, [&](const auto& named) { return named.second == entry.get(); });
  lock.unlock();  // The lane ends when `entry` is destroyed, which may take a while.
}

std::vector<const Entity*> LaneSet::entities() const {
  const Lock lock(mutex_);
  std::vector<const Entity*> all;
  for (const auto& entry : entries_) all.push_back(&entry->entity);
  return all;
}

std::vector<const Entity*> LaneSet::running() const {
  const Lock lock(mutex_);
  std::vector<const Entity*> all;
  for (const auto& entry : entries_) {
    if (entry->lane) all.push_back(&entry->entity);
  }
  return all;
}

PlacedLane& LaneSet::lane_of(const Entity& entity) const {
  const Lock lock(mutex_);
  auto found = entries_by_table_.lower_bound(entity.config.table);
  while (found->second->entity.id != entity.id) ++found;
  return *found->second->lane;
}

std::vector<EntityStatus> LaneSet::statuses() const {
  const Lock lock(mutex_);
  std::vector<EntityStatus> all;
  all.reserve(entries_.size());
  const Lag capture_lag = meter_.capture_lag();
  for (const auto& entry : entries_) {
    EntityStatus& status = all.emplace_back(entry->lane ? entry->lane->status() : *entry->on_hold);
    if (entry->lane && status.reason == Hold::added) status.reason = Hold::starting;
    if (status.lane == 0) status.lane = entry->number;
    status.checkpoint = retention_.checkpoint(entry->entity.id);
    if (status.checkpoint) status.backlog = journal_.range(entry->stream).end - *status.checkpoint;
    status.least_interval = entry->least_interval;
    meter_.describe(entry->entity.id, capture_lag, status);
  }
  return all;
}

void LaneSet::measure_backlogs() {
  meter_.measure([this] {
    std::vector<BacklogMeter::Place> behind;
    const Lock lock(mutex_);
    for (const auto& entry : entries_) {
      const std::optional<Offset> checkpoint = retention_.checkpoint(entry->entity.id);
      if (checkpoint && *checkpoint < journal_.range(entry->stream).end)
        behind.push_back({entry->entity.id, entry->stream, *checkpoint});
    }
    return behind;
  });
}

// Under the lock, so that a lane which is being removed is never woken.
void LaneSet::tell_all(WakeReason reason) {
  const Lock lock(mutex_);
  for (const auto& entry : entries_) {
    if (entry->is_woken) entry->lane->tell(reason);
  }
}

void LaneSet::reopen(const std::function<bool(const TableName&)>& has_changed) {
  const Lock lock(mutex_);
  for (const auto& entry : entries_) {
    if (entry->is_woken && has_changed(entry->entity.config.table))
      entry->lane->tell(WakeReason::reopen);
  }
}

void LaneSet::appended(const TableName& table) {
  const Lock lock(mutex_);
  for (auto [found, end] = entries_by_table_.equal_range(table); found != end; ++found) {
    if (found->second->is_woken) found->second->lane->tell(WakeReason::appended);
  }
}

void LaneSet::advanced(Cut horizon) {
  for (auto& [target, resources] : resources_) resources.group.advance(horizon);
  placement_.note_progress();
}

void LaneSet::passed_watermark() {
  for (auto& [target, resources] : resources_) resources.waiters.wake_all();
  placement_.note_progress();
}

void LaneSet::changed() { tell_all(WakeReason::changed); }

void LaneSet::lost_place(const std::string& entity) {
  const Problem problem{.code = "journal.full",
                        .summary =
                            "The journal is full. This entity was furthest behind, so it has lost "
                            "its place and will be copied again.",
                        .fix = "Raise journal.max_size to ride out longer outages."};
  const Lock lock(mutex_);
  for (const auto& entry : entries_) {
    if (entry->entity.id != entity) continue;
    if (entry->lane) {
      entry->lane->warn(problem);
    } else {
      log::error(entity, problem);
      entry->on_hold->warnings.push_back(problem);
    }
  }
}

}  // namespace rowtide
