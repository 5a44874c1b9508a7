#include "engine/pipeline/catalog_poller.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "engine/schema/source_change.h"

namespace rowtide {

std::map<TableName, CatalogPoller::Seen> CatalogPoller::describe(std::span<const TableName> tables,
                                                                 Stop stop) {
  constexpr std::size_t most_at_once = 1000;  // This bounds the memory that a poll takes.
  std::map<TableName, Seen> seen;
  std::map<TableName, TableSchema> hiding;
  while (!tables.empty()) {
    const auto some = tables.first(std::min(tables.size(), most_at_once));
    tables = tables.subspan(some.size());
    for (const TableSchema& table : catalog_.describe(some, stop)) {
      seen[table.name] = {hash_of(table), digest_of(table.revision), table.edits};
      if (capture_.redactor().may_hide(table.name)) hiding.emplace(table.name, table);
    }
  }
  capture_.redactor().observe(hiding);
  return seen;
}

void CatalogPoller::poll(Stop stop) {
  const std::vector<TableName> tables = capture_.tables();
  opened_.merge(capture_.take_opened());
  std::map<TableName, Seen> now = describe(tables, stop);
  std::set<TableName> changed;
  std::set<TableName> edited;
  for (const TableName& table : tables) {
    const bool has_both = has(table) && now.contains(table);
    const bool is_same =
        has_both ? seen_.at(table).hash == now.at(table).hash : has(table) == now.contains(table);
    if (!is_same) changed.insert(table);
    if (has_both && seen_.at(table).edits != now.at(table).edits) edited.insert(table);
  }
  for (const auto& [table, digest] : std::exchange(opened_, {})) {
    const std::string revision = now.contains(table) ? now.at(table).revision : "gone";
    if (!digest.starts_with(revision)) {
      changed.insert(table);
    } else if (digest != revision + now.at(table).edits) {
      edited.insert(table);
    }
  }
  lanes_.reopen(
      [&](const TableName& table) { return changed.contains(table) || edited.contains(table); });
  // A table that has lost its key must leave the log, or the application's updates of it fail.
  const bool may_differ = !changed.empty() || capture_.owes_publishing();
  if (may_differ && !lanes_.entities().empty()) capture_.publish(stop);
  seen_ = std::move(now);
}

}  // namespace rowtide
