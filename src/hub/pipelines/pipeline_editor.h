#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>

#include "hub/pipelines/pipeline_host.h"
#include "hub/pipelines/review.h"
#include "hub/pipelines/stored_pipeline.h"

namespace rowtide::supervisor {

using Edit = std::function<void(Draft&)>;

// A whole pipeline file, to take the place of the stored one.
struct Replacement {
  Submission submission;
  std::optional<std::uint64_t> revision;  // If given, the one that it must replace.
  bool starts = false;            // Starts the new entities, or with `follow: false` copies them.
  std::optional<Json> connector;  // See PipelineSpec.
  Emptying emptying = Emptying::unconfirmed;
};

// Changes a pipeline. Every change is made to a draft, reviewed, saved, and only then carried out
// by the host. So a change that fails does nothing, and a restart finishes one that was cut short.
class PipelineEditor {
 public:
  PipelineEditor(StoredPipeline& stored, PipelineHost& host) : stored_(stored), host_(host) {}

  void replace(Replacement replacement, Stop stop);
  void change(const Edit& edit, Emptying emptying, Stop stop);
  // Also cancels a copy job of those entities.
  void pause(const Selectors& selectors, Stop stop);
  // Copies one snapshot of entities that are on hold, and creates nothing on the source. `prepare`
  // changes their settings for this copy only.
  Job start_copy(const Selectors& selectors, const Edit& prepare, Existing existing,
                 Emptying emptying, Stop stop);

  // Removes the spec, and all that PipelineHost::drop_state() does.
  Released remove(Force force, Stop stop);
  // Drops the state but keeps the edited spec, so the pipeline begins anew.
  void reset(const Edit& edit, Stop stop);

 private:
  void review_and_save(const Draft* before, Draft& after, Emptying emptying, Stop stop);
  Job launch_copy(const Draft& draft, std::set<EntityKey> keys);

  StoredPipeline& stored_;
  PipelineHost& host_;
};

}  // namespace rowtide::supervisor
