#pragma once

#include "compat/connect/connectors.h"

// Kafka Connect's replies.

namespace rowtide::api::connect {

Json info_view(const supervisor::ManagedPipeline& pipeline);
Json status_view(supervisor::ManagedPipeline& pipeline, std::string_view worker);
Json offsets_view(supervisor::ManagedPipeline& pipeline);
Json validation_view(const std::string& connector_class, const ConnectorProperties& properties,
                     const std::vector<PropertyProblem>& problems);

}  // namespace rowtide::api::connect
