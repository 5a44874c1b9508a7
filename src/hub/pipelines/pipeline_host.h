#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "engine/pipeline/operations.h"
#include "engine/pipeline/runner.h"
#include "hub/pipelines/cron_scheduler.h"
#include "hub/pipelines/pipeline_records.h"
#include "hub/pipelines/pipeline_view.h"
#include "hub/pipelines/stored_pipeline.h"

namespace rowtide::supervisor {

// Whether to drop a pipeline's state even though a server is out of reach.
enum class Force : std::uint8_t { no, yes };

// Runs a pipeline on this hub, with its jobs and schedules, and keeps its view up to date.
class PipelineHost {
 public:
  using AfterCopy = std::function<void(const std::vector<EntityStatus>&, Stop)>;

  PipelineHost(StoredPipeline& stored, PipelineView& view, hub::Hub& hub,
               CronScheduler::Perform perform_schedule);
  ~PipelineHost();

  Jobs& jobs() { return jobs_; }
  CronScheduler& scheduler() { return scheduler_; }
  History& history() { return records_.history(); }

  // Starts the schedules that are due, and takes a reading. To be called about once a second.
  void tick();

  // Starts the pipeline as it is saved, or starts it again. A failure shows in the view.
  void restart(Stop stop);
  // Stops or restarts the pipeline, if these allowances change what it may do.
  void reconsider(const hub::Allowances& allowances, Stop stop);
  // Ends all work and leaves the state to another hub. Changes fail from then on.
  void retire();
  // `action` is "verify", "repair", "retry", "discard", "approve", "keep", "resync" or "wait".
  Job start_job(const std::string& action, const Selectors& selectors, Stop stop);

  // The rest are for PipelineEditor, which holds the turn while it calls them.

  // Makes what runs match `after`, which is saved. Restarts only if the change needs that.
  void carry_out(const Draft* before, const Draft& after, Stop stop);
  void run_as_saved();
  // The job calls `after_copy` while its entities still show the copy's status.
  Job launch_copy(const Draft& draft, std::set<EntityKey> keys, AfterCopy after_copy);
  // Stops the pipeline, and removes its state and what it made on the source and the targets.
  // If that fails, the pipeline runs again.
  Released drop_state(Force force, Stop stop);
  // Ends the mailbox of a pipeline that has been removed, and drops its jobs, history and
  // schedules.
  void forget();

 private:
  void find_new_tables(Stop stop);
  bool revise(const Draft& after, Stop stop);
  void run(const Draft& draft);
  void halt();
  RunningPipeline& running(Stop stop);
  void show_saved_state(const std::vector<Entity>& entities);
  Json answer(const std::string& action, const std::vector<TableName>& tables, Stop stop);
  Json loaded_under() const;
  void set_loaded_under(Json allowances);

  StoredPipeline& stored_;
  PipelineState& state_;
  PipelineView& view_;

  // Only the holder of the turn uses these two.
  std::shared_ptr<const Loaded> loaded_;  // The runner's settings and uploaded certificates.
  std::unique_ptr<Runner> runner_;

  mutable Mutex mutex_;
  Json loaded_under_ GUARDED_BY(mutex_);  // The allowances at the last load. Null: load it again.

  PipelineRecords records_;
  Jobs& jobs_ = records_.jobs();
  CronScheduler scheduler_;
  std::jthread answering_;  // Serves the store's mailbox.
};

}  // namespace rowtide::supervisor
