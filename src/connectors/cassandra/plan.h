#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/cassandra/database.h"
#include "connectors/cassandra/layout.h"
#include "sdk/target.h"

namespace rowtide::cassandra {

// See TargetCatalog::plan(). Throws cql::Failure.
TargetPlan plan_table(Database& database, const TableMapping& mapping, Stop stop);

// Why `table` cannot take the mapping's rows, even with the columns that it lacks added.
std::optional<Problem> recreate_reason_of(const TableMapping& mapping,
                                          const cql::TableDefinition& table);

// Lays the mapping out by the key of the existing table. Throws Error if the table is gone or must
// be made again.
TableLayout read_layout(Database& database, const TableMapping& mapping, Stop stop);

// Checks the login, the datacenter, and the URL's keyspace and its replicas, up to the first
// failure.
std::vector<Check> check_cluster(Database& database, Stop stop);

}  // namespace rowtide::cassandra
