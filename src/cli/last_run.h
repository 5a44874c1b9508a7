#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/pipeline_file.h"
#include "engine/pipeline/state_folder.h"
#include "hub/json.h"

namespace rowtide::cli {

// What `run` leaves in the state folder, so that a pipeline can be listed and dropped once its
// file is gone.
struct LastRun {
  std::filesystem::path file;    // Empty for a pipeline that flags described.
  std::filesystem::path folder;  // What relative paths in its settings start from.
  Json addresses;                // See addresses_of().
  // The source and the targets as they were written, encrypted. A ${NAME} stays a name.
  std::string sealed_systems;
};

// An object with "source" and "targets": URLs with no user or secret.
Json addresses_of(const PipelineConfig& config);

// Needs the lock. A failure is only logged, since the pipeline runs well without the record.
void save_last_run(const StateFolder& state, const LoadedPipeline& pipeline);
std::optional<LastRun> read_last_run(const StateFolder& state);

// The pipeline as it last ran, with no entities. Throws Error "state.no_source" if that was not
// saved, and as load_pipeline() does, such as for a variable that is not set.
PipelineConfig recall_pipeline(const StateFolder& state, const LoadContext& context);

}  // namespace rowtide::cli
