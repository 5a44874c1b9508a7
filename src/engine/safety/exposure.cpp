#include "engine/safety/exposure.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <utility>

#include "engine/schema/evolution.h"

namespace rowtide {
namespace {

WrittenColumns written_now(const TablePlan& table_plan) {
  const Mapping& mapping = table_plan.mapping;
  WrittenColumns columns;
  for (std::size_t index = 0; index < mapping.origins.size(); ++index) {
    const Column* source = source_column(mapping, index);
    if (source == nullptr) continue;
    const std::optional<Mask>& mask = mapping.origins[index].rule->mask;
    columns.push_back({mapping.target.columns[index].name, source->name,
                       mask ? fingerprint({.columns = {{.mask = mask}}}) : ""});
  }
  return columns;
}

// Null for a table that takes any column.
const std::vector<TargetTable::Column>* listed_columns(const TablePlan& table_plan) {
  return table_plan.table && table_plan.table->columns ? &*table_plan.table->columns : nullptr;
}

const TargetTable::Column* listed_column(const TablePlan& table_plan, const std::string& name) {
  const auto* columns = listed_columns(table_plan);
  if (columns == nullptr) return nullptr;
  const auto found = std::ranges::find(*columns, name, &TargetTable::Column::name);
  return found == columns->end() ? nullptr : &*found;
}

bool is_gone_from_table(const TablePlan& table_plan, const std::string& name) {
  if (listed_columns(table_plan) != nullptr) return listed_column(table_plan, name) == nullptr;
  return std::ranges::any_of(table_plan.alterations, [&](const Alteration& step) {
    return step.column == name &&
           (step.action == Alteration::Action::rename || step.action == Alteration::Action::drop);
  });
}

bool is_or_was_called(const Column& column, const std::string& name, const SavedSchema& saved) {
  return absl::EqualsIgnoreCase(column.name, name) ||
         std::ranges::any_of(saved.former_names, [&](const SavedSchema::FormerName& former) {
           return former.source_id == column.id && absl::EqualsIgnoreCase(former.name, name);
         });
}

}  // namespace

void note_written_columns(WrittenColumns& written, const TablePlan& table_plan) {
  WrittenColumns all = written_now(table_plan);
  for (OwnershipRecord::Column& earlier : written) {
    if (is_gone_from_table(table_plan, earlier.name) ||
        std::ranges::count(all, earlier.name, &OwnershipRecord::Column::name) > 0)
      continue;
    all.push_back(std::move(earlier));
  }
  written = std::move(all);
}

bool has_new_mask(const WrittenColumns& written, const TablePlan& table_plan) {
  return std::ranges::any_of(written_now(table_plan), [&](const OwnershipRecord::Column& now) {
    return !now.mask.empty() && std::ranges::count(written, now) == 0;
  });
}

std::vector<std::string> exposed_columns(const WrittenColumns& written,
                                         const TablePlan& table_plan) {
  const WrittenColumns now = written_now(table_plan);
  const auto is_exposed = [&](const OwnershipRecord::Column& earlier) {
    const auto& mapped = table_plan.mapping.target.columns;
    if (std::ranges::count(mapped, earlier.name, &MappedColumn::name) > 0) return false;
    const TargetTable::Column* stored = listed_column(table_plan, earlier.name);
    if (is_gone_from_table(table_plan, earlier.name) || (stored != nullptr && stored->computed))
      return false;

    return std::ranges::any_of(table_plan.saved_schema.source.columns, [&](const Column& source) {
      if (!is_or_was_called(source, earlier.source, table_plan.saved_schema)) return false;
      const auto goes_to = std::ranges::find(now, source.name, &OwnershipRecord::Column::source);
      return goes_to == now.end() || (!goes_to->mask.empty() && goes_to->mask != earlier.mask);
    });
  };
  std::vector<std::string> names;
  for (const OwnershipRecord::Column& earlier : written) {
    if (is_exposed(earlier)) names.push_back(earlier.name);
  }
  std::ranges::sort(names);
  return names;
}

Mapping with_null_columns(Mapping mapping, std::span<const std::string> names,
                          const TablePlan& table_plan, Target& target, Stop stop) {
  for (const std::string& name : names) {
    const TargetTable::Column* stored = listed_column(table_plan, name);
    const TargetType type =
        stored != nullptr ? stored->type : target.catalog().propose_type({}, stop);
    mapping.target.columns.push_back({.name = name, .value_type = type.holds, .type = type});
    mapping.origins.push_back({.rule = ColumnRule{.column = name, .skip = true}});
  }
  return mapping;
}

}  // namespace rowtide
