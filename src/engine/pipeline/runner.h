#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <thread>

#include "base/mutex.h"
#include "engine/pipeline/running_pipeline.h"

namespace rowtide {

// Starts a pipeline, tries again as its `retry` settings allow, and runs it until destroyed.
// Start it only once. The other methods are safe to call from any thread meanwhile.
class Runner {
 public:
  // Borrows `config` and `state`.
  Runner(const PipelineConfig& config, PipelineState& state) : config_(config), state_(state) {}

  // For a command. Throws at once if the pipeline has never run, or if the problem needs a person.
  // Throws Error "source.gave_up" once `retry.limit` is spent.
  RunningPipeline& start(Stop stop) { return try_until_started(Starter::command, stop); }
  // For a hub. It also outwaits problems that need a person, which do not count towards
  // `retry.limit`. Each problem shows in status(), as does "source.gave_up".
  void start_in_background();
  // Returns once a try has succeeded or failed, or after `patience`.
  void await(std::chrono::seconds patience, Stop stop) const;

  // Null until it has started.
  RunningPipeline* pipeline() const;
  // Until it has started, this holds only the problem of the latest try, and what the present one
  // waits for. Waits for no server.
  PipelineStatus status() const;

 private:
  RunningPipeline& try_until_started(Starter starter, Stop stop);
  void set_starting(const RunningPipeline* pipeline);
  bool set_problem(const Problem& problem);

  const PipelineConfig& config_;
  PipelineState& state_;
  mutable Mutex mutex_;
  mutable ConditionVariable changed_;
  std::unique_ptr<RunningPipeline> pipeline_ GUARDED_BY(mutex_);
  const RunningPipeline* starting_ GUARDED_BY(mutex_) = nullptr;  // During a try.
  std::optional<Problem> problem_ GUARDED_BY(mutex_);
  std::jthread background_;
};

}  // namespace rowtide
