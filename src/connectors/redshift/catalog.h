#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "connectors/redshift/column_type.h"
#include "connectors/redshift/connection.h"

namespace rowtide::redshift {

struct CatalogColumn {
  std::string name;
  ColumnType type;
  bool nullable = true;
  bool has_default = false;
  bool is_identity = false;
  std::string collation;  // Empty for the database's.
};

struct PrimaryKey {
  std::string name;
  std::vector<std::string> columns;  // Empty if the table has none.

  bool has(const std::string& column) const { return std::ranges::count(columns, column) > 0; }
};

// A table or view, as Redshift's catalog describes it.
struct CatalogTable {
  Oid id = 0;
  bool is_view = false;
  std::vector<CatalogColumn> columns;  // Empty if the user may not see them.
  PrimaryKey primary_key;

  // Null if there is none.
  const CatalogColumn* column(const std::string& name) const;
};

// The columns that spread a table's rows over the nodes, and those that order them.
struct TableKeys {
  std::vector<std::string> dist_key;  // One column, or none.
  std::vector<std::string> sort_key;
};

TableKeys read_table_keys(Connection& connection, const TableName& name, Stop stop);

bool has_schema(Connection& connection, const std::string& schema, Stop stop);
// Like read_table(), but leaves out the columns and the key.
std::optional<CatalogTable> find_table(Connection& connection, const TableName& name, Stop stop);
std::optional<CatalogTable> read_table(Connection& connection, const TableName& name, Stop stop);

}  // namespace rowtide::redshift
