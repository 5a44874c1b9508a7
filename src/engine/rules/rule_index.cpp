#include "engine/rules/rule_index.h"

#include <algorithm>
#include <utility>

#include "mapping/hiding.h"
#include "mapping/names.h"

namespace rowtide {
namespace {

bool is_in_schema_of(const EntityConfig& wildcard, const TableName& table) {
  return wildcard.table.schema == any_schema || wildcard.table.schema == table.schema;
}

void add_restrictions(const EntityConfig& entry, const TableOutline& table,
                      const std::vector<std::string>& names, std::vector<Restriction>& all) {
  if (!entry.rules.where.empty()) {
    all.push_back({Restriction::Kind::filter, table.name, entry.target});
  }
  for (const ColumnRule& rule : entry.rules.columns) {
    if (!is_hiding(rule)) continue;
    Restriction made{Restriction::Kind::column, table.name, entry.target, rule.column};
    made.column = rule.column;
    if (const auto index = match_name(rule.column, names); index && !table.holds_documents) {
      made.column_id = table.columns[*index].id;
      made.column = names[*index];
    }
    all.push_back(std::move(made));
  }
}

}  // namespace

RuleIndex::RuleIndex(const std::vector<EntityConfig>& entries,
                     std::vector<EventTarget::HiddenColumns> hidden_by_targets)
    : hidden_by_targets_(std::move(hidden_by_targets)),
      restricts_by_pattern_(!hidden_by_targets_.empty()) {
  for (const EntityConfig& entry : entries) {
    targets_.insert(entry.target);
    const bool filters = !entry.rules.where.empty();
    if (entry.is_wildcard()) {
      wildcards_.push_back(entry);
      restricts_by_pattern_ |=
          filters || !entry.filter.schemas.exclude.empty() || !entry.filter.tables.exclude.empty();
      continue;
    }
    named_.emplace(EntityKey{entry.table, entry.target}, entry);
    if (filters || std::ranges::any_of(entry.rules.columns, is_hiding)) {
      restricted_.insert(entry.table);
    }
  }
  std::ranges::stable_partition(
      wildcards_, [](const EntityConfig& entry) { return entry.table.schema != any_schema; });
}

const EntityConfig* RuleIndex::entry_for(const TableName& table, const std::string& target) const {
  if (const auto own = named_.find({table, target}); own != named_.end()) return &own->second;
  const auto found = std::ranges::find_if(wildcards_, [&](const EntityConfig& entry) {
    return entry.target == target && is_in_schema_of(entry, table) && entry.filter.admits(table);
  });
  return found == wildcards_.end() ? nullptr : &*found;
}

bool RuleIndex::takes(const TableName& table) const {
  return std::ranges::any_of(
      targets_, [&](const std::string& target) { return entry_for(table, target) != nullptr; });
}

bool RuleIndex::excludes(const TableName& table, const std::string& target) const {
  const auto leaves_out = [&](const EntityConfig& entry) {
    return entry.target == target && is_in_schema_of(entry, table) &&
           (entry.filter.schemas.exclude.matches(table.schema) ||
            entry.filter.tables.exclude.matches(table.schema + '.' + table.name));
  };
  return std::ranges::any_of(wildcards_, leaves_out) && entry_for(table, target) == nullptr;
}

bool RuleIndex::excludes(const TableName& table) const {
  return std::ranges::any_of(targets_,
                             [&](const std::string& target) { return excludes(table, target); });
}

std::vector<TableName> RuleIndex::named_tables() const {
  std::vector<TableName> tables;
  for (const auto& [key, entry] : named_) tables.push_back(key.table);
  return tables;
}

bool RuleIndex::restricts_other_than(const TableName& table) const {
  return restricts_by_pattern_ || restricted_.size() > restricted_.count(table);
}

std::vector<Restriction> RuleIndex::restrictions_of(const TableOutline& table) const {
  std::vector<Restriction> all;
  if (excludes(table.name)) all.push_back({Restriction::Kind::exclusion, table.name});
  const std::vector<std::string> names = column_names(table.columns);
  for (const std::string& target : targets_) {
    if (const auto* entry = entry_for(table.name, target)) {
      add_restrictions(*entry, table, names, all);
    }
  }
  if (table.holds_documents) return all;  // A target that would hide their fields refuses them.
  for (const EventTarget::HiddenColumns& hidden : hidden_by_targets_) {
    for (const std::string& name : hidden(table.name, names)) {
      all.push_back({.kind = Restriction::Kind::target_column,
                     .origin = table.name,
                     .rule = name,
                     .column_id = std::ranges::find(table.columns, name, &Column::name)->id,
                     .column = name});
    }
  }
  return all;
}

const ColumnRule* RuleIndex::rule_for(const Restriction& restriction,
                                      const std::string& target) const {
  const EntityConfig* entry = entry_for(restriction.origin, target);
  if (entry == nullptr) return nullptr;
  const ColumnRule* found = nullptr;
  for (const ColumnRule& rule : entry->rules.columns) {
    if (!is_hiding(rule)) continue;
    if (rule.column == restriction.rule) return &rule;
    if (match_name(rule.column, {&restriction.rule, 1})) found = &rule;
  }
  return found;
}

bool RuleIndex::upholds(const Restriction& restriction) const {
  using enum Restriction::Kind;
  if (restriction.kind == column) return rule_for(restriction, restriction.target) != nullptr;
  if (restriction.kind == target_column) return !hidden_by_targets_.empty();
  if (restriction.kind == exclusion) return excludes(restriction.origin);
  const EntityConfig* entry = entry_for(restriction.origin, restriction.target);
  return entry != nullptr && !entry->rules.where.empty();
}

}  // namespace rowtide
