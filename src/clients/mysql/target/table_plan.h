#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clients/mysql/connection.h"
#include "sdk/target.h"

namespace rowtide::mysql {

// For a table that is missing. An empty comment is left out.
std::vector<std::string> creation_statements(Connection& connection, const TableMapping& mapping,
                                             std::string_view comment, Stop stop);

TargetPlan plan_table(Connection& connection, const Settings& target_settings,
                      const TableMapping& mapping, Stop stop);

}  // namespace rowtide::mysql
