#include "hub/pipelines/job_scope.h"

#include <algorithm>

namespace rowtide::supervisor {

JobScope::JobScope(const Draft& draft, const std::set<EntityKey>& keys, RunningPipeline* running,
                   PipelineState& state)
    : running_(running), loaded_(draft.loaded()), resting_config_(draft.config()) {
  if (running != nullptr) {
    in_lanes_ = running->entities();
    std::erase_if(in_lanes_, [&](const Entity* entity) { return !keys.contains(entity->key()); });
  }
  resting_config_.follows = true;  // The hub knows by itself what has been copied.
  // A StoppedPipeline takes the entities that are not on hold, so the holds are turned about.
  for (auto& [key, desired] : resting_config_.desired_states) desired.hold = "elsewhere";
  bool has_resting = false;
  for (const Entity& entity : draft.entities()) {
    if (!entity.is_held() || !keys.contains(entity.key())) continue;
    resting_config_.desired_states[entity.key()] = {.restart = entity.desired.restart};
    has_resting = true;
  }
  if (has_resting) resting_.emplace(resting_config_, state);
}

void JobScope::resolve(Stop stop) {
  if (resting_) resting_->resolve(stop);
}

std::vector<const Entity*> JobScope::entities() const {
  std::vector<const Entity*> all = in_lanes_;
  if (resting_) std::ranges::copy(resting_->entities(), std::back_inserter(all));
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
    const std::lock_guard lock(mutex_);
    fetched_.try_emplace(&entity, std::move(lane));
  }
  return owner;
}

Control& JobScope::owner_of(const Entity& entity) {
  if (std::ranges::count(in_lanes_, &entity) > 0) return *running_;
  return *resting_;
}

}  // namespace rowtide::supervisor
