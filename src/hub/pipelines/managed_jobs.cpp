// The jobs of a ManagedPipeline.

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "clients/http/message.h"
#include "hub/pipelines/managed_pipeline.h"
#include "hub/pipelines/reports.h"
#include "hub/pipelines/requests.h"

namespace rowtide::supervisor {
namespace {

// `is_held` is what the job needs of each entity.
void require_hold(const std::vector<Entity>& entities, bool is_held) {
  for (const Entity& entity : entities) {
    if (entity.is_held() == is_held) continue;
    throw http::Refusal(
        409, {.code = is_held ? "entity.running" : "entity.on_hold",
              .summary = fmt::format("{} is {}.", entity.id, is_held ? "running" : "on hold"),
              .fix = is_held ? "Pause it first." : "Start it first, or name only other tables."});
  }
}

}  // namespace

RunningPipeline& ManagedPipeline::running(Stop stop) {
  if (runner_) runner_->await(std::chrono::seconds(30), stop);
  if (runner_ && runner_->pipeline() != nullptr) return *runner_->pipeline();
  throw http::Refusal(409, metrics().whole.problem.value_or(
                               Problem{.code = "pipeline.starting",
                                       .summary = fmt::format("{} is still starting.", name_),
                                       .fix = "Try again in a moment."}));
}

Job ManagedPipeline::start_job(const std::string& action, const Selectors& selectors, Stop stop) {
  const Turn turn = take_turn(stop);
  const Draft now = draft();
  Job job{.kind = action, .entities = now.choose(selectors).entities};
  std::vector<Entity> entities = now.entities_in(job.entities);
  if (action == "resync") require_hold(entities, false);
  job.uses_lanes = !std::ranges::all_of(entities, &Entity::is_held) || action == "resync";
  RunningPipeline* pipeline = job.uses_lanes ? &running(stop) : nullptr;
  auto scope = std::make_shared<JobScope>(now, job.entities, pipeline, state_);

  std::erase_if(entities, [](const Entity& entity) { return !entity.is_held(); });
  const std::set<EntityKey> keys = job.entities;
  return jobs_.start(std::move(job), [=, this](Stop job_stop) {
    if (action == "resync") return resync_and_wait(*pipeline, scope->entities(), job_stop);
    if (const auto consent = consent_of(action)) {
      std::vector<Answered> questions = list_questions(state_.store(), {}, *consent);
      std::erase_if(questions, [&](const Answered& one) { return !keys.contains(one.entity); });
      Json result = approve_and_wait(pipeline, state_.store(), questions, *consent, job_stop);
      track_saved_state(entities);
      return result;
    }
    scope->resolve(job_stop);
    Json result = perform(action, *scope, scope->entities(), state_, job_stop);
    track_saved_state(entities);
    return result;
  });
}

Job ManagedPipeline::start_copy(const Selectors& selectors, const Edit& prepare, Existing existing,
                                Emptying emptying, Stop stop) {
  const Turn turn = take_turn(stop);
  Draft now = draft();
  std::set<EntityKey> keys = now.choose(selectors).entities;
  prepare(now);
  std::map<EntityKey, DesiredState> orders;
  std::vector<std::string> emptied;
  for (const Entity& entity : now.entities_in(keys)) {
    orders[entity.key()] = {entity.desired.hold, RestartRequest{.existing = existing}};
    if (existing == Existing::empty) emptied.push_back(entity.id);
  }
  now.set_desired_states(orders);
  const std::vector<Entity> entities = now.entities_in(keys);
  require_hold(entities, true);
  require_fit(check_entities(entities, state_, Purpose::copy_only, stop, Forecasts::left_out));
  if (emptying == Emptying::unconfirmed) require_no_emptying(emptied);
  return launch_copy(now, std::move(keys));
}

// The entities that have yet to be copied. Throws what launch_copy() would.
std::set<EntityKey> ManagedPipeline::first_copies(const Draft& draft, Emptying emptying) {
  std::set<EntityKey> keys;
  std::vector<std::string> emptied;
  for (const Entity& entity : draft.entities()) {
    if (entity.desired.hold != "new") continue;
    keys.insert(entity.key());
    if (entity.config.existing == Existing::empty) emptied.push_back(entity.id);
  }
  if (emptying == Emptying::unconfirmed) require_no_emptying(emptied);
  if (!keys.empty()) jobs_.require_room(keys);
  return keys;
}

Job ManagedPipeline::launch_copy(const Draft& draft, std::set<EntityKey> keys) {
  auto scope = std::make_shared<JobScope>(draft, keys, nullptr, state_);
  Job job{.kind = "copy", .entities = std::move(keys)};
  return jobs_.start(std::move(job), [scope, this](Stop job_stop) -> Json {
    if (scope->resting() == nullptr) return {{"ok", true}, {"entities", Json::array()}};
    return copy(*scope->resting(), job_stop);
  });
}

Json ManagedPipeline::copy(StoppedPipeline& resting, Stop stop) {
  {
    const std::lock_guard lock(mutex_);
    copies_[&resting] = next_lane_number();
  }
  const absl::Cleanup stop_showing = [&] {
    const std::lock_guard lock(mutex_);
    observe();
    copies_.erase(&resting);
  };
  const bool ok = resting.copy_once(stop);
  const std::vector<EntityStatus> statuses = resting.statuses();
  std::map<EntityKey, DesiredState> copied;
  for (const EntityStatus& status : statuses) {
    if (!status.problem) copied[{status.table, status.target}] = {.hold = "copied"};
  }
  change([&](Draft& draft) { draft.set_desired_states(copied); }, Emptying::unconfirmed, stop);
  std::vector<Entity> entities;
  for (const Entity* entity : resting.entities()) entities.push_back(*entity);
  track_saved_state(entities);
  return {{"ok", ok}, {"entities", statuses}};
}

// For a command that finds the pipeline locked by this hub.
Json ManagedPipeline::answer(const std::string& action, const std::vector<TableName>& tables,
                             Stop stop) {
  Selectors selectors;
  for (const TableName& table : tables) selectors.push_back({table});
  const Job job = jobs_.await(start_job(action, selectors, stop).id, stop);
  if (job.result) return *job.result;
  if (!job.problems.empty()) throw Error(job.problems);
  throw Error({.code = "job.cancelled",
               .summary = "The job was cancelled, or its entities were changed on the hub.",
               .fix = "Run the command again."});
}

}  // namespace rowtide::supervisor
