#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "cli/interruption.h"
#include "cli/pipeline_file.h"
#include "engine/pipeline/runner.h"
#include "engine/pipeline/state_folder.h"

namespace rowtide::cli {

// Runs a pipeline for `rowtide run`, answers other commands, and takes on the edits of its file.
class Follower {
 public:
  using Load = std::function<LoadedPipeline()>;

  Follower(LoadedPipeline pipeline, StateFolder& state);

  // Returns whether every entity has all that was committed before. See
  // RunningPipeline::catch_up().
  bool catch_up(Stop stop);
  // Calls `load` at each request to reload. It ends with Cancelled, or with the Error of a pipeline
  // that cannot start or has given up.
  [[noreturn]] void follow(const Load& load, Interruption& interruption);

  // These two are safe to call from any thread.
  PipelineStatus status() const;
  std::shared_ptr<const LoadedPipeline> pipeline() const;

 private:
  RunningPipeline& start(Stop stop);
  void halt();
  void reload(const Load& load, Stop stop);
  void check(const LoadedPipeline& edited, Stop stop);
  bool revise(const LoadedPipeline& edited, Stop stop);
  void refuse(const std::exception& failure);
  void use(std::shared_ptr<const LoadedPipeline> pipeline);

  StateFolder& state_;
  mutable Mutex mutex_;
  std::shared_ptr<const LoadedPipeline> pipeline_ GUARDED_BY(mutex_);
  std::shared_ptr<const LoadedPipeline> proven_;        // The latest that has run.
  std::shared_ptr<const LoadedPipeline> started_with_;  // The runner borrows its config.
  std::unique_ptr<Runner> runner_ GUARDED_BY(mutex_);
  RunningPipeline* running_ = nullptr;                       // The runner's, once it has started.
  std::vector<EntityStatus> restarting_ GUARDED_BY(mutex_);  // Shown until then.
  std::jthread mailbox_;
};

}  // namespace rowtide::cli
