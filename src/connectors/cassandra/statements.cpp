#include "connectors/cassandra/statements.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <vector>

#include "sdk/table_mapping.h"

namespace rowtide::cassandra {
namespace {

std::string join_names(std::span<const std::string> names, std::string_view suffix,
                       const char* separator) {
  return absl::StrJoin(names, separator, [&](std::string* out, const std::string& name) {
    out->append(cql::quote_name(name)).append(suffix);
  });
}

std::string where_each(std::span<const std::string> names, std::string_view test) {
  return names.empty() ? "" : " WHERE " + join_names(names, test, " AND ");
}

}  // namespace

std::string quote_table(const TableName& table) {
  return cql::quote_name(table.schema) + '.' + cql::quote_name(table.name);
}

std::string quote_names(std::span<const std::string> names) { return join_names(names, "", ", "); }

std::string own_table_comment(const std::string& signature) {
  return signature.empty() ? "Made by Rowtide" : signed_comment(signature);
}

std::string create_statement(const TableMapping& mapping, const PrimaryKey& key) {
  std::string columns;
  for (const MappedColumn& column : mapping.columns) {
    columns += fmt::format("  {} {},\n", cql::quote_name(column.name), column.type.name);
  }
  return fmt::format("CREATE TABLE IF NOT EXISTS {} (\n{}  PRIMARY KEY {}\n) WITH comment = '{}'",
                     quote_table(mapping.table), columns, to_string(key),
                     own_table_comment(mapping.signature));
}

std::string drop_statement(const TableName& table) {
  return "DROP TABLE IF EXISTS " + quote_table(table);
}

std::string alter_statement(const TableName& table, const Alteration& alteration) {
  const std::string alter = "ALTER TABLE " + quote_table(table);
  const std::string column = cql::quote_name(alteration.column);
  switch (alteration.action) {
    case Alteration::Action::add:
      return fmt::format("{} ADD {} {}", alter, column, alteration.type.name);
    case Alteration::Action::rename:
      return fmt::format("{} RENAME {} TO {}", alter, column, cql::quote_name(alteration.new_name));
    case Alteration::Action::drop:
      return fmt::format("{} DROP {}", alter, column);
    default:
      return {};
  }
}

std::string insert_statement(const TableName& table, std::span<const std::string> columns) {
  return fmt::format("INSERT INTO {} ({}) VALUES ({})", quote_table(table), quote_names(columns),
                     absl::StrJoin(std::vector<std::string>(columns.size(), "?"), ", "));
}

std::string delete_statement(const TableName& table, std::span<const std::string> key) {
  return "DELETE FROM " + quote_table(table) + where_each(key, " = ?");
}

std::string select_statement(const TableName& table, std::span<const std::string> columns,
                             std::span<const std::string> key) {
  return fmt::format("SELECT {} FROM {}{}", quote_names(columns), quote_table(table),
                     where_each(key, " = ?"));
}

std::string select_probe(const TableName& table, const PrimaryKey& key) {
  return select_statement(table, key.partition, {}) + where_each(key.partition, " IN ()");
}

std::string modify_probe(const TableName& table, const PrimaryKey& key) {
  return delete_statement(table, {}) + where_each(key.partition, " IN ()");
}

// A counter cannot be a key, so this always fails. But the server checks the permission first.
std::string create_probe(const std::string& keyspace) {
  return fmt::format("CREATE TABLE {} (id counter PRIMARY KEY)",
                     quote_table({keyspace, "rowtide_permission_check"}));
}

}  // namespace rowtide::cassandra
