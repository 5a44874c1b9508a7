#include "engine/safety/impact.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/stop.h"
#include "engine/safety/approval.h"
#include "sdk/source.h"

namespace rowtide {
namespace {

constexpr std::uint64_t fewest_rows_to_ask_about = 100;

// A table that has yet to be altered may lack the other columns.
Mapping with_only_target_key(Mapping mapping) {
  const TableMapping whole = mapping.target;
  const std::vector<Mapping::Origin> origins = std::exchange(mapping.origins, {});
  TableMapping& target = mapping.target;
  target.columns.clear();
  target.key.clear();
  target.scope.clear();
  for (const std::size_t column : whole.key) {
    const auto constant = std::ranges::find(whole.scope, column, &TableMapping::Constant::column);
    if (constant != whole.scope.end()) target.scope.push_back({target.key.size(), constant->value});
    target.key.push_back(target.columns.size());
    target.columns.push_back(whole.columns[column]);
    mapping.origins.push_back(origins[column]);
  }
  return mapping;
}

RowCounts count_each_side(const Entity& entity, const TablePlan& table_plan, const Mapping& mapping,
                          Stop stop) {
  RowCounts counts;
  const auto snapshot = entity.source->reader().open_snapshot(Consistency::per_chunk, stop);
  scan_source_keys(
      entity, mapping, *snapshot, snapshot->split(mapping.selection.table, stop),
      [&](const Rows& passed, const Rows& /*filtered*/) { counts.source += passed.size(); }, stop);
  if (!table_plan.replaces_table) return counts;
  // The table's key may not be the new one yet, but a scan of any columns meets each row once.
  entity.target->tables()
      ->open_reader(mapping.target, stop)
      ->scan(
          Reader::Detail::addresses, entity.config.copy.batch,
          [&](const Rows& rows) { counts.target += rows.size(); }, stop);
  return counts;
}

RowCounts count_by_join(const KeyJoin& join, const Ownership& ownership, Sweep sweep) {
  RowCounts counts{join.source_rows(), join.target_rows(), join.target_rows()};
  join.visit(KeyJoin::Extras::all,
             [&](const Rows& extras) { counts.overwritten -= extras.size(); });
  if (sweep == Sweep::none) return counts;
  join.visit(sweep == Sweep::filtered ? KeyJoin::Extras::filtered : KeyJoin::Extras::all,
             [&](const Rows& extras) { counts.deletable += ownership.own_among(extras).size(); });
  return counts;
}

}  // namespace

std::optional<RowCounts> RowCounter::count(const Entity& entity, const TablePlan& table_plan,
                                           const Ownership& ownership, Sweep sweep,
                                           Stop stop) const {
  if (!table_plan.usable() || patience_.count() <= 0) return std::nullopt;
  if (entity.keeps_rows() && table_plan.mapping.target.key.empty()) return std::nullopt;
  const bool fits = table_plan.alterations.empty() && !table_plan.replaces_table;
  const Mapping mapping = fits ? table_plan.mapping : with_only_target_key(table_plan.mapping);
  const Deadline deadline(patience_, stop);
  try {
    if (!table_plan.table || table_plan.replaces_table || !entity.keeps_rows()) {
      return count_each_side(entity, table_plan, mapping, deadline.token());
    }
    return count_by_join(KeyJoin(entity, mapping, scratch_, deadline.token()), ownership, sweep);
  } catch (const Cancelled&) {
    throw_if_stopped(stop);
  } catch (const Error& error) {
    log::debug(entity.id, error.what());
  } catch (const SchemaChanged& change) {
    log::debug(entity.id, change.what());
  }
  return std::nullopt;
}

std::string why_sweep_waits(const Entity& entity, Sweep sweep, Ownership::State ownership,
                            std::uint64_t deleted, std::uint64_t target_rows) {
  if (deleted == 0 || sweep == Sweep::requested) return {};
  if (ownership == Ownership::State::unknown) {
    return "Rowtide has no record of whether it wrote them.";
  }
  if (entity.conflict_winner) return "In a two-way sync, they may be new rows of the target's own.";
  if (!entity.may_empty) return "The target has `allow_emptying: false`.";
  if (sweep != Sweep::source_deleted && deleted >= fewest_rows_to_ask_about &&
      deleted > target_rows / 2) {
    return "That is more than half of the table.";
  }
  return {};
}

std::string rows_in_words(std::uint64_t count) {
  return fmt::format("{} row{}", count, count == 1 ? "" : "s");
}

std::string table_in_words(const Entity& entity) {
  return fmt::format("{} on {}", to_string(entity.to), entity.config.target);
}

Problem database_question(const Entity& entity, const Databases& earlier, const Ends& ends,
                          const std::optional<RowCounts>& counts, bool deletes) {
  const bool has_other_target = !ends.target.continues(earlier.target);
  const char* which = "The source is";
  if (earlier.source == unrecorded_database)
    which = "The source table has been replaced, and may be in";
  if (has_other_target) {
    which = ends.source.continues(earlier.source) ? "The target is"
                                                  : "The source and the target are each";
  }
  std::string summary = fmt::format(
      "{} another database than before. Going on would copy {} of {} to {}", which,
      counts ? rows_in_words(counts->source) : "all rows", entity.stream(), table_in_words(entity));
  if (!counts) {
    summary += deletes ? ", over the rows there, and delete those that the source lacks."
                       : ", over any there that have the same keys.";
  } else if (counts->target == 0) {
    summary += '.';
  } else {
    summary += fmt::format(", which has {}: it would overwrite {} and delete {}.",
                           rows_in_words(counts->target), counts->overwritten, counts->deletable);
  }
  const bool is_swapped = has_other_target && ends.source.continues(earlier.target);
  return approval_problem(Approval::Step::change_database, std::move(summary),
                          is_swapped
                              ? "The source is what was the target: two URLs seem to be swapped."
                              : "A URL has been edited, or now leads to another server, which "
                                "is not a promoted standby.");
}

Problem replacement_question(const Entity& entity, const TablePlan& table_plan,
                             const std::optional<RowCounts>& counts) {
  return approval_problem(
      Approval::Step::replace_table,
      fmt::format("{} would be dropped, with {} and its grants, and be made and filled again.",
                  table_in_words(entity), counts ? rows_in_words(counts->target) : "all its rows"),
      table_plan.target.needs_recreate.value_or(Problem{}).summary);
}

Problem clearing_question(const Entity& entity, std::span<const std::string> columns,
                          const std::optional<RowCounts>& counts) {
  return approval_problem(
      Approval::Step::clear_columns,
      fmt::format("{} still has old values in `{}`. They would be cleared in {}.",
                  table_in_words(entity), absl::StrJoin(columns, "`, `"),
                  counts ? rows_in_words(counts->overwritten) : "every row that the source has"),
      "They were written before a rule hid their source column.");
}

Problem sweep_question(const Entity& entity, const EntityRecord& record, std::uint64_t deleted,
                       std::uint64_t target_rows, const std::string& why_it_waits) {
  const char* lack = entity.config.rules.where.empty() ? "lacks" : "lacks or `where` leaves out";
  std::string cause = why_it_waits;
  if (!record.resync_reason.empty()) {
    cause += fmt::format(" It was copied again because {}.", record.resync_reason);
  }
  return approval_problem(
      Approval::Step::sweep,
      fmt::format("It would delete {} of the {} of {}, which the source {}.", deleted,
                  rows_in_words(target_rows), table_in_words(entity), lack),
      std::move(cause));
}

}  // namespace rowtide
