#pragma once

#include <vector>

#include "engine/pipeline/preflight.h"
#include "hub/pipelines/draft.h"

// What a change would do to the targets, told before it is saved.

namespace rowtide::supervisor {

// Checks `entities`, which belong to a changed draft, against their saved records. It also warns of
// each column that `before` masks or skips and that would now go out as it is. `before` is null for
// a new pipeline.
Preflight foresee(const Draft* before, const std::vector<Entity>& entities, PipelineState& state,
                  Purpose purpose, Stop stop);

// The warnings that say what would be copied, overwritten, deleted or unmasked, the gravest first.
std::vector<Problem> consequences_in(const Preflight::EntityPlan& plan);

}  // namespace rowtide::supervisor
