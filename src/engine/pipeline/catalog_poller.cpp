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
  std::set<TableName> edited;
  for (const TableName& table : tables) {
    const bool has_both = has(table) && now.contains(table);
    const bool is_same =
        has_both ? schemas_.at(table).same_as(now.at(table)) : has(table) == now.contains(table);
    if (!is_same) changed.insert(table);
    if (has_both && schemas_.at(table).edits != now.at(table).edits) edited.insert(table);
  }
  for (const auto& [table, digest] : std::exchange(opened_, {})) {
    const std::string revision = now.contains(table) ? digest_of(now.at(table).revision) : "gone";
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
  schemas_ = std::move(now);
}

}  // namespace rowtide
