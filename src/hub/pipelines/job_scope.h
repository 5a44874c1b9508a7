#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "engine/pipeline/running_pipeline.h"
#include "engine/pipeline/stopped_pipeline.h"
#include "hub/pipelines/draft.h"

namespace rowtide::supervisor {

// The entities of one job. It reaches those that run through their lanes, and those on hold as if
// the pipeline were stopped.
class JobScope final : public Control {
 public:
  // `running` may be null if all of `keys` are on hold. Their lanes must outlive the scope.
  JobScope(const Draft& draft, const std::set<EntityKey>& keys, RunningPipeline* running,
           PipelineState& state);

  // Finds those on hold, which takes the source.
  void resolve(Stop stop);
  // Null if none is on hold.
  StoppedPipeline* resting() { return resting_ ? &*resting_ : nullptr; }

  std::vector<const Entity*> entities() const override;
  void when_caught_up(const Entity& entity, const TableJob& job, Stop stop) override;
  void approve(const Entity& entity, Consent consent, Stop stop) override;
  void reload(const Entity& entity) override { owner_of(entity).reload(entity); }

 private:
  Control& owner_of(const Entity& entity);
  // The same, and keeps its lane in this process for as long as the scope lasts.
  Control& fetched_owner_of(const Entity& entity, Stop stop);

  RunningPipeline* const running_;
  std::vector<const Entity*> in_lanes_;
  std::mutex mutex_;
  std::map<const Entity*, std::shared_ptr<Lane>> fetched_;
  const std::shared_ptr<const Loaded> loaded_;
  PipelineConfig resting_config_;
  std::optional<StoppedPipeline> resting_;
};

}  // namespace rowtide::supervisor
