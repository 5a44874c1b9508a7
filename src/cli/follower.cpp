#include "cli/follower.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "cli/grouping.h"
#include "cli/last_run.h"
#include "cli/requests.h"
#include "engine/pipeline/preflight.h"
#include "engine/rules/rule_keeper.h"
#include "hub/pipelines/tree.h"

namespace rowtide::cli {
namespace {

bool is_same_end(const Endpoint& one, const Endpoint& other) {
  return to_string(one) == to_string(other) && one.password == other.password &&
         one.settings == other.settings;
}

bool has_same_target(const PipelineConfig& config, const TargetConfig& target) {
  const auto found = std::ranges::find(config.targets, target.name, &TargetConfig::name);
  return found != config.targets.end() && is_same_end(found->endpoint, target.endpoint);
}

void require_same_kind(const PipelineConfig& before, const PipelineConfig& edited) {
  if (edited.name != before.name) {
    throw Error({.code = "reload.other_name",
                 .summary = fmt::format("The file now names the pipeline {}, and this one is {}.",
                                        edited.name, before.name),
                 .cause = "Another name is another pipeline, with a copy and a slot of its own.",
                 .fix = fmt::format("Put back `name: {}`.", before.name)});
  }
  if (!edited.follows) {
    throw Error({.code = "reload.stops_following",
                 .summary = "A running pipeline cannot take on `follow: false`.",
                 .fix = "Remove that, or stop the pipeline and run it again."});
  }
}

}  // namespace

Follower::Follower(LoadedPipeline pipeline, StateFolder& state)
    : state_(state), pipeline_(std::make_shared<const LoadedPipeline>(std::move(pipeline))) {}

bool Follower::catch_up(Stop stop) {
  RunningPipeline& running = start(stop);
  return running.catch_up(running.entities(), stop);
}

void Follower::follow(const Load& load, Interruption& interruption) {
  const std::stop_token stop = interruption.token();
  for (;;) {
    const std::stop_token stop_or_reload = interruption.reload_token();
    try {
      throw Error(start(stop_or_reload).wait_until_given_up(stop_or_reload));
    } catch (const Cancelled&) {
      throw_if_stopped(stop);
      interruption.take_reload();
      reload(load, stop);
    } catch (const std::exception& failure) {
      if (!proven_ || proven_ == pipeline()) throw;
      refuse(failure);
      use(proven_);
    }
  }
}

// Starts whatever is not running.
RunningPipeline& Follower::start(Stop stop) {
  if (running_ == nullptr) {
    halt();
    started_with_ = pipeline();
    Lock lock(mutex_);
    Runner& runner = *(runner_ = std::make_unique<Runner>(started_with_->config, state_));
    lock.unlock();
    running_ = &runner.start(stop);
  }
  if (const auto present = pipeline(); present != proven_) {
    save_last_run(state_, *present);
    if (std::exchange(proven_, present)) log::info("pipeline", "It has reloaded its file.");
  }
  if (!mailbox_.joinable()) mailbox_ = serve_requests(*running_, proven_->config, state_);
  return *running_;
}

void Follower::halt() {
  mailbox_ = {};
  std::unique_ptr<Runner> ending;  // Destroyed once the lock is free.
  const Lock lock(mutex_);
  if (running_ != nullptr) restarting_ = std::exchange(running_, nullptr)->statuses();
  for (EntityStatus& entity : restarting_) {
    entity.state = EntityStatus::State::hold;
    entity.reason = Hold::starting;
    entity.lag.reset();
  }
  ending = std::move(runner_);
}

void Follower::reload(const Load& load, Stop stop) {
  try {
    auto edited = std::make_shared<const LoadedPipeline>(load());
    if (supervisor::tree::equal(edited->document, pipeline()->document)) {
      return log::info("pipeline", "Its file has not changed.");
    }
    require_same_kind(pipeline()->config, edited->config);
    // A command that is being answered uses the lanes, and one that comes later expects the edit.
    // Each asks again once its request is gone.
    mailbox_ = {};
    state_.store().mailbox()->clear_requests();
    check(*edited, stop);
    if (!revise(*edited, stop)) halt();
    use(std::move(edited));
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& failure) {
    refuse(failure);
  }
}

// Checks only the entities that the edit touches, so that trouble elsewhere does not hold it up.
void Follower::check(const LoadedPipeline& edited, Stop stop) {
  const PipelineConfig& before = pipeline()->config;
  const PipelineConfig& after = edited.config;
  const Systems systems(after);
  require_passed(systems.source().check_connection(stop));
  systems.rules().recall(state_.store());
  std::vector<Entity> touched = resolve_entities(after, systems, state_.store().entities(), stop);
  if (running_ != nullptr && is_same_end(before.source.endpoint, after.source.endpoint)) {
    std::map<std::string_view, const Entity*> present;
    for (const Entity* entity : running_->entities()) present[entity->id] = entity;
    std::erase_if(touched, [&](const Entity& entity) {
      const auto target =
          std::ranges::find(after.targets, entity.config.target, &TargetConfig::name);
      return present.contains(entity.id) && present.at(entity.id)->config == entity.config &&
             has_same_target(before, *target);
    });
  }
  auto failures = check_entities(touched, state_, Purpose::follow, stop, Forecasts::left_out)
                      .failures(Preflight::Scope::pipeline);
  if (!failures.empty()) throw Error(std::move(failures));
}

// Returns whether the running pipeline could take the edit with no restart.
bool Follower::revise(const LoadedPipeline& edited, Stop stop) {
  const bool has_same_systems = supervisor::tree::equal(without_entities(edited.document),
                                                        without_entities(pipeline()->document));
  if (running_ == nullptr || !has_same_systems) return false;
  try {
    return running_->revise(
        edited.config, [](const Entity& /*ending*/) {}, stop);
  } catch (const Error& error) {
    log::debug("pipeline", error.what());  // It may be half done. The restart meets the cause too.
    return false;
  }
}

void Follower::refuse(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  const auto problems = error != nullptr ? error->problems() : std::vector{problem_of(failure)};
  for (const Problem& problem : without_repeats(problems)) log::error("pipeline", problem);
  log::error("pipeline", {.code = "reload.refused",
                          .summary = "The file was not reloaded. The pipeline runs on as it was.",
                          .fix = "Mend the file, and send SIGHUP again."});
}

void Follower::use(std::shared_ptr<const LoadedPipeline> pipeline) {
  const Lock lock(mutex_);
  pipeline_ = std::move(pipeline);
}

PipelineStatus Follower::status() const {
  const Lock lock(mutex_);
  if (runner_ && runner_->pipeline() != nullptr) return runner_->status();
  PipelineStatus status = runner_ ? runner_->status() : PipelineStatus();
  status.entities = restarting_;
  return status;
}

std::shared_ptr<const LoadedPipeline> Follower::pipeline() const {
  const Lock lock(mutex_);
  return pipeline_;
}

}  // namespace rowtide::cli
