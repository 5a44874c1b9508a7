#include "model/schema.h"

#include <algorithm>
#include <utility>

namespace rowtide {

bool TableSchema::same_as(const TableSchema& other) const {
  return name == other.name && columns == other.columns && key == other.key &&
         unique_keys == other.unique_keys && revision == other.revision;
}

const Column* TableSchema::column(std::string_view column_name) const {
  const auto found = std::ranges::find(columns, column_name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

const Column* TableSchema::column(int id) const {
  const auto found = std::ranges::find(columns, id, &Column::id);
  return found == columns.end() ? nullptr : &*found;
}

const Part* TableSchema::part(std::string_view id) const {
  const auto found = std::ranges::find(revision.parts, id, &Part::id);
  return found == revision.parts.end() ? nullptr : &*found;
}

std::map<TableName, TableSchema> by_table_name(std::vector<TableSchema> tables) {
  std::map<TableName, TableSchema> named;
  for (TableSchema& table : tables) named.emplace(TableName(table.name), std::move(table));
  return named;
}

}  // namespace rowtide
