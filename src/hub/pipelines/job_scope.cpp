#include "hub/pipelines/job_scope.h"

#include <algorithm>

namespace rowtide::supervisor {

JobScope::JobScope(const Draft& draft, const std::set<EntityKey>& keys, RunningPipeline* running,
                   PipelineState& state)
    : running_(running), loaded_(draft.loaded()), offline_config_(draft.config()) {
  if (running != nullptr) {
    in_lanes_ = running->entities();
    std::erase_if(in_lanes_, [&](const Entity* entity) { return !keys.contains(entity->key()); });
  }
  offline_config_.follows = true;  // A hub records finished copies in its spec, not in the state.
  // OfflineLanes skips entities on hold, so all are held except the ones that it should take.
  for (auto& [key, desired] : offline_config_.desired_states) desired.hold = Hold::paused;
  bool has_offline = false;
  for (const Entity& entity : draft.entities()) {
    if (!entity.is_held() || !keys.contains(entity.key())) continue;
    offline_config_.desired_states[entity.key()] = {.restart = entity.desired.restart};
    has_offline = true;
  }
  if (has_offline) offline_.emplace(offline_config_, state);
}

std::vector<const Entity*> JobScope::entities() const {
  std::vector<const Entity*> all = in_lanes_;
  if (offline_) std::ranges::copy(offline_->entities(), std::back_inserter(all));
  return all;
}

void JobScope::when_caught_up(const Entity& entity, const TableJob& job, Stop stop) {
  fetched_owner_of(entity, stop).when_caught_up(entity, job, stop);
}

void JobScope::approve(const Entity& entity, Consent consent, Stop stop) {
  fetched_owner_of(entity, stop).approve(entity, consent, stop);
}

Control& JobScope::fetched_owner_of(const Entity& entity, Stop stop) {
  Control& owner = owner_of(entity);
  if (&owner == running_) {
    std::shared_ptr<Lane> lane = running_->fetch(entity, stop);
    const Lock lock(mutex_);
    fetched_.try_emplace(&entity, std::move(lane));
  }
  return owner;
}

Control& JobScope::owner_of(const Entity& entity) {
  if (std::ranges::count(in_lanes_, &entity) > 0) return *running_;
  return *offline_;
}

}  // namespace rowtide::supervisor
