#include "engine/events/earlier_mapping.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/lane/signals.h"
#include "engine/schema/evolution.h"

namespace rowtide {
namespace {

const Column* present_column(const std::string& name, const TableSchema& schema,
                             const SavedSchema& saved) {
  const Column* column = schema.column(name);
  for (const SavedSchema::FormerName& former : saved.former_names) {
    if (column == nullptr && former.name == name) column = schema.column(former.source_id);
  }
  return column;
}

ColumnRule present_rule(const Column& column, const Mapping& mapping) {
  for (std::size_t output = 0; output < mapping.origins.size(); ++output) {
    const Column* source = source_column(mapping, output);
    if (source == nullptr || source->id != column.id) continue;
    ColumnRule rule = *mapping.origins[output].rule;
    rule.column = source->name;
    return rule;
  }
  return {.column = column.name, .skip = true};
}

// A column that is gone may be a hidden one, under a name that it had for a moment.
ColumnRule rule_of_lost_column(const Column& lost, const std::vector<Column>& columns,
                               const OpenTable& table, const SavedSchema& saved) {
  bool misses_hidden_column = false;
  for (ColumnRule rule : table.entity.config.rules.columns) {
    if (rule.constant) continue;
    const Column* present = present_column(rule.column, table.schema, saved);
    const auto is_ruled = [&](const Column& one) {
      return absl::EqualsIgnoreCase(one.name, present != nullptr ? present->name : rule.column);
    };
    if (is_ruled(lost)) {
      rule.column = lost.name;
      return rule;
    }
    misses_hidden_column |= (rule.mask || rule.skip || !rule.aliases.empty()) &&
                            std::ranges::none_of(columns, is_ruled);
  }
  return {.column = lost.name, .skip = misses_hidden_column};
}

}  // namespace

std::vector<Column> logged_columns(const Layout& layout, const OpenTable& table,
                                   const SavedSchema& saved, Stop stop) {
  std::vector<Column> columns;
  for (const LayoutColumn& logged : layout) {
    const Column* present = present_column(logged.name, table.schema, saved);
    Column column = present != nullptr ? *present : Column{.name = logged.name};
    if (present == nullptr || present->type_tag != logged.type_tag) {
      const std::optional<Type> type =
          table.entity.source->catalog().logged_type(logged.type_tag, stop);
      // The values of a type that has been dropped are still text.
      column = {column.id, column.name, type.value_or(Type{}), column.nullable};
      column.type_tag = logged.type_tag;
      for (const Column& other : table.schema.columns) {
        if (!other.encoding.empty()) column.encoding = other.encoding;
      }
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

Mapping map_logged_columns(std::vector<Column> columns, const OpenTable& table,
                           const SavedSchema& saved, Stop stop) {
  const Entity& entity = table.entity;
  MappingRules rules = entity.config.rules;
  std::erase_if(rules.columns, [](const ColumnRule& rule) { return !rule.constant; });
  for (const Column& column : columns) {
    rules.columns.push_back(table.schema.column(column.name) != nullptr
                                ? present_rule(column, table.mapping)
                                : rule_of_lost_column(column, columns, table, saved));
  }
  // The log may leave out generated columns, but `where` can still have them looked up.
  for (const Column& column : table.schema.columns) {
    if (!column.generated || std::ranges::count(columns, column.id, &Column::id) > 0) continue;
    columns.push_back(column);
    rules.columns.push_back({.column = column.name, .skip = true});
  }
  rules.key.clear();
  for (const Column& part : table.key_selection().columns) rules.key.push_back(part.name);

  const TableSchema schema{.name = table.schema.name,
                           .columns = std::move(columns),
                           .revision = {table.schema.revision.identity}};
  Mapping mapping = build_mapping({entity.owner, schema, rules, std::nullopt, saved.shares_table},
                                  *entity.target, stop);
  const std::vector<Problem> failures = problems_with(Check::Outcome::failed, mapping.checks);
  if (failures.empty()) return mapping;
  throw NeedsResync(fmt::format("changes from before a schema change cannot be mapped: {}",
                                failures.front().summary));
}

}  // namespace rowtide
