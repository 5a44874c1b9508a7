#include "connectors/redshift/patches.h"

#include <algorithm>
#include <map>
#include <utility>

namespace rowtide::redshift {

namespace {

Destination narrowed(Destination table, const std::vector<std::size_t>& columns) {
  const std::vector<Field> all = std::exchange(table.fields, {});
  for (const std::size_t column : columns) table.fields.push_back(all[column]);
  for (std::size_t& column : table.key) {
    column = static_cast<std::size_t>(std::ranges::find(columns, column) - columns.begin());
  }
  table.scope.clear();
  return table;
}

}  // namespace

std::vector<PatchGroup> group_patches(const Destination& table, const Rows& rows) {
  std::map<std::vector<std::size_t>, Rows> by_columns;
  std::vector<std::size_t> given;
  for (const Row row : rows) {
    given.clear();
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (row[column] != Cell::unchanged()) given.push_back(column);
    }
    by_columns.try_emplace(given, given.size()).first->second.append(row, given);
  }
  std::vector<PatchGroup> groups;
  groups.reserve(by_columns.size());
  for (auto& [columns, group] : by_columns) {
    groups.push_back({columns, narrowed(table, columns), {.upserts = std::move(group)}});
  }
  return groups;
}

}  // namespace rowtide::redshift
