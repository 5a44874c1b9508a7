#include "engine/rules/rule_index.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <ranges>
#include <string_view>
#include <tuple>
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
                     std::vector<HiddenColumns> hidden_by_targets)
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
  // A target that hides columns refuses tables of documents.
  if (table.holds_documents) return all;
  for (const HiddenColumns& hidden : hidden_by_targets_) {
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

namespace {

bool is_of_column(const Restriction& restriction) {
  return restriction.kind == Restriction::Kind::column ||
         restriction.kind == Restriction::Kind::target_column;
}

void sort_restrictions(std::vector<Restriction>& all) {
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  // Drop a restriction that awaits a column if the same rule has already found one.
  std::vector<Restriction> kept;
  for (std::size_t index = 0; index < all.size(); ++index) {
    const Restriction& one = all[index];
    const auto found_it = [&](const Restriction& next) {
      return next.column_id != 0 && std::tie(next.kind, next.origin, next.target, next.rule) ==
                                        std::tie(one.kind, one.origin, one.target, one.rule);
    };
    if (one.column_id != 0 || one.column != one.rule ||
        std::ranges::none_of(std::span(all).subspan(index), found_it)) {
      kept.push_back(one);
    }
  }
  all = std::move(kept);
}

// Whether the column `hidden` may have been renamed to `now[place]`. Where the catalog has no ids,
// a rename shows only as one name that has gone and another that has come.
bool may_have_become(const std::string& hidden, const std::vector<std::string>& before,
                     const std::vector<std::string>& now, std::size_t place) {
  const auto place_in = [](const std::vector<std::string>& names, const std::string& name) {
    return static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  };
  const std::size_t hidden_before = place_in(before, hidden);
  const std::size_t hidden_now = place_in(now, hidden);
  const std::size_t place_before = place_in(before, now[place]);
  const bool is_new = place_before == before.size();
  if (hidden_before == before.size()) return false;
  if (hidden_now == now.size()) return is_new;
  return place == hidden_before && (is_new || place_before == hidden_now);
}

// Adds to `all` a restriction that `table` takes over, tied to the columns that it covers there.
// `earlier` is the same table as it was last known, or null if the restriction is from another.
void pass_to(const TableOutline& table, Restriction restriction, const KnownTable* earlier,
             std::vector<Restriction>& all) {
  if (!is_of_column(restriction) || table.holds_documents || table.columns.empty()) {
    if (earlier == nullptr) restriction.column_id = 0;
    all.push_back(std::move(restriction));
    return;
  }
  const std::vector<std::string> names = column_names(table.columns);
  const std::optional<std::size_t> ruled = match_name(restriction.rule, names);
  const auto is_hidden = [&](std::size_t place) {
    if (place == ruled || names[place] == restriction.column) return true;
    if (earlier == nullptr) return false;
    if (table.tracks_renames) return table.columns[place].id == restriction.column_id;
    return may_have_become(restriction.column, earlier->columns, names, place);
  };
  const std::size_t count = all.size();
  for (std::size_t place = 0; place < names.size(); ++place) {
    if (!is_hidden(place)) continue;
    Restriction& passed = all.emplace_back(restriction);
    passed.column_id = table.columns[place].id;
    passed.column = names[place];
  }
  // With no such column, the restriction is kept for one that may be added.
  if (all.size() == count) all.emplace_back(std::move(restriction)).column_id = 0;
}

// Higher the more column names two tables share.
int likeness(const std::vector<std::string>& one, const std::vector<std::string>& other) {
  const auto shared = std::ranges::count_if(
      one, [&](const std::string& name) { return std::ranges::count(other, name) > 0; });
  return static_cast<int>(3 * shared - std::ssize(one) - std::ssize(other));
}

// The work of follow_restrictions().
class RestrictionFollower {
 public:
  RestrictionFollower(std::span<const KnownTable> known, std::span<const TableOutline> outlines,
                      const RuleIndex& rules)
      : outlines_(outlines), rules_(rules), parents_(outlines.size()), parts_(outlines.size()) {
    for (const KnownTable& table : known) {
      known_by_identity_.emplace(table.identity, &table);
      known_by_name_.emplace(table.name, &table);
    }
    std::map<std::string_view, std::size_t> places;
    for (std::size_t place = 0; place < outlines.size(); ++place) {
      places.emplace(outlines[place].identity, place);
      present_.emplace(outlines[place].name, &outlines[place]);
    }
    for (std::size_t place = 0; place < outlines.size(); ++place) {
      for (const std::string& parent : outlines[place].parents) {
        if (!places.contains(parent)) continue;
        parents_[place].push_back(places.at(parent));
        parts_[places.at(parent)].push_back(place);
      }
    }
  }

  std::vector<KnownTable> follow(Lapsed lapsed) && {
    for (std::size_t place = 0; place < outlines_.size(); ++place) {
      tables_.push_back(without_relatives(outlines_[place]));
      if (lapsed == Lapsed::lift) lift_lapsed(place);
    }
    const std::vector<std::size_t> order = parents_first();
    for (const std::size_t place : order) {
      for (const std::size_t parent : parents_[place]) pass_down(parent, place);
      sort_restrictions(tables_[place].restrictions);
    }
    for (const std::size_t place : std::views::reverse(order)) {
      for (const std::size_t parent : parents_[place]) pass_up(place, parent);
    }
    return std::move(tables_);
  }

 private:
  KnownTable without_relatives(const TableOutline& table) const {
    KnownTable now{table.identity, table.name, column_names(table.columns),
                   rules_.restrictions_of(table), table.holds_documents};
    const auto take = [&](const KnownTable& from, const KnownTable* earlier) {
      for (const Restriction& one : from.restrictions) {
        // A partition's filter stays with that partition, and an exclusion with the table itself.
        if (one.is_of_partition && !is_of_column(one)) continue;
        if (earlier == nullptr && one.kind == Restriction::Kind::exclusion) continue;
        pass_to(table, one, earlier, now.restrictions);
      }
    };
    for (const KnownTable* earlier : earlier_versions(table)) take(*earlier, earlier);
    // A restore or an upgrade of the server gives each table another identity.
    for (auto [entry, end] = known_by_name_.equal_range(table.name); entry != end; ++entry) {
      if (entry->second->identity != table.identity) take(*entry->second, nullptr);
    }
    return now;
  }

  // The known tables that `table` may have been. A catalog with no ids may give several tables one
  // identity. The candidates are then the one with its name, and any whose columns are a closer
  // match.
  std::vector<const KnownTable*> earlier_versions(const TableOutline& table) const {
    std::vector<const KnownTable*> found;
    for (auto [entry, end] = known_by_identity_.equal_range(table.identity); entry != end;
         ++entry) {
      found.push_back(entry->second);
    }
    if (table.tracks_renames || found.empty()) return found;
    const std::vector<std::string> names = column_names(table.columns);
    const auto same_name = std::ranges::find(found, table.name, &KnownTable::name);
    const KnownTable* own = same_name == found.end() ? nullptr : *same_name;
    const bool has_equal_columns = std::ranges::count(found, names, &KnownTable::columns) > 0;
    std::erase_if(found, [&](const KnownTable* one) {
      if (one == own) return false;
      if (own != nullptr && likeness(one->columns, names) <= likeness(own->columns, names)) {
        return true;
      }
      return one->columns != names && (has_equal_columns || is_unchanged(*one));
    });
    return found;
  }

  bool is_unchanged(const KnownTable& table) const {
    const auto now = present_.find(table.name);
    return now != present_.end() && now->second->identity == table.identity &&
           column_names(now->second->columns) == table.columns;
  }

  bool reaches(std::size_t place, const TableName& name,
               const std::vector<std::vector<std::size_t>>& links) const {
    return outlines_[place].name == name ||
           std::ranges::any_of(links[place],
                               [&](std::size_t next) { return reaches(next, name, links); });
  }

  void lift_lapsed(std::size_t place) {
    std::erase_if(tables_[place].restrictions, [&](const Restriction& one) {
      if (rules_.upholds(one)) return false;
      if (one.target.empty()) return true;  // It came from a pattern, which names no one table.
      const EntityConfig* entry = rules_.entry_for(one.origin, one.target);
      const bool is_own_wildcard = one.kind == Restriction::Kind::filter && entry != nullptr &&
                                   entry == rules_.entry_for(outlines_[place].name, one.target);
      return is_own_wildcard || reaches(place, one.origin, parents_) ||
             reaches(place, one.origin, parts_);
    });
  }

  std::vector<std::size_t> parents_first() const {
    std::vector<std::size_t> order;
    std::vector<std::size_t> waiting_for;
    for (std::size_t place = 0; place < outlines_.size(); ++place) {
      waiting_for.push_back(parents_[place].size());
      if (parents_[place].empty()) order.push_back(place);
    }
    for (std::size_t next = 0; next < order.size(); ++next) {
      for (const std::size_t part : parts_[order[next]]) {
        if (--waiting_for[part] == 0) order.push_back(part);
      }
    }
    return order;
  }

  void pass_down(std::size_t parent, std::size_t part) {
    for (const Restriction& one : tables_[parent].restrictions) {
      if (!one.is_of_partition) pass_to(outlines_[part], one, nullptr, tables_[part].restrictions);
    }
  }

  // Gives a parent its partition's restrictions, except for exclusions and the filters of
  // wildcards, which say nothing about the parent.
  void pass_up(std::size_t partition, std::size_t parent) {
    std::vector<Restriction>& all = tables_[parent].restrictions;
    const std::size_t count = all.size();
    for (Restriction one : tables_[partition].restrictions) {
      if (one.kind == Restriction::Kind::exclusion) continue;
      if (one.kind == Restriction::Kind::filter) {
        const EntityConfig* entry = rules_.entry_for(one.origin, one.target);
        if (entry == nullptr || entry->is_wildcard()) continue;
      }
      const bool has_it = std::ranges::any_of(all, [&](const Restriction& own) {
        return std::tie(own.kind, own.origin, own.target, own.rule, own.column) ==
               std::tie(one.kind, one.origin, one.target, one.rule, one.column);
      });
      one.is_of_partition = true;
      if (!has_it) pass_to(outlines_[parent], std::move(one), nullptr, all);
    }
    if (all.size() > count) sort_restrictions(all);
  }

  std::span<const TableOutline> outlines_;
  const RuleIndex& rules_;
  std::multimap<std::string_view, const KnownTable*> known_by_identity_;
  std::multimap<TableName, const KnownTable*> known_by_name_;
  std::map<TableName, const TableOutline*> present_;
  // Each of these has an element for each of `outlines_`. The first two hold indexes into it.
  std::vector<std::vector<std::size_t>> parents_;
  std::vector<std::vector<std::size_t>> parts_;
  std::vector<KnownTable> tables_;
};

}  // namespace

std::vector<KnownTable> follow_restrictions(std::span<const KnownTable> known,
                                            std::span<const TableOutline> outlines,
                                            const RuleIndex& rules, Lapsed lapsed) {
  return RestrictionFollower(known, outlines, rules).follow(lapsed);
}

KnownTable known_from(const TableName& name, const SavedSchema& saved, const RuleIndex& rules) {
  TableOutline table = outline_of(saved.source);
  table.name = name;
  KnownTable known{table.identity, name, column_names(table.columns), rules.restrictions_of(table)};
  for (const SavedSchema::FormerName& former : saved.former_names) {
    const Column* column = saved.source.column(former.source_id);
    if (column == nullptr) continue;
    TableOutline then = table;
    std::erase_if(then.columns, [&](const Column& one) { return one.name == former.name; });
    then.columns.insert(then.columns.begin(), {.id = column->id, .name = former.name});
    for (Restriction& one : rules.restrictions_of(then)) {
      if (one.column_id != column->id) continue;
      one.column = column->name;
      known.restrictions.push_back(std::move(one));
    }
  }
  sort_restrictions(known.restrictions);
  return known;
}

void merge_known(std::vector<KnownTable>& known, KnownTable more) {
  const auto same = std::ranges::find_if(known, [&](const KnownTable& table) {
    return table.identity == more.identity && table.name == more.name;
  });
  if (same == known.end()) {
    known.push_back(std::move(more));
    return;
  }
  std::ranges::move(more.restrictions, std::back_inserter(same->restrictions));
  sort_restrictions(same->restrictions);
}

}  // namespace rowtide
