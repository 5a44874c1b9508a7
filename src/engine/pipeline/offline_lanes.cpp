#include "engine/pipeline/offline_lanes.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "engine/pipeline/preflight.h"
#include "engine/rules/rule_keeper.h"

namespace rowtide {

OfflineLanes::OfflineLanes(const PipelineConfig& config, PipelineState& state)
    : config_(config),
      state_(state),
      systems_(config, &state.clock()),
      resources_(resources_for(config)) {
  state_.lock();
  systems_.rules().keep_in(state_.store());
}

OfflineLanes::~OfflineLanes() { stop_lanes(); }

void OfflineLanes::stop_lanes() {
  for (auto& [target, resources] : resources_) resources.stop();
}

void OfflineLanes::resolve(Stop stop) {
  const std::vector<EntityRecord> records = state_.store().entities();
  const std::vector<Entity> all = resolve_entities(config_, systems_, records, stop);
  const RecordFinder finder(all, records);
  const Lock lock(mutex_);
  for (const Entity& entity : all) {
    if (entity.is_held()) continue;
    const LaneContext context{state_.store(), resources_.at(entity.config.target), scratch_};
    Lane& lane = lanes_.emplace_back(entity, finder.of(entity).value_or(blank_record(entity)),
                                     context, /*is_checked=*/false);
    by_entity_[&lane.entity()] = &lane;
  }
}

bool OfflineLanes::copy_once(Stop stop) {
  if (!config_.follows && state_.has_copied()) {
    log::info("pipeline", "It has taken its one snapshot. After `rowtide drop` it takes another.");
    return true;
  }
  auto failures =
      run_preflight(config_, systems_, state_, Purpose::copy_only, stop, Forecasts::left_out)
          .failures(Preflight::Scope::pipeline);
  if (!failures.empty()) throw Error(std::move(failures));
  resolve(stop);
  for (const Entity* entity : entities()) {
    entity->note_copy(EventTarget::CopyStage::expected);
    resources_.at(entity->config.target).pending_copies.note(*entity, /*is_pending=*/true);
  }
  std::chrono::milliseconds delay{};
  for (const EntityConfig& entry : config_.entities) delay = std::max(delay, entry.copy.delay);
  sleep_for(delay, stop);

  const auto snapshot = systems_.source().reader().open_snapshot(Consistency::shared, stop);
  const absl::Cleanup end_copies = [this] { stop_lanes(); };
  std::vector<JobQueue::Receipt> copies;
  {
    const Lock lock(mutex_);
    for (Lane& lane : lanes_) copies.push_back(lane.copy_once(*snapshot));
  }
  bool is_whole = true;
  for (JobQueue::Receipt& copy : copies) {
    try {
      copy.wait(stop);
    } catch (const Error&) {
      is_whole = false;  // The lane has logged it, and shows it.
    }
  }
  if (is_whole && !config_.follows) state_.note_copied();
  return is_whole;
}

std::vector<EntityStatus> OfflineLanes::statuses() const {
  const Lock lock(mutex_);
  std::vector<EntityStatus> all;
  for (const Lane& lane : lanes_) all.push_back(lane.status());
  return all;
}

std::vector<const Entity*> OfflineLanes::entities() const {
  const Lock lock(mutex_);
  std::vector<const Entity*> all;
  for (const Lane& lane : lanes_) all.push_back(&lane.entity());
  return all;
}

void OfflineLanes::when_caught_up(const Entity& entity, const TableJob& job, Stop stop) {
  lane_of(entity).when_caught_up(job, JobQueue::Patience::none).wait(stop);
}

// The answer must be saved before this returns, since the lane may never get another job.
void OfflineLanes::approve(const Entity& entity, Consent consent, Stop stop) {
  lane_of(entity).approve(consent);
  when_caught_up(
      entity, [](const auto& /*table*/, Stop /*stop*/) {}, stop);
}

Lane& OfflineLanes::lane_of(const Entity& entity) {
  const Lock lock(mutex_);
  return *by_entity_.at(&entity);
}

}  // namespace rowtide
