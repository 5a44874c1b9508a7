#pragma once

#include <array>
#include <string_view>

#include "compat/connect/connectors.h"

// Kafka Connect's replies.

namespace rowtide::api::connect {

// In the order of Wanted.
inline constexpr std::array<std::string_view, 3> state_names{"RUNNING", "PAUSED", "STOPPED"};

Json info_view(const supervisor::ManagedPipeline& pipeline);
Json status_view(supervisor::ManagedPipeline& pipeline, std::string_view worker);
Json offsets_view(supervisor::ManagedPipeline& pipeline);
Json validation_view(const std::string& connector_class, const ConnectorProperties& properties,
                     const std::vector<PropertyProblem>& problems);

}  // namespace rowtide::api::connect
