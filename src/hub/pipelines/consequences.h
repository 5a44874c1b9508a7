#pragma once

#include <vector>

#include "base/problem.h"
#include "engine/pipeline/preflight.h"
#include "hub/pipelines/draft.h"
#include "hub/pipelines/supervisor.h"

// What a change would do to the targets, told before it is saved.

namespace rowtide::supervisor {

// Checks `entities`, which belong to a changed draft, against their saved records. It also warns of
// each column that `before` masks or skips and that would be sent as it is. `before` is null for
// a new pipeline.
Preflight foresee(const Draft* before, const std::vector<Entity>& entities, PipelineState& state,
                  Purpose purpose, Stop stop);

// Moves each of the source's problems that is about a table to the checks of that table's entities.
void assign_source_checks(Preflight& preflight);

// The warnings that say what would be copied, overwritten, deleted or unmasked, the gravest first.
std::vector<Problem> consequences_in(const Preflight::EntityPlan& plan);

// Warns of each other pipeline that sends a table back to where this one reads it, unless both have
// `recursion_protection`. Asks no server.
std::vector<Check> check_for_loops(const Draft& draft, const Supervisor& all);

}  // namespace rowtide::supervisor
