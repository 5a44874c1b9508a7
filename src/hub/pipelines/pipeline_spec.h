#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "hub/pipelines/definition.h"
#include "hub/storage/saved_pipelines.h"

namespace rowtide::supervisor {

// All that a hub saves of a pipeline, in one step. Each entity's progress is in the engine's state.
struct PipelineSpec {
  std::string name;
  std::uint64_t revision = 0;  // Rises with each change of the definition.
  Definition definition;
  std::map<EntityKey, DesiredState> desired_states;
  Json connector;  // What Kafka Connect's routes keep, secrets too. Null for other pipelines.
};

// Throws hub::Conflict unless `read`, the revision that a client based its change on, is still the
// spec's. A client that names none is not checked.
void require_revision(const PipelineSpec& spec, std::optional<std::uint64_t> read);

// Reads a SavedPipeline::state.
std::map<EntityKey, DesiredState> desired_states_in(const Json& state);

hub::SavedPipeline to_saved(const PipelineSpec& spec);
// Supervisor::open() also upgrades what an earlier release has saved.
PipelineSpec spec_of(const hub::SavedPipeline& saved);

}  // namespace rowtide::supervisor
