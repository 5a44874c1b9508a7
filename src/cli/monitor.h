#pragma once

#include <functional>
#include <memory>

#include "cli/last_run.h"
#include "cli/live_status.h"
#include "cli/pipeline_file.h"
#include "cli/progress.h"

namespace rowtide::cli {

// Shows a pipeline that a command is running: as progress, and to `rowtide status`.
class Monitor {
 public:
  // Both are called from several threads.
  using Read = std::function<PipelineStatus()>;
  using InForce = std::function<std::shared_ptr<const LoadedPipeline>()>;

  // For a pipeline that is never reloaded.
  static InForce always(const LoadedPipeline& pipeline) {
    return [only = std::make_shared<const LoadedPipeline>(pipeline)] { return only; };
  }

  Monitor(const StateFolder& state, Read read, InForce in_force)
      : progress_(std::move(read)),
        in_force_(std::move(in_force)),
        server_(state.root(), [this, name = state.name()] {
          return StatusServer::Pipelines{{name, std::bind_front(&Monitor::status, this)}};
        }) {}

  Metrics metrics() { return progress_.metrics(); }

 private:
  Json status() { return status_of(addresses_of(in_force_()->config), metrics()); }

  ProgressDisplay progress_;
  const InForce in_force_;
  const StatusServer server_;
};

}  // namespace rowtide::cli
