#pragma once

#include <functional>
#include <thread>

#include "base/mutex.h"
#include "engine/pipeline/metrics_tracker.h"

namespace rowtide::cli {

// Tracks a pipeline's metrics as a hub does, and shows them until it is destroyed: as live bars on
// a terminal, and otherwise as a plain line every few seconds for each entity that has moved.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(std::function<PipelineStatus()> read);

  // Read just now, with the entities in the pipeline's order. Safe to call from several threads.
  Metrics metrics();

 private:
  void show_until(Stop stop);

  const std::function<PipelineStatus()> read_;
  Mutex mutex_;
  MetricsTracker tracker_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace rowtide::cli
