#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/mysql/column_type.h"
#include "clients/mysql/connection.h"

namespace rowtide::mysql {

struct CatalogColumn {
  std::string name;
  ColumnType type;
  bool nullable = true;
  std::string character_set;  // Empty unless it has a collation.
  std::string collation;
  std::optional<std::string> default_value;  // As SQL.
  std::string extra;                         // auto_increment, on update ...
  std::string comment;

  bool is_computed() const;
  bool counts_itself() const { return extra.contains("auto_increment"); }
};

struct Index {
  std::string name;
  std::vector<std::string> columns;  // Sorted.
  bool is_unique = false;
  bool on_prefix = false;  // It holds only the start of some column.

  bool operator==(const Index&) const = default;
};

// A table or view, as information_schema describes it.
struct CatalogTable {
  bool is_view = false;
  std::string storage;  // InnoDB, COLUMNSTORE, ...
  std::string comment;
  std::vector<CatalogColumn> columns;
  std::vector<Index> indexes;

  // Null if there is none.
  const CatalogColumn* column(std::string_view name) const;
  bool is_indexed(const std::string& column_name) const;
};

// Each of these sees only what the user has some grant on.
bool has_database(Connection& connection, const std::string& name, Stop stop);
bool has_table(Connection& connection, const TableName& name, Stop stop);
std::optional<CatalogTable> read_table(Connection& connection, const TableName& name, Stop stop);
std::vector<CatalogColumn> read_columns(Connection& connection, const TableName& name, Stop stop);
std::vector<Index> read_indexes(Connection& connection, const TableName& name, Stop stop);

}  // namespace rowtide::mysql
