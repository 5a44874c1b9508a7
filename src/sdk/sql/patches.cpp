#include "sdk/sql/patches.h"

#include <algorithm>
#include <map>
#include <utility>

namespace rowtide::sql {

std::vector<PatchGroup> group_patches(const Table& table, const Rows& rows) {
  std::map<std::vector<std::size_t>, Rows> by_columns;
  std::vector<std::size_t> known;
  for (const Row row : rows) {
    known.clear();
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (!row[column].is_unchanged()) known.push_back(column);
    }
    by_columns.try_emplace(known, known.size()).first->second.append(row, known);
  }

  std::vector<PatchGroup> groups;
  for (auto& [columns, values] : by_columns) {
    Table part{.name = table.name, .omits_children = table.omits_children};
    for (const std::size_t column : columns) {
      if (std::ranges::count(table.key, column) > 0) part.key.push_back(part.columns.size());
      part.columns.push_back(table.columns[column]);
    }
    groups.push_back({std::move(part), std::move(values)});
  }
  return groups;
}

}  // namespace rowtide::sql
