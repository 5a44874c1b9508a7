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

bool LaneSet::Arrival::needs_changes() const {
  return !entity.is_held() || (record && record->phase != EntityRecord::Phase::starting);
}

bool LaneSet::Arrival::begins() const {
  const auto& order = entity.desired.restart;
  return !entity.is_held() && (!record || record->phase == EntityRecord::Phase::starting ||
                               (order && order->id != record->order));
}

LaneSet::LaneSet(const PipelineConfig& config, Store& store, Journal& journal, Retention& retention,
                 Capture& capture, Placement& placement, std::filesystem::path scratch)
    : store_(store),
      journal_(journal),
      retention_(retention),
      capture_(capture),
      placement_(placement),
      scratch_(std::move(scratch)),
      resources_(resources_for(config)) {}

LaneSet::~LaneSet() { stop(); }

void LaneSet::stop() {
  placement_.recall();
  for (auto& [target, resources] : resources_) resources.scheduler.stop();
}

LaneContext LaneSet::context_for(const Entity& entity) {
  TargetResources& resources = resources_.at(entity.config.target);
  return {store_, journal_, retention_, capture_, resources.budget, resources.scheduler, scratch_};
}

void LaneSet::add(Arrival arrival) {
  auto member =
      std::make_unique<Member>(Member{arrival.entity, arrival.entity.stream(), next_lane_number()});
  const Entity& entity = member->entity;
  EntityRecord record = arrival.record.value_or(
      EntityRecord{.id = entity.id, .target = entity.config.target, .table = entity.config.table});
  // One that has taken over from another must be saved before the other is forgotten.
  if (!record.shape && !record.resync_reason.empty()) store_.save_entity(record);
  // The journal is older than the checkpoint. Once it had grown past it, nothing would show that.
  if (record.checkpoint > journal_.range(member->stream).end && !record.history.empty()) {
    record.history.clear();
    store_.save_entity(record);
  }
  if (entity.is_held()) {
    member->on_hold = keep_place(entity, record);
  } else {
    member->lane = make_lane(std::move(arrival), std::move(record));
  }
  const std::lock_guard lock(mutex_);
  members_by_table_.emplace(entity.config.table, member.get());
  members_.push_back(std::move(member));
}

std::unique_ptr<PlacedLane> LaneSet::make_lane(Arrival arrival, EntityRecord record) {
  Entity& entity = arrival.entity;
  // An order to resync is the lane's to carry out.
  const auto& order = entity.desired.restart;
  if (order && order->id != record.order && !order->is_resync) {
    record.order = order->id;
    // A copy over the rows that are there still needs the deletes that wait in the journal.
    const bool refills = record.phase != EntityRecord::Phase::starting && !entity.takes_events() &&
                         order->start == Start::full_copy && order->existing == Existing::merge;
    if (refills) {
      plan_refill(record, "");
    } else {
      record.phase = EntityRecord::Phase::starting;
      record.resync_reason.clear();
    }
    store_.save_entity(record);
  }
  if (record.phase == EntityRecord::Phase::starting) retention_.release(record.id);
  if (arrival.is_new_table && !order) entity.config.start = Start::full_copy;
  const LaneContext context = context_for(entity);
  return placement_.place(std::move(entity), std::move(record), context, arrival.is_vouched_for);
}

EntityStatus LaneSet::keep_place(const Entity& entity, const EntityRecord& record) {
  if (record.phase != EntityRecord::Phase::starting &&
      find_gap(record, context_for(entity)).empty()) {
    retention_.hold(record.id, entity.stream(), record.checkpoint);
  } else {
    retention_.release(record.id);
  }
  return {.table = entity.config.table,
          .target = entity.config.target,
          .to = entity.to,
          .reason = entity.desired.hold,
          .resync_reason = record.resync_reason};
}

void LaneSet::wake_new() {
  const std::lock_guard lock(mutex_);
  for (const auto& member : members_) {
    if (!member->lane || std::exchange(member->is_woken, true)) continue;
    member->lane->tell(WakeReason::appended);
  }
}

void LaneSet::remove(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto found =
      std::ranges::find_if(members_, [&](const auto& member) { return member->entity.id == id; });
  const std::unique_ptr<Member> member = std::move(*found);
  members_.erase(found);
  std::erase_if(members_by_table_, [&](const auto& entry) { return entry.second == member.get(); });
  lock.unlock();  // Its lane ends with `member`, which may take a while.
}

std::vector<const Entity*> LaneSet::members() const {
  const std::lock_guard lock(mutex_);
  std::vector<const Entity*> all;
  for (const auto& member : members_) all.push_back(&member->entity);
  return all;
}

std::vector<const Entity*> LaneSet::running() const {
  const std::lock_guard lock(mutex_);
  std::vector<const Entity*> all;
  for (const auto& member : members_) {
    if (member->lane) all.push_back(&member->entity);
  }
  return all;
}

PlacedLane& LaneSet::lane_of(const Entity& entity) const {
  const std::lock_guard lock(mutex_);
  auto entry = members_by_table_.lower_bound(entity.config.table);
  while (entry->second->entity.id != entity.id) ++entry;
  return *entry->second->lane;
}

std::vector<EntityStatus> LaneSet::statuses() const {
  const std::lock_guard lock(mutex_);
  std::vector<EntityStatus> all;
  all.reserve(members_.size());
  for (const auto& member : members_) {
    EntityStatus& status =
        all.emplace_back(member->lane ? member->lane->status() : member->on_hold);
    if (member->lane && status.reason == "new") status.reason = "starting";
    if (status.lane == 0) status.lane = member->number;
    status.checkpoint = retention_.checkpoint(member->entity.id);
    if (status.checkpoint) status.backlog = journal_.range(member->stream).end - *status.checkpoint;
  }
  return all;
}

// Under the lock, so that a lane which is being removed is never woken.
void LaneSet::tell_all(WakeReason reason) {
  const std::lock_guard lock(mutex_);
  for (const auto& member : members_) {
    if (member->is_woken) member->lane->tell(reason);
  }
}

void LaneSet::reopen(const std::function<bool(const TableName&)>& has_changed) {
  const std::lock_guard lock(mutex_);
  for (const auto& member : members_) {
    if (member->is_woken && has_changed(member->entity.config.table))
      member->lane->tell(WakeReason::reopen);
  }
}

void LaneSet::appended(const TableName& table) {
  const std::lock_guard lock(mutex_);
  for (auto [entry, end] = members_by_table_.equal_range(table); entry != end; ++entry) {
    if (entry->second->is_woken) entry->second->lane->tell(WakeReason::appended);
  }
}

void LaneSet::passed_watermark() { tell_all(WakeReason::passed_watermark); }

void LaneSet::changed() { tell_all(WakeReason::changed); }

void LaneSet::cut_loose(const std::string& entity) {
  const Problem problem{.code = "journal.full",
                        .summary =
                            "The journal is full. This entity was furthest behind, so it has lost "
                            "its place and will be copied again.",
                        .fix = "Raise journal.max_size to ride out longer outages."};
  const std::lock_guard lock(mutex_);
  for (const auto& member : members_) {
    if (member->entity.id != entity) continue;
    if (member->lane) {
      member->lane->warn(problem);
    } else {
      log::error(entity, problem);
      member->on_hold.warnings.push_back(problem);
    }
  }
}

}  // namespace rowtide
