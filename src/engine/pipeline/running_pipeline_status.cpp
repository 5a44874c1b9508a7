// How a running pipeline tells how it stands, and notices a target that has stopped answering.

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "engine/pipeline/running_pipeline.h"
#include "engine/safety/target_watch.h"

namespace rowtide {
namespace {

// Whether it has had something to write for a while.
bool may_be_stuck(const EntityStatus& entity) {
  if (is_at_rest(entity) || entity.problem) return false;
  if (entity.state != EntityStatus::State::active) return true;
  return entity.backlog > 0 &&
         (!entity.lag || *entity.lag > entity.least_interval + std::chrono::seconds(2));
}

}  // namespace

// A target that has nothing to do is not asked, so that one which sleeps when idle can do so.
void RunningPipeline::probe_if_stuck(const std::string& target, Stop stop) {
  const auto is_stuck = [&](const EntityStatus& entity) {
    return entity.target == target && may_be_stuck(entity);
  };
  if (std::ranges::any_of(lanes_.statuses(), is_stuck)) systems_.watches().at(target)->probe(stop);
}

PipelineStatus RunningPipeline::status() const {
  const std::optional<Journal::Tail> tail = journal_->tail();
  PipelineStatus status{.problem = capture_.problem(),
                        .wait = capture_.wait(),
                        .journal_bytes = journal_->size(),
                        .journal_limit = journal_limit_,
                        .slot_bytes = monitor_.lag().held_bytes(std::chrono::system_clock::now()),
                        .position = tail ? std::optional(tail->position) : std::nullopt,
                        .entities = lanes_.statuses()};
  if (!status.problem) status.problem = monitor_.refusal();
  if (!status.problem) status.problem = monitor_.silence();
  for (EntityStatus& entity : status.entities) {
    // A lane itself finds out about capture's problem only when it next has nothing to apply.
    if (status.problem) {
      show_pipeline_problem(*status.problem, entity);
      if (entity.backlog == 0) entity.lag.reset();
    }
    if (!may_be_stuck(entity)) continue;
    if (auto silence = systems_.watches().at(entity.target)->silence()) {
      entity.state = EntityStatus::State::error;
      entity.problem = std::move(silence);
    }
  }
  return status;
}

}  // namespace rowtide
