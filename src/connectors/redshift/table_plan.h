#pragma once

#include <string>
#include <vector>

#include "connectors/redshift/connection.h"
#include "sdk/target.h"

namespace rowtide::redshift {

// For what the entity needs and lacks: the staging schema, its own schema and its table.
std::vector<std::string> creation_statements(Connection& connection, const Settings& settings,
                                             const TableMapping& mapping, Stop stop);

TargetPlan plan_table(Connection& connection, const Settings& settings, const TableMapping& mapping,
                      Stop stop);

}  // namespace rowtide::redshift
