#pragma once

#include <span>
#include <string>
#include <string_view>

#include "connectors/cassandra/layout.h"
#include "sdk/target.h"

// All of the target's CQL. Values never appear in it, and no statement ends with a semicolon.

namespace rowtide::cassandra {

// The comment of a table that Rowtide made.
std::string own_table_comment(const std::string& signature);

std::string quote_table(const TableName& table);
// "a", "b"
std::string quote_names(std::span<const std::string> names);

std::string create_statement(const TableMapping& mapping, const PrimaryKey& key);
std::string drop_statement(const TableName& table);
// Empty for a step that Cassandra does not need or have.
std::string alter_statement(const TableName& table, const Alteration& alteration);

std::string insert_statement(const TableName& table, std::span<const std::string> columns);
std::string delete_statement(const TableName& table, std::span<const std::string> key);
// Selects the row with the bound `key` columns, or all rows if `key` is empty.
std::string select_statement(const TableName& table, std::span<const std::string> columns,
                             std::span<const std::string> key);

// Statements that test a permission: the server demands it, but they cannot change anything.
std::string select_probe(const TableName& table, const PrimaryKey& key);
std::string modify_probe(const TableName& table, const PrimaryKey& key);
std::string create_probe(const std::string& keyspace);

}  // namespace rowtide::cassandra
