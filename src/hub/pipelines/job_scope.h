#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/mutex.h"
#include "engine/pipeline/offline_lanes.h"
#include "engine/pipeline/running_pipeline.h"
#include "hub/pipelines/draft.h"

namespace rowtide::supervisor {

// The entities of one job. It reaches running entities through their lanes, and entities on hold
// through OfflineLanes.
class JobScope final : public Control {
 public:
  // `running` may be null if all of `keys` are on hold. Their lanes must outlive the scope.
  JobScope(const Draft& draft, const std::set<EntityKey>& keys, RunningPipeline* running,
           PipelineState& state);

  // Has the entities that are on hold, once it is resolved. Null if there are none.
  OfflineLanes* offline() { return offline_ ? &*offline_ : nullptr; }

  std::vector<const Entity*> entities() const override;
  void when_caught_up(const Entity& entity, const TableJob& job, Stop stop) override;
  void approve(const Entity& entity, Consent consent, Stop stop) override;
  void reload(const Entity& entity) override { owner_of(entity).reload(entity); }

 private:
  Control& owner_of(const Entity& entity);
  // Also brings the entity's lane to this hub, and keeps it here for as long as the scope lasts.
  Control& fetched_owner_of(const Entity& entity, Stop stop);

  RunningPipeline* const running_;
  std::vector<const Entity*> in_lanes_;
  Mutex mutex_;
  std::map<const Entity*, std::shared_ptr<Lane>> fetched_ GUARDED_BY(mutex_);
  const std::shared_ptr<const Loaded> loaded_;  // Keeps the uploaded certificates open.
  PipelineConfig offline_config_;
  std::optional<OfflineLanes> offline_;
};

}  // namespace rowtide::supervisor
