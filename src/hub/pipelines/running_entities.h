#pragma once

#include <span>
#include <string>

#include "engine/pipeline/running_pipeline.h"
#include "hub/json.h"

// A command reads the pipeline's file, but the process that it asks may be running an older one.
// These let the two find out whether they mean the same entities.

namespace rowtide::supervisor {

// Takes in the tables that wildcards have come to match since the last poll, so that a request
// passes none over. If the source is out of reach, the request itself finds that out.
void find_new_tables(RunningPipeline& pipeline, Stop stop);

// Equal for two entities that put the same rows into the same table of the same server.
std::string fingerprint(const PipelineConfig& config, const Entity& entity);

// The answer to the request "entities": the "schema", "name", "target" and "fingerprint" of each.
Json describe_entities(const PipelineConfig& config, std::span<const Entity* const> entities);

}  // namespace rowtide::supervisor
