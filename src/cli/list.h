#pragma once

#include <filesystem>
#include <vector>

#include "cli/commands.h"
#include "engine/entity.h"

namespace rowtide::cli {

Exit list(const std::filesystem::path& state, const LoadContext& context, bool json, Stop stop);

// A warning for each other slot of Rowtide's on this source that nothing is reading, such as the
// one that a renamed file leaves behind. Empty if the source cannot be asked.
std::vector<Problem> idle_holds(const Systems& systems, const StateFolder& own,
                                const LoadContext& context, Stop stop);

// Throws Error "state.others_slot" if the pipeline has no slot, and its settings name that of
// another in the folder, as `Shop` does that of `shop`.
void require_own_hold(const PipelineConfig& config, StateFolder& own, Stop stop);

}  // namespace rowtide::cli
