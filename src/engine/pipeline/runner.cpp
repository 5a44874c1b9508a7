#include "engine/pipeline/runner.h"

#include <absl/cleanup/cleanup.h>

#include <utility>

#include "base/backoff.h"
#include "base/log.h"
#include "base/threads.h"

namespace rowtide {

RunningPipeline& Runner::try_until_started(Starter starter, Stop stop) {
  Backoff retries(config_.retry);
  Backoff until_fixed(RetryPolicy{.wait = config_.retry.wait});
  until_fixed.next();  // Skips the immediate retry, which cannot help where a person is needed.
  for (;;) {
    bool has_run = false;
    Problem problem;
    try {
      auto started = std::make_unique<RunningPipeline>(config_, state_);
      has_run = state_.store().pipeline().has_value();
      set_starting(started.get());
      const absl::Cleanup forget = [this] { set_starting(nullptr); };
      started->start(starter, stop);
      const Lock lock(mutex_);
      pipeline_ = std::move(started);
      changed_.notify_all();
      return *pipeline_;
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception& failure) {
      problem = problem_of(failure);
      if (starter == Starter::command && (!has_run || problem.retry != Retry::with_backoff)) throw;
    }
    const bool may_pass = problem.retry == Retry::with_backoff;
    if (may_pass && retries.is_spent()) throw Error(retries.giving_up(problem));
    const std::chrono::milliseconds delay = (may_pass ? retries : until_fixed).next();
    const bool is_new = set_problem(problem);
    if (starter == Starter::hub && is_new) log::error("pipeline", problem);
    if (starter == Starter::command && delay.count() > 0) log::error("source", problem);
    sleep_for(delay, stop);
  }
}

void Runner::start_in_background() {
  const auto work = [this](Stop stop) {
    try {
      try_until_started(Starter::hub, stop);
    } catch (const Cancelled&) {
      return;
    } catch (const Error& giving_up) {
      log::error("pipeline", giving_up.problem());
      set_problem(giving_up.problem());
    }
  };
  background_ = start_thread(work, config_.name);
}

void Runner::set_starting(const RunningPipeline* pipeline) {
  const Lock lock(mutex_);
  starting_ = pipeline;
}

// Returns whether it differs from the previous problem.
bool Runner::set_problem(const Problem& problem) {
  const Lock lock(mutex_);
  changed_.notify_all();
  return std::exchange(problem_, problem) != problem;
}

void Runner::await(std::chrono::seconds patience, Stop stop) const {
  Lock lock(mutex_);
  changed_.wait_for(lock, stop, patience,
                    [this]() REQUIRES(mutex_) { return pipeline_ || problem_; });
}

RunningPipeline* Runner::pipeline() const {
  const Lock lock(mutex_);
  return pipeline_.get();
}

PipelineStatus Runner::status() const {
  if (const RunningPipeline* started = pipeline()) return started->status();
  const Lock lock(mutex_);
  return {.problem = problem_, .wait = starting_ != nullptr ? starting_->wait() : std::nullopt};
}

}  // namespace rowtide
