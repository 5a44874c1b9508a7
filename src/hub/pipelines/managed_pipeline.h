#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "hub/hub.h"
#include "hub/pipelines/cron_scheduler.h"
#include "hub/pipelines/job_scope.h"
#include "hub/pipelines/jobs.h"
#include "hub/pipelines/metrics_tracker.h"
#include "hub/pipelines/review.h"
#include "hub/pipelines/runner.h"

namespace rowtide::supervisor {

// One of a hub's pipelines. Every change goes the same way: it is made to a draft, reviewed, saved,
// and only then carried out. So one that fails changes nothing, and a restart finishes one that
// was cut short. Safe to call from several threads; changes take turns.
class ManagedPipeline {
 public:
  using Edit = std::function<void(Draft&)>;

  struct Replacement {
    Submission submission;
    std::optional<std::uint64_t> revision;  // If given, the one that it must replace.
    bool starts = false;  // The entities that are new. With `follow: false`, it copies them.
    std::optional<Json> connector;  // See PipelineSpec.
    Emptying emptying = Emptying::unconfirmed;
  };

  // How it stands, as the hub that runs it tells the others of a cluster.
  struct StatusSnapshot {
    Metrics metrics;
    std::map<std::string, std::string> labels;
    std::vector<Job> jobs;
  };

  // Does nothing until resume() or replace().
  ManagedPipeline(PipelineSpec spec, hub::Hub& hub, LoadContext context);
  ~ManagedPipeline();

  const std::string& name() const { return name_; }
  std::shared_ptr<const PipelineSpec> spec() const;
  // Throws if the spec no longer loads, as when an allowance has been withdrawn.
  Draft draft();
  std::optional<Draft> draft_if_loadable();
  // As it would be with another pipeline file. See require_revision().
  Draft draft_with(Submission submission, std::optional<std::uint64_t> revision);
  // Only its source and targets, which is far less work.
  Loaded connections() const;
  PipelineState& state() { return state_; }

  // Starts it, or starts it again. What fails shows in its figures.
  void resume(Stop stop);
  // For one that another hub runs. It then only tells of that, and must not be changed.
  void show(StatusSnapshot snapshot);
  // Ends all its work and leaves its state to another hub. Changes fail from then on.
  void retire();
  // Stops or starts it again, if it is not what these allowances make of it.
  void reconsider(const hub::Allowances& allowances, Stop stop);
  void replace(Replacement replacement, Stop stop);
  void change(const Edit& edit, Emptying emptying, Stop stop);
  // Also ends a copy alone of those entities.
  void pause(const Selectors& selectors, Stop stop);

  enum class Force : std::uint8_t { no, yes };
  // Removes what it made on the source and the targets, and its state, and names each thing. With
  // force it goes on where a server is out of reach.
  Released remove(Force force, Stop stop);
  // The same, but it keeps its spec and so begins anew.
  void reset(const Edit& edit, Stop stop);

  // "verify", "repair", "retry", "discard", or "resync" of entities that run.
  Job start_job(const std::string& action, const Selectors& selectors, Stop stop);
  // Copies one snapshot of entities that are on hold, and creates nothing on the source.
  Job start_copy(const Selectors& selectors, const Edit& prepare, Existing existing,
                 Emptying emptying, Stop stop);
  Jobs& jobs() { return jobs_; }
  CronScheduler& scheduler() { return scheduler_; }

  // These wait for no server.
  Metrics metrics();
  std::vector<Sample> history() const;
  std::map<std::string, std::string> labels() const;
  std::vector<Job> recent_jobs() const;
  StatusSnapshot snapshot() { return {metrics(), labels(), recent_jobs()}; }
  // See MetricsTracker::tick().
  void tick();

 private:
  using Turn = std::unique_lock<std::mutex>;

  Turn take_turn(Stop stop);
  LoadPolicy policy() const;
  Draft draft_of(PipelineSpec spec);
  void commit(const Draft* before, Draft& after, Emptying emptying, Stop stop);
  void save(std::shared_ptr<const PipelineSpec> spec);
  void review_and_save(const Draft* before, Draft& after, Emptying emptying, Stop stop);
  void carry_out(const Draft* before, const Draft& after, Stop stop);
  bool revise(const Draft& after, Stop stop);
  void run(const Draft& draft);
  void run_as_saved();
  void halt();
  Released drop_state(Force force, Stop stop);
  RunningPipeline& running(Stop stop);
  std::set<EntityKey> first_copies(const Draft& draft, Emptying emptying);
  Job launch_copy(const Draft& draft, std::set<EntityKey> keys);
  Json copy(StoppedPipeline& resting, Stop stop);
  // Tells the tracker of their rows in quarantine and their open questions.
  void track_saved_state(const std::vector<Entity>& entities);
  Json answer(const std::string& action, const std::vector<TableName>& tables, Stop stop);
  void observe();

  const std::string name_;
  hub::Hub& hub_;
  const LoadContext context_;
  const std::unique_ptr<PipelineState> own_state_;
  PipelineState& state_;

  std::mutex turn_;
  bool is_removed_ = false;
  std::atomic<bool> is_retired_ = false;

  // Whoever has the turn may read `spec_`, `runner_` and `allowances_` without it.
  mutable std::mutex mutex_;
  std::shared_ptr<const PipelineSpec> spec_;
  std::unique_ptr<Runner> runner_;
  std::optional<Problem> load_problem_;
  std::map<std::string, std::string> labels_;
  Json allowances_;  // Those that it was last loaded under.
  bool is_revising_ = false;
  std::map<const StoppedPipeline*, std::uint64_t> copies_;  // With their EntityStatus::lane.
  MetricsTracker tracker_;
  std::optional<StatusSnapshot> shown_;

  Jobs jobs_;
  CronScheduler scheduler_;
  std::jthread mailbox_;
};

}  // namespace rowtide::supervisor
