#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/entity.h"

namespace rowtide {

// Removes what these entities' writers made on their targets, and names each thing. Where a target
// fails, it logs what may be left there and goes on.
std::vector<std::string> release_targets(const PipelineConfig& config, const Systems& systems,
                                         std::span<const EntityRecord> records, Stop stop);

}  // namespace rowtide
