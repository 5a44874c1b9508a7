#pragma once

#include <optional>
#include <string>

#include "connectors/postgres/connection.h"
#include "sdk/target.h"

// Which type a target column gets. Names are spelled as the server prints them.

namespace rowtide::postgres {

// For a value of any system, by its Kind alone.
TargetType type_by_kind(const Type& source);

// See Target::propose_type(), resolve_type() and describe().
TargetType propose_column_type(ConnectionPool& pool, const Type& source, Stop stop);
TargetType resolve_column_type(Connection& connection, const std::string& name, const Type& source,
                               Stop stop);
std::optional<TargetTable> describe_target_table(Connection& connection, const TableName& table,
                                                 Stop stop);

}  // namespace rowtide::postgres
