#pragma once

#include <deque>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "engine/lane/lane.h"
#include "engine/pipeline/operations.h"
#include "engine/pipeline/pipeline_state.h"

namespace rowtide {

// A pipeline's lanes with no capture and no journal, to copy once or to compare while it is not
// running. It creates nothing on the source, and takes the targets as they are: changes that they
// have yet to get are not applied.
class OfflineLanes final : public Control {
 public:
  // Locks the state. Borrows both.
  OfflineLanes(const PipelineConfig& config, PipelineState& state);
  ~OfflineLanes() override;

  // Makes a lane for each entity that is not on hold. Call either this or copy_once(), once.
  void resolve(Stop stop);
  // Checks, and copies one consistent snapshot of all tables. Returns whether each was copied.
  bool copy_once(Stop stop);

  std::vector<EntityStatus> statuses() const;

  std::vector<const Entity*> entities() const override;
  void when_caught_up(const Entity& entity, const TableJob& job, Stop stop) override;
  // Approves another database even if the entity has yet to ask about it, as a repair does.
  void approve(const Entity& entity, Consent consent, Stop stop) override;
  void reload(const Entity& entity) override { lane_of(entity).tell(WakeReason::reopen); }

 private:
  void stop_lanes();
  Lane& lane_of(const Entity& entity);

  const PipelineConfig& config_;
  PipelineState& state_;
  const std::filesystem::path scratch_ = state_.scratch();
  const Systems systems_;
  std::map<std::string, TargetResources> resources_;  // By target.
  mutable Mutex mutex_;
  std::deque<Lane> lanes_ GUARDED_BY(mutex_);
  std::map<const Entity*, Lane*> by_entity_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
