#include "engine/route.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/documents.h"
#include "engine/key_join.h"
#include "engine/log.h"
#include "engine/rule_keeper.h"
#include "engine/signals.h"
#include "engine/target_watch.h"

namespace rowtide {

void Route::confirm_schema(Stop stop) const {
  const TableSchema now =
      with_entity_columns(entity, describe_source_table(entity, stop), &schema, stop);
  if (!now.same_as(schema)) throw SchemaChanged{};
}

void Route::confirm_target(Stop stop) const { entity.target_watch->require(target_database, stop); }

void Route::confirm_rules(Stop stop) const { entity.rule_keeper->confirm(entity, schema, stop); }

void Route::add_warning(const Problem& warning) {
  bool is_new = false;
  status.update([&](EntityStatus& now) {
    is_new = std::ranges::find(now.warnings, warning) == now.warnings.end();
    if (is_new) now.warnings.push_back(warning);
  });
  if (is_new) log::warn(entity.id, warning);
}

void Route::count_adjustments(const TableMapping& target, const MappedRows& mapped) {
  for (std::size_t column = 0; column < mapped.adjusted.size(); ++column) {
    if (mapped.adjusted[column] == 0) continue;
    status.update([&](EntityStatus& now) {
      now.adjusted[target.columns[column].name] += mapped.adjusted[column];
    });
  }
}

void Route::log_parked(std::span<const QuarantinedRow> rows) const {
  if (rows.empty() || entity.config.on_bad_row != OnBadRow::quarantine) return;
  Problem first = rows.front().problem;
  first.summary += rows.size() == 1
                       ? " It is in quarantine."
                       : fmt::format(" It is in quarantine, with {} more.", rows.size() - 1);
  log::warn(entity.id, first);
}

void Route::watch(const std::shared_ptr<WriteWatcher>& watcher) {
  std::erase_if(watchers, [](const auto& earlier) { return earlier.expired(); });
  watchers.emplace_back(watcher);
}

Selection Route::key_selection() const { return rowtide::key_selection(mapping); }

void Route::show_warnings(std::span<const Check> checks, bool logs) {
  std::vector<Problem> warnings = problems_with(Check::Outcome::warning, checks);
  const std::vector<Problem> shown = status.read().warnings;
  for (const Problem& warning : warnings) {
    if (logs && std::ranges::find(shown, warning) == shown.end()) log::warn(entity.id, warning);
  }
  status.update([&](EntityStatus& now) { now.warnings = std::move(warnings); });
}

}  // namespace rowtide
