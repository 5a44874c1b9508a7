#pragma once

#include <optional>

#include "connectors/cassandra/database.h"
#include "sdk/target.h"

namespace rowtide::cassandra {

// Throws the client's failures.
TargetPlan plan_table(Database& database, const TableMapping& mapping, Stop stop);

// Why `table` cannot take the mapping's rows, even with the columns that it lacks added.
std::optional<Problem> recreate_reason_of(const TableMapping& mapping,
                                          const cql::TableSchema& table);

}  // namespace rowtide::cassandra
