#include "hub/pipelines/runner.h"

#include <utility>

#include "base/backoff.h"
#include "base/log.h"

namespace rowtide::supervisor {

Runner::Runner(std::shared_ptr<const Loaded> loaded, PipelineState& state)
    : loaded_(std::move(loaded)), starter_([this, &state](Stop stop) { start(state, stop); }) {}

void Runner::start(PipelineState& state, Stop stop) {
  log::set_pipeline(loaded_->config.name);
  for (Backoff backoff; sleep_unless_stopped(backoff.next(), stop);) {
    try {
      auto started = std::make_unique<RunningPipeline>(loaded_->config, state);
      started->resume(stop);
      const std::lock_guard lock(mutex_);
      pipeline_ = std::move(started);
      problem_.reset();
      changed_.notify_all();
      return;
    } catch (const Cancelled&) {
      return;
    } catch (const std::exception& failure) {
      const std::lock_guard lock(mutex_);
      const Problem problem = problem_of(failure);
      if (std::exchange(problem_, problem) != problem) log::error("pipeline", problem);
      changed_.notify_all();
    }
  }
}

RunningPipeline* Runner::pipeline() const {
  const std::lock_guard lock(mutex_);
  return pipeline_.get();
}

std::optional<Problem> Runner::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

void Runner::await(std::chrono::seconds patience, Stop stop) const {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, patience, [this] { return pipeline_ || problem_; });
}

}  // namespace rowtide::supervisor
