#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/entity.h"
#include "engine/pipeline/pipeline_state.h"

// Removing what a pipeline has made on its servers.

namespace rowtide {

// Removes the staging objects that these entities' writers made on their targets, and returns a
// line about each. If a target fails, logs a warning and goes on.
std::vector<std::string> release_targets(const PipelineConfig& config, const Systems& systems,
                                         std::span<const EntityRecord> records, Stop stop);

// Removes what the pipeline made on the source, and its state.
Released drop_pipeline(const PipelineConfig& config, PipelineState& state, Stop stop);
// The same without asking the source, so that what the pipeline made there is among what is left.
// The caller holds the state's lock.
Released abandon_pipeline(const PipelineConfig& config, PipelineState& state, Stop stop);
// For a pipeline whose settings cannot be loaded, so that none of its servers can be asked.
Released abandon_state(PipelineState& state);

}  // namespace rowtide
