#include "engine/schema/cure.h"

#include <algorithm>
#include <utility>

#include "mapping/filter.h"

namespace rowtide {
namespace {

std::vector<SavedSchema::Written> key_columns(const SavedSchema& saved) {
  std::vector<SavedSchema::Written> key;
  std::ranges::copy_if(saved.columns, std::back_inserter(key), &SavedSchema::Written::in_key);
  return key;
}

bool have_same_key(const SavedSchema& before, const SavedSchema& now, const auto& part) {
  return std::ranges::equal(key_columns(before), key_columns(now), {}, part, part);
}

// Whether the new rules only leave source columns out, which changes no value that is written.
bool only_skips_more(const SavedSchema& before, const SavedSchema& now) {
  const auto is_as_before = [&](const SavedSchema::Written& written) {
    return std::ranges::any_of(before.columns, [&](const SavedSchema::Written& earlier) {
      return earlier.source_id == written.source_id && earlier.name == written.name &&
             earlier.rule_fingerprint == written.rule_fingerprint;
    });
  };
  const auto constants = [](const SavedSchema& saved) {
    return std::ranges::count(saved.columns, 0, &SavedSchema::Written::source_id);
  };
  return now.columns.size() < before.columns.size() && constants(now) == constants(before) &&
         std::ranges::all_of(now.columns, is_as_before);
}

Cure cure_for_rules(const Entity& entity, const SavedSchema& before, const SavedSchema& now) {
  if (now.rules_fingerprint == before.rules_fingerprint) return {};
  const std::string reason = "its key, columns or filter changed";
  if (!have_same_key(before, now, &SavedSchema::Written::source_id) ||
      !have_same_key(before, now, &SavedSchema::Written::rule_fingerprint)) {
    return {reason, Sweep::missed};
  }
  if (now.filter_fingerprint != before.filter_fingerprint) return {reason, Sweep::filtered};
  if (entity.keeps_rows() && only_skips_more(before, now)) return {};
  return {reason};
}

// An unlogged change of values removes rows from the target only through the key or the filter.
Sweep sweep_after_unlogged_change(const SavedSchema& before, const TablePlan& table_plan,
                                  const SourceChange& change) {
  if (before.source.revision.identity != table_plan.saved_schema.source.revision.identity ||
      change.was_out_of_log()) {
    return Sweep::missed;
  }
  const auto may_differ = [&](const Column& column) {
    const Column* earlier = change.earlier(column);
    return earlier == nullptr || earlier != before.source.column(column.name) ||
           earlier->type_tag != column.type_tag || earlier->revision != column.revision ||
           earlier->type.user_types != column.type.user_types ||
           (!earlier->label_revision.empty() && earlier->label_revision != column.label_revision);
  };
  const Selection& selection = table_plan.mapping.selection;
  for (const std::size_t column : selection.key) {
    if (may_differ(selection.columns[column])) return Sweep::missed;
  }
  if (!table_plan.usable()) return Sweep::none;
  std::vector<bool> tested(selection.columns.size());
  parse_filter(table_plan.mapping.where, selection.table, selection.columns).mark_columns(tested);
  for (std::size_t column = 0; column < tested.size(); ++column) {
    if (tested[column] && may_differ(selection.columns[column])) return Sweep::filtered;
  }
  return Sweep::none;
}

}  // namespace

void Cure::add(const Cure& other) {
  if (other.reason.empty()) return;
  if (reason.empty()) reason = other.reason;
  sweep = wider(sweep, other.sweep);
}

Sweep wider(Sweep one, Sweep other) {
  const Sweep least = std::min(one, other);
  const Sweep most = std::max(one, other);
  // A sweep after the source's own delete needs no approval, but one for a new filter may. Together
  // they must count as a sweep that asks.
  return least == Sweep::filtered && most == Sweep::source_deleted ? Sweep::missed : most;
}

Cure cure_for(const Entity& entity, const SavedSchema& before, const TablePlan& table_plan,
              const SourceChange& change) {
  const SavedSchema& now = table_plan.saved_schema;
  Cure cure;
  if (now.target_identity != before.target_identity) {
    cure.add({"the target table is a new one", Sweep::missed});
  }
  if (table_plan.replaces_table) {
    cure.add({"its target table cannot be altered, and is made again", Sweep::missed});
  }
  cure.add(cure_for_rules(entity, before, now));
  if (std::string reason =
          change.unlogged_change(table_plan.mapping.selection.columns, table_plan.filled);
      !reason.empty()) {
    cure.add({std::move(reason), sweep_after_unlogged_change(before, table_plan, change)});
  }
  if (!have_same_key(before, now, &SavedSchema::Written::source_id)) {
    cure.add({"the table's key changed", Sweep::missed});
  }
  if (now.is_reloaded != before.is_reloaded) {
    cure.add({"the table's key or replica identity changed", Sweep::missed});
  }
  if (now.target_fingerprint != before.target_fingerprint) {
    cure.add({"its rows are stored differently", Sweep::missed});
  }
  return cure;
}

}  // namespace rowtide
