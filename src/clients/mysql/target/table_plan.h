#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/mysql/catalog.h"
#include "clients/mysql/connection.h"
#include "clients/mysql/dialect.h"
#include "sdk/target_catalog.h"

namespace rowtide::mysql {

// The statements that make a missing table, and its database. An empty comment is left out.
std::vector<std::string> creation_statements(Connection& connection, const TableMapping& mapping,
                                             std::string_view comment, Stop stop);

TargetPlan plan_table(Connection& connection, const Settings& target_settings,
                      const TableMapping& mapping, Stop stop);

// Why the server cannot have a database, table or column of this name.
std::optional<std::string> name_fault(const std::string& name, const Traits& traits);

std::optional<Problem> name_problem(const TableMapping& mapping, const Traits& traits);

// Checks the mapped columns as `table` has them or, if it `is_new`, will have them.
std::vector<Check> check_columns(const TableMapping& mapping, const CatalogTable& table,
                                 bool is_new, const Traits& traits);

}  // namespace rowtide::mysql
