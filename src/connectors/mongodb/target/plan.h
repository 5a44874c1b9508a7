#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mongodb/database.h"
#include "connectors/mongodb/target/fence.h"
#include "sdk/target_catalog.h"

namespace rowtide::mongodb {

// See Target::check_connection().
std::vector<Check> check_database(Database& database, Fence& fence, bool marks_writes, Stop stop);

// See TargetCatalog::plan().
TargetPlan plan_collection(Database& database, const TableMapping& mapping, Stop stop);

// Why a reload may not replace the mapping's collection, if others have documents there.
std::optional<Problem> sharing_problem(const TableMapping& mapping);

// Actions, by database and collection. An empty name stands for every collection.
using Privileges = std::map<TableName, std::vector<std::string>>;

// The shell's statements that make a role in the database `home` and give it to the user.
std::vector<std::string> role_statements(const Endpoint& endpoint, const std::string& home,
                                         const std::string& role, const Privileges& privileges);

// A database as the mongo shell names it.
std::string database_in_shell(const std::string& name);

}  // namespace rowtide::mongodb
