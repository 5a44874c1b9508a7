#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/stop.h"
#include "config/pipeline.h"
#include "hub/json.h"

namespace rowtide::cli {

// Throws Error "pipeline.file_changed" if the running process has the entities of `tables`, as they
// were typed, otherwise than `config` has them. `action` is that of the request which is to follow.
// `ask_entities` makes the request "entities", and returns nothing if the process has ended.
void require_file_in_force(const PipelineConfig& config, const std::vector<std::string>& tables,
                           const std::string& action,
                           const std::function<std::optional<Json>()>& ask_entities, Stop stop);

}  // namespace rowtide::cli
