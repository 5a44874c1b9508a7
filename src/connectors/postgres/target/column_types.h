#pragma once

#include <string>

#include "clients/pg/connection.h"
#include "connectors/postgres/target/table_facts.h"
#include "sdk/target_catalog.h"

// Which type a target column gets. Names are spelled as the server prints them.

namespace rowtide::postgres {

// For a value of any system, by its Kind alone.
TargetType type_by_kind(const Type& source);

// See TargetCatalog::propose_type(), resolve_type() and describe().
TargetType propose_column_type(ConnectionPool& pool, const Type& source, Stop stop);
TargetType resolve_column_type(Connection& connection, const std::string& name, const Type& source,
                               Stop stop);
TargetTable describe_target_table(const FactReader::Facts& facts);

}  // namespace rowtide::postgres
