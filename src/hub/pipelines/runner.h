#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "engine/pipeline/running_pipeline.h"
#include "hub/pipelines/load_policy.h"

namespace rowtide::supervisor {

// Starts a pipeline in the background, trying until it works, and runs it until destroyed.
class Runner {
 public:
  Runner(std::shared_ptr<const Loaded> loaded, PipelineState& state);

  // Null until it has started.
  RunningPipeline* pipeline() const;
  // Why it has not.
  std::optional<Problem> problem() const;
  // Returns once it has started or failed to, or after `patience`.
  void await(std::chrono::seconds patience, Stop stop) const;

 private:
  void start(PipelineState& state, Stop stop);

  const std::shared_ptr<const Loaded> loaded_;
  mutable std::mutex mutex_;
  mutable std::condition_variable_any changed_;
  std::unique_ptr<RunningPipeline> pipeline_;
  std::optional<Problem> problem_;
  std::jthread starter_;
};

}  // namespace rowtide::supervisor
