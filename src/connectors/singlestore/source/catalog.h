#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/singlestore/source/server.h"

// Reads information_schema, which shows only the tables that the user has some grant on.

namespace rowtide::singlestore {

// A table's key is its primary key, or else the column internalId, which comes last.
std::vector<TableSchema> describe_tables(Server& server, Connection& connection,
                                         std::span<const TableName> tables, Stop stop);
std::optional<TableSchema> describe_table(Server& server, Connection& connection,
                                          const TableName& table, Stop stop);

// The columns of a primary key that an UPDATE can change, because they are outside the shard key.
std::vector<std::string> changeable_key_columns(Connection& connection, const TableSchema& table,
                                                Stop stop);

// Whether a Delete record has this column's value.
bool is_in_identity(const TableSchema& table, const Column& column);

}  // namespace rowtide::singlestore
