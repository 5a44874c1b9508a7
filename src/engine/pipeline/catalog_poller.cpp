#include "engine/pipeline/catalog_poller.h"

#include <set>
#include <utility>
#include <vector>

#include "engine/schema/source_change.h"

namespace rowtide {

void CatalogPoller::poll(Stop stop) {
  const std::vector<TableName> tables = capture_.tables();
  opened_.merge(capture_.take_opened());
  std::map<TableName, TableSchema> now = by_table_name(catalog_.describe(tables, stop));
  capture_.observe(now);
  std::set<TableName> changed;
  for (const TableName& table : tables) {
    const bool is_same = has(table) && now.contains(table)
                             ? schemas_.at(table).same_as(now.at(table))
                             : has(table) == now.contains(table);
    if (!is_same) changed.insert(table);
  }
  for (const auto& [table, digest] : std::exchange(opened_, {})) {
    if (!now.contains(table) || digest_of(now.at(table).revision) != digest) changed.insert(table);
  }
  lanes_.reopen([&](const TableName& table) { return changed.contains(table); });
  // A table that has lost its key must leave the log, or the application's updates of it fail.
  const bool may_differ = !changed.empty() || capture_.owes_publishing();
  if (may_differ && !lanes_.entities().empty()) capture_.publish(stop);
  schemas_ = std::move(now);
}

}  // namespace rowtide
