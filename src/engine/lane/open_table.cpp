#include "engine/lane/open_table.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "engine/lane/applier.h"
#include "engine/lane/documents.h"
#include "engine/lane/signals.h"
#include "engine/rules/rule_keeper.h"
#include "engine/safety/target_watch.h"
#include "engine/wait_reporter.h"

namespace rowtide {

void OpenTable::confirm_schema(Stop stop) const {
  const TableSchema now =
      with_entity_columns(entity, describe_source_table(entity, stop), &schema, stop);
  if (!now.same_as(schema)) throw SchemaChanged{};
}

void OpenTable::confirm_schema_since(std::span<const std::uint64_t> transactions, Stop stop) const {
  // A source's ids may wrap around, so an old description vouches for nothing.
  const bool is_recent = std::chrono::steady_clock::now() - opened_at < std::chrono::hours(1);
  if (schema.seen.empty() || !is_recent) return confirm_schema(stop);
  const auto was_seen = entity.source->reader().visible_at(schema.seen);
  if (!std::ranges::all_of(transactions, [&](std::uint64_t id) { return was_seen({.id = id}); }))
    confirm_schema(stop);
}

void OpenTable::confirm_target(Stop stop) const {
  entity.target_watch->require(target_database, stop);
}

void OpenTable::confirm_rules(Stop stop) const {
  entity.rule_keeper->confirm(entity, schema, stop);
}

void OpenTable::add_warning(const Problem& warning) {
  bool is_new = false;
  status.update([&](EntityStatus& now) {
    is_new = std::ranges::find(now.warnings, warning) == now.warnings.end();
    if (is_new) now.warnings.push_back(warning);
  });
  if (is_new) log::warn(entity.id, warning);
}

void OpenTable::count_adjustments(const TableMapping& target, const MappedRows& mapped) {
  for (std::size_t column = 0; column < mapped.adjusted.size(); ++column) {
    if (mapped.adjusted[column] == 0) continue;
    status.update([&](EntityStatus& now) {
      now.adjusted[target.columns[column].name] += mapped.adjusted[column];
    });
  }
}

void OpenTable::log_parked(std::span<const QuarantinedRow> rows) const {
  if (rows.empty() || entity.config.on_bad_row != OnBadRow::quarantine) return;
  Problem first = rows.front().problem;
  first.summary += rows.size() == 1
                       ? " It is in quarantine."
                       : fmt::format(" It is in quarantine, with {} more.", rows.size() - 1);
  log::warn(entity.id, first);
}

void OpenTable::watch(const std::shared_ptr<WriteWatcher>& watcher) {
  std::erase_if(watchers, [](const auto& earlier) { return earlier.expired(); });
  watchers.emplace_back(watcher);
}

void OpenTable::wait_for_writers(Stop stop) const {
  const auto show = [this](Shared<Problem> wait) {
    status.update([&](EntityStatus& now) { now.wait = std::move(wait); });
  };
  const absl::Cleanup is_over = [&] { show(std::nullopt); };
  entity.source->reader().wait_for_writers(entity.config.table, wait_reporter(entity.id, show),
                                           stop);
}

void OpenTable::show_warnings(std::span<const Check> checks, bool logs) {
  std::vector<Problem> warnings = problems_with(Check::Outcome::warning, checks);
  const std::vector<Problem> shown = status.read().warnings;
  for (const Problem& warning : warnings) {
    if (logs && std::ranges::find(shown, warning) == shown.end())
      log::warn_sparingly(entity.id, warning);
  }
  status.update([&](EntityStatus& now) { now.warnings = std::move(warnings); });
}

void retry_quarantined_rows(OpenTable& table, Stop stop) {
  if (table.mapping.is_reloaded && !table.quarantine.empty()) {
    return table.wanted_cure.add({"its quarantined rows are tried again", Sweep::source_deleted});
  }
  // With no key, a row cannot be found again.
  if (table.quarantine.empty() || table.mapping.selection.key.empty()) return;
  applier_for(table.entity)
      .make(table, stop)
      ->refresh(table.quarantined_keys(Quarantine::Which::all), stop);
}

}  // namespace rowtide
