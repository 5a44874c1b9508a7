#pragma once

#include <string>

#include "api/server/route.h"
#include "hub/pipelines/supervisor.h"

namespace rowtide::api::connect {

// Kafka Connect's REST routes, for Debezium's connectors.
void add_routes(Routes& routes, supervisor::Supervisor& supervisor, const std::string& kafka);

}  // namespace rowtide::api::connect
