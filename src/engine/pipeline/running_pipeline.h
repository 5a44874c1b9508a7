#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "base/scheduler.h"
#include "engine/capture/source_monitor.h"
#include "engine/pipeline/catalog_poller.h"
#include "engine/pipeline/lane_set.h"
#include "engine/pipeline/operations.h"
#include "engine/pipeline/pipeline_state.h"

namespace rowtide {

// Who starts a pipeline. A hub has checked each entity as it was added, and `rowtide run` has not.
enum class Starter : std::uint8_t { command, hub };

// A pipeline that copies and follows: capture, a lane for each entity, and the periodic chores
// around them. While every entity is on hold, it creates nothing on the source.
class RunningPipeline final : public Control {
 public:
  // Locks the state, and borrows it.
  RunningPipeline(PipelineConfig config, PipelineState& state);
  ~RunningPipeline() override;

  // Makes one try, and returns once the entities are under way. If it throws, the next try needs a
  // new RunningPipeline. A first start that fails leaves nothing behind. A later start leaves a
  // problem with one entity for that entity's lane to report.
  void start(Starter starter, Stop stop);

  // Takes on the entities and desired states of `revised`, which is otherwise the same pipeline,
  // and disturbs only the entities that differ. The caller has checked the entities that are to
  // begin. `release` is called before an entity's lane is ended, and must end every use of that
  // lane.
  //
  // Returns false, having changed no entity, if the revision needs a new RunningPipeline.
  bool revise(const PipelineConfig& revised, const std::function<void(const Entity&)>& release,
              Stop stop);

  // Adds the tables that wildcards have come to match, and reopens those whose restrictions have
  // changed. It does this by itself every few seconds.
  void adopt_new_tables(Stop stop);

  // Waits for no server.
  PipelineStatus status() const;
  // What start() is waiting for, if it has to. May be called meanwhile.
  std::optional<Problem> wait() const { return capture_.wait(); }
  std::vector<EntityStatus> statuses() const { return lanes_.statuses(); }
  EntityStatus status(const Entity& entity) const { return lanes_.lane_of(entity).status(); }

  // Waits until these entities have all that was committed before the call, or need a person.
  // Returns whether they all have it, with no step that waits for approval.
  bool catch_up(std::span<const Entity* const> chosen, Stop stop);
  // See Capture::wait_until_given_up().
  Problem wait_until_given_up(Stop stop) { return capture_.wait_until_given_up(stop); }
  void resync(const Entity& entity, Stop stop) { fetch(entity, stop)->request_resync(); }
  // See PlacedLane::fetch(). A job that uses an OpenTable after when_caught_up() has returned must
  // keep the result.
  std::shared_ptr<Lane> fetch(const Entity& entity, Stop stop) {
    return lanes_.lane_of(entity).fetch(stop);
  }

  // Leaves out the entities that are on hold.
  std::vector<const Entity*> entities() const override { return lanes_.running(); }
  void when_caught_up(const Entity& entity, const TableJob& job, Stop stop) override;
  void approve(const Entity& entity, Consent consent, Stop stop) override {
    fetch(entity, stop)->approve(consent);
  }
  void reload(const Entity& entity) override { lanes_.lane_of(entity).tell(WakeReason::reopen); }

 private:
  bool has_work(const PipelineConfig& config, std::span<const Entity> entities) const;
  void start_first_time(Stop stop) REQUIRES(revising_);
  void start_again(const PipelineRecord& record, Starter starter, Stop stop) REQUIRES(revising_);
  void prepare_source(const std::vector<Entity>& additions, Stop stop);
  std::vector<LaneSet::NewLane> new_lanes_for(const std::vector<Entity>& entities,
                                              std::span<const EntityRecord> records);
  std::vector<std::string> wildcards_of(const PipelineConfig& config) const;
  void forget_removed(std::span<const Entity> entities, std::span<const EntityRecord> records,
                      Stop stop) REQUIRES(revising_);
  bool publish_for(std::span<const LaneSet::NewLane> new_lanes, Stop stop);

  void every(std::chrono::milliseconds interval, std::function<void(Stop)> chore,
             std::optional<std::chrono::milliseconds> first = std::nullopt);
  void probe_if_stuck(const std::string& target, Stop stop);
  void reopen_if_replaced(Stop stop);
  void trim_journal();
  void start_heartbeats() REQUIRES(revising_);
  void poll_source(Stop stop);

  Mutex revising_;  // Also makes changes to the lane set take turns.
  PipelineConfig config_ GUARDED_BY(revising_);
  // All of the source's tables, when wildcards were last matched against them.
  std::set<TableName> listed_ GUARDED_BY(revising_);
  PipelineState& state_;
  Store& store_;
  const std::unique_ptr<Journal> journal_;
  const std::uint64_t journal_limit_;
  const Systems systems_;
  Retention retention_;
  const std::unique_ptr<Placement> placement_;
  SourceMonitor monitor_;
  LaneSet lanes_;
  Capture capture_;
  CatalogPoller catalog_;
  bool captures_ = false;  // Set by start(), before any thread runs.
  // The failures of adopt_new_tables() that have been logged since it last worked.
  std::set<std::string> logged_failures_;

  // The chores share threads. The scheduler has no limit, and starts a thread whenever all are
  // busy, so a chore that waits for a frozen server delays no other.
  std::vector<std::unique_ptr<Task>> chores_;
  Scheduler chore_scheduler_{SIZE_MAX, 0};
  std::jthread capture_thread_;
};

}  // namespace rowtide
