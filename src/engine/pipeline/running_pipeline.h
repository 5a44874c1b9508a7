#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <thread>
#include <vector>

#include "engine/capture/source_watch.h"
#include "engine/pipeline/control.h"
#include "engine/pipeline/lane_set.h"
#include "engine/pipeline/pipeline_state.h"

namespace rowtide {

// A pipeline that copies and follows: capture, a lane for each entity, and the chores around them.
// Until some entity is not on hold, it creates nothing on the source.
class RunningPipeline final : public Control {
 public:
  // Locks the state, and borrows it.
  RunningPipeline(PipelineConfig config, PipelineState& state);
  ~RunningPipeline() override;

  // Returns once the entities are under way. A first start that fails leaves nothing behind. A
  // later one waits for the source, and leaves what is wrong with one entity to that entity.
  void start(Stop stop);
  // The same for a hub, which has checked each entity as it came, and throws rather than waits.
  void resume(Stop stop);

  // Takes on the entities and desired states of `revised`, which is otherwise the same pipeline,
  // and disturbs only the entities that differ. The caller has checked those that are to begin.
  // Whatever uses such an entity must have ended when `release` returns.
  // Returns false, having done nothing, if it takes a new RunningPipeline.
  bool revise(const PipelineConfig& revised, const std::function<void(const Entity&)>& release,
              Stop stop);

  // Waits for no server.
  PipelineStatus status() const;
  std::vector<EntityStatus> statuses() const { return lanes_.statuses(); }
  EntityStatus status(const Entity& entity) const { return lanes_.lane_of(entity).status(); }

  // Waits until these entities have all that was committed before the call, or need a person.
  // Returns whether they all have it, with no step that waits for approval.
  bool catch_up(std::span<const Entity* const> chosen, Stop stop);
  // See Capture.
  Problem wait_until_given_up(Stop stop) { return capture_.wait_until_given_up(stop); }
  void resync(const Entity& entity, Stop stop) { fetch(entity, stop)->request_resync(); }
  // See PlacedLane. A job that uses a OpenTable after when_caught_up() must keep the result.
  std::shared_ptr<Lane> fetch(const Entity& entity, Stop stop) {
    return lanes_.lane_of(entity).fetch(stop);
  }

  // Leaves out those that are on hold.
  std::vector<const Entity*> entities() const override { return lanes_.running(); }
  void when_caught_up(const Entity& entity, const TableJob& job, Stop stop) override;
  void approve(const Entity& entity, Consent consent, Stop stop) override {
    fetch(entity, stop)->approve(consent);
  }
  void reload(const Entity& entity) override { lanes_.lane_of(entity).tell(WakeReason::reopen); }

 private:
  enum class Starter : std::uint8_t { command, hub };

  void begin(Starter starter, Stop stop);
  bool has_work(const PipelineConfig& config, std::span<const Entity> entities) const;
  void start_first_time(Stop stop);
  void start_again(const PipelineRecord& record, Starter starter, Stop stop);
  void prepare_source(const std::vector<Entity>& additions, Stop stop);
  std::vector<LaneSet::Arrival> arrivals_of(const std::vector<Entity>& entities,
                                            std::span<const EntityRecord> records);
  std::vector<std::string> wildcards_of(const PipelineConfig& config) const;
  void save_wildcards();
  void forget_removed(std::span<const Entity> entities, std::span<const EntityRecord> records,
                      Stop stop);
  bool publish_for(std::span<const LaneSet::Arrival> arrivals, Stop stop);

  void reopen_if_replaced(Stop stop);
  void trim_journal();
  void start_heartbeats();
  void poll_catalog(Stop stop);
  void adopt_new_tables(Stop stop);

  std::mutex revising_;  // Guards `config_`, and changes to the lane set, once it has started.
  PipelineConfig config_;
  PipelineState& state_;
  Store& store_;
  const std::unique_ptr<Journal> journal_;
  const std::uint64_t journal_limit_;
  const Systems systems_;
  Retention retention_;
  const std::unique_ptr<Placement> placement_;
  LaneSet lanes_;
  SourceGuard source_guard_;
  Capture capture_;
  SourceWatch source_watch_;
  std::map<TableName, TableSchema> catalog_;  // As of the last poll.
  Capture::Openings openings_;                // That have yet to be compared with it.
  std::set<TableName> listed_;                // All of the source's tables, likewise.
  bool captures_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace rowtide
