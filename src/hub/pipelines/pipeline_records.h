#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "base/mutex.h"
#include "hub/hub.h"
#include "hub/pipelines/draft.h"
#include "hub/pipelines/history.h"
#include "hub/pipelines/jobs.h"
#include "hub/pipelines/pipeline_view.h"

namespace rowtide::supervisor {

// What a hub remembers of a pipeline's past: its history, its jobs, and which of their findings
// still hold. It shows failed copies in the view, and tells of failed jobs.
class PipelineRecords {
 public:
  PipelineRecords(std::string pipeline, PipelineView& view, hub::Hub& hub);

  Jobs& jobs() { return jobs_; }
  History& history() { return history_; }

  // Takes a reading. To be called about once a second.
  void observe(const Metrics& metrics);
  // What jobs have found out about these entities no longer holds.
  void outdate(const std::set<EntityKey>& keys);
  // The same for the entities that a change has redefined.
  void outdate(const Draft& before, const Draft& after);

  // The caller of the rest holds the pipeline's turn.

  // Reads what is stored, the first time that it is called.
  void resume();
  bool is_resumed() const { return is_resumed_; }
  // Removes what is stored. No job may be running.
  void forget();
  // For a new pipeline, which inherits nothing from a deleted one of its name.
  void disown_namesake();

 private:
  void on_job_end(const Job& job);
  void outdate_rewritten(const Metrics& metrics);

  const std::string pipeline_;
  PipelineView& view_;
  hub::Hub& hub_;
  bool is_resumed_ = false;

  Mutex mutex_;
  // Each entity's rows copied and schema changes followed, as they were last seen.
  std::map<EntityKey, std::uint64_t> rewrites_ GUARDED_BY(mutex_);

  History history_;
  Jobs jobs_;
};

}  // namespace rowtide::supervisor
