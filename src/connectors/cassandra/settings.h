#pragma once

#include <vector>

#include "clients/cql/request.h"
#include "clients/cql/transport.h"
#include "sdk/connector.h"

namespace rowtide::cassandra {

std::vector<SettingSpec> target_settings();
std::vector<SettingSpec> table_settings();

cql::ClusterOptions cluster_options(const Endpoint& endpoint);
cql::Consistency consistency_of(const Settings& settings);

}  // namespace rowtide::cassandra
