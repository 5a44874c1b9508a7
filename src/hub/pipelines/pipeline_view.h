#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "engine/pipeline/metrics_tracker.h"
#include "engine/pipeline/offline_lanes.h"
#include "engine/pipeline/runner.h"
#include "hub/pipelines/jobs.h"

namespace rowtide::supervisor {

// How a pipeline stands, as the hub that runs it tells the other hubs of a cluster.
struct StatusSnapshot {
  Metrics metrics;
  std::map<std::string, std::string> labels;
  std::vector<Job> jobs;
};

// What users see of a pipeline, whichever hub runs it. No call waits for a server or for a change.
class PipelineView {
 public:
  // What the view reads while this hub runs the pipeline. PipelineHost keeps it up to date, and
  // owns what it points to.
  struct Local {
    const Runner* runner = nullptr;
    const Jobs* jobs = nullptr;
    std::map<const OfflineLanes*, std::uint64_t> copies;  // With their EntityStatus::lane.
    std::map<EntityKey, Problem> failed_copies;
    std::optional<Problem> load_problem;  // Why there is no runner.
    bool is_revising = false;  // Entities may be missing from the runner's status meanwhile.
    std::map<std::string, std::string> labels;
    MetricsTracker tracker;
  };

  Metrics metrics();
  std::map<std::string, std::string> labels() const;
  std::vector<Job> recent_jobs() const;
  StatusSnapshot snapshot() { return {metrics(), labels(), recent_jobs()}; }
  // The source tables of the entities that this hub has seen it have.
  std::set<TableName> tables();

  // Reads the status first, so that the last counts of whatever `change` removes are kept.
  void update(const std::function<void(Local&)>& change);
  // From now on it shows what another hub has reported, in place of anything local.
  void show(StatusSnapshot snapshot);
  // Brings the rates up to date, and returns how the pipeline stands if this hub runs it. To be
  // called about once a second.
  std::optional<Metrics> tick();

 private:
  void observe() REQUIRES(mutex_);

  mutable Mutex mutex_;
  Local local_ GUARDED_BY(mutex_);
  std::optional<StatusSnapshot> remote_ GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point shown_at_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::supervisor
