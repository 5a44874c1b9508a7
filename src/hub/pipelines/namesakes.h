#pragma once

#include <span>
#include <string>

#include "hub/pipelines/load_policy.h"
#include "hub/pipelines/pipeline_spec.h"

// Keeps a hub's pipelines out of one another's slots, publications and folders. Only a name or a
// source that is new is checked, so pipelines that are stored already still open.

namespace rowtide::supervisor {

// Throws hub::Conflict if the two differ only in letter case, or in `-` for `_`. Servers and file
// systems fold those, so the pipelines would share all that is named after them.
void require_distinct_names(const std::string& name, const std::string& other);

// Throws hub::Conflict if `after` gains one of the SourceTraits::own_objects that another of `all`
// has at the same address. `before` is null for a new pipeline. Both need only their name and their
// source. Asks no server.
void require_own_objects(const PipelineConfig* before, const PipelineConfig& after,
                         std::span<const PipelineSpec> all, const LoadPolicy& policy);

}  // namespace rowtide::supervisor
